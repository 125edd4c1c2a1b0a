import type { StoreEntry } from '../../workflows/sources/index.ts';
import type { StoreRecord } from './record.ts';
import type { Round } from './round.ts';

/** The record with the label and schedule that the source gave. They ride on a write that is made anyway. */
export function withDetails(
  record: StoreRecord,
  store: Pick<StoreEntry, 'label' | 'schedule'>,
  { each }: Round,
): StoreRecord {
  // What a store owes depends on its schedule, so Select bucket has written both before any run.
  if (each) return record;
  // A job that has left `periods: 'each'` keeps each store's cursor, in case it goes back.
  return { ...record, label: store.label, schedule: store.schedule, account: closedAccount(record) };
}

/** The store's account with its cursor, and with nothing that would make it owe another period. */
export function closedAccount({ account }: StoreRecord): StoreRecord['account'] {
  return account && { ...account, lifetimes: [], given: undefined, fromLeader: undefined };
}
