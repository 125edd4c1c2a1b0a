import {
  dropRequest,
  hasRequest,
  isOnlyRequested,
  isRequestOverdue,
  nextHopAt,
  readRecord,
  unservedAfter,
  withFailedStart,
  withNextHop,
  withRedrive,
  withRequest,
  type ErrorInfo,
  type PendingRequest,
  type RequestedRecord,
  type StoreRecord,
} from '../../ledger/store/for-tasks.ts';
import { digest } from '../../ledger/table/index.ts';
import { FINAL_ERRORS, LONGEST_DELAY } from '../../workflows/job/index.ts';
import { MINUTE, SECOND } from '../../workflows/schedule/index.ts';
import { startHooks } from '../hooks/start-hooks.ts';
import { releaseStores } from '../record-failure/record-failure.ts';
import { startFollowersOfCarried } from '../review/notify.ts';
import type { Invocation } from '../run/task.ts';
import type { RelayServices, RequestMessage } from '../shared/services.ts';
import { callOnDemand } from './call-on-demand.ts';
import { sendMessage, submitRequest } from './submit-request.ts';
import type { Turn } from './turn.ts';

/**
 * Handles one message of the job's queue. If this throws or dies the message comes again, so every step is safe to repeat.
 *
 *     read the record --> call the on-demand function --> number the next hop --> send it --> mark it as sent
 */
export async function relay(
  services: RelayServices,
  message: RequestMessage,
  invocation: Invocation,
): Promise<void> {
  const { clock } = services;
  const record = await readRecord(services, message.storeId);
  if (!isAwaited(record, message)) {
    // The relay that numbered the present hop may have died before it sent the message.
    if (record.request?.sentAt === undefined) await sendMessage(services, record);
    return;
  }
  if (nextHopAt(record.request) > clock.now() + SECOND) return hopOn(services, message);
  if (isRequestOverdue(record, clock.now())) services.publish({ RequestsOverdue: 1 });

  const turn = await callOnDemand(services, message.storeId, invocation);
  if ('outcome' in turn) return afterTurn(services, message, record, turn);
  // A death in the handler costs the run an attempt, and the next turn finds out whether that was its last.
  const cutOff = await releaseStores(services, [{ id: message.storeId }], turn);
  if (cutOff.length > 0) return afterTurn(services, message, record, { outcome: 'later', ms: SECOND });
  return afterBrokenTurn(services, message, turn);
}

async function afterTurn(
  services: RelayServices,
  message: RequestMessage,
  { storeId, request }: RequestedRecord,
  turn: Turn,
): Promise<void> {
  const { clock, logger } = services;
  const now = clock.now();
  const close = (at: number): Promise<void> =>
    endHop(services, message, (record) => ({ ...record, request: unservedAfter(record.request, at) }));
  const passOn = (id: string): Promise<unknown> =>
    submitRequest(services, id, (record) =>
      withRequest(record, { debounce: 0, since: request.since }, clock.now()),
    );

  switch (turn.outcome) {
    case 'served':
      return;
    case 'covered':
      return close(turn.at);
    case 'later': {
      if (turn.carried) {
        await startFollowersOfCarried(services, services, [{ storeId, ...turn.carried }]);
      }
      const next = Math.ceil(now + Math.max(0, turn.ms));
      return hopOn(services, message, { notBefore: next, dueAt: next, stalls: undefined });
    }
    case 'busy': {
      const waited = now - (request.dueAt ?? request.after);
      const notBefore = Math.ceil(now + Math.min(MINUTE, Math.max(SECOND, waited / 10)));
      return hopOn(services, message, { notBefore });
    }
    case 'failed':
      // The request stays in the record until the failure has been told, so that a death here cannot lose the notice.
      if (turn.notice) {
        const name = `failed-${digest(storeId)}-${turn.key}`;
        await startHooks(services, services, name, { hook: 'onFailure', failures: [turn.notice] });
      }
      if (!turn.needsAction) services.publish({ StoresFailed: 1 });
      return close(turn.at);
    case 'relabelled':
      // The store may have been asked for by its ID as well, so its own request goes on.
      if (turn.instead !== undefined) await passOn(turn.instead);
      return endHop(services, message, (record) =>
        record.request.label === turn.label
          ? { ...record, request: { ...record.request, label: undefined } }
          : record,
      );
    case 'notSelected':
      if (turn.instead === undefined) logger.warn('Request dropped', { storeId, reason: turn.reason });
      else await passOn(turn.instead);
      await dropRequest(services, storeId, message.hop, turn.at);
      return hopOn(services, message, { notBefore: now + SECOND });
  }
}

/** With the waits between them, enough for a database failover. */
const MAX_STALLS = 6;

/** Decides what becomes of a request whose turn broke off: another try, or a failure on the store's record. */
async function afterBrokenTurn(
  services: RelayServices,
  message: RequestMessage,
  error: ErrorInfo,
): Promise<void> {
  const { clock, logger } = services;
  const { storeId } = message;

  const isFinal = FINAL_ERRORS.some((name) => name === error.name);
  let hasFailed = false;
  await endHop(services, message, (record) => {
    const stalls = (record.request.stalls ?? 0) + 1;
    const retry = { stalls, notBefore: clock.now() + Math.min(LONGEST_DELAY, 2 ** stalls * SECOND) };
    const mayFail = !record.lease && error.name !== 'LedgerUnavailable';
    hasFailed = mayFail && (isFinal || stalls >= MAX_STALLS);
    if (!hasFailed) return { ...record, request: { ...record.request, ...retry } };

    const failed = withFailedStart(services, record, error);
    if (error.name === 'InvalidStore' || !isOnlyRequested(record)) return failed;
    // The source has never given this store, and it may have been erased. The request goes on until the source
    // answers, so that the record does not outlast it. One failure is all that the metric hears of.
    hasFailed = record.request.redrivenAt === undefined;
    const { request } = withRedrive({ ...failed, request: record.request }, clock.now())!;
    return { ...failed, request: { ...request!, ...retry, dueAt: retry.notBefore } };
  });
  if (!hasFailed) return logger.warn('The request will be tried again', { storeId, error });
  logger.error('Store failed', { storeId, error });
  services.publish({ StoresFailed: 1 });
}

/** Whether the message is the one that the store's request is waiting for. */
function isAwaited(record: StoreRecord, { hop }: RequestMessage): record is RequestedRecord {
  return hasRequest(record) && (record.request.hop ?? 0) === hop;
}

/**
 * Ends a message's hop with a change to the record, and sends the next message if a request is left.
 * Of two copies of a message only the first gets to do this, so duplicates do not multiply.
 */
async function endHop(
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
function hopOn(
  services: RelayServices,
  message: RequestMessage,
  fields: Partial<PendingRequest> = {},
): Promise<void> {
  return endHop(services, message, (record) => ({ ...record, request: { ...record.request, ...fields } }));
}
