import { DAY } from '../../workflows/schedule/index.ts';
import { hasRequest, type RequestedRecord } from '../kinds/requested.ts';
import type { Ledger } from '../table/table.ts';
import { storesNeedingAttention } from './attention.ts';
import { lookUpRecords } from './look-up.ts';

/** No wait of a request is longer than the longest `maxDuration`. */
export const LONGEST_REQUEST_WAIT = 8 * DAY;

/** Of each part of the index. In an outage there may be millions of failed stores, and few have a request. */
const LATEST_FAILED = 125;

/**
 * The records of the stores whose requests will be overdue by the given time, and of failed stores that have any request.
 * The index has one entry for a store, and lists one that has failed by its failure or its request, whichever came later.
 */
export async function readPendingRequests(ledger: Ledger, overdueBy: number): Promise<RequestedRecord[]> {
  const lists = await Promise.all([
    storesNeedingAttention(ledger, ledger.clock.now(), undefined, overdueBy),
    storesNeedingAttention(ledger, 0, LATEST_FAILED, 0),
  ]);
  const stores = [...new Set(lists.flat())].map((id) => ({ id }));
  const records = lookUpRecords(ledger, stores, { visit: (_store, record) => record });
  const pending: RequestedRecord[] = [];
  for await (const record of records) if (hasRequest(record)) pending.push(record);
  return pending;
}
