// What is asked of a store's run on demand, and how such a request ends.
import { formatTime, jobSchedule, SECOND, type Cadence } from '../../workflows/schedule/index.ts';
import {
  hasRequest,
  isOnDemand,
  openRunOnDemand,
  periodOfRequest,
  requestedAt,
  unservedAfter,
  type PendingRequest,
  type RequestedRecord,
} from '../kinds/requested.ts';
import type { RequestedPeriod } from '../kinds/run-period.ts';
import { storeKey } from '../table/keys.ts';
import type { Ledger } from '../table/table.ts';
import { runNeedingAction } from './failures.ts';
import { readRecord } from './read-record.ts';
import { recordToItem } from './record-item.ts';
import type { StoreRecord } from './record.ts';
import { requestRoundKey, type Round } from './round.ts';
import { errorOf, isUnfinished, type ErrorInfo } from './run.ts';
import { failRun, takeUpRun, unselectRun, withRun } from './transitions.ts';
import { CONFLICT, retryOnConflict, saveRecord } from './write-record.ts';

/** What someone asks of a store's next run on demand. */
export interface Ask {
  /** How long the run waits for further requests. With 0 it starts at once, even if an earlier request would wait. */
  readonly debounce: number;
  /** The latest time at which its window may start. */
  readonly since?: number | undefined;
  /** The label by which the store was named, if it was not named by its ID. */
  readonly label?: string | undefined;
}

/** Covers the difference between two Lambdas' clocks. */
const CLOCK_MARGIN = SECOND;

/** The record with one more request, or undefined if the run that is coming serves that as it is. */
export function withRequest(record: StoreRecord, ask: Ask, now: number): StoreRecord | undefined {
  const { request: known } = record;
  const { debounce, label = known?.label } = ask;
  const wanted = Math.ceil((now + Math.max(debounce, CLOCK_MARGIN)) / SECOND) * SECOND;
  if (!known) return withNextHop(record, { after: wanted, since: ask.since, label });

  const starts = [known.since ?? [], ask.since ?? []].flat();
  const request = { ...known, label, since: starts.length > 0 ? Math.min(...starts) : undefined };
  if (debounce > 0) {
    if (now + CLOCK_MARGIN > lastDueAt(known)) return { ...record, request: { ...request, again: wanted } };
    return request.label === known.label && request.since === known.since
      ? undefined
      : { ...record, request };
  }
  const hurried =
    known.after < wanted ? { ...request, again: wanted } : { ...request, after: wanted, again: undefined };
  // A message that is already due keeps its place in the queue.
  if (nextHopAt(known) <= wanted) return { ...record, request: { ...hurried, sentAt: undefined } };
  return withNextHop(record, { ...hurried, notBefore: wanted });
}

/** The record with a request that goes on with its failed run on demand, under a fresh count of attempts. */
export function withRedrive(record: StoreRecord, now: number): StoreRecord | undefined {
  const { request } = record;
  const run = openRunOnDemand(record);
  if (run?.status !== 'failed') return request && { ...record, request: { ...request, sentAt: undefined } };
  const after = requestedAt(run);
  const again = request && lastDueAt(request) > after ? lastDueAt(request) : undefined;
  const { since, label } = request ?? {};
  return withNextHop(record, { after, again, since, label, redrivenAt: now, notBefore: now, dueAt: now });
}

/** Gives the request a number that no message has yet, so that all earlier messages for it are ignored. */
export function withNextHop(record: StoreRecord, request: PendingRequest): RequestedRecord {
  return { ...record, request: { ...request, hop: record.revision + 1, sentAt: undefined } };
}

/** A run that begins at or after this time serves all that has been asked. */
export function lastDueAt({ after, again = after }: PendingRequest): number {
  return again;
}

/** When the request's message should next be acted on. */
export function nextHopAt({ after, notBefore = after }: PendingRequest): number {
  return Math.max(after, notBefore);
}

