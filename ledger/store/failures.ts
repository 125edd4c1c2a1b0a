import type { Settings } from '../../workflows/job/index.ts';
import {
  DAY,
  formatTime,
  HOUR,
  MINUTE,
  positionOf,
  SECOND,
  slotAt,
  slotStart,
  timeOf,
  WEEK,
  type Slot,
} from '../../workflows/schedule/index.ts';
import { kindOf } from '../kinds/kinds.ts';
import { isReopened, owedPeriods, pendingRun, unsettledPeriods } from '../kinds/owed.ts';
import { isOnDemand } from '../kinds/requested.ts';
import type { RunPeriod } from '../kinds/run-period.ts';
import { lastWorkedOn } from './carry-over.ts';
import { allRuns, type StoreRecord } from './record.ts';
import { latestExpiry, recordedStatus } from './run-state.ts';
import {
  awaitsLeader,
  errorOf,
  isFinished,
  isUnfinished,
  latestUsage,
  needsAction,
  type ErrorInfo,
  type Run,
} from './run.ts';
import { isPaused } from './store-pause.ts';
import { CUT_OFF } from './transitions.ts';

/** Something that is wrong with a store now. Every list, count and verdict is made of these. */
export interface Failure {
  readonly storeId: string;
  readonly label?: string | undefined;
  /**
   * `notReached` has an overdue request, or was asked for by name in an execution that ended before it ran. `overdue`
   * owes a period that no slot has run. `invalid` has a bad field, and `rejected` is a value that cannot be an ID.
   */
  readonly kind: 'failed' | 'expired' | 'notReached' | 'overdue' | 'invalid' | 'rejected';
  readonly period?: RunPeriod | undefined;
  readonly slot: Slot;
  readonly error: ErrorInfo;
  readonly attempts?: number | undefined;
  readonly failedInARow?: number | undefined;
  /** Under `periods: 'each'`, how many later periods wait for this one. */
  readonly behind?: number | undefined;
  readonly onDemand?: boolean | undefined;
  /** The store has succeeded since, with a window that covers this run's. */
  readonly recovered?: true | undefined;
  readonly executionArn?: string | undefined;
}

/** Every account is visited daily. This is time for that slot to start and do its work. */
const GRACE = DAY + 2 * HOUR;

const OVERDUE: ErrorInfo = {
  name: 'PeriodOverdue',
  message:
    'The store owes a period that its slots have not run. If it has left the source, ' +
    'let the source return it with an activeUntil, or write the period off with daywheel skip.',
};

/** The runs that have failed and not finished since, and the last if it has expired. Oldest first. */
export function failedRuns(record: StoreRecord): Run[] {
  const expired = latestExpiry(record);
  return allRuns(record)
    .filter((run) => kindOf(run.period).canStillRun(record))
    .filter((run) => (isUnfinished(run) ? recordedStatus(record, run.period) === 'failed' : run === expired))
    .sort((a, b) => a.period.start - b.period.start);
}

/**
 * Under `periods: 'each'`, when the store counts as overdue if its next period has still not run.
 *
 * Slots report the accounts that fail or leave the source, and a missed slot is reported itself. This finds any that
 * slip past all of those. The index lists an account by this time, and each change of it costs two writes, so it is
 * rounded up to one moment of the week. Each store has its own, which spreads those writes.
 */
export function overdueAt(record: StoreRecord): number | undefined {
  const [next] = unsettledPeriods(record);
  if (!next) return undefined;
  // An account that is catching up, or was paused, has had no chance to run the period since it ended.
  const since = Math.max(next.end, record.runs.findLast(isFinished)?.at ?? 0, record.pause?.until ?? 0);
  const moment = (positionOf(record.storeId) * SECOND) % WEEK;
  return Math.ceil((since + GRACE - moment) / WEEK) * WEEK + moment;
}

/** The run that threw `NeedsAction`, if nothing has run since. */
export function runNeedingAction(record: StoreRecord): Run | undefined {
  const last = lastWorkedOn(record);
  return last && needsAction(last) && kindOf(last.period).canStillRun(record) ? last : undefined;
}

