import { hash } from 'node:crypto';

export type Key = { readonly pk: string; readonly sk: string };

/** What each kind of item's partition key starts with. The roles' permissions are cut along these. */
export const PARTITIONS = {
  stores: 's#',
  slots: 'slots',
  placements: 'placements',
  storeExecutions: 'storeExecutions',
  job: 'job',
  hooks: 'hooks',
  erased: 'erased#',
  locks: 'lock#',
  cache: 'cache#',
  rate: 'rate#',
} as const;

/** The table's one index. It holds the records of stores and slots that need attention, the items that name a label, and what was done to stores. */
export const INDEX = { name: 'lookup', partitionKey: 'ipk', sortKey: 'isk' } as const;

/** What the sort keys in a store's partition start with. Those of format 1 are period IDs, which sort before all of these. */
export const STORE_ITEMS = {
  action: 'action#',
  cache: 'cache#',
  history: 'history#',
  label: 'label#',
  record: 'record',
  result: 'result#',
  run: 'run#',
  step: 'step#',
} as const;

/** The key of one of a store's items. Everything about a store is in one partition. */
export function storeKey(storeId: string, kind: keyof typeof STORE_ITEMS, name: string = ''): Key {
  return { pk: PARTITIONS.stores + storeId, sk: STORE_ITEMS[kind] + name };
}

export function storeIdOf({ pk }: Key): string {
  return pk.slice(PARTITIONS.stores.length);
}

/** A short name for text that may be too long for a sort key. */
export function digest(text: string): string {
  return hash('sha256', text, 'hex').slice(0, 32);
}

/** The `ttl` of an item that expires at this time. DynamoDB counts it in seconds. */
export function ttlAt(time: number): number {
  return Math.ceil(time / 1000);
}
