import { resume } from '../../client/actions/pause.ts';
import { runNow } from '../../client/actions/request-run.ts';
import { runStore } from '../../client/actions/run-store.ts';
import { storeHistory } from '../../client/views/history.ts';
import { jobStatus } from '../../client/views/status.ts';
import { NeedsAction, PermanentFailure, SkipStore } from '../../workflows/job/errors.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../../workflows/schedule/slots.ts';
import { scene, storeIds, TODAY } from './scene.ts';

const canary = { stores: 20, failedPercent: 25 };
const throwing = () => Promise.reject(new Error('undefined is not a function'));

/** A fleet that has had a good first day. `acts` says what each later version does. */
async function fleet(size: number, acts: Record<string, (context, invocation) => unknown>, settings = {}) {
  const touched = new Map<string, Set<string>>();
  const made = scene({
    stores: storeIds(size),
    settings: { canary, buckets: 4, ...settings },
    run(context, invocation) {
      const code = invocation.services.codeVersion;
      touched.set(code, (touched.get(code) ?? new Set()).add(context.storeId));
      return acts[code]?.(context, invocation);
    },
  });
  const days = (from: number, to: number) => made.tickThrough(TODAY + from * DAY, TODAY + to * DAY);
  await days(0, 1);
  return {
    ...made,
    days,
    deploy: (code: string) => (made.world.codeVersion = code),
    touchedBy: (code: string) => touched.get(code)?.size ?? 0,
    status: () => made.operate(jobStatus),
  };
}

test.each([
  ['throw', throwing],
  ['kill its process', (_context, invocation) => invocation.exit()],
  ['need action', () => Promise.reject(new NeedsAction('401'))],
])(
  'a deploy that makes every store %s touches 20, and its fix runs them all with no command',
  async (_, bad) => {
    const { days, deploy, touchedBy, status, calls } = await fleet(400, { bad });
    deploy('bad');
    await days(1, 1.75);
    expect(touchedBy('bad')).toBe(20);
    expect(await status()).toMatchObject({
      health: 'halted',
      halt: { remedy: expect.stringContaining('--accept-code') },
      trial: { code: 'bad', succeeded: 0, failed: 20, needed: 15 },
    });
    deploy('fixed');
    calls.length = 0;
    await days(1.75, 2);
    expect(new Set(calls.map(({ storeId }) => storeId)).size).toBe(400);
    expect(await status()).toMatchObject({ health: 'healthy', halt: undefined, trial: undefined });
  },
);

test('five failures in twenty prove a version, and six halt it', async () => {
  for (const [failures, health] of [
    [5, 'failing'],
    [6, 'halted'],
  ] as const) {
    const failing = new Set<string>();
    const next = ({ storeId }) =>
      (failing.size < failures ? failing.add(storeId) : failing).has(storeId) &&
      Promise.reject(new PermanentFailure('No'));
    const { days, deploy, touchedBy, status } = await fleet(200, { next });
    deploy('next');
    await days(1, 2);
    expect([(await status()).health, touchedBy('next')]).toEqual([health, failures === 5 ? 200 : 20]);
  }
});

test('an outage that falls on a deploy passes by itself', async () => {
  const { days, deploy, world, touchedBy, status } = await fleet(200, {
    next: () => world.clock.now() < TODAY + DAY + 8 * HOUR && throwing(),
  });
  deploy('next');
  await days(1, 1.5);
  expect([(await status()).health, touchedBy('next')]).toEqual(['halted', 20]);
  await days(1.5, 2.25);
  expect([(await status()).health, touchedBy('next')]).toEqual(['healthy', 200]);
});

test('a bad version that is deployed in the middle of a pass gets none of its stores', async () => {
  const { world, machine, deploy, touchedBy } = await fleet(
    400,
    { first: (_context, { sleep }) => sleep(SECOND), bad: throwing },
    { concurrency: 1, storesPerTask: 5 },
  );
  await world.clock.run({ time: TODAY + DAY });
  const arn = await machine.tick(TODAY + DAY);
  await world.clock.run({ time: TODAY + DAY + 20 * SECOND });
  deploy('bad');
  expect([(await machine.end(arn)).error, touchedBy('bad')]).toEqual(['JobHalted', 20]);
});

