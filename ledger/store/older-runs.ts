import * as v from 'valibot';
import { inBatches } from '../../workflows/collections.ts';
import { kindOf } from '../kinds/kinds.ts';
import { periodKey, type RunPeriod } from '../kinds/run-period.ts';
import { checkItem, isUnexpired } from '../table/check-item.ts';
import { digest, storeKey, ttlAt, type Key } from '../table/keys.ts';
import type { Item, Ledger } from '../table/table.ts';
import type { StoreRecord } from './record.ts';
import { finishedRunSchema, finishedRunToItem, unfinishedRunToItem } from './run-item.ts';
import {
  unfinishedRunSchema,
  type FinishedRun,
  type Run,
  type SucceededRun,
  type UnfinishedRun,
} from './run.ts';

// The items here are copies of what a record held, written just before the write that drops it from the record.
// Nothing is committed in them: if that write never lands, the record still holds the run, and the record wins.

/** Keeps a history item far below DynamoDB's limit, even with the results that format 1 kept inline. */
const RUNS_PER_HISTORY_ITEM = 50;

const runItemSchema = v.object({ run: unfinishedRunSchema });
const historyItemSchema = v.object({ done: v.array(finishedRunSchema) });
const resultItemSchema = v.object({ json: v.string() });

/** Copies an unfinished run to an item of its own. A copy that was delayed does not replace a later one. */
export async function saveDisplacedRun(
  ledger: Ledger,
  record: StoreRecord,
  run: UnfinishedRun,
): Promise<void> {
  const { storeId, revision: rev } = record;
  const item = { ...itemFor(ledger, runKey(storeId, run.period), [run]), rev, run: unfinishedRunToItem(run) };
  await ledger.table.put(item, 'attribute_not_exists(#pk) OR #rev < :rev', { rev });
}

/** Copies finished runs to history items. */
export async function archiveRuns(ledger: Ledger, record: StoreRecord, runs: FinishedRun[]): Promise<void> {
  for (const part of inBatches(runs, RUNS_PER_HISTORY_ITEM)) {
    const done = part.map(finishedRunToItem);
    // Two writers that have read one revision may move different runs out, and neither must replace the other's copy.
    const key = storeKey(record.storeId, 'history', `${record.revision}.${digest(JSON.stringify(done))}`);
    await ledger.table.put({ ...itemFor(ledger, key, part), done });
  }
}

/** Gives a large result an item of its own, so that the next claims need not pay for its bytes. */
export async function saveResult(
  ledger: Ledger,
  storeId: string,
  run: SucceededRun,
  json: string,
): Promise<void> {
  await ledger.table.put({ ...itemFor(ledger, resultKey(storeId, run), [run]), json, at: run.at });
}

export async function readDisplacedRun(
  { table, clock }: Ledger,
  storeId: string,
  period: RunPeriod,
): Promise<UnfinishedRun | undefined> {
  const item = await table.get(runKey(storeId, period), true);
  return item && isUnexpired(item, clock.now()) ? checkItem(runItemSchema, item).run : undefined;
}

/** Every displaced copy, whether or not its period has finished since. */
export async function readDisplacedRuns(ledger: Ledger, storeId: string): Promise<UnfinishedRun[]> {
  return (await readAll(ledger, storeKey(storeId, 'run'))).map((item) => checkItem(runItemSchema, item).run);
}

/** The runs of the history items, the latest first. A forced period, or one that was copied twice, has several. */
export async function readArchivedRuns(ledger: Ledger, storeId: string): Promise<FinishedRun[]> {
  const items = await readAll(ledger, storeKey(storeId, 'history'));
  return items.flatMap((item) => checkItem(historyItemSchema, item).done).toSorted((a, b) => b.at - a.at);
}

/** The same runs, with the results that have items of their own put back. */
export async function withLargeResults(ledger: Ledger, storeId: string, runs: Run[]): Promise<Run[]> {
  const isApart = (run: Run): run is SucceededRun =>
    run.status === 'succeeded' && run.result !== undefined && 'apart' in run.result;
  if (!runs.some(isApart)) return runs;
  const items = new Map((await readAll(ledger, storeKey(storeId, 'result'))).map((item) => [item.sk, item]));
  return runs.map((run) => {
    if (!isApart(run)) return run;
    const item = items.get(resultKey(storeId, run).sk);
    if (item?.at === run.at) return { ...run, result: checkItem(resultItemSchema, item) };
    return { ...run, result: { dropped: 'It has expired, or a later one has replaced it.' } };
  });
}

/** When a run passes out of `retention`, in epoch milliseconds. */
export function keptUntil({ period, at }: Run, retention: number): number {
  return Math.max(period.end, at) + retention;
}

async function readAll({ table, clock }: Ledger, prefix: Key): Promise<Item[]> {
  const items = await table.range(prefix.pk, prefix.sk, `${prefix.sk}~`);
  return items.filter((item) => isUnexpired(item, clock.now()));
}

function itemFor({ settings }: Ledger, key: Key, runs: readonly Run[]): Item {
  const expiry = Math.max(...runs.map((run) => keptUntil(run, settings.retention)));
  return { ...key, ttl: ttlAt(expiry) };
}

function runKey(storeId: string, period: RunPeriod): Key {
  return storeKey(storeId, 'run', periodKey(period));
}

function resultKey(storeId: string, { period, at }: SucceededRun): Key {
  return storeKey(storeId, 'result', kindOf(period).resultName?.(period) ?? `${periodKey(period)}#${at}`);
}
