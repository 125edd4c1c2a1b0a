import * as v from 'valibot';
import { sum } from '../../workflows/collections.ts';
import {
  formatTime,
  HOUR,
  periodOf,
  PLACEMENTS,
  slotStart,
  type Slot,
} from '../../workflows/schedule/index.ts';
import { slotSchema, type Redo } from '../store/round.ts';
import {
  checkItem,
  flag,
  isUnexpired,
  optionalNumber,
  optionalText,
  type Stored,
} from '../table/check-item.ts';
import { PARTITIONS, ttlAt, type Key } from '../table/keys.ts';
import { assignments, type Ledger } from '../table/table.ts';
import { timesSchema, versionsAfter, versionSchema } from './run-times.ts';

/** Which round a record or a summary is about. */
export type RoundRef = Stored<typeof roundSchema>;
const roundSchema = v.object({ executionArn: v.string(), redriveCount: v.number() });

/** How many of a round's stores have each outcome that is no failure. */
export type Tally = v.InferOutput<typeof tallySchema>;
const tallySchema = v.object({
  succeeded: v.number(),
  /** Includes stores that a redrive found no longer selected. */
  skipped: v.number(),
  /** Runs that had expired before the round began. */
  expired: optionalNumber,
  /** Under `periods: 'each'`, stores that owed nothing. */
  upToDate: optionalNumber,
  /** Stores of a follower whose leader has not finished them. */
  awaitingLeader: optionalNumber,
  paused: optionalNumber,
  needsAction: optionalNumber,
});

/** How a round ended. */
export type Summary = Stored<typeof summarySchema>;
const summarySchema = v.object({
  ...roundSchema.entries,
  ...tallySchema.entries,
  /** Includes IDs that could not be run, and runs that expired in this round. */
  failed: v.number(),
  passes: v.number(),
  finishedAt: v.number(),
  /** Lines of `FailedStore`, when any failed. */
  reportKey: optionalText,
  /** Absent if a function of format 1 judged the round, whose failures the index does not list. */
  indexed: flag,
  /** These three are absent from the summaries of format 1. */
  code: optionalText,
  startedAt: optionalNumber,
  times: v.optional(timesSchema),
  /** What each version did in all the slot's rounds, if it has had more than one. */
  versions: v.optional(v.array(versionSchema)),
});

/** One item per slot, about its latest round. */
export type SlotRecord = Stored<typeof schema>;
const schema = v.object({
  ...roundSchema.entries,
  slot: slotSchema,
  startedAt: v.number(),
  /** Passed over because the job was paused. */
  paused: flag,
  /** Set with `paused` if it was a halt. Unlike a pause, that is nobody's wish, so catch-up takes the slot afterwards. */
  halted: flag,
  placement: v.optional(v.picklist(PLACEMENTS)),
  /** Some of its stores were placed by a zone, a day or a time of day, so no slot of another bucket count holds the same. */
  scheduled: flag,
  /** One store a line, as `readStores` reads them. */
  rosterKey: optionalText,
  /** The job's `periods` was 'each', so its stores ran what they owed, and the roster gives no periods. */
  each: flag,
  stores: optionalNumber,
  /** Of the last round that reached its end, which may be an earlier one: see `isSummarized`. */
  summary: v.optional(summarySchema),
  /** The latest force that was asked of the slot: its stores that finished before a time are to run again. */
  force: v.optional(v.object({ before: v.number(), executionArn: v.string() })),
  /** The `before` of the latest force for which a round has given every store an outcome. */
  forceDone: optionalNumber,
  /** Its key in the index, which lists it from each round's start until that round has ended green. Format 1 wrote none. */
  isk: optionalText,
});

type Force = NonNullable<SlotRecord['force']>;

/** Whether the summary is the latest round's. If not, only Step Functions knows whether that round is still going. */
export function isSummarized({ summary, executionArn, redriveCount }: SlotRecord): boolean {
  return summary?.executionArn === executionArn && summary.redriveCount === redriveCount;
}

/** The total of these counts over the records' summaries. */
export function sumOf(records: readonly SlotRecord[], ...counts: (keyof Tally | 'failed')[]): number {
  return sum(records, ({ summary }) => sum(counts, (count) => summary?.[count]));
}

/** The slot's force, if no round has seen it through to every store. */
export function unfinishedForce({ force, forceDone = 0 }: SlotRecord): Force | undefined {
  return force && force.before > forceDone ? force : undefined;
}

/** The records of slots that start at or after `from` and before `to`, oldest first. */
export async function readSlotRecords(
  { table, clock }: Pick<Ledger, 'table' | 'clock'>,
  from: number,
  to: number,
): Promise<SlotRecord[]> {
  if (from >= to) return [];
  // Keys go on after the time, so the bare time `to` sorts before that slot's own key.
  const keyAt = (time: number): string => formatTime(Math.ceil(time / 1000) * 1000);
  const items = await table.range(PARTITIONS.slots, keyAt(from), keyAt(to));
  return items.filter((item) => isUnexpired(item, clock.now())).map((item) => checkItem(schema, item));
}

