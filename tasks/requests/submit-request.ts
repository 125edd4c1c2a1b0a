import {
  amendRecord,
  hasRequest,
  isRequestOverdue,
  nextHopAt,
  readPendingRequests,
  REQUEST_GRACE,
  requestOverdueAt,
  withNextHop,
  type PendingRequest,
  type RequestedRecord,
  type StoreRecord,
} from '../../ledger/store/for-tasks.ts';
import { LONGEST_DELAY, WorkflowError } from '../../workflows/job/index.ts';
import { SECOND } from '../../workflows/schedule/index.ts';
import { describeError } from '../shared/error-info.ts';
import type { ControlServices, QueueServices, RelayServices, RequestMessage } from '../shared/services.ts';

/**
 * Changes a store's record, and sees to it that a message is in the queue for the request that the record then has.
 * To ask for a run, pass a change that applies `withRequest`. Once this returns, that request is accepted.
 * @param change As for `amendRecord`.
 */
export async function submitRequest(
  services: QueueServices,
  storeId: string,
  change: (record: StoreRecord) => StoreRecord | undefined,
): Promise<StoreRecord> {
  const record = await amendRecord(services, storeId, {}, change);
  if (needsMessage(record, services.clock.now())) await sendMessage(services, record);
  return record;
}

/** Whether the store's request has had no message, or is so late that its message may have been lost. */
function needsMessage(record: StoreRecord, now: number): boolean {
  if (!hasRequest(record)) return false;
  const { sentAt } = record.request;
  return sentAt === undefined || (isRequestOverdue(record, now) && now >= sentAt + REQUEST_GRACE);
}

/**
 * Sends a message for the request's present hop, and then marks it as sent. A message that is sent again has the
 * same number, so one that was only held up keeps its place in the queue, and the later of the two is ignored.
 */
export async function sendMessage(services: QueueServices, { storeId, request }: StoreRecord): Promise<void> {
  const { clock, queue, logger } = services;
  if (!request || !queue) return;
  const delay = Math.min(LONGEST_DELAY, Math.max(0, nextHopAt(request) - clock.now()));
  await queue.send({ storeId, hop: request.hop ?? 0 }, Math.ceil(delay / SECOND));
  const mark = (record: StoreRecord): StoreRecord | undefined =>
    hasRequest(record) && record.request.hop === request.hop && record.request.sentAt === request.sentAt
      ? { ...record, request: { ...record.request, sentAt: clock.now() } }
      : undefined;
  // Without the mark, the worst that happens is a second message.
  await amendRecord(services, storeId, {}, mark).catch((error: unknown) => {
    logger.warn('Could not mark a request as sent', { storeId, error: describeError(error) });
  });
}

/** The job's debounce. @throws InvalidInput if it takes no requests. */
export function debounceOf({ settings: { jobName, onDemand } }: Pick<QueueServices, 'settings'>): number {
  if (onDemand) return onDemand.debounce;
  throw new WorkflowError(
    'InvalidInput',
    `${jobName} takes no runs on demand. Set onDemand: true on its StoreJob.`,
  );
}

/** Whether the message is the one that the store's request is waiting for. */
export function isAwaited(record: StoreRecord, { hop }: RequestMessage): record is RequestedRecord {
  return hasRequest(record) && (record.request.hop ?? 0) === hop;
}

/**
 * Ends a message's hop with a change to the record, and sends the next message if a request is left.
 * Of two copies of a message only the first gets to do this, so duplicates do not multiply.
 */
export async function endHop(
  services: RelayServices,
  message: RequestMessage,
  change: (record: RequestedRecord) => StoreRecord,
): Promise<void> {
  await submitRequest(services, message.storeId, (record) => {
    if (!isAwaited(record, message)) return undefined;
    const changed = change(record);
    return changed.request ? withNextHop(changed, changed.request) : changed;
  });
}

/** Ends a hop with these changes to its request. */
export function hopOn(
  services: RelayServices,
  message: RequestMessage,
  fields: Partial<PendingRequest> = {},
): Promise<void> {
  return endHop(services, message, (record) => ({ ...record, request: { ...record.request, ...fields } }));
}

/**
 * In a backlog every request is overdue and none is lost, so sending them all would only lengthen it.
 * The queue works from its oldest message, which leaves the lost ones as the most overdue.
 */
const MOST_PER_TICK = 200;

/** Tells the alarm of overdue requests, and sends the most overdue again. Each tick does this. */
export async function resendOverdue(services: ControlServices): Promise<void> {
  const now = services.clock.now();
  const overdue = (await readPendingRequests(services, now))
    .filter((record) => isRequestOverdue(record, now))
    .sort((a, b) => requestOverdueAt(a)! - requestOverdueAt(b)!);
  if (overdue.length === 0) return;
  services.publish({ RequestsOverdue: overdue.length });
  const lost = overdue.filter((record) => needsMessage(record, now)).slice(0, MOST_PER_TICK);
  for (const record of lost) await sendMessage(services, record);
  services.logger.warn('Requests are overdue', { count: overdue.length, sentAgain: lost.length });
}
