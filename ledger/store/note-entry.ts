import { isDeepStrictEqual } from 'node:util';
import { remember } from '../../workflows/collections.ts';
import { firstPeriodStart, type Job } from '../../workflows/job/index.ts';
import { formatTime, scheduleToText, type Placing, type Schedule } from '../../workflows/schedule/index.ts';
import { safeText } from '../../workflows/secrets/index.ts';
import { unclearBound, type StoreEntry } from '../../workflows/sources/index.ts';
import { firstBilledDate } from '../job/billing-start.ts';
import type { JobState } from '../job/job-state.ts';
import { leadersState, withLeadersPeriods } from '../kinds/leaders-periods.ts';
import { isReopenedByHalf, withTerms } from '../kinds/lifetimes.ts';
import { closedAccount } from '../kinds/owed.ts';
import { leaderLedger, type Ledger } from '../table/table.ts';
import { readErasedAccount } from './erase.ts';
import { readRecord, withArchivedRuns } from './read-record.ts';
import type { Lifetime, StoreRecord } from './record.ts';
import { withJobResyncs, type JobResync } from './resync.ts';
import { isRequestRound, type Round } from './round.ts';
import { withLeasedRun } from './transitions.ts';

/** What the job says of all its stores. */
export interface JobTerms {
  readonly placing: Placing;
  /** The first date that any store owes. */
  readonly firstPeriod?: string | undefined;
  readonly follows: boolean;
  readonly resyncs?: readonly JobResync[] | undefined;
}

/**
 * Returns the record with what the source says of its store, or undefined if that need not be written before a run.
 * @param leaders For a follower, the leader's record of the store.
 */
export type NoteEntry = (
  record: StoreRecord,
  entry: Readonly<StoreEntry>,
  leaders?: StoreRecord,
) => StoreRecord | undefined;

export function termsOf(
  job: Job,
  placing: Placing,
  { settings }: Ledger,
  state: Pick<JobState, 'billFrom' | 'resyncs'>,
): JobTerms {
  return {
    placing,
    firstPeriod: firstBilledDate(job, state),
    follows: settings.after !== undefined,
    resyncs: state.resyncs,
  };
}

/**
 * A bad field must be written, since its store gets no run. So must all that decides what a store owes,
 * since the record alone is asked about that, also after the store has left the source.
 */
export function entryNoter(
  { placing, firstPeriod = '', follows, resyncs = [] }: JobTerms,
  now: number,
): NoteEntry {
  const firstStarts = new Map<Schedule, number>();
  return (record, entry, leaders) => {
    const { label, schedule = placing.schedule, activeFrom = 0, activeUntil } = entry;
    const lifetime = { from: activeFrom, until: activeUntil };
    const withProblem = (message: string): StoreRecord => ({
      ...record,
      label,
      problem: { message: safeText(message), at: now },
    });
    if (entry.problem !== undefined) return withProblem(entry.problem);
    if (placing.periods === 'latest') {
      const mended = record.problem && { ...record, problem: undefined };
      return withJobResyncs(mended ?? record, resyncs, now) ?? mended;
    }
    if (isReopenedByHalf(record, lifetime)) return withProblem(reopenedByHalf(lifetime));

    const firstStart = remember(firstStarts, schedule, () => firstPeriodStart({ firstPeriod }, schedule));
    const unclear = unclearBound(entry, schedule, Math.max(firstStart, record.account?.cursor ?? 0), now);
    if (unclear && !follows) return withProblem(unclear);
    const terms = { lifetime, schedule, firstPeriod, firstStart };
    const begun = withLeasedRun(record);
    const noted = follows ? withLeadersPeriods(begun, terms, leaders, now) : withTerms(begun, terms, now);
    const next = { ...noted, label, problem: undefined };
    return isDeepStrictEqual(comparable(next), comparable(record)) && next.runs === begun.runs
      ? undefined
      : next;
  };
}

/** Gives a function that brings one store's record up to date with the source and the leader, or leaves it undefined. */
export async function prepareEntry(
  ledger: Ledger,
  noteEntry: NoteEntry,
  known: StoreRecord,
  entry: StoreEntry,
  round: Pick<Round, 'each'>,
): Promise<(record: StoreRecord) => StoreRecord | undefined> {
  const erased = round.each && !known.account ? await readErasedAccount(ledger, entry.id) : undefined;
  const note = (record: StoreRecord, leaders?: StoreRecord): StoreRecord | undefined =>
    noteEntry({ ...record, account: record.account ?? erased }, entry, leaders);
  const leader = round.each && leaderLedger(ledger);
  if (!leader) return note;

  const recent = await readRecord(leader, entry.id);
  const copied = (note(known, recent) ?? known).account?.fromLeader ?? [];
  const lacksRows = copied.some((period) => leadersState(recent, period) === 'forgotten');
  const leaders = lacksRows ? await withArchivedRuns(leader, recent) : recent;
  return (record) => note(record, leaders);
}

function reopenedByHalf({ from, until = 0 }: Lifetime): string {
  return (
    `activeUntil is ${formatTime(until)}. That is before activeFrom, ${formatTime(from)}, and the account has been billed. ` +
    'Clear it if the account is open again.'
  );
}

/** The parts that the source decides, in a form that does not tell an absent field from an undefined one. */
function comparable({ label, schedule, problem, account }: StoreRecord): unknown[] {
  const { firstPeriod, firstStart, given, lifetimes = [], fromLeader } = account ?? {};
  return [
    label,
    schedule && scheduleToText(schedule),
    problem,
    firstPeriod,
    firstStart,
    [given, ...lifetimes].map((lifetime) => [lifetime?.from, lifetime?.until]),
    fromLeader?.map(({ id, start, end, leadersSlot }) => [id, start, end, leadersSlot]),
  ];
}

/** The record with the label and schedule that the source gave. They ride on a write that is made anyway. */
export function withDetails(
  record: StoreRecord,
  store: Pick<StoreEntry, 'label' | 'schedule'>,
  { each, key }: Round,
): StoreRecord {
  // What a store owes depends on its schedule, so Select bucket has written both before any run.
  if (each) return record;
  // A request has just found the store's fields good. In a slot, Select bucket has seen to that.
  const problem = isRequestRound(key) ? undefined : record.problem;
  // A job that has left `periods: 'each'` keeps each store's cursor, in case it goes back.
  return { ...record, label: store.label, schedule: store.schedule, problem, account: closedAccount(record) };
}
