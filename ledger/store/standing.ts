import { slotAt, slotStart } from '../../workflows/schedule/index.ts';
import { lastSettledRun, unsettledPeriods } from '../kinds/owed.ts';
import { isRequestOverdue } from '../kinds/requested.ts';
import type { RunPeriod } from '../kinds/run-period.ts';
import type { JobNow } from '../table/table.ts';
import { carriedSince } from './carry-over.ts';
import { failuresIn, invalidStore, whyFailed, whyOnHold, type Failure } from './failures.ts';
import { nextRun, type StoreInRound } from './next-run.ts';
import type { History } from './read-record.ts';
import { runIn, type StoreRecord } from './record.ts';
import type { SlotRounds } from './round.ts';
import { runState, type RunState } from './run-state.ts';
import { awaitsLeader, isFinished, isFinishedStatus, needsAction, type ErrorInfo, type Run } from './run.ts';
import { isPaused, wasPausedInSlot } from './store-pause.ts';

/**
 * How a store stands in one slot. `upToDate` owed nothing, and `catchingUp` has settled some owed periods and not all.
 * `unselected` left the source before it finished. `waiting` has begun, or has a success that a force is to replace.
 */
export type StoreStateInSlot =
  Exclude<RunState, 'forgotten'> | 'upToDate' | 'catchingUp' | 'waitingForLeader' | 'paused' | 'needsAction';

/** A store in one slot, with the period and the run that its state is about. */
export interface StoreInSlot {
  readonly state: StoreStateInSlot;
  readonly period?: RunPeriod | undefined;
  readonly run?: Run | undefined;
  readonly error?: ErrorInfo | undefined;
}

/** The one answer to "how does this store stand in this slot?", whichever of the slot's rounds has worked on it. */
export function standingInSlot(
  record: StoreRecord,
  store: StoreInRound,
  round: SlotRounds,
  { settings, clock }: JobNow,
): StoreInSlot {
  const refusal = store.refusal ?? (record.problem && invalidStore(record.problem.message));
  const isRefused = store.refusal !== undefined || store.problem !== undefined || round.each;
  const paused = isPaused(record, clock.now());
  if (refusal && isRefused && !paused) return { state: 'failed', error: refusal };
  if (round.each && !record.account) return { state: 'notStarted' };

  const start = slotStart(round.slot);
  const settled = lastSettledRun(record, start);
  // No round has an empty key, so a run that has failed in any round looks due here. `runState` says below that it failed.
  const { state: next, period, run } = nextRun(record, store, { ...round, key: '' }, clock.now());
  if (!period) return { state: next, period: settled?.period, run: settled };

  const found = { period, run, error: whyFailed(run, settings) };
  if (isFinishedStatus(next)) return { ...found, state: next === 'expired' && paused ? 'paused' : next };
  const state = runState(record, period);
  if (
    state !== 'running' &&
    (paused || (state === 'notStarted' && wasPausedInSlot(record, start, round.judged)))
  ) {
    return { ...found, state: 'paused' };
  }
  if (state === 'waiting' && needsAction(run)) return { ...found, state: 'needsAction' };
  if (state === 'forgotten' || isFinishedStatus(state)) return { ...found, state: 'waiting' };
  if (state === 'waiting' && awaitsLeader(run)) return { ...found, state: 'waitingForLeader' };
  if (state !== 'notStarted') return { ...found, state };
  if (round.each) {
    return settled && settled.at >= start
      ? { state: 'catchingUp', period, run: settled }
      : { ...found, state };
  }
  // The slot's own run has not begun while it is finishing an earlier one, and the store stands as that run does.
  const carried = carriedSince(record, period, start);
  return carried
    ? standingInSlot(record, { period: carried }, round, { settings, clock })
    : { ...found, state };
}

/**
 * Where a store stands, in one word. `recovered` has succeeded since a run that is still failed. `queued` has not run yet and has a request or a
 * period to come, or was asked for again after it needed action. `notSelected` was left out of its latest slot by the job's source.
 */
export type StoreState =
  | 'healthy'
  | 'recovered'
  | 'failing'
  | 'notReached'
  | 'running'
  | 'waiting'
  | 'waitingForLeader'
  | 'queued'
  | 'skipped'
  | 'notSelected'
  | 'paused'
  | 'needsAction'
  | 'unknown';

