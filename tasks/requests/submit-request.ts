import {
  amendRecord,
  hasRequest,
  isRequestOverdue,
  lastDueAt,
  needsMessage,
  nextHopAt,
  readPendingRequests,
  requestOverdueAt,
  storesNamed,
  withRedrive,
  withRequest,
  type StoreRecord,
} from '../../ledger/store/for-tasks.ts';
import { LONGEST_DELAY, WorkflowError } from '../../workflows/job/index.ts';
import { SECOND } from '../../workflows/schedule/index.ts';
import { spellingsOf } from '../../workflows/sources/index.ts';
import { warnOf } from '../shared/error-info.ts';
import type { ControlServices, QueueServices } from '../shared/services.ts';

/** What `requestRun` sends. */
export interface RequestInput {
  /** An ID or a label. */
  readonly storeId: string;
  /** Passes over the debounce. */
  readonly now?: boolean | undefined;
  /** For a rerun, the latest time at which the window may start, in epoch milliseconds. */
  readonly since?: number | undefined;
}

/** Says where and when the outcome of a request will show. */
export interface Receipt {
  /** The record that holds the request. */
  readonly storeId: string;
  /** A run that begins at or after this time serves it. Epoch milliseconds. */
  readonly after: number;
  /** When it was accepted, by the job's clock. */
  readonly at: number;
}

/** Notes a request and queues it. Only the job's code can tell whether there is such a store, so that is checked later. */
export async function requestRun(services: QueueServices, input: RequestInput): Promise<Receipt> {
  const { storeId: typed, now, since } = input;
  const debounce = debounceOf(services);
  if (since !== undefined && !Number.isSafeInteger(since)) {
    throw new WorkflowError('InvalidInput', `since is ${JSON.stringify(since)}. Give epoch milliseconds.`);
  }
  const [only, another] = await storesNamed(services, typed);
  const storeId = only !== undefined && another === undefined ? only : typed;
  const label = spellingsOf(typed).includes(storeId) ? undefined : typed;
  const ask = { debounce: now ? 0 : debounce, since, label };
  const { request } = await submitRequest(services, storeId, (record) =>
    withRequest(record, ask, services.clock.now()),
  );
  return { storeId, after: lastDueAt(request!), at: services.clock.now() };
}

/** Goes on with the store's failed run on demand, or sends its pending request again. Null if it has neither. */
export async function redriveRequest(
  services: QueueServices,
  { storeId }: { readonly storeId: string },
): Promise<Receipt | null> {
  debounceOf(services);
  const { request } = await submitRequest(services, storeId, (record) =>
    withRedrive(record, services.clock.now()),
  );
  return request ? { storeId, after: request.after, at: services.clock.now() } : null;
}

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
  const warn = warnOf(() => logger, 'Could not mark a request as sent', { storeId });
  await amendRecord(services, storeId, {}, mark).catch(warn);
}

/** The job's debounce. @throws InvalidInput if it takes no requests. */
export function debounceOf({ settings: { jobName, onDemand } }: Pick<QueueServices, 'settings'>): number {
  if (onDemand) return onDemand.debounce;
  throw new WorkflowError(
    'InvalidInput',
    `${jobName} takes no runs on demand. Set onDemand: true on its StoreJob.`,
  );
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
