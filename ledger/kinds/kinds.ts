import type { Placing, Schedule } from '../../workflows/schedule/index.ts';
import type { StoreEntry } from '../../workflows/sources/index.ts';
import type { StoreRecord } from '../store/record.ts';
import type { Redo } from '../store/round.ts';
import type { Run, UnfinishedRun, Window } from '../store/run.ts';
import { latest } from './latest.ts';
import { owed } from './owed.ts';
import { requested } from './requested.ts';
import type { RunPeriod } from './run-period.ts';

/** What was last written about a period. `forgotten` is one that is over, and whose outcome the ledger no longer knows. */
export type RecordedStatus = Run['status'] | 'notStarted' | 'forgotten';

/** What a rerun knows of the job as it is deployed, and of the store. */
export interface RerunTerms {
  readonly entry: StoreEntry;
  readonly placing: Placing;
  readonly takesRequests: boolean;
  /** The ledger has forgotten what finished by this time. */
  readonly keptFrom: number;
  readonly now: number;
}

/** `at` is a time in the slot that the rerun belongs to. With `since`, it is a request whose window starts no later than that. */
export interface Rerun {
  readonly at: number;
  readonly since?: number;
}

/** All that each kind of run decides for itself. */
export interface RunKind<Period extends RunPeriod = RunPeriod> {
  /** Whether an unfinished run is forgotten after `retention`. If not, it is kept and listed, with its checkpoint and steps, until it is settled. */
  readonly lapses: boolean;
  /**
   * A run may outlast its round. If this is true, a round for another period finishes it first, and the run keeps its first slot.
   * If not, the run moves to the new slot, and starts afresh if it is given up.
   */
  readonly isFinishedByNextRound: boolean;
  /** Whether an unfinished run may move from the record to an item of its own. */
  readonly mayMoveOut: boolean;

  /** The end of the run's idempotency key. Outside systems remember those keys, so this never changes. */
  keyOf(period: Period): (string | number)[];
  /** Names the item that holds a large result, if runs share one. Otherwise each success has its own. */
  resultName?(period: Period): string;
  /** How many whole periods it is worth, and whether its date comes from its start and not from its ID. */
  extentOf(period: Period, schedule: Schedule): { share: number; isDatedByStart: boolean };
  /** What a run covers when it starts from the beginning. */
  windowOf(record: StoreRecord, run: UnfinishedRun & { readonly period: Period }): Window;
  /** What it covers instead of that, if it is the run to do the store's pending resync. */
  resyncWindow(record: StoreRecord, usual: Window): Window | undefined;

  statusOf(record: StoreRecord, period: Period): RecordedStatus;
  /** Whether the record still allows a period that was chosen some time ago. */
  isNextToRun(record: StoreRecord, period: Period): boolean;
  /** Whether the job, as it last ran the store, could finish such a run. If not, its failure no longer counts. */
  canStillRun(record: StoreRecord): boolean;
  /** Whether the store's successes have made up for a run that failed in the slot which starts at this time. */
  isMadeUpFor(record: StoreRecord, slotStart: number): boolean;
  /** Applies all that follows from the run, which is the last of the record's and has taken the place of `replaced`. */
  settle(
    record: StoreRecord,
    run: Run & { readonly period: Period },
    slotStart: number,
    replaced?: Run,
  ): StoreRecord;

  /** Whether a period with this status may be run again, for someone who asks. */
  mayRedo(status: RecordedStatus, redo: Redo): boolean;
  /** Gives undefined if the job cannot do the run again, or need not. */
  rerunOf(record: StoreRecord, run: Run, terms: RerunTerms): Rerun | undefined;
}

const KINDS = { latest, owed, requested };

/** The rules for runs of this period. */
export function kindOf({ kind = 'latest' }: RunPeriod): RunKind {
  return KINDS[kind];
}

/** How a rerun does the run again, or undefined if it leaves the run alone. */
export function rerunOf(record: StoreRecord, run: Run, terms: RerunTerms): Rerun | undefined {
  return kindOf(run.period).rerunOf(record, run, terms);
}