test('resume alone leaves the halt, and accepting the code lifts it for good', async () => {
  const { days, deploy, operate, touchedBy, status } = await fleet(100, { bad: throwing });
  deploy('bad');
  await days(1, 1.5);
  expect((await operate(resume)).halt).toBeDefined();
  expect(await operate((job) => resume(job, { acceptCode: true }))).toMatchObject({
    acceptedCode: 'bad',
    halt: undefined,
  });
  await days(1.5, 2);
  expect([touchedBy('bad'), (await status()).health]).toEqual([100, 'failing']);
});

test('stores that were failing before, and those that skip, decide nothing', async () => {
  const ids = storeIds(200);
  const act = ({ storeId, period }) => {
    if (ids.indexOf(storeId) % 2 === 0 && period.id > '2027-01-04') throw new PermanentFailure('Revoked');
    if (ids.indexOf(storeId) % 4 === 1 && period.id > '2027-01-05') throw new SkipStore('Frozen');
  };
  const { days, deploy, touchedBy, status } = await fleet(200, { first: act, next: act });
  await days(1, 2);
  deploy('next');
  await days(2, 3);
  expect([touchedBy('next'), await status()]).toMatchObject([200, { halt: undefined, trial: undefined }]);
});

test('a fix gets to run in a fleet that is all failing', async () => {
  const { days, deploy, touchedBy, status } = await fleet(8, { bad: throwing }, { buckets: 1 });
  deploy('bad');
  await days(1, 2);
  deploy('fixed');
  await days(2, 3);
  expect([touchedBy('fixed'), (await status()).halt]).toEqual([8, undefined]);
});

test('a store that is undecided after five minutes is replaced', async () => {
  const slow = new Set<string>();
  const next = ({ storeId }) =>
    (slow.size < 20 ? slow.add(storeId) : slow).has(storeId) && Promise.reject(new Error('503'));
  const retry = { maxAttempts: 3, interval: HOUR, backoffRate: 1, maxDelay: HOUR };
  const { world, machine, deploy, touchedBy } = await fleet(400, { next }, { retry, buckets: 1 });
  deploy('next');
  await world.clock.run({ time: TODAY + DAY });
  await machine.tick(TODAY + DAY);
  await world.clock.run({ time: TODAY + DAY + 4 * MINUTE });
  expect(touchedBy('next')).toBe(20);
  await world.clock.run({ time: TODAY + DAY + 7 * MINUTE });
  expect(touchedBy('next')).toBe(400);
});

test('runs by name and on demand are counted, and not held', async () => {
  const { deploy, operate, world, status } = await fleet(
    30,
    {},
    { onDemand: { debounce: SECOND, concurrency: 1 } },
  );
  deploy('next');
  const [one, another] = world.stores as string[];
  await operate((job) => runNow(job, one));
  await operate((job) => runStore(job, another, { force: true }));
  expect((await status()).trial).toMatchObject({ succeeded: 2, failed: 0 });
});

test('a version that has proved itself costs no more than no canary', async () => {
  const requestsOf = async (settings: object) => {
    const { days, world } = await fleet(100, {}, settings);
    let requests = 0;
    world.on('request', () => requests++).on('invoked', () => requests++);
    await days(1, 2);
    return requests;
  };
  expect(await requestsOf({})).toBe(await requestsOf({ canary: undefined }));
});

test('a store whose slot was passed over in a halt is told so, and not of a pause', async () => {
  const { days, deploy, operate } = await fleet(100, { bad: throwing });
  deploy('bad');
  await days(1, 2);
  const stores = await Promise.all(storeIds(100).map((id) => operate((job) => storeHistory(job, id))));
  const reasons = stores
    .map(({ cause }) => cause?.reason)
    .filter((reason) => reason?.includes('passed over'));
  expect(new Set(reasons)).toEqual(new Set(['Its slot was passed over, since the job had halted']));
});
