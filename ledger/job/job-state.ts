import * as v from 'valibot';
import { periodOf, slotAt } from '../../workflows/schedule/index.ts';
import { retentionsOfSlotRecords } from '../slots/slot-records.ts';
import { jobResyncSchema } from '../store/resync.ts';
import { checkItem, optionalNumber, optionalText, type Stored } from '../table/check-item.ts';
import { PARTITIONS, type Key } from '../table/keys.ts';
import { assignments, type Item, type Ledger, type Table } from '../table/table.ts';
import { trialSchema, type Trial } from './trial.ts';

/** Why a job runs no store, and what lets it go on. Unlike a pause, the job puts it on itself, and `resume` alone does not lift it. */
export interface Halt {
  readonly at: number;
  readonly reason: string;
  readonly remedy: string;
}

/** What the ledger knows of the job as a whole. It is kept here so that a deploy does not undo it. */
export interface JobState extends Stored<typeof schema> {
  /** Each `retention` that the job has had, with the end of the last period in which a slot opened under it. */
  readonly retentions: ReadonlyMap<number, number>;
}

const schema = v.object({
  /** The first slot that the schedule ticked, which for a follower is its leader's schedule. Nothing before it is missed. */
  firstSlot: optionalNumber,
  pausedAt: optionalNumber,
  /** Ask `haltOf` whether the job has halted, since a version on trial can halt it too. */
  billingHalt: v.optional(v.object({ at: v.number(), reason: v.string(), remedy: v.string() })),
  /** The job's `periods` in its latest execution. */
  periods: v.optional(v.picklist(['latest', 'each'])),
  /** The date on which it began to bill in this ledger, and the date from which an operator has allowed it to. */
  billingSince: optionalText,
  billFrom: optionalText,
  /** With `canary`, the versions that have proved themselves, and the trial of the latest that has not. */
  proved: v.optional(v.array(v.string())),
  trial: v.optional(trialSchema),
  /** The resyncs of all stores. Each store takes in those that are new to it in its next slot. */
  resyncs: v.optional(v.array(jobResyncSchema)),
  /** The lengths in days, other than the job's own, of the periods that its rosters have had. */
  periodDays: v.optional(v.array(v.number())),
});

const KEY: Key = { pk: PARTITIONS.job, sk: 'state' };

/** Followed by a retention. As attributes of their own, these are set without reading the item first. */
const KEPT = 'kept:';

/** Beyond this many, the two oldest become one, which makes a store that is far behind read more than it must. */
const MAX_RESYNCS = 20;

export async function readJobState(table: Table): Promise<JobState> {
  return toJobState(await table.get(KEY, true));
}

/**
 * Notes that a slot opens under the present `retention`.
 * @param tickTime The slot's time if the schedule started it. Only the first is kept.
 */
export async function noteOpening(ledger: Ledger, tickTime: number | undefined): Promise<JobState> {
  const { table, settings, clock } = ledger;
  // Format 1 noted no retention, but each of its slot records shows the one that it was written under.
  const { retentions } = await readJobState(table);
  const noted = retentions.size === 0 ? await retentionsOfSlotRecords(ledger) : new Map<number, number>();
  noted.set(settings.retention, periodOf(slotAt(clock.now(), settings)).end);

  const names = Object.fromEntries([...noted.keys()].map((retention, n) => [`kept${n}`, KEPT + retention]));
  const ends = Object.fromEntries([...noted.values()].map((end, n) => [`kept${n}`, end]));
  const set = assignments(ends);
  if (tickTime !== undefined) set.push('#firstSlot = if_not_exists(#firstSlot, :tickTime)');
  return toJobState(await table.update(KEY, { set, names, values: { ...ends, tickTime } }));
}

/** Pausing twice keeps the first time. */
export async function pauseJob(table: Table, now: number): Promise<JobState> {
  const set = ['#pausedAt = if_not_exists(#pausedAt, :now)'];
  return toJobState(await table.update(KEY, { set, values: { now } }));
}

/** Asks every store to be read again from `since`, where 0 is the beginning. */
export async function resyncJob({ table, clock }: Ledger, since: number): Promise<void> {
  for (;;) {
    const { resyncs: known } = await readJobState(table);
    // A store that has not yet taken in an earlier resync needs it only if that reaches further back.
    const kept = (known ?? []).filter((earlier) => earlier.since < since);
    if (kept.length > MAX_RESYNCS) kept.splice(0, 2, { at: kept[1]!.at, since: kept[0]!.since });
    const last = known?.at(-1)?.at;
    const resyncs = [...kept, { at: Math.max(clock.now(), (last ?? 0) + 1), since }];
    const condition = endsAsRead('#resyncs', known, '.#at');
    const values = { resyncs, last };
    if (await table.update(KEY, { set: ['#resyncs = :resyncs'], condition, values })) return;
  }
}

/** The condition that a list has its length as read, and that its last entry is `:last`. The embedded runtime cannot compare whole lists. */
function endsAsRead(list: string, read: readonly unknown[] | undefined, field = ''): string {
  if (!read) return `attribute_not_exists(${list})`;
  return `${list}[${read.length - 1}]${field} = :last AND attribute_not_exists(${list}[${read.length}])`;
}

/** Writes the trial, unless it has been written since it was read, or its version has been proved. */
export async function saveTrial(table: Table, trial: Trial, state: JobState): Promise<JobState | undefined> {
  const { proved } = state;
  const isSame = trial.rev === 0 ? 'attribute_not_exists(#trial)' : '#trial.#rev = :rev';
  const condition = `${isSame} AND ${endsAsRead('#proved', proved)}`;
  const values = { trial: { ...trial, rev: trial.rev + 1 }, rev: trial.rev, last: proved?.at(-1) };
  const item = await table.update(KEY, { set: ['#trial = :trial'], condition, values });
  return item && toJobState(item);
}

/** Sets these fields, and removes those that are given as undefined, unless the condition fails. It gives the state that then stands. */
export async function changeJobState(
  table: Table,
  fields: Partial<Omit<JobState, 'retentions'>>,
  condition?: string,
): Promise<JobState> {
  const remove = Object.entries(fields).flatMap(([name, value]) => (value === undefined ? `#${name}` : []));
  const names = { billingHalt: 'halt' };
  const item = await table.update(KEY, {
    set: assignments(fields),
    remove,
    condition,
    names,
    values: fields,
  });
  return item ? toJobState(item) : readJobState(table);
}

function toJobState(item: Item = { ...KEY }): JobState {
  const kept = Object.entries(item).filter(([name]) => name.startsWith(KEPT));
  const retentions = new Map(kept.map(([name, end]) => [Number(name.slice(KEPT.length)), Number(end)]));
  return { ...checkItem(schema, { ...item, billingHalt: item.halt }), retentions };
}
