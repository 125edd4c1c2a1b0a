import { backfill, slotsInRange } from '../../client/actions/backfill.ts';
import { listFailures } from '../../client/views/failures.ts';
import { storeHistory } from '../../client/views/history.ts';
import { findRedriveTargets, redriveAndWait } from '../../client/actions/redrive.ts';
import { runStore } from '../../client/actions/run-store.ts';
import { jobStatus } from '../../client/views/status.ts';
import { PermanentFailure } from '../../workflows/job/errors.ts';
import { DAY, HOUR, MINUTE, formatTime } from '../../workflows/schedule/slots.ts';
import { scene, storeIds, TODAY } from './scene.ts';
import { bucketOf } from '../../workflows/schedule/buckets.ts';
import { jobSentence } from '../../ops/sentences.ts';
import { jobTrends } from '../../client/views/trends.ts';

const redriveAll = async (job) => redriveAndWait(job, await findRedriveTargets(job));

/** A scene in which the stores in `broken` fail for good. */
function breakable(options) {
  const broken = new Set<string>();
  const run = ({ storeId }) =>
    broken.has(storeId) ? Promise.reject(new PermanentFailure('Revoked')) : undefined;
  return { ...scene({ run, ...options }), broken };
}

test.each([
  ['placement', {}, (world) => (world.placement = 'uuid-modulo')],
  [
    'buckets, with catchUp off,',
    { catchUp: false },
    (world) => (world.settings = { ...world.settings, buckets: 4 }),
  ],
])(
  'when %s changes after noon, each store runs once on that day and the next',
  async (_, settings, change) => {
    const stores = storeIds(200);
    const { world, calls, tickThrough } = scene({ stores, settings: { buckets: 24, ...settings } });
    await tickThrough(TODAY, TODAY + 13.5 * HOUR);
    change(world);
    await tickThrough(TODAY + 13.5 * HOUR, TODAY + 2 * DAY);
    const expected = ['2027-01-04', '2027-01-05'].flatMap((day) => stores.map((id) => `${id} ${day}`));
    expect(calls.map(({ storeId, period }) => `${storeId} ${period.id}`).toSorted()).toEqual(
      expected.toSorted(),
    );
  },
);

test('a failed store that the source leaves out during the redrive runs as soon as it is selected again', async () => {
  const { world, broken, calls, operate, runSlot } = breakable({ stores: ['a'] });
  broken.add('a');
  await runSlot();
  world.stores = [];
  await operate(redriveAll);
  broken.clear();
  world.stores = ['a'];
  await runSlot();
  expect(calls).toHaveLength(2);
  expect((await operate((job) => storeHistory(job, 'a'))).state).toBe('healthy');
});

test('a failed store is redriven although the placement has changed since', async () => {
  const stores = storeIds(20);
  const { world, broken, operate, tickThrough, callsOf } = breakable({ stores, settings: { buckets: 4 } });
  for (const id of stores) broken.add(id);
  await tickThrough(TODAY, TODAY + DAY);
  world.placement = 'uuid-modulo';
  broken.clear();
  await operate(redriveAll);
  expect(stores.map((id) => callsOf(id).length)).toEqual(stores.map(() => 2));
});

test('raising retention shows no slot as missed, and repeats nothing', async () => {
  const { world, calls, operate, tickThrough, runSlot } = scene({
    stores: ['a'],
    settings: { retention: 7 * DAY },
  });
  await tickThrough(TODAY, TODAY + 30 * DAY);
  world.dynamo.deleteExpired();
  world.settings = { ...world.settings, retention: 35 * DAY };
  await tickThrough(TODAY + 30 * DAY, TODAY + 31 * DAY);
  expect(await operate(jobStatus)).toMatchObject({ health: 'healthy', counts: { missed: 0 } });
  await expect(operate((job) => slotsInRange(job, TODAY + 5 * DAY, TODAY + 6 * DAY))).rejects.toThrow(
    'too old to run',
  );
  expect(await runSlot({ at: '2027-01-10' })).toMatchObject({ error: 'PastRetention' });
  expect(calls).toHaveLength(31);
});

