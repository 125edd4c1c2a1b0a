import { execFileSync } from 'node:child_process';
import { pauseJob, changeJobState } from '../../ledger/job/job-state.ts';
import { missedSlots } from '../../ledger/slots/missed-slots.ts';
import { readSlotRecords } from '../../ledger/slots/slot-records.ts';
import { PLACEMENTS } from '../../workflows/schedule/buckets.ts';
import { DAY, HOUR, MINUTE, slotsBetween } from '../../workflows/schedule/slots.ts';
import { scene, storeIds, TODAY } from './scene.ts';
import { awsError } from './world/expressions.ts';

const stores = storeIds(60);
const hourly = { stores, settings: { buckets: 24 } };
const ranIn = (calls, period: string) =>
  calls.flatMap((call) => (call.period.id === period ? call.storeId : [])).toSorted();

// A process of its own, since Jest's copy of process.env does not change the time zone.
test('a day on which the local clocks change has 24 slots, and each store runs once', () => {
  const output = execFileSync(process.execPath, ['--import', 'tsx', `${__dirname}/clock-changes.ts`], {
    env: { ...process.env, TZ: 'America/New_York' },
  });
  expect(JSON.parse(output.toString())).toEqual([
    { localHours: 23, slots: 24, calls: 60, stores: 60, periods: ['2027-03-14'] },
    { localHours: 25, slots: 24, calls: 60, stores: 60, periods: ['2027-11-07'] },
  ]);
});

test('two executions of one slot at the same moment call each handler once, and both are green', async () => {
  const { machine, calls } = scene({ stores, run: (_, invocation) => invocation.sleep(500) });
  const arns = [await machine.tick(TODAY), await machine.tick(TODAY)];
  for (const arn of arns) expect(await machine.end(arn)).toMatchObject({ status: 'SUCCEEDED' });
  expect(ranIn(calls, '2027-01-04')).toEqual(stores.toSorted());
});

test('slots whose ticks never came show as missed until the next tick catches them up', async () => {
  const { world, calls, tickThrough } = scene(hourly);
  const missed = async () => {
    const records = await readSlotRecords(world.direct, TODAY, TODAY + DAY);
    const slots = slotsBetween(TODAY, world.clock.now(), world.settings);
    return missedSlots(slots, records, TODAY).map(({ time }) => time.slice(11, 16));
  };
  await tickThrough(TODAY, TODAY + 3 * HOUR);
  await world.clock.run({ time: TODAY + 6 * HOUR - MINUTE });
  expect(await missed()).toEqual(['03:00', '04:00', '05:00']);
  await tickThrough(TODAY + 6 * HOUR, TODAY + 7 * HOUR);
  expect(await missed()).toEqual([]);
  await tickThrough(TODAY + 7 * HOUR, TODAY + DAY);
  expect(ranIn(calls, '2027-01-04')).toEqual(stores.toSorted());
});

test('a slot that failed in a database outage is caught up, and one that was aborted stays stopped', async () => {
  const { world, machine, calls, tickThrough } = scene({ stores, settings: { buckets: 3 } });
  const { listStores } = world;
  await machine
    .tick(TODAY)
    .then((arn) => world.clock.run({ time: TODAY + 40 }).then(() => machine.abort(arn)));
  world.listStores = () => Promise.reject(awsError('DatabaseDown', 'Connection refused'));
  await tickThrough(TODAY + 8 * HOUR, TODAY + 9 * HOUR);
  expect(await machine.executions('FAILED')).toHaveLength(1);
  world.listStores = listStores;
  await tickThrough(TODAY + 16 * HOUR, TODAY + DAY);
  expect(new Set(calls.map(({ until }) => until.getUTCHours()))).toEqual(new Set([8, 16]));
});

