import type { StoreEntry } from '../../workflows/sources/index.ts';
import type { RunPeriod } from '../kinds/run-period.ts';
import type { Ledger } from '../table/table.ts';
import { precedesForce } from './carry-over.ts';
import { hasSettled, isDoneInSlot, nextRun, periodsOf, questionFor, type StoreInRound } from './next-run.ts';
import { withDetails } from './note-entry.ts';
import { hasUnsavedRuns, isKnown, runIn, type StoreRecord } from './record.ts';
import type { Round } from './round.ts';
import { dueState, recordedStatus, type RunState } from './run-state.ts';
import {
  errorOf,
  isFinishedStatus,
  isUnfinished,
  skippedByLeader,
  type ErrorInfo,
  type FinishedRun,
  type Run,
} from './run.ts';
import { CUT_OFF, failRun, takeUpRun, unselectRun, withRun } from './transitions.ts';
import { amendRecord } from './write-record.ts';

// Select bucket and Review results write these runs themselves, with no call of the handler.

type Store = StoreInRound & Pick<StoreEntry, 'id' | 'label' | 'schedule'>;

/** A forced round does not wait for a store that is paused or has a bad field. So this reopens the store's periods, and they run later. */
export async function keepForceForLater(ledger: Ledger, round: Round, store: Store): Promise<void> {
  if (!round.redo?.force) return;
  const at = Math.max(ledger.clock.now(), round.redo.before);
  await amendRecord(ledger, store.id, questionFor(store, round), (record) => {
    let changed: StoreRecord | undefined;
    for (const period of periodsOf(record, store, round)) {
      const run = runIn(record, period);
      const hasOldCheckpoint =
        run && isUnfinished(run) && run.checkpoint && precedesForce(run.checkpoint, round);
      if (!hasOldCheckpoint && !isFinishedStatus(recordedStatus(record, period))) continue;
      if (!['paused', 'due'].includes(dueState(record, period, round, at))) continue;
      changed = withRun(changed ?? record, takeUpRun(changed ?? record, period, round, at), round.slot);
    }
    return changed;
  });
}

/**
 * Records that a redrive found the store no longer selected. That settles nothing, so it runs if it is selected again.
 * @returns Its outcome in this round, or undefined while someone holds its lease.
 */
export async function markUnselected(
  ledger: Ledger,
  round: Round,
  store: Store,
): Promise<FinishedRun['status'] | undefined> {
  const question = questionFor(store, round);
  const period = question.period!;
  const outcomeIn = (record: StoreRecord): FinishedRun['status'] | undefined => {
    const status = recordedStatus(record, period);
    // A store that has been erased must not get a record again.
    if (!isKnown(record)) return 'skipped';
    if (isFinishedStatus(status)) return status;
    return status === 'unselected' || status === 'forgotten' ? 'skipped' : undefined;
  };
  const record = await amendRecord(ledger, store.id, question, (latest) => {
    const cleared = { ...latest, problem: undefined };
    if (latest.lease) return undefined;
    if (outcomeIn(latest)) return latest.problem && cleared;
    return withRun(cleared, unselectRun(takeUpRun(latest, period, round, ledger.clock.now())), round.slot);
  });
  return outcomeIn(record);
}

/**
 * Fails the run that the round leaves unfinished, unless it has an outcome by now.
 * @param reason The default is the error of its latest attempt.
 * @returns The record as it now stands.
 */
export async function failUnfinished(
  ledger: Ledger,
  round: Round,
  store: Store,
  read: StoreRecord,
  reason: ErrorInfo | undefined,
): Promise<StoreRecord> {
  const { clock } = ledger;
  const withFailure = (record: StoreRecord): StoreRecord | undefined => {
    const { state, period, run } = nextRun(record, store, round, clock.now());
    if (!period || isDoneInSlot(state) || hasSettled(record, store, round)) return undefined;
    if (state === 'failed') return hasUnsavedRuns(record) ? record : undefined;
    const error = reason ?? errorOf(run) ?? CUT_OFF;
    const failed = failRun(takeUpRun(record, period, round, clock.now()), round, error);
    return withRun(withDetails(record, store, round), failed, round.slot);
  };
  if (!withFailure(read)) return read;
  return amendRecord(ledger, store.id, questionFor(store, round), withFailure);
}

/** The follower's run that follows from the leader's state, or undefined to leave the record as it is. */
export function followersRun(
  { clock, settings }: Ledger,
  own: StoreRecord,
  period: RunPeriod,
  round: Round,
  leaders: RunState,
): Run | undefined {
  const at = Math.max(clock.now(), round.redo?.before ?? 0);
  if (dueState(own, period, round, at) !== 'due') return undefined;
  const unrun = { period, at, codes: [] };
  if (leaders === 'expired') return { ...unrun, status: 'expired' };
  const reason = skippedByLeader(settings.after!);
  if (leaders === 'skipped') return { ...unrun, status: 'skipped', attempts: 0, reason };
  // This reopens a forced period, so that whichever round follows the leader's success runs it.
  // It takes the place of a failure too, which no redrive could mend meanwhile.
  const isWaiting = runIn(own, period)?.status === 'waiting' && !round.redo?.force;
  return isWaiting ? undefined : { ...takeUpRun(own, period, round, at), why: 'leader' };
}
