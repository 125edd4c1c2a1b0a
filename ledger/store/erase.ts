import * as v from 'valibot';
import { MINUTE } from '../../workflows/schedule/index.ts';
import { checkItem } from '../table/check-item.ts';
import { digest, PARTITIONS, STORE_ITEMS, storeKey, ttlAt, type Key } from '../table/keys.ts';
import { STORE_FORMAT, type Ledger } from '../table/table.ts';
import { labelKey } from './labels.ts';
import type { Account, StoreRecord } from './record.ts';

const cursorSchema = v.object({
  firstPeriod: v.string(),
  firstStart: v.number(),
  cursor: v.number(),
  lastDateId: v.optional(v.string()),
});

const FILES_LOCK: Key = { pk: `${PARTITIONS.erased}files`, sk: 'lock' };

/** No Lambda lives longer. */
const LOCKED_FOR = 15 * MINUTE;

/** The keys of all items in the store's partition, expired ones too. */
export async function keysOfStore({ table }: Ledger, storeId: string): Promise<Key[]> {
  return (await table.partition(PARTITIONS.stores + storeId)).map(({ pk, sk }) => ({ pk, sk }));
}

/** The hashes under which those items cache values. */
export function cacheHashesIn(keys: readonly Key[]): string[] {
  return keys.flatMap(({ sk }) =>
    sk.startsWith(STORE_ITEMS.cache) ? sk.slice(STORE_ITEMS.cache.length) : [],
  );
}

/**
 * Deletes the store's items. Of an account it keeps the cursor, under a hash of the ID, so that a store which
 * returns is not billed again.
 * @returns False, with the record and its runs as they were, if the record has changed since it was read.
 */
export async function deleteStore(
  { table }: Ledger,
  record: StoreRecord,
  keys: readonly Key[],
): Promise<boolean> {
  const { storeId, revision, account, label } = record;
  if (account?.cursor !== undefined) {
    // The schema leaves out all else that an account holds.
    const cursor = v.parse(cursorSchema, account);
    const item = { ...cursorKey(storeId), ...cursor, v: STORE_FORMAT };
    await table.put(item, 'NOT #cursor > :cursor', cursor);
  }
  // The item of its present label is all that leads to the store once the record has gone, so that goes last.
  const labels = keys.filter(({ sk }) => sk.startsWith(STORE_ITEMS.label));
  const earlier = label === undefined ? [] : labels.filter(({ sk }) => sk !== labelKey(storeId, label).sk);
  for (const key of earlier) await table.delete(key);
  const own = storeKey(storeId, 'record');
  if (!(await table.delete(own, 'attribute_not_exists(#pk) OR #rev = :revision', { revision }))) {
    return false;
  }
  for (const key of keys) if (key.sk !== own.sk && !labels.includes(key)) await table.delete(key);
  for (const key of labels) if (!earlier.includes(key)) await table.delete(key);
  return true;
}

/**
 * Stores share files, and of two rewrites at once the later would put back what the earlier took out.
 * So one store's files are rewritten at a time. An erasure that was cut off need not wait for its own lock.
 * @returns False, without calling `rewrite`, while another store has the lock.
 */
export async function whileRewritingFiles(
  { table, clock }: Ledger,
  storeId: string,
  rewrite: () => Promise<void>,
): Promise<boolean> {
  const [holder, now] = [digest(storeId), clock.now()];
  const lock = { ...FILES_LOCK, holder, until: now + LOCKED_FOR, ttl: ttlAt(now + LOCKED_FOR) };
  const values = { holder, now };
  if (!(await table.put(lock, 'NOT #until > :now OR #holder = :holder', values))) return false;
  try {
    await rewrite();
  } finally {
    await table.put({ ...FILES_LOCK, ttl: lock.ttl }, '#holder = :holder', values);
  }
  return true;
}

/** What is left of the account of a store that was erased. */
export async function readErasedAccount({ table }: Ledger, storeId: string): Promise<Account | undefined> {
  const item = await table.get(cursorKey(storeId), true);
  return item && { ...checkItem(cursorSchema, item), lifetimes: [] };
}

function cursorKey(storeId: string): Key {
  return { pk: PARTITIONS.erased + digest(storeId), sk: 'cursor' };
}
