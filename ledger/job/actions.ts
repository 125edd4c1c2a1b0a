import * as v from 'valibot';
import { checkItem, optionalText } from '../table/check-item.ts';
import { digest, PARTITIONS, STORE_ITEMS, storeIdOf, storeKey, ttlAt } from '../table/keys.ts';
import { assignments, type Item, type Ledger } from '../table/table.ts';

// The record of who did what. A row about a store is in that store's partition, so erasing the store takes it too.
// The job's own rows are beside the job's state, which an operator may write. So `stop` is recorded even when no Lambda can start.

/** Who asks for an action, and why. */
export interface Signature {
  /** With `at`, in epoch milliseconds, this names the row. So a call that is sent again writes no second one. */
  readonly id: string;
  readonly at: number;
  readonly actor: string;
  readonly reason?: string | undefined;
}

type JobAction =
  'pause' | 'resume' | 'stop' | 'backfill' | 'redrive' | 'rerun' | 'runExpired' | 'resyncAll' | 'erase';

export type StoreAction = 'runStore' | 'skip' | 'resync' | 'pauseStore' | 'resumeStore';

/** What was done. `detail` is the rest of it in words, as in "3 slots". */
export type Deed = { readonly detail?: string | undefined } & (
  | { readonly action: JobAction; readonly storeId?: undefined }
  | { readonly action: StoreAction; readonly storeId: string }
);

/** One row of the record. */
export interface ActionRow extends Omit<Signature, 'id'> {
  /** A `JobAction` or a `StoreAction`, unless a later release wrote the row. */
  readonly action: string;
  readonly storeId?: string | undefined;
  readonly detail?: string | undefined;
}

const PREFIX = STORE_ITEMS.action;

/** The index's partition that leads to the rows of all stores. */
const OF_STORES = 'actions';

const schema = v.object({
  at: v.number(),
  actor: v.string(),
  action: v.string(),
  reason: optionalText,
  detail: optionalText,
});

export async function writeAction(
  { table, settings }: Ledger,
  { id, at, actor, reason }: Signature,
  { action, storeId, detail }: Deed,
): Promise<void> {
  const name = `${new Date(at).toISOString()}#${id}`;
  const row = { at, actor, action, reason, detail, ttl: ttlAt(at + settings.retention) };
  if (storeId === undefined) {
    await table.update({ pk: PARTITIONS.job, sk: PREFIX + name }, { set: assignments(row), values: row });
  } else {
    const key = storeKey(storeId, 'action', name);
    await table.put({ ...key, ...row, ipk: OF_STORES, isk: key.sk });
  }
}

/** The row of an erasure outlives the store, so it holds a hash of the ID, and the store's names are taken out of its texts. */
export function writeErasure(
  ledger: Ledger,
  signature: Signature,
  storeId: string,
  otherNames: readonly string[],
): Promise<void> {
  const names = [storeId, ...otherNames]
    .toSorted((a, b) => b.length - a.length)
    .map((name) => name.replaceAll(/[\\^$.*+?()[\]{}|/]/g, '\\$&'));
  const anyName = new RegExp(`(?<![\\p{L}\\p{N}])(?:${names.join('|')})(?![\\p{L}\\p{N}])`, 'giu');
  const hide = (text: string): string => text.replaceAll(anyName, '[erased]');
  const { actor, reason } = signature;
  return writeAction(
    ledger,
    { ...signature, actor: hide(actor), reason: reason && hide(reason) },
    { action: 'erase', detail: digest(storeId) },
  );
}

/** The latest rows about one store, newest first. */
export async function readStoreActions(ledger: Ledger, storeId: string, limit: number): Promise<ActionRow[]> {
  return (await latestIn(ledger, PARTITIONS.stores + storeId, limit)).map(rowOf);
}

/** The latest rows about the job and any of its stores, newest first. `limit` is at most `MAX_BATCH_GET`. */
export async function readJobActions(ledger: Ledger, limit: number): Promise<ActionRow[]> {
  const { table } = ledger;
  const [own, indexed] = await Promise.all([
    latestIn(ledger, PARTITIONS.job, limit),
    table.indexRange(OF_STORES, oldestKey(ledger), `${PREFIX}~`, limit),
  ]);
  const keys = indexed.map(({ pk, sk }) => ({ pk, sk }));
  const ofStores = await table.getMany(keys, true);
  return [...own, ...ofStores]
    .map(rowOf)
    .sort((a, b) => b.at - a.at)
    .slice(0, limit);
}

function latestIn(ledger: Ledger, pk: string, limit: number): Promise<Item[]> {
  return ledger.table.range(pk, oldestKey(ledger), `${PREFIX}~`, limit);
}

/** DynamoDB may keep an item for days after it has expired. */
function oldestKey({ clock, settings }: Ledger): string {
  return PREFIX + new Date(clock.now() - settings.retention).toISOString();
}

function rowOf(item: Item): ActionRow {
  return { ...checkItem(schema, item), storeId: item.pk === PARTITIONS.job ? undefined : storeIdOf(item) };
}
