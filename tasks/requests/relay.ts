import {
  dropRequest,
  isRequestOverdue,
  nextHopAt,
  readRecord,
  unservedAfter,
  withRequest,
  type RequestedRecord,
} from '../../ledger/store/for-tasks.ts';
import { digest } from '../../ledger/table/index.ts';
import { MINUTE, SECOND } from '../../workflows/schedule/index.ts';
import { startHooks } from '../hooks/start-hooks.ts';
import { startFollowersOfCarried } from '../review/notify.ts';
import type { Invocation } from '../run/task.ts';
import type { RelayServices, RequestMessage } from '../shared/services.ts';
import { afterBrokenTurn } from './broken-turn.ts';
import { callOnDemand } from './call-on-demand.ts';
import { endHop, hopOn, isAwaited, sendMessage, submitRequest } from './submit-request.ts';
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
  if (turn.outcome === 'broken') return afterBrokenTurn(services, message, turn.error);
  return afterTurn(services, message, record, turn);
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
