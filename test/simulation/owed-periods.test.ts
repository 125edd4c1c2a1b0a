import { audit } from '../../client/views/audit.ts';
import { eraseStore } from '../../client/actions/erase.ts';
import { listFailures } from '../../client/views/failures.ts';
import { storeHistory } from '../../client/views/history.ts';
import { skipPeriod } from '../../client/actions/skip.ts';
import { PermanentFailure } from '../../workflows/job/errors.ts';
import { DAY, HOUR } from '../../workflows/schedule/slots.ts';
import { billingScene as scene } from './billing-scene.ts';
import { TODAY } from './scene.ts';
import { pause, resume } from '../../client/actions/pause.ts';
import { planRerun } from '../../client/actions/rerun.ts';
import { runStore } from '../../client/actions/run-store.ts';
import { findRedriveTargets, redriveAndWait } from '../../client/actions/redrive.ts';

const each = { periods: 'each', firstPeriod: '2027-01-01' } as const;

test('owed periods run by themselves, oldest first, and a step is not repeated', async () => {
  const charges: string[] = [];
  let down = true;
  const { runSlot, tickThrough, calls } = scene({
    job: each,
    stores: [{ id: 'a', label: 'Acme', activeFrom: '2027-01-02' }],
    async run({ period, once }) {
      await once('charge', () => charges.push(period.id));
      if (down && period.id === '2027-01-03') throw new PermanentFailure('down');
    },
  });
  expect(await runSlot()).toMatchObject({ status: 'FAILED', cause: expect.stringContaining('Acme') });
  down = false;
  await tickThrough(TODAY + DAY, TODAY + 2 * DAY);
  expect(calls.map(({ period }) => period.id.slice(8))).toEqual(['02', '03', '03', '04']);
  expect(charges).toEqual(['2027-01-02', '2027-01-03', '2027-01-04']);
});

const acme = { id: 'a', activeFrom: '2027-01-01' };
const days = (calls) => calls.map(({ period }) => period.id.slice(8));