describe('a store that is run by name', () => {
  test('shows in failures and status when it fails, and a redrive mends it', async () => {
    const { world, broken, operate, runSlot } = breakable({ stores: ['a'] });
    await runSlot();
    world.stores.push('new');
    broken.add('new');
    await operate((job) => runStore(job, 'new'));
    await world.clock.run({ time: TODAY + MINUTE });
    expect((await operate(listFailures)).groups).toMatchObject([{ stores: [{ storeId: 'new' }] }]);
    expect(await operate(jobStatus)).toMatchObject({
      health: 'failing',
      failingStores: 1,
      counts: { red: 1 },
    });
    broken.clear();
    expect(await operate(redriveAll)).toMatchObject([{ state: 'green', storeId: 'new' }]);
    expect((await operate(jobStatus)).health).toBe('healthy');
  });

  test('shows as not reached when its execution fails before any run', async () => {
    const { world, operate } = scene({ stores: ['a'] });
    const { listStores } = world;
    world.listStores = () => Promise.reject(new Error('Connection refused'));
    await operate((job) => runStore(job, 'a'));
    expect((await operate(listFailures)).groups).toMatchObject([
      { stores: [{ storeId: 'a', kind: 'notReached' }] },
    ]);
    expect((await operate((job) => storeHistory(job, 'a'))).state).toBe('notReached');
    world.listStores = listStores;
    await operate(redriveAll);
    expect((await operate(listFailures)).failed).toBe(0);
  });

  test('mends its red slot, which then needs no redrive', async () => {
    const { broken, operate, runSlot } = breakable({ stores: ['a', 'b'] });
    broken.add('a');
    await runSlot();
    broken.clear();
    await operate((job) => runStore(job, 'a'));
    expect(await operate(jobStatus)).toMatchObject({ health: 'healthy', counts: { red: 0, mended: 1 } });
    expect(await operate(findRedriveTargets)).toEqual([]);
  });

  test('is found by its label in any letter case, and an ambiguous one lists the candidates', async () => {
    const stores = [
      { id: 'a', label: 'Acme' },
      { id: 'b', label: 'Twin' },
      { id: 'c', label: 'twin' },
    ];
    const { operate, runSlot } = scene({ stores });
    expect(await operate((job) => runStore(job, 'ACME'))).toMatchObject({ storeId: 'a', succeeded: 1 });
    await expect(operate((job) => runStore(job, 'TWIN'))).rejects.toThrow('"b", "c"');
    await runSlot();
    expect((await operate((job) => storeHistory(job, 'acme'))).storeId).toBe('a');
    await expect(operate((job) => storeHistory(job, 'Twin'))).rejects.toThrow(
      /2 stores have the label "Twin"/,
    );
  });
});

describe('a forced run that fails', () => {
  async function forced() {
    const stage = breakable({ stores: ['a'] });
    await stage.tickThrough(TODAY, TODAY + 2 * DAY);
    await stage.world.clock.run({ time: TODAY + DAY + HOUR });
    stage.broken.add('a');
    return stage;
  }

  test('stays failed through a plain run and a backfill, and the next window covers it', async () => {
    const { broken, calls, operate, runSlot, tickThrough } = await forced();
    await runSlot({ force: true });
    expect(await runSlot()).toMatchObject({ error: 'StoresFailed' });
    expect(
      await operate(async (job) => backfill(job, await slotsInRange(job, TODAY + DAY, TODAY + DAY))),
    ).toMatchObject([{ state: 'red' }]);
    broken.clear();
    await tickThrough(TODAY + 2 * DAY, TODAY + 3 * DAY);
    expect(calls.at(-1)?.since).toEqual(new Date(TODAY));
    expect((await operate((job) => storeHistory(job, 'a'))).state).toBe('recovered');
  });

  test('before it has selected any store is finished by catch-up', async () => {
    const { world, broken, callsOf, runSlot, tickThrough } = await forced();
    const { listStores } = world;
    world.listStores = () => Promise.reject(new Error('Connection refused'));
    await runSlot({ force: true });
    world.listStores = listStores;
    broken.clear();
    await tickThrough(TODAY + 2 * DAY, TODAY + 3 * DAY);
    expect(callsOf('a').filter(({ period }) => period.id === '2027-01-05')).toHaveLength(2);
  });
});

