import pMap from 'p-map';
import { DAY, formatTime, nominalSpan, positionOf } from '../../workflows/schedule/index.ts';
import { kindOf } from '../kinds/kinds.ts';
import { hasRequest, requestOverdueAt, type RequestedRecord } from '../kinds/requested.ts';
import { storeIdOf } from '../table/keys.ts';
import { Table, type Ledger } from '../table/table.ts';
import { failedRuns, overdueAt, runNeedingAction } from './failures.ts';
import { readRecords } from './look-up.ts';
import { runsEachPeriod, type StoreRecord } from './record.ts';
import { awaitsLeader, type Run } from './run.ts';
import { isPaused } from './store-pause.ts';

/** One partition of the index takes 1,000 writes a second, and in an outage every store is written to it. */
const SHARDS = 8;

/** Sorts after every real time, for work that does not lapse. */
const ALWAYS = '9999';
const PAUSED = 'apart#paused';

/**
 * The index keys of a record, or none for a store that is well. The sort keys make one range of all that
 * need attention: stores that failed since some time, and then stores that have owed a period since before now.
 */
export function attentionKeys(record: StoreRecord, now: number): Record<string, string> {
  const sortKey = sortKeyOf(record, now);
  if (sortKey === undefined) return {};
  return { ipk: shardName(positionOf(record.storeId) % SHARDS), isk: sortKey };
}

/**
 * The stores that may have a failed or expired run since `since`, a bad field, an overdue period or request, or a leader to wait for.
 * The index lags, and cannot see a store that was cut off or not reached, so confirm each from its record and add unfinished rosters.
 * @param limit Gives at least this many if there are as many, and may leave out those that failed longest ago.
 * @param overdueBy Lists the stores that will be overdue by this time. With 0, a backlog cannot crowd out the failures.
 */
export function storesNeedingAttention(
  { table, clock }: Ledger,
  since: number,
  limit?: number,
  overdueBy: number = clock.now(),
): Promise<string[]> {
  return storesBetween(table, `failed#${formatTime(since)}`, `owes#${formatTime(overdueBy)}`, limit);
}

/** The stores that may be paused, or may have needed action since that time. They have a range of their own, so that they crowd out no failure. */
export function storesOnHold({ table }: Ledger, since: number, limit?: number): Promise<string[]> {
  return storesBetween(table, `apart#${formatTime(since)}`, PAUSED, limit);
}

/** Only the stores that may have needed action since that time. */
export function storesNeedingAction({ table }: Ledger, since: number, limit?: number): Promise<string[]> {
  return storesBetween(table, `apart#${formatTime(since)}`, `apart#${ALWAYS}`, limit);
}

async function storesBetween(table: Table, first: string, last: string, limit?: number): Promise<string[]> {
  const shards = Array.from({ length: SHARDS }, (_, shard) => shardName(shard));
  return (await pMap(shards, (shard) => table.indexRange(shard, first, last, limit))).flat().map(storeIdOf);
}

function sortKeyOf(record: StoreRecord, now: number): string | undefined {
  if (isPaused(record, now)) return PAUSED;
  const failed = failedRuns(record);
  const troubles = [...failed, ...record.runs.filter(awaitsLeader), record.problem ?? []].flat();
  // A failed run that has moved to an item of its own is known here only by its period.
  const failedPeriods = runsEachPeriod(record) ? [] : record.periods.periodsThatAre('failed');
  const times = [...troubles.map(({ at }) => at), ...failedPeriods.map((id) => nominalSpan(id).end)];
  const overdue = overdueAt(record);
  const stopped = runNeedingAction(record);
  const lapses = ({ period }: Run): boolean => kindOf(period).lapses;
  if (times.length === 0 && stopped && !record.request) {
    return `apart#${lapses(stopped) ? formatTime(stopped.at) : ALWAYS}`;
  }
  // Requests are not looked for in the range of those that need action, but both are in that of failures.
  if (stopped) times.push(stopped.at);
  if (times.length === 0) {
    const due = overdue ?? requestOverdueAt(record);
    return due === undefined ? undefined : `owes#${formatTime(due)}`;
  }
  const latest = times.reduce((one, other) => Math.max(one, other), record.request?.after ?? 0);
  return `failed#${overdue === undefined && failed.every(lapses) ? formatTime(latest) : ALWAYS}`;
}

function shardName(shard: number): string {
  return `attention#${shard}`;
}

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
  return (await readRecords(ledger, lists.flat())).filter(hasRequest);
}
