import pMap, { pMapIterable } from 'p-map';
import { inBatches, toArray } from '../../workflows/collections.ts';
import { format1Keys, withFormat1Items } from '../older-formats/format-1.ts';
import { storeIdOf, storeKey } from '../table/keys.ts';
import { MAX_BATCH_GET, type Item, type Ledger } from '../table/table.ts';
import { prepareRecord, type Question } from './read-record.ts';
import { recordFromItem } from './record-item.ts';
import { emptyRecord, type StoreRecord } from './record.ts';

const BATCHES_AT_ONCE = 16;

/** Of one batch. With the batches in flight, this stays within the SDK's 50 connections. */
const VISITS_AT_ONCE = 3;

/** How `lookUpRecords` reads, and what it does with each record. */
export interface LookUp<Store, Result> {
  /** Which older runs are needed too, if any. Where it gives undefined, nothing is read and `visit` gets an empty record. */
  readonly question?: (store: Store) => Question | undefined;
  /**
   * Whether an eventually consistent read, which costs half as much, is good enough. Where it says no, the record
   * is read again consistently. Without this function, every read is consistent.
   */
  readonly trustStale?: ((store: Store, record: StoreRecord) => boolean) | undefined;
  /** Visits run side by side, so one may write. A store for which it gives undefined is left out. */
  readonly visit: (store: Store, record: StoreRecord) => Result | undefined | Promise<Result | undefined>;
}

/**
 * Reads the records of many stores in batches, and gives what `visit` makes of each, in order and with few held at once.
 * Of a store's format 1 items it reads only the question's period, so change a record only through `amendRecord`.
 */
export async function* lookUpRecords<Store extends { readonly id: string }, Result>(
  ledger: Ledger,
  stores: Iterable<Store>,
  { question = () => ({}), trustStale, visit }: LookUp<Store, Result>,
): AsyncGenerator<Result> {
  const readBatch = async (batch: Store[]): Promise<Result[]> => {
    const wanted = batch.filter((store) => question(store));
    const records = await readItems(ledger, wanted, question, !trustStale);
    const distrusted = trustStale ? wanted.filter((store) => !trustStale(store, records.get(store.id)!)) : [];
    for (const [id, record] of await readItems(ledger, distrusted, question, true)) records.set(id, record);

    const visitOne = async (store: Store): Promise<Result | undefined> => {
      const record = records.get(store.id) ?? emptyRecord(store.id);
      return visit(store, await prepareRecord(ledger, record, question(store) ?? {}));
    };
    const results = await pMap(batch, visitOne, { concurrency: VISITS_AT_ONCE });
    return results.filter((result) => result !== undefined) as Result[];
  };
  const batches = inBatches(stores, MAX_BATCH_GET);
  for await (const part of pMapIterable(batches, readBatch, { concurrency: BATCHES_AT_ONCE })) yield* part;
}

/** The records of the stores with these IDs, each once and in order. */
export function readRecords(ledger: Ledger, ids: Iterable<string>): Promise<StoreRecord[]> {
  const stores = Array.from(new Set(ids), (id) => ({ id }));
  return toArray(lookUpRecords(ledger, stores, { visit: (_store, record) => record }));
}

async function readItems<Store extends { readonly id: string }>(
  ledger: Ledger,
  stores: readonly Store[],
  question: (store: Store) => Question | undefined,
  consistent: boolean,
): Promise<Map<string, StoreRecord>> {
  const { table } = ledger;
  const records = new Map(stores.map(({ id }) => [id, emptyRecord(id)]));
  const keys = [...records.keys()].map((id) => storeKey(id, 'record'));
  for (const item of await table.getMany(keys, consistent)) {
    records.set(storeIdOf(item), recordFromItem(item));
  }

  const oldKeys = stores.flatMap((store) => {
    const period = question(store)?.period;
    return period && !records.get(store.id)?.includesFormat1 ? format1Keys(store.id, period) : [];
  });
  const fold = (item: Item): StoreRecord => withFormat1Items(ledger, records.get(storeIdOf(item))!, [item]);
  for (const item of await table.getMany(oldKeys, consistent)) records.set(storeIdOf(item), fold(item));
  return records;
}
