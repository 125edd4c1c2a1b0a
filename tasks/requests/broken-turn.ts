import {
  isOnlyRequested,
  withFailedStart,
  withRedrive,
  type ErrorInfo,
} from '../../ledger/store/for-tasks.ts';
import { FINAL_ERRORS, LONGEST_DELAY } from '../../workflows/job/index.ts';
import { SECOND } from '../../workflows/schedule/index.ts';
import { releaseStores } from '../record-failure/release-stores.ts';
import type { RelayServices, RequestMessage } from '../shared/services.ts';
import { endHop, hopOn } from './submit-request.ts';

/** With the waits between them, enough for a database failover. */
const MAX_STALLS = 6;

/** Decides what becomes of a request whose turn broke off: another try, or a failure on the store's record. */
export async function afterBrokenTurn(
  services: RelayServices,
  message: RequestMessage,
  error: ErrorInfo,
): Promise<void> {
  const { clock, logger } = services;
  const { storeId } = message;
  // A death in the handler costs the run an attempt, and the next turn finds out whether that was its last.
  if ((await releaseStores(services, [{ id: storeId }], error)).length > 0) {
    const next = clock.now() + SECOND;
    return hopOn(services, message, { notBefore: next, dueAt: next, stalls: undefined });
  }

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
