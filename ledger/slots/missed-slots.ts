import { periodOf, slotLength, slotStart, type Slot } from '../../workflows/schedule/index.ts';
import { slotId, type SlotRecord } from './slot-records.ts';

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
  const unrecorded = slots.filter((slot) => endOf(slot) > firstSlot && !recorded.has(slotId(slot)));
  const [sample] = unrecorded;
  if (!sample) return [];
  const spans = merge(standIns(records, sample));
  return unrecorded.filter(
    (slot) => !spans.some(([from, to]) => from <= Math.max(slotStart(slot), firstSlot) && endOf(slot) <= to),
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
  const counts = new Map<string, number>();
  for (const key of others.map(({ slot }) => periodAndCount(slot))) {
    counts.set(key, (counts.get(key) ?? 0) + 1);
  }
  const isWhole = (slot: Slot): boolean => counts.get(periodAndCount(slot)) === slot.buckets;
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
      slotStart(slot) < endOf(missed) &&
      slotStart(missed) < endOf(slot),
  );
}

function merge(slots: readonly Slot[]): [number, number][] {
  const spans: [number, number][] = [];
  for (const slot of slots) {
    const last = spans.at(-1);
    if (last && slotStart(slot) <= last[1]) last[1] = Math.max(last[1], endOf(slot));
    else spans.push([slotStart(slot), endOf(slot)]);
  }
  return spans;
}

function endOf(slot: Slot): number {
  return slotStart(slot) + slotLength(slot);
}
