import { formatTime, periodOf, slotAt, type Cadence, type Slot } from '../../workflows/schedule/index.ts';
import { PARTITIONS } from '../table/keys.ts';
import type { Ledger } from '../table/table.ts';
import { slotExpiry, slotId, type SlotRecord } from './slot-records.ts';
import { endedState } from './slot-standing.ts';

// A job may keep 50,000 slot records, nearly all of them green. A period is complete when each of its slots has a record
// and the index lists those that are not green. Both stay true, so an item notes it and readers leave the rest unread.

const PREFIX = 'sealed#';

/** Notes that the period which holds the slot is complete, if it is. */
export async function noteIfComplete(
  ledger: Ledger,
  slot: Slot,
  records: readonly SlotRecord[],
): Promise<void> {
  const { start, end } = periodOf(slot);
  const [from, to] = [formatTime(start), formatTime(end)];
  const own = records.filter(({ slot: { time } }) => from <= time && time < to);
  const isAccountedFor = (record: SlotRecord): boolean =>
    record.slot.every === slot.every &&
    record.slot.buckets === slot.buckets &&
    (record.isk !== undefined || endedState(record) === 'green');
  if (own.length === slot.buckets && own.every(isAccountedFor)) {
    const sk = completionKey(start, slot);
    await ledger.table.put({ pk: PARTITIONS.slots, sk, ttl: slotExpiry(ledger, slot) });
  }
}

/** Of the periods that start at these times, those that are complete, each with the times of its slots that may not be green. */
export async function readCompletePeriods(
  { table, settings }: Ledger,
  starts: readonly number[],
): Promise<Map<number, number[]>> {
  if (starts.length === 0) return new Map();
  const keys = new Set((await table.range(PARTITIONS.slots, PREFIX, `${PREFIX}~`)).map(({ sk }) => sk));
  const noted = starts.filter((start) => keys.has(completionKey(start, settings)));
  // A ledger of format 1 has no such notes, so `resume` works while its upgrade is still building the index.
  if (noted.length === 0) return new Map();
  const [first, end] = [formatTime(noted[0]!), formatTime(noted.at(-1)! + settings.every)];
  const listed = await table.indexRange(PARTITIONS.slots, first, end);
  const complete = new Map<number, number[]>(noted.map((start) => [start, []]));
  for (const time of new Set(listed.map(({ sk }) => Date.parse(sk.split('#')[0]!)))) {
    complete.get(periodOf(slotAt(time, settings)).start)?.push(time);
  }
  return complete;
}

function completionKey(periodStart: number, cadence: Cadence): string {
  return PREFIX + slotId(slotAt(periodStart, cadence));
}
