import * as v from 'valibot';
import { MINUTE, periodAt, SECOND, type Schedule } from '../../workflows/schedule/index.ts';
import { runIn, type StoreRecord } from '../store/record.ts';
import { isUnfinished, needsAction, type Run, type UnfinishedRun } from '../store/run.ts';
import { optionalNumber, optionalText, type Stored } from '../table/check-item.ts';
import type { RunKind } from './kinds.ts';
import type { RequestedPeriod, RunPeriod } from './run-period.ts';
import { advanceWindow, earlier, pullBackWindow, windowed } from './window.ts';

// A store may have hundreds of runs on demand in a day, so the record keeps them few. It holds one that is
// unfinished at most, and between two scheduled runs it merges those that ended alike into one row.

/**
 * The requests for a store that no run has served yet. One message at a time travels through the job's queue for them.
 * Format 2 has only `after` and `since`, which is a request whose first message is still to be sent.
 */
export type PendingRequest = Stored<typeof requestSchema>;
export const requestSchema = v.object({
  /** A run that begins at or after this time serves it. The first request fixes it, and nothing runs earlier. */
  after: v.number(),
  /** Requests that came once that time had passed may be too late for its run. They need one that begins at or after this. */
  again: optionalNumber,
  /** A rerun's window starts no later than this. 0 stands for the beginning of time. */
  since: optionalNumber,
  /** The label by which it was asked for, which the source has yet to confirm. */
  label: optionalText,
  /** When it was made to go on with a failed run. */
  redrivenAt: optionalNumber,
  /** The number of the message that it waits for. Messages with other numbers are ignored. */
  hop: optionalNumber,
  /** When that message was last put in the queue. */
  sentAt: optionalNumber,
  /** That message is not acted on before this time. */
  notBefore: optionalNumber,
  /** The end of its latest wait that was meant, such as a backoff or a pause. Lateness counts from here. */
  dueAt: optionalNumber,
  /** Turns in a row that broke off with no attempt of the run to account for it. */
  stalls: optionalNumber,
});

/** The record of a store that has a pending request. */
export type RequestedRecord = StoreRecord & { readonly request: PendingRequest };

export function hasRequest(record: StoreRecord): record is RequestedRecord {
  return record.request !== undefined;
}

/** No turn lasts this long, so a request that is later than this is in a backlog, or its message was lost. */
const REQUEST_GRACE = 15 * MINUTE;

/** When the store's pending request starts to count as overdue. */
export function requestOverdueAt({ request }: StoreRecord): number | undefined {
  return request && Math.max(request.after, request.dueAt ?? 0) + REQUEST_GRACE;
}

export function isRequestOverdue(record: StoreRecord, now: number): boolean {
  return (requestOverdueAt(record) ?? Infinity) <= now;
}

/** Whether the store's request has had no message, or is so late that its message may have been lost. */
export function needsMessage(record: StoreRecord, now: number): boolean {
  if (!hasRequest(record)) return false;
  const { sentAt } = record.request;
  return sentAt === undefined || (isRequestOverdue(record, now) && now >= sentAt + REQUEST_GRACE);
}

/** The one answer to "is this request served?". It gives what is left of it after a run that covers all time up to `time`. */
export function unservedAfter(request: PendingRequest | undefined, time: number): PendingRequest | undefined {
  if (!request || time < request.after) return request;
  if (request.again === undefined || time >= request.again) return undefined;
  return { ...request, after: request.again, again: undefined, redrivenAt: undefined, stalls: undefined };
}

/** A success, a skip and the run that is under way. Each deploy starts new rows, and the older ones must move out. */
const ROWS_THAT_GROW = 3;

