import { kindOf, type RecordedStatus } from '../kinds/kinds.ts';
import { isSamePeriod, type RunPeriod } from '../kinds/run-period.ts';
import { periodToCarry } from './carry-over.ts';
import { runIn, type StoreRecord } from './record.ts';
import type { Redo, Round } from './round.ts';
import { isFinished, isFinishedStatus, usageIn, type FinishedRun } from './run.ts';
import { isPaused } from './store-pause.ts';

/**
 * Where a store stands in one period. A run that has failed stays `failed` until it finishes, except while it is `running`.
 * `forgotten` is a period past the store's retention, whose outcome the ledger no longer knows.
 */
export type RunState = RecordedStatus | 'running';

/**
 * What a round should do about a run. `failed` and `needsAction` are final in this round only, `locked` waits for another
 * attempt's lease or for an earlier run of the store, and `waiting` has a time ahead before which it must not run.
 */
export type DueState =
  FinishedRun['status'] | 'failed' | 'needsAction' | 'paused' | 'locked' | 'waiting' | 'due';

/** The one answer to "how is this store doing in this period?", for the tasks, the command and the console. */
export function runState(record: StoreRecord, period: RunPeriod): RunState {
  const { lease } = record;
  const status = recordedStatus(record, period);
  if (!lease || !isSamePeriod(lease.period, period)) return status;
  // A claim comes before the decision to run, so a finished period may be leased for a moment.
  return outcomeFor(record, period, status, lease.round.redo) ? status : 'running';
}

/** The one answer to "should this round run the store for this period now?". */
export function dueState(record: StoreRecord, period: RunPeriod, round: Round, now: number): DueState {
  const outcome = outcomeFor(record, period, runState(record, period), round.redo);
  if (outcome) return outcome;
  const run = runIn(record, period);
  if (usageIn(run, round).failed) return 'failed';
  if (usageIn(run, round).needsAction) return 'needsAction';
  if (record.lease) return 'locked';
  if (isPaused(record, now)) return 'paused';
  if (periodToCarry(record, period, round)) return 'locked';
  if (!kindOf(period).isNextToRun(record, period)) return 'locked';
  return run?.status === 'waiting' && (run.notBefore ?? 0) > now ? 'waiting' : 'due';
}

/** The run that expired, if the store has neither succeeded nor been skipped since. */
export function latestExpiry({ runs }: StoreRecord): FinishedRun | undefined {
  const latest = runs.findLast(isFinished);
  return latest?.status === 'expired' ? latest : undefined;
}

/** What was last written about the period, whoever holds the lease. */
export function recordedStatus(record: StoreRecord, period: RunPeriod): RecordedStatus {
  return kindOf(period).statusOf(record, period);
}

/** The outcome that stands, unless the round has been asked to redo it. */
function outcomeFor(
  record: StoreRecord,
  period: RunPeriod,
  state: RunState,
  redo: Redo | undefined,
): FinishedRun['status'] | undefined {
  if (state !== 'forgotten' && !isFinishedStatus(state)) return undefined;
  // A run whose history has expired finished before any round that can still run.
  const isRedone =
    redo && kindOf(period).mayRedo(state, redo) && (runIn(record, period)?.at ?? 0) < redo.before;
  if (isRedone) return undefined;
  return state === 'forgotten' ? 'skipped' : state;
}
