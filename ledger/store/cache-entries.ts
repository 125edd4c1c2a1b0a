import * as v from 'valibot';
import { checkItem } from '../table/check-item.ts';
import { PARTITIONS, storeKey, ttlAt, type Key } from '../table/keys.ts';
import type { Ledger } from '../table/table.ts';

/** Which entry is meant. A shared one has no `storeId`. */
export interface CacheKey {
  readonly storeId: string | undefined;
  /** Of the owner and the job's own key. */
  readonly hash: string;
}

/** A cached value: its gzipped bytes, or the key of the file that holds them. */
export type CacheEntry = { readonly at: number; readonly seconds: number } & (
  { readonly value: Uint8Array } | { readonly file: string }
);

const age = { at: v.number(), seconds: v.number() };

const schema: v.GenericSchema<unknown, CacheEntry> = v.union([
  v.object({ ...age, value: v.custom<Uint8Array>((value) => ArrayBuffer.isView(value)) }),
  v.object({ ...age, file: v.string() }),
]);

export async function readCacheEntry({ table }: Ledger, key: CacheKey): Promise<CacheEntry | undefined> {
  const own = key.storeId === undefined ? undefined : await table.get(keyOf(key), true);
  // Format 1 kept a store's entries where the shared ones are.
  const item = own ?? (await table.get(keyOf({ ...key, storeId: undefined }), true));
  return item && checkItem(schema, item);
}

export async function writeCacheEntry({ table }: Ledger, key: CacheKey, entry: CacheEntry): Promise<void> {
  await table.put({ ...keyOf(key), ...entry, ttl: ttlAt(entry.at + entry.seconds * 1000) });
}

function keyOf({ storeId, hash }: CacheKey): Key {
  return storeId === undefined
    ? { pk: PARTITIONS.cache + hash, sk: 'value' }
    : storeKey(storeId, 'cache', hash);
}