export const requested: RunKind<RequestedPeriod> = {
  ...windowed,
  mayMoveOut: false,

  keyOf: (period) => ['now', period.requested],
  // A period may have any number of these runs, and their results must not pile up.
  resultName: ({ id }) => `now:${id}`,

  statusOf(record, period) {
    // A run on demand loses its row to a later run that covers it, and a delayed claim must not start it again.
    const isOvertaken =
      period.requested <= (record.windowEnd ?? 0) ||
      record.runs.some((run) => period.requested < requestedAt(run));
    return runIn(record, period)?.status ?? (isOvertaken ? 'skipped' : 'notStarted');
  },

  mayRedo: () => false,

  rerunOf({ runs }, run, { takesRequests }) {
    // What an unfinished run has read so far stays behind its checkpoint, so that must be read again too.
    const read = isUnfinished(run) ? run.checkpoint : run.status === 'succeeded' && run.window;
    if (!takesRequests || !read) return undefined;
    const { since = 0, until } = read;
    const covers = (other: Run): boolean =>
      other.status === 'succeeded' && requestedAt(other) > until && (other.window.since ?? 0) <= since;
    return runs.some(covers) ? undefined : { at: until, since };
  },

  windowOf({ windowEnd = 0, request }, { period, window }) {
    // A rerun that has failed is redriven by a request that no longer says where its window starts.
    const begun = window ? (window.since ?? 0) : Infinity;
    const since = Math.min(windowEnd, request?.since ?? Infinity, begun, period.requested);
    return { since: since || undefined, until: period.requested };
  },

  settle(record, run) {
    const others = record.runs.filter(
      (other) => other !== run && !(isOnDemand(other) && isUnfinished(other)),
    );
    const twin = latestOnDemand(others).find(
      ({ status, codes }) => status === run.status && codes.join() === run.codes.join(),
    );

    // A rerun says that what was read since that time is bad. If it ends with no success, the next window must cover that.
    const redoFrom = run.status !== 'waiting' || needsAction(run) ? record.request?.since : undefined;
    const pulled = redoFrom !== undefined && pullBackWindow(record, { since: redoFrom || undefined });
    return {
      ...record,
      ...(run.status === 'succeeded' ? advanceWindow(record, run) : pulled),
      // After a failure the request stays until the relay has told of it.
      request: isUnfinished(run) ? record.request : unservedAfter(record.request, run.period.requested),
      runs: [...others.filter((other) => other !== twin), merged(twin, run)],
    };
  },
};

export function isOnDemand({ period }: { readonly period: RunPeriod }): boolean {
  return period.kind === 'requested';
}

/** When a run on demand began. For a run of another kind it is 0. */
export function requestedAt({ period }: { readonly period: RunPeriod }): number {
  return period.kind === 'requested' ? period.requested : 0;
}

/** The store's run on demand that has begun and not finished. It may have failed. */
export function openRunOnDemand({ runs }: StoreRecord): UnfinishedRun | undefined {
  return runs.filter(isUnfinished).find(isOnDemand);
}

/** The period of the run that serves the request: the one that has begun, or else one that begins now. */
export function periodOfRequest(record: RequestedRecord, schedule: Schedule, now: number): RequestedPeriod {
  const { after } = record.request;
  const begun = openRunOnDemand(record)?.period;
  if (begun?.kind === 'requested' && begun.requested >= after) return begun;
  const requested = Math.max(after, Math.floor(now / SECOND) * SECOND);
  return { ...periodAt(schedule, requested), kind: 'requested', requested };
}

/** Drops a request and an unfinished run on demand once a scheduled run has covered them. */
export function withoutCoveredRuns(record: StoreRecord): StoreRecord {
  const { request, runs, windowEnd = 0 } = record;
  const open = openRunOnDemand(record);
  const isCovered = open !== undefined && requestedAt(open) <= windowEnd;
  // A run that is between two turns has only its request to bring it back.
  const isNeeded =
    request?.since !== undefined || (open?.status === 'waiting' && !needsAction(open) && !isCovered);
  return {
    ...record,
    request: isNeeded ? request : unservedAfter(request, windowEnd),
    runs: isCovered ? runs.filter((run) => run !== open) : runs,
  };
}

/** The runs on demand into which later ones may still be merged: the last success and skip since a scheduled run. */
export function latestOnDemand(runs: readonly Run[]): Run[] {
  return runs.slice(runs.findLastIndex((run) => !isOnDemand(run)) + 1).slice(-ROWS_THAT_GROW);
}

function merged(twin: Run | undefined, run: Run): Run {
  if (twin?.status !== 'succeeded' || run.status !== 'succeeded') return run;
  const window = { since: earlier(twin.window.since, run.window.since), until: run.window.until };
  return { ...run, window, count: (twin.count ?? 1) + 1 };
}
