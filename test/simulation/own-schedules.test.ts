import { audit } from '../../client/views/audit.ts';
import { listFailures } from '../../client/views/failures.ts';
import { storeHistory } from '../../client/views/history.ts';
import { findRedriveTargets, redriveAndWait } from '../../client/actions/redrive.ts';
import { runStore } from '../../client/actions/run-store.ts';
import { DAY, HOUR } from '../../workflows/schedule/slots.ts';
import { scene, TODAY } from './scene.ts';
import { jobStatus } from '../../client/views/status.ts';
import { backfill, slotsInRange } from '../../client/actions/backfill.ts';

const hourly = { buckets: 24 };

test.each([
  ['Asia/Tokyo', 'America/Los_Angeles'],
  ['America/Los_Angeles', 'Asia/Tokyo'],
])("a store that moves from %s to %s after today's digest runs no date twice", async (from, to) => {
  const { world, calls, tickThrough } = scene({
    stores: [{ id: 'a', timeZone: from, at: '08:00' }],
    settings: hourly,
  });
  let time = TODAY;
  for (; calls.length === 0; time += HOUR) await tickThrough(time, time + HOUR);
  world.stores = [{ id: 'a', timeZone: to, at: '08:00' }];
  await tickThrough(time, time + 3 * DAY);
  const dates = calls.map(({ period }) => period.id);
  expect(dates.length).toBeGreaterThanOrEqual(3);
  expect(dates).toEqual([...new Set(dates)].toSorted());
});

test('a store whose plan goes from daily to hourly runs in the next hour, and since carries on', async () => {
  const { world, calls, tickThrough } = scene({ stores: [{ id: 'a', at: '08:00' }], settings: hourly });
  await tickThrough(TODAY, TODAY + 10 * HOUR);
  world.stores = [{ id: 'a', every: 'hour' }];
  await tickThrough(TODAY + 10 * HOUR, TODAY + 12 * HOUR);
  const hourOf = (time?: Date) => time && (+time - TODAY) / HOUR;
  expect(calls.map(({ since, until }) => [hourOf(since), hourOf(until)])).toEqual([
    [undefined, 8],
    [8, 10],
    [10, 11],
  ]);
});

test('a slot that starts later than maxLateness calls no handler, in a redrive either, and alarms like a failure', async () => {
  const { world, machine, calls, operate, runOf } = scene({
    now: '2027-01-04T03:00Z',
    stores: ['a'],
    settings: { maxLateness: 2 * HOUR },
  });
  const published = [];
  world.on('published', (metrics) => published.push(metrics));
  expect(await machine.end(await machine.tick(TODAY))).toMatchObject({ error: 'StoresFailed' });
  expect(published).toContainEqual(expect.objectContaining({ StoresFailed: 1 }));
  expect((await operate(listFailures)).groups).toMatchObject([
    { error: { name: 'RunExpired' }, stores: [{ kind: 'expired' }] },
  ]);
  await operate(async (job) => redriveAndWait(job, await findRedriveTargets(job)));
  expect(calls).toEqual([]);
  expect(await runOf('a')).toMatchObject({ status: 'expired' });
});

test('a store that is named after maxLateness is refused unless it is forced, and does not become failed', async () => {
  const { calls, operate } = scene({
    now: '2027-01-04T03:00Z',
    stores: ['a'],
    settings: { maxLateness: 2 * HOUR, catchUp: false },
  });
  await expect(operate((job) => runStore(job, 'a'))).rejects.toThrow('longer ago than maxLateness');
  expect((await operate(listFailures)).failed).toBe(0);
  await operate((job) => runStore(job, 'a', { force: true }));
  expect(await operate((job) => runStore(job, 'a'))).toMatchObject({ alreadyDone: 1 });
  expect(calls).toHaveLength(1);
});

