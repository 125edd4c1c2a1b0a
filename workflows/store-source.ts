import { inspect } from 'node:util';
import { bucketOf, type Placement, type Share } from './buckets.ts';
import type { Period } from './slots.ts';
import { readStoreId, type RejectedId, type StoreId } from './store-id.ts';
import { WorkflowError } from './workflow-errors.ts';

type Ids = Iterable<StoreId> | AsyncIterable<StoreId>;

/** Returns the IDs of all stores that the job should run for in `period`. Daywheel picks out each bucket. */
export type ListStores = (context: { readonly period: Period }) => Ids | PromiseLike<Ids>;

/** Which stores a source is asked for. */
export interface Selection extends Share {
  readonly period: Period;
  readonly placement: Placement;
}

/** A source that picks out the bucket itself, as `prismaStores` does in the database. */
export interface StoreSource {
  /** The bucket's IDs, and any that have no bucket so that they can be reported. */
  select(selection: Selection): Promise<Iterable<unknown>>;
  /** Whether `select` gives equal IDs side by side. Repeats are then dropped without hashing every ID. */
  readonly ordered?: boolean;
  /** SQL that makes `select` fast, if there is any. */
  index(selection: Selection): string | undefined;
}

/** The stores of one bucket, each once. */
export interface Selected {
  readonly storeIds: readonly string[];
  readonly rejected: RejectedId[];
}

/** Enough to show what is wrong, when a whole table has IDs of the wrong kind. */
const MAX_REJECTED = 100;

/** Asks either kind of source for one bucket. A bad ID is set aside, so that it holds up no other store. */
export async function selectStores(
  stores: StoreSource | ListStores,
  selection: Selection,
): Promise<Selected> {
  const { bucket, buckets, placement, period } = selection;
  const listsAll = typeof stores === 'function';
  const values = listsAll ? checkIterable(await stores({ period })) : await stores.select(selection);
  const storeIds: string[] = [];
  const rejected = new Map<string, RejectedId>();
  const take = (value: unknown): void => {
    const id = readStoreId(value, placement);
    if (typeof id !== 'string') {
      if (rejected.size < MAX_REJECTED) rejected.set(id.value, id);
    } else if (listsAll ? bucketOf(id, buckets, placement) === bucket : !isSame(id, storeIds.at(-1))) {
      storeIds.push(id);
    }
  };
  // Awaiting each ID of an array would take longer than the query that found them.
  if (Symbol.asyncIterator in values) for await (const value of values) take(value);
  else for (const value of values) take(value instanceof Promise ? await value : value);
  return {
    storeIds: !listsAll && stores.ordered ? storeIds : [...new Set(storeIds)],
    rejected: [...rejected.values()],
  };
}

/** As `===`, which takes five times as long on the pieces of a split text. */
function isSame(id: string, other: string | undefined): boolean {
  return id.length === other?.length && id.startsWith(other);
}

/** A string is iterable too, and would give a store for each letter. */
function checkIterable(ids: Ids): Ids {
  if (typeof ids === 'object' && ids !== null && (Symbol.iterator in ids || Symbol.asyncIterator in ids)) {
    return ids;
  }
  throw new WorkflowError(
    'InvalidJob',
    `stores returned ${inspect(ids, { depth: 0, maxStringLength: 60 })}. Return an array or an async iterable of IDs.`,
  );
}
