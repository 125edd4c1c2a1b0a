import { periodOf, slotStart, type PeriodSpan } from '../../workflows/schedule/index.ts';
import { asOwed, isReopened, lastSettledRun, owedPeriods, periodsInRound } from '../kinds/owed.ts';
import type { RunPeriod } from '../kinds/run-period.ts';
import { periodToCarry } from './carry-over.ts';
import type { Question } from './read-record.ts';
import { runIn, type StoreRecord } from './record.ts';
import type { Round } from './round.ts';
import { dueState, type DueState } from './run-state.ts';
import { isFinished, isFinishedStatus, type ErrorInfo, type Run } from './run.ts';

/** A month of daily periods. A store that owes more goes on in its next slot, so that it cannot hold this one up for long. */
export const MAX_PERIODS_PER_ROUND = 31;

/** What a round knows of one of its stores, besides the store's record. */
export interface StoreInRound {
  /** Its period, if that is not the slot's own. Under `periods: 'each'`, the one that the round last saw it at. */
  readonly period?: RunPeriod | undefined;
  /** The owed period that someone asked for. */
  readonly named?: PeriodSpan | undefined;
  /** What is wrong with its fields, or with what was asked of it. Either way it gets no run. */
  readonly problem?: string | undefined;
  readonly refusal?: ErrorInfo | undefined;
  /** If it owes several periods, the round runs those that have ended by this time, one after another. */
  readonly owedUntil?: number | undefined;
  /** In a follower, the IDs of the owed periods that this round has found waiting for the leader. They come last. */
  readonly awaited?: readonly string[] | undefined;
  /** It has settled an owed period in this round. */
  readonly settled?: true | undefined;
}

/** What a round has to do next for a store. */
export type NextRun =
  | { readonly state: DueState; readonly period: RunPeriod; readonly run: Run | undefined }
  | {
      readonly state: 'succeeded' | 'skipped' | 'upToDate';
      readonly period?: undefined;
      readonly run?: undefined;
    };

/** Of several periods, the round takes one that can run now, then one that can run later, and last reports one that has failed. */
const URGENCY: readonly DueState[] = ['due', 'locked', 'waiting', 'failed', 'needsAction', 'paused'];

/** The one answer to "what should this store do next?", for Select bucket, Review results, the client and `testJob`. */
export function nextRun(record: StoreRecord, store: StoreInRound, round: Round, now: number): NextRun {
  const inPeriod = (period: RunPeriod): NextRun & { state: DueState } => ({
    state: dueState(record, period, round, now),
    period,
    run: runIn(record, period),
  });
  if (!round.each) {
    const period = ownPeriod(store, round);
    const own = inPeriod(period);
    const carried = own.state === 'locked' && periodToCarry(record, period, round);
    return carried ? inPeriod(carried) : own;
  }

  const { named, settled, awaited = [], owedUntil = Infinity } = store;
  const candidates = periodsInRound(record, round, named)
    .filter((period) => period.end <= owedUntil || isReopened(record, period))
    .map(inPeriod);
  const inOrder = URGENCY.flatMap((state) => candidates.filter((next) => next.state === state));
  const first = inOrder.find(({ period }) => !awaited.includes(period!.id)) ?? inOrder[0];
  if (first) return first;
  // Nothing is left to run. The store owed nothing, unless it has settled a period in this round or since the slot's time.
  // A period that was named has no run if a change of the store's lifetime has taken it away.
  const last = named ? runIn(record, asOwed(named)) : lastSettledRun(record);
  if (!last || (!named && last.at < slotStart(round.slot))) {
    return { state: settled ? 'succeeded' : 'upToDate' };
  }
  return { state: last.status === 'skipped' ? 'skipped' : 'succeeded' };
}

/** How many owed periods the round has yet to run for the store, and its `owedUntil`. A period that was named has no limit. */
export function backlogOf(
  record: StoreRecord,
  { named, owedUntil }: StoreInRound,
  { slot }: Round,
): { count: number; owedUntil: number | undefined } {
  const limit = named ? Infinity : MAX_PERIODS_PER_ROUND;
  const until = owedUntil ?? named?.end ?? slotStart(slot);
  const periods = owedPeriods(record, until, limit);
  if (periods.length <= 1) return { count: 1, owedUntil };
  return { count: periods.length, owedUntil: periods.length === limit ? periods.at(-1)!.end : until };
}

/** The period in which the round has the store, under `periods: 'latest'`. */
export function ownPeriod({ period }: StoreInRound, { slot }: Pick<Round, 'slot'>): RunPeriod {
  return period ?? periodOf(slot);
}

/** The periods that the round has to see to for the store, whether or not they can run now. */
export function periodsOf(record: StoreRecord, store: StoreInRound, round: Round): RunPeriod[] {
  return round.each ? periodsInRound(record, round, store.named) : [ownPeriod(store, round)];
}

/** What `nextRun` is going to ask of the store's record. */
export function questionFor(store: StoreInRound, round: Omit<Round, 'key'>): Question {
  return {
    period: round.each ? store.named && asOwed(store.named) : ownPeriod(store, round),
    redo: round.redo,
  };
}

/** Whether the round is done with the store, and has nothing to report. A paused store has not run, and is done with all the same. */
export function needsNothingMore(state: string): state is 'succeeded' | 'skipped' | 'upToDate' | 'paused' {
  return state === 'succeeded' || state === 'skipped' || state === 'upToDate' || state === 'paused';
}

/** Whether the round will not try the store again, and has something to report of it. */
export function isFinalInRound(state: string): state is 'failed' | 'expired' | 'needsAction' {
  return state === 'failed' || state === 'expired' || state === 'needsAction';
}

/** Whether the slot has nothing left to do for the store, not even in a redrive. */
export function isDoneInSlot(state: string): boolean {
  return needsNothingMore(state) || state === 'unselected' || (isFinalInRound(state) && state !== 'failed');
}

/** Whether the owed period that the round last saw the store at has been settled. */
export function hasSettled(record: StoreRecord, { period }: StoreInRound, round: Round): boolean {
  return period?.kind === 'owed' && isFinishedStatus(dueState(record, period, round, 0));
}

/** The finished run for which the round counts the store as done. */
export function lastRunIn(record: StoreRecord, store: StoreInRound, round: Round): Run | undefined {
  const { period } = questionFor(store, round);
  return period ? runIn(record, period) : record.runs.findLast(isFinished);
}