function expectEndToStart(calls) {
  expect(calls.slice(1).map(({ period }) => period.start)).toEqual(
    calls.slice(0, -1).map(({ period }) => period.end),
  );
  expect(new Set(calls.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(calls.length);
}

test('when every changes between a day, a week and 12 hours, there is no hole and no overlap', async () => {
  const { world, machine, calls } = scene({ job: each, stores: [acme] });
  let time = TODAY;
  for (const [every, length] of [
    [DAY, 3],
    [7 * DAY, 16],
    [12 * HOUR, 3],
    [7 * DAY, 2],
    [DAY, 4],
  ]) {
    world.settings = { ...world.settings, every, buckets: every / (12 * HOUR) };
    for (const end = time + length * DAY; time < end; time += 12 * HOUR) {
      await world.clock.run({ time });
      await machine.end(await machine.tick(time));
    }
  }
  expectEndToStart(calls);
  expect(calls[0].period.start).toEqual(new Date('2027-01-01'));
  expect(+calls.at(-1).period.end).toBeGreaterThanOrEqual(time - 2 * DAY);
});

test('after three days of outage the charges come in order, the last day of an account that closed at 23:00 included', async () => {
  const charged = [];
  const { world, operate, tickThrough } = scene({
    job: each,
    stores: [{ ...acme, activeUntil: '2027-01-05T23:00Z' }],
    run: ({ period }) =>
      world.clock.now() < TODAY + 3 * DAY && period.id > '2027-01-02'
        ? Promise.reject(new Error('503'))
        : charged.push({ period }),
  });
  await tickThrough(TODAY, TODAY + 3 * DAY);
  expect(await operate((job) => storeHistory(job, 'a'))).toMatchObject({
    state: 'failing',
    owes: { count: 3, next: '2027-01-03' },
    cause: { error: { message: '503' } },
  });
  expect((await operate(listFailures)).groups).toMatchObject([
    { stores: [{ period: '2027-01-03', behind: 2 }] },
  ]);
  expect((await operate(audit)).stores).toMatchObject([{ finding: 'failed', period: '2027-01-03', owes: 3 }]);
  await tickThrough(TODAY + 3 * DAY, TODAY + 6 * DAY);
  expect(days(charged)).toEqual(['01', '02', '03', '04', '05']);
  expect(await operate((job) => storeHistory(job, 'a'))).toMatchObject({
    state: 'healthy',
    owes: undefined,
    nextRunAt: undefined,
  });
  expect((await operate(listFailures)).failed).toBe(0);
});

test('periods from before retention are still owed, and run 31 to a slot', async () => {
  const { calls, tickThrough } = scene({
    job: { ...each, firstPeriod: '2026-11-01' },
    stores: [{ id: 'a', activeFrom: '2026-01-01' }],
    settings: { retention: 3 * DAY },
  });
  await tickThrough(TODAY, TODAY + DAY);
  expect(calls).toHaveLength(31);
  await tickThrough(TODAY + DAY, TODAY + 3 * DAY);
  expectEndToStart(calls);
  expect([calls[0].period.id, calls.at(-1).period.id]).toEqual(['2026-11-01', '2027-01-05']);
});

test('skip writes off the oldest owed period and no other, and history says so', async () => {
  const { world, calls, operate, runSlot } = scene({
    job: each,
    stores: [acme],
    run: ({ period }) => period.id === '2027-01-02' && Promise.reject(new PermanentFailure('Bad usage')),
  });
  await runSlot();
  await expect(operate((job) => skipPeriod(job, 'a', { period: '2027-01-03' }))).rejects.toThrow(
    'its oldest is 2027-01-02',
  );
  await operate((job) => skipPeriod(job, 'a', { period: '2027-01-02', reason: 'Goodwill' }));
  await runSlot();
  expect(days(calls)).toEqual(['01', '02', '03']);
  expect((await operate((job) => storeHistory(job, 'a'))).runs[1]).toMatchObject({
    outcome: 'skipped',
    reason: 'Written off by an operator: Goodwill',
  });
  const { batches } = await operate((job) => planRerun(job, world.codeVersion));
  expect(batches.map(({ period }) => period)).toEqual(['2027-01-01', '2027-01-03']);
});

test('a store that leaves the source while it owes is failing until it is written off', async () => {
  const { world, calls, operate, tickThrough } = scene({ job: each, stores: [acme] });
  await tickThrough(TODAY, TODAY + DAY);
  world.stores = [];
  await tickThrough(TODAY + DAY, TODAY + 4 * DAY);
  expect((await operate(listFailures)).groups).toMatchObject([
    { error: { name: 'StoreLeftWhileOwing' }, stores: [{ period: '2027-01-04' }] },
  ]);
  expect((await operate(audit)).counts.failed).toBe(1);
  await operate((job) => skipPeriod(job, 'a', { period: '2027-01-04' }));
  await world.clock.run({ time: world.clock.now() + HOUR });
  expect((await operate(listFailures)).failed).toBe(0);

  // What was written off stays so when the store returns.
  world.stores = [acme];
  await tickThrough(TODAY + 4 * DAY, TODAY + 5 * DAY);
  expect(days(calls)).toEqual(['01', '02', '03', '07']);
});

test('skip writes off the first period of a store that no slot has visited', async () => {
  const { calls, operate, runSlot } = scene({ job: each, stores: [acme] });
  await operate((job) => skipPeriod(job, 'a', { period: '2027-01-01' }));
  await runSlot();
  expect(days(calls)).toEqual(['02', '03']);
});

test('a store with a bad field that has left the source is cleared by a redrive', async () => {
  const { world, operate, runSlot } = scene({ job: each, stores: [{ ...acme, timeZone: 'Pacific Time' }] });
  await runSlot();
  world.stores = [];
  await operate(async (job) => redriveAndWait(job, await findRedriveTargets(job)));
  expect((await operate(listFailures)).failed).toBe(0);
});

test.each([
  ['is before the lifetime', { activeFrom: '2027-01-03' }, '2027-01-02', 'does not owe'],
  ['is after it', { activeUntil: '2027-01-01' }, '2027-01-03', 'does not owe'],
  ['has not ended', { timeZone: 'America/New_York' }, '2027-01-03', 'from 2027-01-04T05:00:00Z'],
])(
  'a period that %s cannot be run by name, and no other runs in its place',
  async (_, fields, period, why) => {
    const { calls, operate } = scene({
      job: each,
      stores: [{ ...acme, ...fields }],
      settings: { buckets: 24 },
    });
    await operate((job) => runStore(job, 'a'));
    const before = calls.length;
    await expect(operate((job) => runStore(job, 'a', { period, force: true }))).rejects.toThrow(why);
    expect(calls).toHaveLength(before);
  },
);

test('an owed period can be run, and then forced, by name', async () => {
  const { calls, operate } = scene({ job: each, stores: [acme] });
  await operate((job) => runStore(job, 'a', { period: '2027-01-02' }));
  await operate((job) => runStore(job, 'a', { period: '2027-01-01', force: true }));
  expect(days(calls)).toEqual(['01', '02', '01']);
});

test('a secret in the result of a step is not kept, and a later attempt that reads it fails with the cause', async () => {
  const token = 'f'.repeat(32);
  const seen = [];
  const { world, runSlot } = scene({
    stores: ['a'],
    async run({ once, attempt }) {
      const link = await once('link', () => ({ id: 7, accessToken: token }));
      if (attempt === 1) throw new Error('503');
      seen.push(link.id);
      seen.push(link.accessToken);
    },
  });
  expect((await runSlot()).cause).toContain('had a secret in');
  expect(seen).toEqual([7]);
  expect(JSON.stringify(world.dynamo.items())).not.toContain(token);
});

test('a store that returns after it was erased is not billed again', async () => {
  const { world, calls, operate, tickThrough } = scene({
    job: each,
    stores: [{ ...acme, id: 'acme-shop', label: 'Acme Ltd' }],
  });
  await tickThrough(TODAY, TODAY + DAY);
  const { stores } = world;
  world.stores = [];
  expect(await operate((job) => eraseStore(job, 'ACME Ltd'))).toMatchObject({
    storeId: 'acme-shop',
    keptCursor: true,
  });
  expect(world.dynamo.items().filter(({ pk }) => pk.S!.includes('acme-shop'))).toEqual([]);
  world.stores = stores;
  await tickThrough(TODAY + DAY, TODAY + 2 * DAY);
  expect(days(calls)).toEqual(['01', '02', '03', '04']);
});

test("the changelog's steps move a job that charges yesterday under today's ID over to 'each', with no day lost or repeated", async () => {
  const charged: string[] = [];
  const dayOf = (time: number) => new Date(time).toISOString().slice(0, 10);
  const { world, machine, operate, tickThrough } = scene({
    stores: [acme, { ...acme, id: 'b' }],
    settings: { buckets: 4 },
    run: ({ storeId, period }, { event }) =>
      charged.push(`${storeId} ${event.round.each ? period.id : dayOf(+period.start - DAY)}`),
  });
  await tickThrough(TODAY, TODAY + 2 * DAY + 7 * HOUR);

  // The old code finishes the day's slots, and the job is paused before midnight.
  await world.clock.run({ time: TODAY + 3 * DAY - HOUR });
  for (const hour of [12, 18]) {
    await machine.end(await machine.start({ at: new Date(TODAY + 2 * DAY + hour * HOUR).toISOString() }));
  }
  expect((await operate(audit)).counts).toMatchObject({ succeeded: 2, neverStarted: 0 });
  await operate(pause);
  await tickThrough(TODAY + 3 * DAY, TODAY + 4 * DAY);
  world.job = { periods: 'each', firstPeriod: '2027-01-06' };
  await operate((job) => resume(job, { billFrom: '2027-01-06' }));
  await tickThrough(TODAY + 4 * DAY, TODAY + 5 * DAY);
  const expected = ['a', 'b'].flatMap((id) =>
    ['03', '04', '05', '06', '07'].map((day) => `${id} 2027-01-${day}`),
  );
  expect(charged.toSorted()).toEqual(expected);
});

describe('a store that owes many periods', () => {
  const since = (count) => new Date(TODAY - count * DAY).toISOString().slice(0, 10);
  const owing = (count, more = {}) =>
    scene({
      job: { periods: 'each', firstPeriod: since(count) },
      stores: [{ id: 'a', activeFrom: since(count) }],
      ...more,
    });
  const oneAttempt = { retry: { maxAttempts: 1, interval: 1000, backoffRate: 1, maxDelay: 1000 } };
  const invocationsIn = (world) => {
    const names: string[] = [];
    world.on('invoked', ({ name }) => names.push(name));
    return () => names.filter((name) => name === 'run').length;
  };

  test('runs 31 of them in one invocation, and the rest at its next slot', async () => {
    const { world, runSlot, tickThrough, calls } = owing(40);
    const invocations = invocationsIn(world);
    expect(await runSlot()).toMatchObject({ status: 'SUCCEEDED' });
    expect([calls.length, invocations()]).toEqual([31, 1]);
    await tickThrough(TODAY + DAY, TODAY + 2 * DAY);
    expect(calls).toHaveLength(41);
    expectEndToStart(calls);
  });

  test('goes on in the next pass when they outlast the invocation, and still stops at 31', async () => {
    const { world, runSlot, calls } = owing(40, {
      run: () => world.clock.sleep(world.settings.timeout / 10),
    });
    const invocations = invocationsIn(world);
    expect(await runSlot()).toMatchObject({ status: 'SUCCEEDED' });
    expect(calls).toHaveLength(31);
    expect(invocations()).toBeGreaterThan(3);
    expect(invocations()).toBeLessThan(10);
    expectEndToStart(calls);
  });

  test.each(['obeys', 'ignores'])(
    'loses no attempt when a slow one that %s its signal begins late in the invocation',
    async (manner) => {
      const { world, runSlot, calls } = owing(6, {
        settings: oneAttempt,
        async run(context, { sleep }) {
          const share = context.period.id === since(1) ? 0.7 : 0.1;
          const ms = world.settings.timeout * share;
          await (manner === 'obeys' ? world.clock.sleep(ms, context.signal) : sleep(ms));
        },
      });
      expect(await runSlot()).toMatchObject({ status: 'SUCCEEDED' });
      expect(calls.map(({ period }) => period.id)).toEqual([6, 5, 4, 3, 2, 1, 1].map(since));
    },
  );

  test('fails at one that outlasts a whole invocation', async () => {
    const { world, runSlot, calls } = owing(3, {
      settings: oneAttempt,
      run: ({ period }, { sleep }) => period.id === since(2) && sleep(2 * world.settings.timeout),
    });
    expect(await runSlot()).toMatchObject({ status: 'FAILED' });
    expect(calls.map(({ period }) => period.id)).toEqual([3, 2, 2].map(since));
  });

  test('loses no attempt to a rejection that its earlier period left behind', async () => {
    const { runSlot, calls } = owing(2, {
      settings: { retry: { maxAttempts: 1, interval: 1000, backoffRate: 2, maxDelay: 1000 } },
      async run({ period }, invocation) {
        if (period.id === since(1)) return invocation.sleep(2000);
        void invocation.sleep(1000).then(() => invocation.rejectUnawaited(new Error('A ping failed')));
      },
    });
    expect(await runSlot()).toMatchObject({ status: 'SUCCEEDED' });
    expect(calls.map(({ period }) => period.id)).toEqual([2, 1, 1].map(since));
  });

  test("stops at one that throws, and its child's retry goes on from there", async () => {
    const { world, runSlot, calls } = owing(5, {
      run({ period, attempt }) {
        if (period.id === since(3) && attempt === 1) throw new Error('down');
      },
    });
    const invocations = invocationsIn(world);
    expect(await runSlot()).toMatchObject({ status: 'SUCCEEDED' });
    expect(calls.map(({ period }) => period.id)).toEqual([5, 4, 3, 3, 2, 1].map(since));
    expect(invocations()).toBe(2);
  });
});

test('a healthy account moves in the index once a week, and writes each step twice', async () => {
  const { world, tickThrough } = scene({
    job: each,
    stores: [acme],
    run: ({ once }) => once('charge', () => 1),
  });
  await tickThrough(TODAY, TODAY + DAY);
  const [places, stepWrites] = [new Set(), [] as string[]];
  world.on('write', ({ sk, isk }) => {
    if (sk === 'record') places.add(isk);
    if (sk.startsWith('step#')) stepWrites.push(sk);
  });
  await tickThrough(TODAY + DAY, TODAY + 15 * DAY);
  expect(places.size).toBe(3);
  expect([stepWrites.length, new Set(stepWrites).size]).toEqual([28, 14]);
});

test('an account that no slot reaches is listed as overdue within nine days', async () => {
  const { world, tickThrough, operate } = scene({ job: each, stores: [acme] });
  await tickThrough(TODAY, TODAY + DAY);
  const listedOn = async (day) => {
    await world.clock.run({ time: TODAY + day * DAY });
    return JSON.stringify(await operate(listFailures)).includes('PeriodOverdue');
  };
  expect([await listedOn(2), await listedOn(1 + 9)]).toEqual([false, true]);
});
