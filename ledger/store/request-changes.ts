import { formatTime, SECOND, type Cadence } from '../../workflows/schedule/index.ts';
import {
  openRunOnDemand,
  requestedAt,
  type PendingRequest,
  type RequestedRecord,
} from '../kinds/requested.ts';
import type { RequestedPeriod } from '../kinds/run-period.ts';
import type { StoreRecord } from './record.ts';
import { requestRoundKey, type Round } from './round.ts';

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
