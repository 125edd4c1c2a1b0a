import { slotStart } from '../../workflows/schedule/index.ts';
import type { StoreExecution } from '../job/markers.ts';
import { kindOf } from '../kinds/kinds.ts';
import type { JobNow } from '../table/table.ts';
import { hasRecovered, type Failure } from './failures.ts';
import { isDoneInSlot } from './next-run.ts';
import { runIn, type StoreRecord } from './record.ts';
import { recordedStatus } from './run-state.ts';
import { isFinished, needsAction } from './run.ts';
import { standingInSlot } from './standing.ts';
import { isPaused } from './store-pause.ts';

// A slot's report and an execution's marker say what was wrong when they were written. Only the record can say if it still is.

/** The failure that a slot reported, as it is now. Undefined if it is over. */
export function confirmFailure(record: StoreRecord, failure: Failure, ledger: JobNow): Failure | undefined {
  const { kind, period, slot } = failure;
  if (!period) return kind === 'rejected' || record.problem ? failure : undefined;
  const standing = standingInSlot(record, { period }, { slot }, ledger);
  const since = { failedInARow: record.streak?.count, recovered: hasRecovered(record, period, slot) };
  if (standing.state === 'expired') return { ...failure, ...since, kind: 'expired' };
  // A run that does not lapse is missing only if a change of the store's lifetime has taken its period away.
  const isDropped = !standing.run && !kindOf(period).lapses;
  if (isDoneInSlot(standing.state) || isDropped) return undefined;
  return { ...failure, ...since, error: standing.error ?? failure.error };
}

/**
 * A slot may fail while it is finishing an earlier run, before it starts its own. This is true if that earlier run has
 * since succeeded, been skipped or passed out of retention, and the slot's own is still to do.
 */
export function leftOwnRunUndone(record: StoreRecord, { period, slot }: Failure, ledger: JobNow): boolean {
  if (!period || !kindOf(period).isFinishedByNextRound || hasRecovered(record, period, slot)) return false;
  if (runIn(record, period)?.status === 'succeeded') return true;
  const status = recordedStatus(record, period);
  const isEarlierRunOver = period.end <= slotStart(slot) && (status === 'skipped' || status === 'forgotten');
  return isEarlierRunOver && !isDoneInSlot(standingInSlot(record, {}, { slot }, ledger).state);
}

/** Whether a store that an execution was to run by name still waits for that. If it has failed or been put on hold since, its record tells of that instead. */
export function isStillUnreached(record: StoreRecord, marker: StoreExecution, ledger: JobNow): boolean {
  const { slot, period, redo, startedAt } = marker;
  const hasEnded = record.runs.some(
    (run) =>
      run.at >= startedAt &&
      (isFinished(run) || run.status === 'failed' || needsAction(run)) &&
      (!period || run.period.id === period.id),
  );
  if (hasEnded || isPaused(record, ledger.clock.now())) return false;
  if (!period) return true;
  const { state } = standingInSlot(record, { period }, { slot, redo }, ledger);
  return !isDoneInSlot(state) && state !== 'failed';
}
