import type { StoreRecord } from '../store/record.ts';
import type { Redo } from '../store/round.ts';
import type { Run, RunPeriod, UnfinishedRun, Window } from '../store/run.ts';
import { latest } from './latest.ts';
import { owed } from './owed.ts';
import { requested } from './requested.ts';

/** What was last written about a period. `forgotten` is one that is over, and whose outcome the ledger no longer knows. */
export type RecordedStatus = Run['status'] | 'notStarted' | 'forgotten';

/** What each kind of run decides for itself: its key, its status, its window and what settles it. */
export interface RunKind<Period extends RunPeriod = RunPeriod> {
  /** The end of the run's idempotency key. Outside systems remember those keys, so this never changes. */
  keyOf(period: Period): (string | number)[];
  statusOf(record: StoreRecord, period: Period): RecordedStatus;
  /** Whether a period with this status may be run again, for someone who asks. */
  mayRedo(status: RecordedStatus, redo: Redo): boolean;
  /** Whether the record still allows a period that was chosen some time ago. */
  isNextToRun(record: StoreRecord, period: Period): boolean;
  /** What a run covers when it starts from the beginning. */
  windowOf(record: StoreRecord, run: UnfinishedRun & { readonly period: Period }): Window;
  /** Applies all that follows from the run, which is the last of the record's. */
  settle(record: StoreRecord, run: Run & { readonly period: Period }, slotStart: number): StoreRecord;
}

const KINDS = { latest, owed, requested };

/** The rules for runs of this period. */
export function kindOf({ kind = 'latest' }: RunPeriod): RunKind {
  return KINDS[kind];
}
