import {
  afterLastAttempt,
  isOnDemand,
  usageIn,
  withUsage,
  type ErrorInfo,
  type Interruption,
  type Lease,
  type Round,
  type Run,
  type WaitingRun,
  type Window,
} from '../../ledger/store/for-tasks.ts';
import { backoffAfter, CHILD_WAITS, type Settings } from '../../workflows/job/index.ts';
import { safeText } from '../../workflows/secrets/index.ts';
import { describeError } from '../shared/error-info.ts';
import type { HandlerResult } from './call-handler.ts';
import type { Reached } from './checkpoints.ts';
import { storeResult } from './stored-values.ts';

/** What an attempt did with its claim. */
export interface Attempt extends Reached {
  readonly result: HandlerResult;
  readonly window: Window;
  readonly ms: number;
  readonly usedSteps: boolean;
  /** The time of the resync that it was doing, if any. */
  readonly doesResyncOf: number | undefined;
  /** That time, or the time of a resync that the run has done before. */
  readonly resyncAt: number | undefined;
}

/** The run with what its attempt has reached. After a new checkpoint, the earlier failures no longer count. */
export function withReached(
  run: WaitingRun,
  round: Round,
  { window, resyncAt, checkpoint, progress, isFurther }: Reached & Pick<Attempt, 'window' | 'resyncAt'>,
): WaitingRun {
  const reached = { ...run, window, resyncAt, checkpoint, progress };
  return isFurther
    ? withUsage({ ...reached, carriedAt: undefined, error: undefined }, round, { attempts: 0 })
    : reached;
}

/**
 * Decides what a run is after an attempt: finished, failed for this round, or due again at some time.
 * @param before The run as earlier attempts left it. Its `at` is the time now.
 */
export function runAfter(
  before: WaitingRun,
  attempt: Attempt,
  { round, alone }: Pick<Lease, 'round' | 'alone'>,
  settings: Settings,
): Run {
  const { result, window, resyncAt } = attempt;
  const reached = withReached(before, round, attempt);
  const { period, codes, at: now } = before;
  const used = usageIn(reached, round);
  const attempts = used.attempts + 1;
  const ms = used.ms + attempt.ms;
  // This Lambda's clock may be behind, and the run must not look like one that its own force should redo.
  const finished = { period, codes, attempts, at: Math.max(now, round.redo?.before ?? 0) };

  const uncounted = withUsage(reached, round, { ms });
  const counted = withUsage(uncounted, round, { attempts });
  // A carried run that fails for good is given up even if it has just reached a checkpoint.
  const fail = (run: WaitingRun, error: ErrorInfo, isPermanent = false): Run =>
    afterLastAttempt(
      { ...run, carriedAt: run.carriedAt ?? (isPermanent ? before.carriedAt : undefined) },
      round,
      error,
      isPermanent,
    );
  const comeBack = (run: WaitingRun, why: Interruption, wait: number): Run =>
    ms + wait >= settings.maxDuration
      ? fail(run, overDuration(settings, ms, wait))
      : { ...withUsage(run, round, { ms: ms + wait }), why, notBefore: wait > 0 ? now + wait : undefined };
  const tryAgain = (why: Interruption, error: ErrorInfo): Run => {
    if (attempts >= settings.retry.maxAttempts) return fail(counted, error);
    const backoff = Math.ceil(backoffAfter(attempts, settings.retry));
    // The child's Retry picks its own, jittered wait, which a notBefore would turn away.
    const childWaits = alone && why === 'threw' && backoff <= CHILD_WAITS.longestBackoff;
    return comeBack({ ...counted, error }, why, childWaits ? 0 : backoff);
  };

  switch (result.kind) {
    case 'succeeded':
      return { ...finished, status: 'succeeded', window, ms, resyncAt, result: storeResult(result.result) };
    case 'skipped':
      return { ...finished, status: 'skipped', reason: safeText(result.reason) };
    case 'retryAfter': {
      // The next pass may come long after the time that the store asked for, so from its first wait the clock counts.
      const { countedFrom = now - ms } = used;
      // The time that a request spends in its queue does not count.
      const elapsed = isOnDemand(before) ? ms : now - countedFrom;
      if (elapsed + result.ms >= settings.maxDuration) {
        return fail(uncounted, overDuration(settings, elapsed, result.ms));
      }
      return comeBack(withUsage(uncounted, round, { countedFrom }), 'retryAfter', result.ms);
    }
    case 'needsAction': {
      const error = describeError(result.error);
      // Its owner may take days to act, which says nothing against its checkpoint.
      const stopped = { ...counted, why: 'needsAction', error, carriedAt: undefined } as const;
      return withUsage(stopped, round, { needsAction: true });
    }
    case 'suspected':
      return comeBack(uncounted, 'suspected', 0);
    case 'turnedAway':
      return comeBack(uncounted, 'busy', 0);
    case 'checkpoint':
      return comeBack(uncounted, 'checkpoint', 0);
    case 'timedOut':
      if (attempt.isFurther) return comeBack(uncounted, 'checkpoint', 0);
      if (!result.hadFullTime || ms >= settings.maxDuration) return comeBack(uncounted, 'timedOut', 0);
      return tryAgain('timedOut', timedOut(settings));
    case 'threw': {
      const error = describeError(result.error);
      return result.permanent ? fail(counted, error, true) : tryAgain('threw', error);
    }
  }
}

function timedOut({ timeout }: Settings): ErrorInfo {
  return {
    name: 'StoreTimedOut',
    message:
      `The store reached neither its end nor a checkpoint within the timeout of ${timeout / 1000} s. ` +
      'Yield checkpoints more often, or raise timeout.',
  };
}

function overDuration({ maxDuration }: Settings, ms: number, wait: number): ErrorInfo {
  const asked = wait > 0 ? ` and would wait ${Math.ceil(wait / 1000)} s more` : '';
  return {
    name: 'MaxDurationExceeded',
    message:
      `The store has taken ${Math.round(ms / 1000)} s${asked}, and maxDuration is ${maxDuration / 1000} s. ` +
      'Redrive to go on from its checkpoint, or raise maxDuration.',
  };
}