test('an expired run shows in the status after its redrive too, until the store has succeeded again', async () => {
  const { operate, runSlot, tickThrough } = scene({
    now: '2027-01-04T03:00Z',
    stores: ['a'],
    settings: { maxLateness: 2 * HOUR, catchUp: false },
  });
  await runSlot();
  await operate(async (job) => redriveAndWait(job, await findRedriveTargets(job)));
  expect(await operate(jobStatus)).toMatchObject({ health: 'failing', leadingError: { name: 'RunExpired' } });
  expect(await operate(findRedriveTargets)).toEqual([]);
  await tickThrough(TODAY + DAY, TODAY + DAY + HOUR);
  expect((await operate(jobStatus)).health).toBe('healthy');
});

test('a store whose zone is mended does not run later than maxLateness after its own slot', async () => {
  const { world, calls, operate, tickThrough } = scene({
    stores: [{ id: 'a', timeZone: 'Pacific Time' }],
    settings: {
      ...hourly,
      maxLateness: 2 * HOUR,
      schedule: { every: DAY, timeZone: 'UTC', at: { from: 0 } },
    },
  });
  await tickThrough(TODAY, TODAY + HOUR);
  expect((await operate(listFailures)).failed).toBe(1);
  world.stores = [{ id: 'a', timeZone: 'America/Los_Angeles' }];
  await operate(async (job) => redriveAndWait(job, await findRedriveTargets(job)));
  expect([calls, (await operate(listFailures)).failed]).toEqual([[], 0]);
  await tickThrough(TODAY + HOUR, TODAY + 9 * HOUR);
  expect(calls).toMatchObject([{ period: { id: '2027-01-04' } }]);
});

test('a backfill runs the periods of an hourly store in order, each from the end of the last', async () => {
  const { calls, operate } = scene({
    now: '2027-01-04T06:00Z',
    stores: [{ id: 'a', every: 'hour' }],
    settings: hourly,
  });
  await operate(async (job) => backfill(job, await slotsInRange(job, TODAY, TODAY + 5 * HOUR)));
  expect(calls.map(({ since }) => since && (+since - TODAY) / HOUR)).toEqual([undefined, 0, 1, 2, 3, 4]);
});

test('a store with a bad zone fails by name, holds up no other, and runs once it is mended', async () => {
  const { world, calls, operate, runSlot } = scene({
    stores: ['fine', { id: 'bad', timeZone: 'Eastern Time (US & Canada)' }],
  });
  await runSlot();
  expect((await operate(listFailures)).groups).toMatchObject([
    {
      error: { name: 'InvalidStore', message: expect.stringContaining('Eastern Time') },
      stores: [{ storeId: 'bad' }],
    },
  ]);
  world.stores = ['fine', 'bad'];
  await operate(async (job) => redriveAndWait(job, await findRedriveTargets(job)));
  expect(calls.map(({ storeId }) => storeId)).toEqual(['fine', 'bad']);
  expect((await operate(listFailures)).failed).toBe(0);
});

test('run, history and audit go by the zone of each store, at any hour', async () => {
  const stores = [
    { id: 'ny', timeZone: 'America/New_York', at: '08:00' },
    { id: 'tokyo', timeZone: 'Asia/Tokyo', at: '08:00' },
  ];
  const { calls, operate } = scene({ now: '2027-01-04T03:00Z', stores, settings: hourly });
  await operate((job) => runStore(job, 'ny'));
  expect(calls).toMatchObject([{ period: { id: '2027-01-03' }, until: new Date('2027-01-03T13:00Z') }]);
  expect(await operate((job) => storeHistory(job, 'ny'))).toMatchObject({
    schedule: 'every day at 08:00, America/New_York',
    nextRunAt: '2027-01-04T13:00:00Z',
  });
  expect(await operate(audit)).toMatchObject({
    selected: 2,
    stores: [
      { storeId: 'tokyo', finding: 'neverStarted', period: '2027-01-04', slot: '2027-01-03T23:00:00Z' },
    ],
  });
});
