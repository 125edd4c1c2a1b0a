import { pause, resume } from '../../client/actions/pause.ts';
import { runNow } from '../../client/actions/request-run.ts';
import { runStore } from '../../client/actions/run-store.ts';
import { skipPeriod } from '../../client/actions/skip.ts';
import { findSlot } from '../../client/health/slot-states.ts';
import { confirmSlot } from '../../client/health/trouble.ts';
import { storeHistory } from '../../client/views/history.ts';
import { SlotStores } from '../../client/views/slot-stores.ts';
import { jobStatus } from '../../client/views/status.ts';
import { storeDetail } from '../../client/views/store-detail.ts';
import { readSlotRecords } from '../../ledger/slots/slot-records.ts';
import { storeExecutions } from '../../ledger/job/markers.ts';
import { PermanentFailure } from '../../workflows/job/errors.ts';
import { DAY, HOUR, SECOND, slotAt } from '../../workflows/schedule/slots.ts';
import { billingScene as scene } from './billing-scene.ts';
import { TODAY } from './scene.ts';

const each = { periods: 'each', firstPeriod: '2026-11-01' } as const;
const revoked = () => Promise.reject(new PermanentFailure('Revoked'));
const historyOf = ({ operate }, id = 'a') => operate((job) => storeHistory(job, id));

test('a store whose scheduled run failed has recovered once a run on demand succeeds', async () => {
  const made = scene({
    stores: ['a'],
    settings: { onDemand: { debounce: SECOND, concurrency: 1 } },
    run: () => made.calls.length === 1 && revoked(),
  });
  await made.runSlot();
  await made.operate((job) => runNow(job, 'a'));
  expect(await historyOf(made)).toMatchObject({ state: 'recovered', failedInARow: 0 });
});

test('a store that has not run has no next run, since only the source knows its schedule', async () => {
  const made = scene({
    stores: [{ id: 'a', timeZone: 'America/Los_Angeles', at: '08:00' }],
    settings: { buckets: 24 },
  });
  for (const id of ['a', 'nobody']) {
    expect(await historyOf(made, id)).toMatchObject({ state: 'unknown', nextRunAt: undefined });
  }
  await made.tickThrough(TODAY, TODAY + DAY);
  expect((await historyOf(made)).nextRunAt).toBe('2027-01-05T16:00:00Z');
});

test('a closed account that never owed is not queued', async () => {
  const made = scene({
    job: each,
    stores: [{ id: 'a', activeFrom: '2026-01-01', activeUntil: '2026-02-01' }],
  });
  await made.runSlot();
  expect(await historyOf(made)).toMatchObject({ state: 'healthy', nextRunAt: undefined });
});

test('an account whose failed period was written off is shown as that, in its slot too', async () => {
  const made = scene({ job: each, stores: [{ id: 'a', activeFrom: '2027-01-02' }], run: revoked });
  await made.runSlot();
  await made.operate((job) => skipPeriod(job, 'a', { period: '2027-01-02' }));
  expect(await historyOf(made)).toMatchObject({
    state: 'skipped',
    cause: { reason: 'Written off by an operator' },
  });
  const [record] = await readSlotRecords(made.world.direct, TODAY, TODAY + 1);
  const { stores } = await made.operate(async (job) => (await SlotStores.open(job, record)).list(record));
  expect(stores).toMatchObject([{ outcome: 'skipped', period: '2027-01-02' }]);
});

test('an account that is working through many owed periods is not failing', async () => {
  const made = scene({ job: each, stores: [{ id: 'a', activeFrom: '2026-11-01' }] });
  await made.runSlot();
  expect(await historyOf(made)).toMatchObject({ state: 'healthy', owes: { count: 33 } });
  expect((await made.operate(jobStatus)).health).toBe('healthy');
});

test('a failed force keeps the earlier success, a pause is told, and a store that has left has no next run', async () => {
  const made = scene({ stores: ['a', 'b'], run: () => made.calls.length === 3 && revoked() });
  await made.tickThrough(TODAY, TODAY + DAY);
  const { lastSuccessAt } = await historyOf(made);
  await made.world.clock.run({ time: TODAY + HOUR });
  await made.operate((job) => runStore(job, 'a', { force: true }));
  expect(await historyOf(made)).toMatchObject({ state: 'failing', lastSuccessAt });
  made.world.stores = ['a'];
  await made.tickThrough(TODAY + DAY, TODAY + 2 * DAY);
  expect(await historyOf(made, 'b')).toMatchObject({ state: 'notSelected', nextRunAt: undefined });
  await made.operate(pause);
  expect(await historyOf(made)).toMatchObject({ jobState: 'paused', nextRunAt: undefined });
});

test('a store whose latest run has expired is failing, however many runs it had before', async () => {
  const made = scene({ stores: ['a'], settings: { maxLateness: HOUR } });
  await made.tickThrough(TODAY, TODAY + 20 * DAY);
  await made.world.clock.run({ time: TODAY + 20 * DAY + 2 * HOUR });
  await made.machine.end(await made.machine.tick(TODAY + 20 * DAY));
  expect((await made.operate(jobStatus)).failingStores).toBe(1);
  expect(await made.operate((job) => storeDetail(job, 'a'))).toMatchObject({
    state: 'failing',
    lateness: { dueAt: '2027-01-24T00:00:00Z', allowed: HOUR },
  });
});

test("a slot's page is as red as its cell in the grid when a run by name ended before it reached its store", async () => {
  const made = scene({ stores: ['a'] });
  await made.tickThrough(TODAY, TODAY + DAY);
  await made.world.clock.run({ time: TODAY + HOUR });
  const { world } = made;
  await storeExecutions.put(world.direct, {
    executionArn: `${made.machine.stateMachineArn.replace('stateMachine', 'execution')}:store-gone`,
    storeId: 'a',
    slot: slotAt(TODAY, world.settings),
    startedAt: world.clock.now(),
  });
  await world.clock.run({ time: TODAY + 2 * HOUR });
  expect((await made.operate(jobStatus)).periods[0].slots[0].state).toBe('red');
  const page = await made.operate(async (job) =>
    confirmSlot(job, (await findSlot(job, TODAY)) as never, 100),
  );
  expect(page.state).toBe('red');
});

test('resume names a slot that was missed long before the pause, and reads no green period', async () => {
  const made = scene({ stores: ['a'] });
  await made.tickThrough(TODAY, TODAY + DAY);
  await made.tickThrough(TODAY + 4 * DAY, TODAY + 10 * DAY);
  await made.operate(pause);
  await made.tickThrough(TODAY + 10 * DAY, TODAY + 12 * DAY);
  const firsts: string[] = [];
  made.world.on('request', ({ operation, input }) => {
    if (operation === 'Query' && !input.IndexName) firsts.push(input.ExpressionAttributeValues[':first'].S);
  });
  const days = (await made.operate(resume)).passedOver.map((time) => time.slice(8, 10));
  expect(days).toEqual(['05', '06', '14', '15']);
  expect(firsts.filter((first) => /^2027-01-(09|10|11)/.test(first))).toEqual([]);
});
