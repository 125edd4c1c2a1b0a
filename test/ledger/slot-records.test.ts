import { pauseJob, changeJobState } from '../../ledger/job/job-state.ts';
import { isSummarized, openSlotRecord, readSlotRecords } from '../../ledger/slots/slot-records.ts';
import { DAY, MINUTE } from '../../workflows/schedule/slots.ts';
import { Bench, FIRST, RIVAL, roundOf, TODAY } from './bench.ts';

test.each([
  ['a redrive', roundOf('first', { redriveCount: 1 })],
  ['another execution', RIVAL],
])("an earlier round's late write does not take the slot's record from %s", async (_, later) => {
  const bench = new Bench();
  bench.once('UpdateItem', { lands: MINUTE, crash: true });
  await bench.select();
  await bench.wait(MINUTE / 2);
  const state = await bench.select(later);
  await bench.task(later);
  await bench.wait(MINUTE);
  await bench.review(later, state);

  const [record] = await readSlotRecords(bench.direct, TODAY, TODAY + DAY);
  expect(record).toMatchObject({ executionArn: later.arn, summary: { succeeded: 1 } });
  expect(isSummarized(record)).toBe(true);
});

describe('a tick whose Select is tried twice', () => {
  const tick = { scope: 'wholeSlot', slot: FIRST.slot, unattended: true };
  async function opened() {
    const bench = new Bench();
    const services = { ...bench.direct, settings: bench.settings };
    await openSlotRecord(services as never, FIRST.slot, { executionArn: FIRST.arn, redriveCount: 0 });
    return { bench, record: async () => (await readSlotRecords(bench.direct, TODAY, TODAY + DAY))[0] };
  }

  test("stays passed over when the first try's write lands after the pause", async () => {
    const { bench, record } = await opened();
    bench.once('UpdateItem', { lands: MINUTE, crash: true });
    await bench.select(FIRST, tick);
    await pauseJob(bench.direct.table, bench.clock.now());
    expect(await bench.select(FIRST, tick)).toMatchObject({ next: 'paused' });
    await bench.clock.run();
    expect(await record()).toMatchObject({ paused: true });
  });

  test('is not shown as passed over when the second try ran the slot', async () => {
    const { bench, record } = await opened();
    await pauseJob(bench.direct.table, bench.clock.now());
    await bench.select(FIRST, tick);
    await changeJobState(bench.direct.table, { pausedAt: undefined });
    const state = await bench.select(FIRST, tick);
    await bench.task();
    await bench.review(FIRST, state);
    expect(await record()).toMatchObject({ summary: { succeeded: 1 } });
    expect(await record()).not.toHaveProperty('paused');
  });
});
