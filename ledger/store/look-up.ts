import pMap, { pMapIterable } from 'p-map';
import { format1Keys, withFormat1Items } from '../older-formats/format-1.ts';
import { storeIdOf, storeKey } from '../table/keys.ts';
import { MAX_BATCH_GET, type Item, type Ledger } from '../table/table.ts';
import { prepareRecord, type Question } from './read-record.ts';
import { recordFromItem } from './record-item.ts';
import { emptyRecord, type StoreRecord } from './record.ts';

const BATCHES_IN_FLIGHT = 16;

/** Of one batch. With the batches in flight, this stays within the SDK's 50 connections. */
const VISITS_IN_FLIGHT = 3;

/** How `lookUpRecords` reads, and what it does with each record. */
export interface LookUp<Store, Result> {
  /** Which older runs are needed too, if any. Where it gives undefined, nothing is read and `visit` gets an empty record. */
  readonly question?: (store: Store) => Question | undefined;
  /**
   * Whether an eventually consistent read, which costs half as much, is good enough. Where it says no, the record
   * is read again consistently. Without this function, every read is consistent.
   */
  readonly trustStale?: ((store: Store, record: StoreRecord) => boolean) | undefined;
  /** Visits run side by side, so one may write. */
  readonly visit: (store: Store, record: StoreRecord) => Result | Promise<Result>;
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
    const records = await readRecords(ledger, wanted, question, !trustStale);
    const distrusted = trustStale ? wanted.filter((store) => !trustStale(store, records.get(store.id)!)) : [];
    for (const [id, record] of await readRecords(ledger, distrusted, question, true)) records.set(id, record);

    const visitOne = async (store: Store): Promise<Result> => {
      const record = records.get(store.id) ?? emptyRecord(store.id);
      return visit(store, await prepareRecord(ledger, record, question(store) ?? {}));
    };
    return (await pMap(batch, visitOne, { concurrency: VISITS_IN_FLIGHT })) as Result[];
  };
  for await (const results of pMapIterable(inBatches(stores, MAX_BATCH_GET), readBatch, {
    concurrency: BATCHES_IN_FLIGHT,
  })) {
    yield* results;
  }
}

async function readRecords<Store extends { readonly id: string }>(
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

function* inBatches<Value>(values: Iterable<Value>, size: number): Generator<Value[]> {
  let batch: Value[] = [];
  for (const value of values) {
    if (batch.push(value) < size) continue;
    yield batch;
    batch = [];
  }
  if (batch.length > 0) yield batch;
}
