import { groupBy } from '../../workflows/collections.ts';
import {
  periodOf,
  slotAt,
  slotEnd,
  slotsBetween,
  slotStart,
  type Slot,
} from '../../workflows/schedule/index.ts';
import type { JobState } from '../job/job-state.ts';
import { forgottenBefore } from '../job/retention.ts';
import type { Ledger } from '../table/table.ts';
import { slotId, type SlotRecord } from './slot-records.ts';
import { startGrace } from './slot-standing.ts';

/**
 * The slots of these spans that should have started by now, and never did.
 * @param spans Each has the slots that start at or after `from` and before `to`, in epoch milliseconds.
 * @param records Those of the spans' whole periods, oldest first.
 */
export function missedIn(
  ledger: Ledger,
  spans: readonly { readonly from: number; readonly to: number }[],
  records: readonly SlotRecord[],
  state: JobState,
): Slot[] {
  const { settings, clock } = ledger;
  if (state.firstSlot === undefined) return [];
  const firstKept = slotAt(Math.max(forgottenBefore(ledger, state), state.firstSlot), settings);
  const [earliest, latest] = [periodOf(firstKept).start, clock.now() - startGrace(ledger)];
  const due = spans.flatMap(({ from, to }) =>
    slotsBetween(Math.max(from, earliest), Math.min(to, latest), settings),
  );
  return missedSlots(due, records, state.firstSlot);
}

/**
 * The slots that never started. After a change of cadence, the records of the old one may stand in for a slot.
 * @param records Those of the same periods as `slots`, oldest first.
 */
export function missedSlots(
  slots: readonly Slot[],
  records: readonly SlotRecord[],
  firstSlot: number,
): Slot[] {
  const recorded = new Set(records.map(({ slot }) => slotId(slot)));
  const unrecorded = slots.filter((slot) => slotEnd(slot) > firstSlot && !recorded.has(slotId(slot)));
  const [sample] = unrecorded;
  if (!sample) return [];
  const spans = merge(standIns(records, sample));
  return unrecorded.filter(
    (slot) =>
      !spans.some(([from, to]) => from <= Math.max(slotStart(slot), firstSlot) && slotEnd(slot) <= to),
  );
}

/**
 * Under `hash` a span of the period's time is the same stores whatever the bucket count.
 * Under `uuid-modulo` or a schedule it is not, and only a whole period says that every store was reached.
 */
function standIns(records: readonly SlotRecord[], current: Slot): Slot[] {
  const others = records.filter(
    ({ slot }) => slot.buckets !== current.buckets || slot.every !== current.every,
  );
  const periodAndCount = (slot: Slot): string => `${periodOf(slot).id}#${slot.buckets}`;
  const byPeriod = groupBy(others, ({ slot }) => periodAndCount(slot));
  const isWhole = (slot: Slot): boolean => byPeriod.get(periodAndCount(slot))!.length === slot.buckets;
  return others
    .filter(({ slot, placement, scheduled }) => (placement === 'hash' && !scheduled) || isWhole(slot))
    .map(({ slot }) => slot);
}

/** Whether a slot of another bucket count ran during this one's time, so that the change of count is why it was missed. */
export function isLeftByBucketChange(missed: Slot, records: readonly SlotRecord[]): boolean {
  return records.some(
    ({ slot }) =>
      slot.every === missed.every &&
      slot.buckets !== missed.buckets &&
      slotStart(slot) < slotEnd(missed) &&
      slotStart(missed) < slotEnd(slot),
  );
}

function merge(slots: readonly Slot[]): [number, number][] {
  const spans: [number, number][] = [];
  for (const slot of slots) {
    const last = spans.at(-1);
    if (last && slotStart(slot) <= last[1]) last[1] = Math.max(last[1], slotEnd(slot));
    else spans.push([slotStart(slot), slotEnd(slot)]);
  }
  return spans;
}