/** A store that does not run until a person acts. That is no failure. Times are ISO 8601. */
export interface StoreOnHold {
  readonly storeId: string;
  readonly label?: string | undefined;
  readonly state: 'paused' | 'needsAction';
  readonly since: string;
  /** When a pause ends by itself. */
  readonly until?: string | undefined;
  /** The reason for the pause, or the message of the `NeedsAction`. */
  readonly reason?: string | undefined;
  readonly period?: string | undefined;
}

export function whyOnHold(record: StoreRecord, now: number): StoreOnHold | undefined {
  const { storeId, label, pause } = record;
  if (pause && isPaused(record, now)) {
    const [since, until] = [formatTime(pause.at), timeOf(pause.until)];
    return { storeId, label, state: 'paused', since, until, reason: pause.reason };
  }
  const run = runNeedingAction(record);
  if (!run) return undefined;
  const [since, reason] = [formatTime(run.at), errorOf(run)?.message];
  return { storeId, label, state: 'needsAction', since, reason, period: run.period.id };
}

/** What the store's own record says is wrong. Nothing is while it is paused. Call `withDisplacedRuns` first. */
export function failuresIn(record: StoreRecord, settings: Settings, now: number): Failure[] {
  if (isPaused(record, now)) return [];
  const { storeId, label, problem, streak } = record;
  const owed = owedPeriods(record, now);
  const store = { storeId, label, failedInARow: streak?.count, behind: owed[0] && owed.length - 1 };
  const failures = failedRuns(record).map((run): Failure => {
    const own = { ...store, period: run.period, error: whyFailed(run, settings) ?? CUT_OFF };
    if (isFinished(run)) {
      return { ...own, kind: 'expired', slot: slotAt(streak?.slotStart ?? run.at, settings) };
    }
    return {
      ...own,
      kind: 'failed',
      slot: run.slot,
      attempts: latestUsage(run)?.attempts,
      behind: isReopened(record, run.period) ? undefined : store.behind,
      onDemand: isOnDemand(run) || undefined,
      recovered: hasRecovered(record, run.period, run.slot),
    };
  });
  if (problem) {
    const error = invalidStore(problem.message);
    return [...failures, { ...store, kind: 'invalid', slot: slotAt(problem.at, settings), error }];
  }
  const isAtWork =
    record.lease !== undefined || awaitsLeader(pendingRun(record)) || runNeedingAction(record) !== undefined;
  if (failures.length > 0 || isAtWork || (overdueAt(record) ?? Infinity) > now) return failures;
  return [{ ...store, kind: 'overdue', period: owed[0], slot: slotAt(now, settings), error: OVERDUE }];
}

/** Whether the store has succeeded since, in a way that makes up for a run that failed in this slot. */
export function hasRecovered(record: StoreRecord, period: RunPeriod, slot: Slot): true | undefined {
  return kindOf(period).isMadeUpFor(record, slotStart(slot)) || undefined;
}

/** Whether the failure is of a slot from before this time, and of the sort that is then forgotten. */
export function hasLapsed({ period, slot }: Failure, time: number): boolean {
  return slotStart(slot) < time && (!period || kindOf(period).lapses);
}

/** The error of the run's latest attempt. A run that has expired has none of its own, since no handler was called. */
export function whyFailed(run: Run | undefined, { maxLateness, after }: Settings): ErrorInfo | undefined {
  if (run?.status !== 'expired') return errorOf(run);
  const message =
    maxLateness === undefined && after !== undefined
      ? `The run of ${after}, which this job follows, has expired.`
      : `The run could not start within maxLateness, which is ${(maxLateness ?? 0) / MINUTE} minutes. A redrive accepts that, and only --force runs it.`;
  return { name: 'RunExpired', message };
}

export function invalidStore(message: string): ErrorInfo {
  return { name: 'InvalidStore', message };
}
