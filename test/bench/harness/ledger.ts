import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { marshall, unmarshall } from '@aws-sdk/util-dynamodb';
import { ClassicLevel } from 'classic-level';
import { createKey } from 'dynalite/db';
import { kindOf } from '../../../ledger/kinds/kinds.ts';
import { attentionKeys } from '../../../ledger/store/attention.ts';
import { recordFromItem, recordToItem } from '../../../ledger/store/record-item.ts';
import type { Lease, StoreRecord } from '../../../ledger/store/record.ts';
import type { Run } from '../../../ledger/store/run.ts';
import { takeUpRun, withRun, workedOn } from '../../../ledger/store/transitions.ts';
import type { Item } from '../../../ledger/table/table.ts';
import type { TableSpec } from '../../../local/assembly/deployment.ts';
import type { Item as WireItem } from '../../../local/dynamodb/capacity.ts';
import { prepareFolder } from '../../../local/folder.ts';
import type { HandlerResult } from '../../../tasks/run/call-handler.ts';
import { runAfter } from '../../../tasks/run/retry-policy.ts';
import type { Settings } from '../../../workflows/job/settings.ts';
import { periodOf } from '../../../workflows/schedule/slots.ts';

/** The lease of a task that runs a pack. */
export function leaseFor(round: Lease['round'], now: number): Lease {
  const task = { requestId: randomUUID(), child: randomUUID(), code: 'c0ffee12', alone: false };
  return {
    ...task,
    token: String(now),
    startedAt: now,
    until: now + 300_000,
    round,
    period: periodOf(round.slot),
  };
}

/** The record as a task leaves it after an attempt of one second. */
export function afterAttempt(
  record: StoreRecord,
  lease: Lease,
  settings: Settings,
  result: HandlerResult,
): StoreRecord {
  const run = workedOn(takeUpRun(record, lease.period, lease.round, lease.startedAt + 1000), lease);
  const attempt = {
    result,
    window: kindOf(run.period).windowOf(record, run),
    checkpoint: undefined,
    progressed: false,
    ms: 1000,
  };
  return withRun(record, runAfter(run, attempt, lease, settings), lease.round.slot);
}

/** Gives each store one of these records, in turn. `lastMs` says how long its last run took. */
export function* recordItems(
  stores: readonly (string | { readonly id: string; readonly label?: string })[],
  items: readonly WireItem[],
  lastMs?: (id: string, index: number) => number,
): Generator<WireItem> {
  const records = items.map((item) => recordFromItem(unmarshall(item as never) as Item));
  for (const [index, store] of stores.entries()) {
    const { id: storeId, label } = typeof store === 'string' ? { id: store, label: undefined } : store;
    const record = { ...records[index % items.length], storeId };
    const item = { ...items[index % items.length], pk: { S: `s#${storeId}` } } as WireItem;
    if (label) item.label = { S: label };
    // A store's place in the index depends on its ID.
    if (item.ipk) Object.assign(item, marshall(attentionKeys(record, Date.now())));
    if (lastMs) {
      const runs = record.runs.with(-1, { ...record.runs.at(-1), ms: lastMs(storeId, index) } as Run);
      Object.assign(item, onTheWire(recordToItem({ ...record, runs })));
    }
    yield item;
  }
}

/** A record as the ledger writes it. */
export function itemOf(record: StoreRecord): WireItem {
  return onTheWire({ ...recordToItem(record), ...attentionKeys(record, Date.now()) });
}

/**
 * Writes straight into the state folder of a runtime that is not running, since a million items through its API would
 * take minutes. Whoever calls this checks that the runtime then sees them.
 */
export async function writeItems(
  directory: string,
  table: TableSpec,
  items: Iterable<WireItem>,
): Promise<void> {
  prepareFolder(directory);
  const level = new ClassicLevel(join(directory, 'dynamodb'));
  await level.open();
  let batch = level.batch();
  for (const item of items) {
    batch.put(`${table.TableName}~${createKey(item, table)}`, JSON.stringify(item));
    if (batch.length < 5000) continue;
    await batch.write();
    batch = level.batch();
  }
  await batch.write();
  await level.close();
}

/** An item as the ledger sends it to DynamoDB. */
export function onTheWire(item: Item): WireItem {
  return marshall({ v: 1, ...item }, { removeUndefinedValues: true }) as WireItem;
}