/** A store's state, and the period that it is about, with its error or the reason for it. */
export interface StoreStanding {
  readonly state: StoreState;
  readonly cause?:
    | {
        readonly period?: string | undefined;
        readonly error?: ErrorInfo | undefined;
        readonly reason?: string | undefined;
        /** It is about a run on demand in that period. */
        readonly onDemand?: boolean | undefined;
      }
    | undefined;
}

/** What only the slots and the executions can say of a store. */
export interface Reach {
  /** Executions that were to run it by name, and ended before they did. */
  readonly failures: readonly Failure[];
  /** Its slots since its last run that never got to it, newest first. */
  readonly missed: readonly { period: string; slot: string; reason: string; error?: ErrorInfo | undefined }[];
  /** How its latest slot stands, if that has not run it and has not gone wrong either. */
  readonly latestSlot?: 'underway' | 'notSelected' | undefined;
}

export const REQUEST_OVERDUE: ErrorInfo = {
  name: 'RequestOverdue',
  message:
    'The request is more than 15 minutes late. If many are, raise onDemand.concurrency. ' +
    'If its message was lost, a redrive or the next tick sends it again.',
};

/** A request that is long overdue has not failed, and will still be served. Meanwhile the store counts as not reached. */
export function overdueRequest(record: StoreRecord, { settings, clock }: JobNow): Failure[] {
  const now = clock.now();
  const isExcused = !settings.onDemand || record.lease || isPaused(record, now);
  if (isExcused || !isRequestOverdue(record, now)) return [];
  const { storeId, label, request } = record;
  const slot = slotAt(request!.after, settings);
  return [{ storeId, label, kind: 'notReached', slot, error: REQUEST_OVERDUE, onDemand: true }];
}

/** The one answer to "how does this store stand?", for the client, the command and the console. */
export function storeStanding(
  { record, periods }: History,
  reach: Reach,
  { settings, clock }: JobNow,
): StoreStanding {
  const hold = whyOnHold(record, clock.now());
  // A request that came afterwards says that the owner has acted.
  const isAskedAgain = hold?.state === 'needsAction' && (record.request?.after ?? 0) > Date.parse(hold.since);
  if (isAskedAgain && !record.lease) return { state: 'queued' };
  if (hold?.state === 'paused' || (hold && !record.lease && !record.problem)) {
    return { state: hold.state, cause: { period: hold.period, reason: hold.reason } };
  }
  const failures = [...failuresIn(record, settings, clock.now()), ...reach.failures];
  failures.unshift(...overdueRequest(record, { settings, clock }));
  const about = (state: StoreState, { period, error, onDemand }: Failure): StoreStanding => ({
    state,
    cause: { period: period?.id, error, onDemand },
  });
  const current = failures.findLast(
    ({ recovered, period }) => !recovered && !(period && isGoingOn(record, period)),
  );
  if (current) return about(current.kind === 'notReached' ? 'notReached' : 'failing', current);

  const period = periods.at(-1);
  const run = period && runIn(record, period);
  const reason = run?.status === 'skipped' ? run.reason : undefined;
  const cause = period && { period: period.id, error: whyFailed(run, settings), reason };
  const [missed] = reach.missed;
  if (record.lease) {
    return { state: 'running', cause: hold || isGoingOn(record, record.lease.period) ? undefined : cause };
  }
  if (missed) {
    const { slot: _slot, ...why } = missed;
    return { state: 'notReached', cause: why };
  }
  if (!run) {
    if (record.request ?? !unsettledPeriods(record).next().done) return { state: 'queued' };
    return { state: (record.account ?? record.windowEnd) ? 'healthy' : 'unknown' };
  }
  if (run.status === 'waiting') return { state: awaitsLeader(run) ? 'waitingForLeader' : 'waiting', cause };
  if (reach.latestSlot === 'underway' && settings.after) return { state: 'waitingForLeader' };
  if (reach.latestSlot === 'notSelected' || run.status === 'unselected') return { state: 'notSelected' };
  if (failures.length > 0) return about('recovered', failures.at(-1)!);
  return run.status === 'skipped' ? { state: 'skipped', cause } : { state: 'healthy' };
}

/** Whether a run that failed part of the way is being taken further: it has a lease, or a checkpoint from after its last error. */
function isGoingOn(record: StoreRecord, period: RunPeriod): boolean {
  const run = runIn(record, period);
  if (!run || isFinished(run) || !run.checkpoint) return false;
  return runState(record, period) === 'running' || (run.status === 'waiting' && !run.error);
}