/** A request is a round of its own, so attempts add up over all of its hops. A redrive is another. */
export function roundOfRequest(
  { after, redrivenAt }: PendingRequest,
  { requested }: RequestedPeriod,
  { every, buckets }: Cadence,
): Round {
  return { key: requestRoundKey(after, redrivenAt), slot: { time: formatTime(requested), every, buckets } };
}

/** The attributes that a record has when nothing but requests has written it. */
const LEFT_BY_REQUESTS = new Set(['pk', 'sk', 'v', 'rev', 'mark', 'released', 'request', 'open']);

/** Whether only requests tell of the store. Its name may then be a label, a mistake, or that of a store that was erased. */
export function isOnlyRequested(record: StoreRecord): boolean {
  const isEmpty = (value: unknown): boolean =>
    value === undefined || value === '' || (Array.isArray(value) && value.length === 0);
  return (
    record.runs.every((run) => isOnDemand(run) && run.codes.length === 0) &&
    Object.entries(recordToItem(record)).every(
      ([name, value]) => LEFT_BY_REQUESTS.has(name) || isEmpty(value),
    )
  );
}

/** Records an error that kept the request's run from being tried as a failed run, which a later success replaces. */
export function withFailedStart(
  { settings, clock }: Ledger,
  record: RequestedRecord,
  error: ErrorInfo,
): StoreRecord {
  const own = periodOfRequest(record, record.schedule ?? jobSchedule(settings), clock.now());
  const round = roundOfRequest(record.request, own, settings);
  // A new run would take the place of an earlier one, whose checkpoint would then be lost.
  const open = openRunOnDemand(record);
  const period = open?.checkpoint ? open.period : own;
  const run = failRun(takeUpRun(record, period, round, clock.now()), round, error);
  return { ...withRun(record, run, round.slot), request: unservedAfter(record.request, own.requested) };
}

/**
 * Takes out the requests that were due by the time at which the source did not give the store.
 * A record that only they had made is deleted.
 */
export async function dropRequest(ledger: Ledger, storeId: string, hop: number, time: number): Promise<void> {
  await retryOnConflict(storeId, async () => {
    const record = await readRecord(ledger, storeId);
    if (!hasRequest(record) || (record.request.hop ?? 0) !== hop || record.lease) return undefined;
    const request = unservedAfter(record.request, time);
    const { revision } = record;
    const written =
      !request && isOnlyRequested(record)
        ? await ledger.table.delete(storeKey(storeId, 'record'), '#rev = :revision', { revision })
        : await saveRecord(ledger, { ...record, request, runs: withoutOpenRun(record) });
    return written ? undefined : CONFLICT;
  });
}

/**
 * What became of the request that was accepted at `at`, and that a run serves if it begins at or after `after`.
 * @returns Its error, how its run ended, or that it was dropped because the source did not give the store. Undefined while it is pending.
 */
export function howRequestEnded(
  record: StoreRecord,
  { after, at }: { readonly after: number; readonly at: number },
): ErrorInfo | 'succeeded' | 'skipped' | 'needsAction' | 'dropped' | undefined {
  const { request, runs, windowEnd = 0 } = record;
  const failed = runs.findLast((run) => run.status === 'failed' && run.at > at);
  // A request for a store that the source has never given goes on after its failure, until the source answers.
  const goesOn = failed !== undefined && request?.redrivenAt !== undefined && request.stalls !== undefined;
  if (request && request.after <= after && !goesOn) return undefined;
  const own = runs.findLast((run) => requestedAt(run) >= after);
  if (own?.status === 'failed') return own.error;
  if (own?.status === 'succeeded' || own?.status === 'skipped') return own.status;
  if ((runNeedingAction(record)?.at ?? -Infinity) >= at) return 'needsAction';
  if (request) return undefined;
  return windowEnd >= after ? 'succeeded' : (errorOf(failed) ?? 'dropped');
}

/** A run that has a checkpoint stays, though not as a failure, in case the store comes back. */
function withoutOpenRun({ runs }: StoreRecord): StoreRecord['runs'] {
  return runs.flatMap((run) => {
    if (!isOnDemand(run) || !isUnfinished(run)) return run;
    return run.checkpoint ? unselectRun({ ...run, status: 'waiting' }) : [];
  });
}
