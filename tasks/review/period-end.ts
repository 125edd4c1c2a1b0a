import { readJobState } from '../../ledger/job/index.ts';
import {
  isSummarized,
  missedSlots,
  readSlotRecords,
  sumOf,
  type SlotRecord,
} from '../../ledger/slots/index.ts';
import { digest } from '../../ledger/table/index.ts';
import {
  jobSchedule,
  periodAt,
  slotLength,
  slotsBetween,
  slotStart,
} from '../../workflows/schedule/index.ts';
import { startHooks } from '../hooks/start-hooks.ts';
import type { RoundState, StepEvent } from '../shared/round-state.ts';
import type { ControlServices } from '../shared/services.ts';

/** Has `onPeriodEnd` called if this slot was the last of the job's period to end. */
export async function notifyPeriodEnd(
  services: ControlServices,
  { state, execution }: StepEvent<RoundState>,
): Promise<void> {
  const { settings, clock } = services;
  const period = periodAt(jobSchedule(settings), slotStart(state.slot));
  if (!state.hooks?.includes('onPeriodEnd') || clock.now() < period.end - slotLength(settings)) return;
  const [firstSlot, records] = await Promise.all([
    firstSlotOf(services, period.start),
    readSlotRecords(services, period.start, period.end),
  ]);
  // A slot that was missed or passed over has not ended, so the hook waits for its backfill.
  const neverRan = missedSlots(slotsBetween(period.start, period.end, settings), records, firstSlot);
  if (neverRan.length > 0 || !records.every(isSummarized)) return;

  const counted = withoutRepeats(records, settings.buckets);
  const counts = {
    succeeded: sumOf(counted, 'succeeded'),
    skipped: sumOf(counted, 'skipped'),
    failed: sumOf(counted, 'failed', 'expired'),
    paused: sumOf(counted, 'paused'),
    needsAction: sumOf(counted, 'needsAction'),
  };
  // A day that `onlyOn` leaves out has slots, but is no period of the job's.
  if (settings.schedule?.onlyOn && records.every(({ stores }) => !stores)) return;
  // The same counts give the same name, and so no second call, unless a force has come between.
  const forces = records.map(({ forceDone }) => forceDone);
  const name = `period-${digest(JSON.stringify([period.id, counts, forces]))}`;
  await startHooks(services, execution, name, { hook: 'onPeriodEnd', period, counts });
}

/** After a change of `buckets`, slots of both counts may have had the same stores. The present count's are preferred. */
function withoutRepeats(records: readonly SlotRecord[], present: number): readonly SlotRecord[] {
  const earlier = new Set(records.map(({ slot }) => slot.buckets).filter((count) => count !== present));
  let kept = records;
  for (const buckets of [...earlier, present]) {
    const own = kept.map(({ slot }) => slot).filter((slot) => slot.buckets === buckets);
    const others = kept.filter(({ slot }) => slot.buckets !== buckets);
    const needed = new Set(missedSlots(own, others, 0));
    kept = kept.filter(({ slot }) => slot.buckets !== buckets || needed.has(slot));
  }
  return kept;
}

/** No slot before this time counts towards the period. A follower may have run only by hand, so its records say when it began. */
async function firstSlotOf(services: ControlServices, periodStart: number): Promise<number> {
  const { settings, table } = services;
  if (settings.after === undefined) return (await readJobState(table)).firstSlot ?? 0;
  const [first] = await readSlotRecords(services, periodStart - settings.every, services.clock.now() + 1);
  return first ? slotStart(first.slot) : 0;
}
