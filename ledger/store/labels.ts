import { positionOf } from '../../workflows/schedule/index.ts';
import { foldLabel, spellingsOf } from '../../workflows/sources/index.ts';
import { digest, storeIdOf, storeKey, type Key } from '../table/keys.ts';
import type { Ledger } from '../table/table.ts';
import { readRecord } from './read-record.ts';
import { isKnown, type StoreRecord } from './record.ts';

const SHARDS = 16;

const NAMED_CANDIDATES = 10;

/**
 * Lets the index find the store by this label. Each label has an item of its own, so a delayed write cannot
 * replace a later label. The items of earlier labels stay, and readers check them against the record.
 */
export async function saveLabel({ table }: Ledger, storeId: string, label: string): Promise<void> {
  const folded = foldLabel(label);
  await table.put({ ...labelKey(storeId, label), ipk: shardOf(folded), isk: folded });
}

/** The key of the item by which the index finds the store under this label. */
export function labelKey(storeId: string, label: string): Key {
  return storeKey(storeId, 'label', digest(foldLabel(label)));
}

/** The IDs of the stores that have this label or have had it, in any letter case. */
export async function storesEverLabelled(ledger: Ledger, typed: string): Promise<string[]> {
  const folded = foldLabel(typed);
  if (folded === '' || Buffer.byteLength(folded) > 1024) return [];
  return (await ledger.table.indexRange(shardOf(folded), folded, folded)).map(storeIdOf);
}

/** The records of the stores that have this label now, in any letter case. */
export async function storesLabelled(ledger: Ledger, typed: string): Promise<StoreRecord[]> {
  const records: StoreRecord[] = [];
  for (const id of await storesEverLabelled(ledger, typed)) records.push(await readRecord(ledger, id));
  return records.filter(({ label }) => label !== undefined && foldLabel(label) === foldLabel(typed));
}

/** The IDs of the stores that the ledger knows by this ID, or else by this label. */
export async function storesNamed(ledger: Ledger, typed: string): Promise<string[]> {
  for (const id of spellingsOf(typed)) if (isKnown(await readRecord(ledger, id))) return [id];
  return (await storesLabelled(ledger, typed)).map(({ storeId }) => storeId);
}

/** What to tell someone who has named several stores by one label. */
export function ambiguousLabel(typed: string, ids: readonly string[]): string {
  const some = ids.slice(0, NAMED_CANDIDATES).map((id) => JSON.stringify(id));
  return `${ids.length} stores have the label ${JSON.stringify(typed)}. Name one by its ID: ${some.join(', ')}.`;
}

function shardOf(folded: string): string {
  return `label#${positionOf(folded) % SHARDS}`;
}