export async function readSlotRecord(ledger: Ledger, slot: Slot): Promise<SlotRecord | undefined> {
  const records = await readSlotRecords(ledger, slotStart(slot), slotStart(slot) + 1);
  return records.find((record) => slotId(record.slot) === slotId(slot));
}

/** Each `retention` under which the slot records were written, with the end of the last period that had it. */
export async function retentionsOfSlotRecords({ table }: Ledger): Promise<Map<number, number>> {
  const retentions = new Map<number, number>();
  for (const item of await table.range(PARTITIONS.slots, '0', ':')) {
    const end = periodOf(checkItem(schema, item).slot).end;
    retentions.set(Number(item.ttl) * 1000 - end, end);
  }
  return retentions;
}

/** Shows that the slot has started. An existing record stays until the new round is sure to run. */
export async function openSlotRecord(ledger: Ledger, slot: Slot, round: RoundRef): Promise<void> {
  await ledger.table.put({ ...keyOf(slot), ...opening(ledger, slot, round) }, 'attribute_not_exists(#pk)');
}

/**
 * Makes this round the slot's latest, unless it or a later round already is.
 * A write that comes late must undo neither a later round's record nor its own round's `paused`.
 */
export async function takeSlotRecord(ledger: Ledger, slot: Slot, round: RoundRef): Promise<void> {
  const values = opening(ledger, slot, round);
  const ownExecution = '#executionArn = :executionArn';
  await ledger.table.update(keyOf(slot), {
    set: assignments(values),
    remove: ['#paused', '#halted'],
    condition:
      `(${ownExecution} AND #redriveCount < :redriveCount) OR ` +
      `(NOT ${ownExecution} AND NOT #startedAt > :startedAt)`,
    values,
  });
}

/** Adds to the record, unless a later round has taken it. */
export async function addToSlotRecord(
  { table }: Ledger,
  slot: Slot,
  { executionArn, redriveCount }: RoundRef,
  fields: Partial<SlotRecord>,
): Promise<void> {
  await table.update(keyOf(slot), {
    set: assignments(fields),
    // A Select may note a pause and lose its reply, and its retry find the job resumed.
    remove: fields.summary && ['#paused', ...(fields.summary.failed === 0 ? ['#ipk', '#isk'] : [])],
    condition: '#executionArn = :executionArn AND #redriveCount = :redriveCount',
    values: { ...fields, executionArn, redriveCount },
  });
}

/** Notes that the slot is forced, so that a later round finishes the job if this execution cannot. */
export async function noteForce({ table }: Ledger, slot: Slot, force: Force): Promise<void> {
  const condition = 'attribute_exists(#pk) AND NOT #force.#before > :before';
  const values = { force, before: force.before };
  await table.update(keyOf(slot), { set: ['#force = :force'], condition, values });
}

/** Writes a round's summary. Under a force, every store has now been run again or is recorded as failed. */
export async function endSlotRecord(
  ledger: Ledger,
  slot: Slot,
  summary: Summary,
  redo?: Redo,
): Promise<void> {
  const isForced = redo?.force === true;
  if (isForced) {
    const condition = 'attribute_exists(#pk) AND NOT #forceDone > :before';
    await ledger.table.update(keyOf(slot), { set: ['#forceDone = :before'], condition, values: { ...redo } });
  }
  // This summary replaces the last round's, which would take a bad version's failures with it.
  const record = await readSlotRecord(ledger, slot);
  const last = record?.summary;
  const versions = last && (isSummarized(record) ? last.versions : versionsAfter(last, summary, isForced));
  await addToSlotRecord(ledger, slot, summary, { summary: { ...summary, versions } });
}

/** Tells apart the slots of different cadences that start at the same time. */
export function slotId({ time, buckets, every }: Slot): string {
  return `${time}#${buckets}/${every / HOUR}h`;
}

/** When what is kept about the slot expires, in epoch seconds as DynamoDB's TTL needs. */
export function slotExpiry({ settings }: Ledger, slot: Slot): number {
  return ttlAt(periodOf(slot).end + settings.retention);
}

function opening(ledger: Ledger, slot: Slot, round: RoundRef): Record<string, unknown> {
  const index = { ipk: PARTITIONS.slots, isk: slotId(slot) };
  return { slot, ...round, ...index, startedAt: ledger.clock.now(), ttl: slotExpiry(ledger, slot) };
}

function keyOf(slot: Slot): Key {
  return { pk: PARTITIONS.slots, sk: slotId(slot) };
}
