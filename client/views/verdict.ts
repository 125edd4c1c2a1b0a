import { failedStores, limitsOf } from '../../ledger/job/index.ts';
import { endedEarly, isBackfilling, isStillOnFirstRound, neverRan } from '../../ledger/slots/index.ts';
import { isRequestOverdue, REQUEST_OVERDUE, type ErrorInfo } from '../../ledger/store/index.ts';
import { FALLING_BEHIND } from '../../workflows/job/index.ts';
import { formatTime, slotEnd } from '../../workflows/schedule/index.ts';
import { noticeOfHalt, type HaltNotice } from '../actions/pause.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import type { HookTrouble } from '../health/hooks.ts';
import { gapsOf, type Gaps } from '../health/slot-states.ts';
import type { Trouble } from '../health/trouble.ts';
import { countStores, groupByError } from './failures.ts';

/** The requests for runs on demand that have not been served yet. A store counts once, however often it was asked for. */
export interface RequestsStatus {
  /** Those in their debounce, in the queue, and in a run. */
  readonly waiting: number;
  /** How many of them should have had a turn more than 15 minutes ago. */
  readonly overdue: number;
  /** When the oldest was due, and how long ago that is. It is 0 while all are in their debounce. */
  readonly oldestDueAt?: string | undefined;
  readonly longestWaitMs: number;
}

/**
 * A job in one word, the worst that applies. `halted` has stopped itself, `recovering` is redriving, backfilling or catching up, `behind` has more work than it
 * can do, `gaps` has slots that never ran, `waiting` has stores that wait for its leader, and `idle` has run nothing yet.
 */
export type Health =
  'halted' | 'failing' | 'behind' | 'recovering' | 'paused' | 'gaps' | 'waiting' | 'idle' | 'healthy';

/** What is wrong with a job, over all that the ledger keeps, whatever the grid shows. */
export interface Verdict {
  readonly health: Health;
  readonly halt?: HaltNotice | undefined;
  /** With `canary`, the deployed version's tally until `needed` stores have succeeded. Slots run only a few stores meanwhile. */
  readonly trial?:
    | { readonly code: string; readonly succeeded: number; readonly failed: number; readonly needed: number }
    | undefined;
  readonly failingStores: number;
  /** Stores that have succeeded since, and still have an earlier run that failed. */
  readonly recoveredStores: number;
  /** False if all that is wrong is runs that have expired, which only a force runs. */
  readonly needsRedrive: boolean;
  /** It is true beside a worse `health` too. */
  readonly behind: boolean;
  /** How many slots a backfill is running. They do not count towards `behind`. */
  readonly backfilling: number;
  /** False if there were too many to count. `failingStores` is then a lower bound. */
  readonly counted: boolean;
  /** The commonest error of the stores, or else that of the latest slot that did not finish. */
  readonly leadingError?: ErrorInfo | undefined;
  /** Slots whose executions ended before they could judge their stores. */
  readonly unfinishedSlots: number;
  /** Slots that were missed or passed over, with the first's and the last's time, and the job whose backfill runs them. */
  readonly neverRan?: (Gaps & { readonly count: number }) | undefined;
  readonly awaitingLeader: number;
  /** Neither is a failure, unless so many need action that the job itself must be at fault. */
  readonly pausedStores: number;
  readonly storesNeedingAction: number;
  readonly tooManyNeedAction: boolean;
  /** Set if the job has `onDemand`. */
  readonly requests?: RequestsStatus | undefined;
  /** The latest, if a hook has gone wrong in the last three days. */
  readonly hookTrouble?: HookTrouble | undefined;
}

export function verdictOn(job: DeployedJob, trouble: Trouble): Verdict {
  const { settings, clock } = job;
  const { slots, complete, awaitingLeader, pausedAt } = trouble;
  // An overdue request will still be served, so it shows that the job is behind, and not that a store is failing.
  const failures = trouble.failures.filter(({ error }) => error !== REQUEST_OVERDUE);
  const requests = settings.onDemand && requestsStatus(trouble, clock.now());
  const unfinished = slots.filter(endedEarly);
  const unrun = slots.filter(neverRan);
  const gaps = gapsOf(job, unrun);
  const due = slots.filter(({ slot }) => slotEnd(slot) <= clock.now()).slice(-FALLING_BEHIND);
  const backfilling = slots.filter(isBackfilling).length;
  const stillRunning = due.filter(isStillOnFirstRound);
  const hasRedSlot = slots.some(({ state }) => state === 'red');
  // The worst comes first, and the first that is true is the job's health.
  const signs: Record<Health, boolean> = {
    halted: trouble.halt !== undefined,
    failing: failures.length > 0 || trouble.tooManyNeedAction || hasRedSlot,
    behind: (requests?.overdue ?? 0) > 0 || (stillRunning.length === FALLING_BEHIND && !settings.after),
    recovering: backfilling > 0 || slots.some(({ recovering }) => recovering),
    paused: pausedAt !== undefined,
    gaps: gaps !== undefined,
    waiting: awaitingLeader > 0,
    idle: slots.length === 0,
    healthy: true,
  };
  const failingStores = countStores(failures.filter(({ recovered }) => !recovered));
  return {
    health: (Object.keys(signs) as Health[]).find((health) => signs[health])!,
    halt: noticeOfHalt(trouble.halt),
    trial: trialStatus(job, trouble),
    failingStores,
    pausedStores: trouble.onHold.filter(({ state }) => state === 'paused').length,
    storesNeedingAction: trouble.onHold.filter(({ state }) => state === 'needsAction').length,
    tooManyNeedAction: trouble.tooManyNeedAction,
    recoveredStores: countStores(failures) - failingStores,
    needsRedrive: hasRedSlot || failures.some(({ kind }) => kind !== 'expired'),
    behind: signs.behind,
    backfilling,
    counted: complete,
    leadingError: groupByError(failures)[0]?.[0]?.error ?? unfinished.at(-1)?.error,
    unfinishedSlots: unfinished.length,
    neverRan: gaps && { count: unrun.length, ...gaps },
    awaitingLeader,
    requests,
  };
}

function trialStatus({ settings: { canary } }: DeployedJob, { trial }: Trouble): Verdict['trial'] {
  if (!trial || !canary) return undefined;
  const { code, succeeded } = trial;
  return { code, succeeded, failed: failedStores(trial).length, needed: limitsOf(canary).needed };
}

function requestsStatus({ requested: records }: Trouble, now: number): RequestsStatus {
  const oldest = records.reduce((time, { request }) => Math.min(time, request.after), Infinity);
  return {
    waiting: records.length,
    overdue: records.filter((record) => isRequestOverdue(record, now)).length,
    oldestDueAt: records.length > 0 ? formatTime(oldest) : undefined,
    longestWaitMs: Math.max(0, now - oldest),
  };
}