test.each([
  [
    'failed before it had selected any store',
    ({ world }) => (world.listStores = () => Promise.reject(new Error('Connection refused'))),
  ],
  [
    'ended before it got to this store',
    ({ world, machine }) =>
      world.once('ended', () =>
        world.on('ended', ({ event }) => event.action === 'select' && machine.abort(event.execution.arn)),
      ),
  ],
])('a store that succeeded yesterday is not reached if its slot %s', async (reason, harm) => {
  const stage = scene({ stores: ['a'] });
  await stage.tickThrough(TODAY, TODAY + DAY);
  harm(stage);
  await stage.tickThrough(TODAY + DAY, TODAY + 2 * DAY);
  const { state, runs } = await stage.operate((job) => storeHistory(job, 'a'));
  expect(state).toBe('notReached');
  expect(runs[0]).toMatchObject({
    outcome: 'notReached',
    slot: '2027-01-05T00:00:00Z',
    reason: `Its slot ${reason}`,
  });
});

test('a job whose slots outlast their time is falling behind, in its status and in its metric', async () => {
  const settings = { buckets: 24, concurrency: 1, maxDuration: DAY };
  const { world, machine, operate } = scene({
    stores: storeIds(1200),
    settings,
    run: (_, invocation) => invocation.sleep(4 * MINUTE),
  });
  const behind = [];
  world.on('published', ({ SlotsBehind }) => SlotsBehind !== undefined && behind.push(SlotsBehind));
  for (let hour = 0; hour <= 4; hour++) {
    await world.clock.run({ time: TODAY + hour * HOUR });
    await machine.tick(TODAY + hour * HOUR);
  }
  await world.clock.run({ time: TODAY + 4 * HOUR + MINUTE });
  expect(behind).toEqual([1, 2, 3, 3]);
  const status = await operate(jobStatus);
  expect(status.health).toBe('behind');
  expect(jobSentence({ ...status, health: 'failing', failingStores: 1 })).toContain('falling behind');
});

test("an old period's green slots are not read, and a slot of it that turns red later is still found", async () => {
  const { world, operate, runSlot, tickThrough } = scene({
    stores: ['a'],
    settings: { buckets: 96, catchUp: false },
  });
  await tickThrough(TODAY, TODAY + 3 * DAY + HOUR);
  let read = 0;
  world.on('request', ({ reply }) => (read += reply?.Items?.length ?? 0));
  expect((await operate(listFailures)).slots).toEqual([]);
  expect(read).toBeLessThan(20);

  world.listStores = () => Promise.reject(new Error('The database is down'));
  const slot = formatTime(TODAY + bucketOf('a', 96, 'hash') * 15 * MINUTE);
  await runSlot({ at: slot, force: true });
  await world.clock.run({ time: world.clock.now() + MINUTE });
  expect((await operate(listFailures)).slots).toMatchObject([{ slot }]);
});

test('a store that has succeeded since its failure is counted apart, and trends follow a store that is mended', async () => {
  let broken = true;
  const { operate, tickThrough } = scene({
    stores: ['a', 'b'],
    run: ({ storeId }) => broken && storeId === 'a' && Promise.reject(new PermanentFailure('Revoked')),
  });
  await tickThrough(TODAY, TODAY + DAY);
  broken = false;
  await tickThrough(TODAY + DAY, TODAY + 2 * DAY);
  expect(jobSentence(await operate(jobStatus))).toBe('1 store has an earlier run that failed');
  expect((await operate((job) => storeHistory(job, 'a'))).state).toBe('recovered');
  await operate((job) => runStore(job, 'a', { period: '2027-01-04' }));
  expect((await operate(jobTrends)).periods[0]).toMatchObject({ succeeded: 2, failed: 0 });
});