test('a failed slot is caught up however many aborted ones came before it', async () => {
  const { world, machine, tickThrough } = scene({ stores, settings: { buckets: 48 } });
  const { listStores } = world;
  const timeOf = (bucket) => TODAY + bucket * 30 * MINUTE;
  for (let bucket = 0; bucket < 40; bucket++) {
    await world.clock.run({ time: timeOf(bucket) });
    const arn = await machine.tick(timeOf(bucket));
    await world.clock.run({ time: timeOf(bucket) + 40 });
    await machine.abort(arn);
  }
  world.listStores = () => Promise.reject(awsError('DatabaseDown', 'Connection refused'));
  await tickThrough(timeOf(40), timeOf(41));
  world.listStores = listStores;
  await tickThrough(timeOf(41), timeOf(44));
  const records = await readSlotRecords(world.direct, TODAY, timeOf(41));
  expect(records.map(({ summary }) => summary?.failed)).toEqual([...Array(40).fill(undefined), 0]);
});

test('a first deploy catches up nothing', async () => {
  const { machine, tickThrough } = scene(hourly);
  await tickThrough(TODAY + 15 * HOUR, TODAY + 17 * HOUR);
  expect(await machine.executions()).toHaveLength(2);
});

test("after three days off there is no flood, and each store's next window covers the gap", async () => {
  const { machine, callsOf, tickThrough } = scene(hourly);
  await tickThrough(TODAY, TODAY + DAY);
  await tickThrough(TODAY + 4 * DAY, TODAY + 4 * DAY + HOUR);
  expect(await machine.executions()).toHaveLength(24 + 1 + 3);
  await tickThrough(TODAY + 4 * DAY + HOUR, TODAY + 5 * DAY);
  for (const id of stores) {
    const [first, next] = callsOf(id);
    expect(next.since).toEqual(first.until);
    expect(next.until.getTime()).toBeGreaterThanOrEqual(TODAY + 3 * DAY);
  }
});

test('slots that a pause passed over are shown as such, and are not caught up', async () => {
  const { world, machine, calls, tickThrough } = scene({ stores, settings: { buckets: 2 } });
  await pauseJob(world.direct.table, TODAY);
  await tickThrough(TODAY, TODAY + HOUR);
  await changeJobState(world.direct.table, { pausedAt: undefined });
  await tickThrough(TODAY + HOUR, TODAY + DAY);
  const records = await readSlotRecords(world.direct, TODAY, TODAY + DAY);
  expect(records.map(({ paused }) => paused)).toEqual([true, undefined]);
  expect(await machine.executions('SUCCEEDED')).toHaveLength(2);
  expect(calls).toHaveLength(records[1].stores!);
});

describe.each(PLACEMENTS)('changing buckets in mid-period under %s', (placement) => {
  test.each([
    [24, 6, 10.5],
    [6, 24, 9.5],
    [8, 12, 23.5],
    [24, 1, 0.5],
    [1, 24, 22.5],
    [3, 2, 13],
  ])('from %i to %i at hour %d repeats no store and loses none', async (before, buckets, hour) => {
    const { world, calls, tickThrough } = scene({ stores, placement, settings: { buckets: before } });
    await tickThrough(TODAY, TODAY + hour * HOUR);
    world.settings = { ...world.settings, buckets };
    await tickThrough(TODAY + hour * HOUR, TODAY + 2 * DAY);
    expect(ranIn(calls, '2027-01-04')).toEqual(stores.toSorted());
    expect(ranIn(calls, '2027-01-05')).toEqual(stores.toSorted());
  });
});

test('changing every starts new periods, in which a store runs again, and its windows leave no gap', async () => {
  const { world, calls, runSlot } = scene({ stores: ['a'], now: '2027-01-04T13:00:00Z' });
  await runSlot();
  world.settings = { ...world.settings, every: 12 * HOUR };
  await runSlot();
  expect(calls.map(({ period }) => period.id)).toEqual(['2027-01-04', '2027-01-04T12Z/PT12H']);
  expect(calls[1].since).toEqual(calls[0].until);
});
