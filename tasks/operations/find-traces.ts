import pMap from 'p-map';
import {
  keysOfStore,
  readRecords,
  storesEverLabelled,
  type StoreRecord,
} from '../../ledger/store/for-tasks.ts';
import { groupBy } from '../../workflows/collections.ts';
import { foldLabel, spellingsOf } from '../../workflows/sources/index.ts';
import { FOLDERS, type Files } from '../shared/files.ts';
import type { Services } from '../shared/services.ts';
import { storesOnLinesWith, type NamedStore } from '../shared/store-lists.ts';
import { readText } from './scrub-files.ts';

/** Each call may hold a whole file in memory. */
export const FEW_AT_ONCE = { concurrency: 8 };

/** The files of one execution, and whether the store is on its roster. That is undefined if it has no roster. */
export interface ExecutionFiles {
  readonly keys: readonly string[];
  readonly hasStore: boolean | undefined;
}

/** The key of the round that wrote the file. */
export function roundOfFile(key: string): string {
  return key.split('/').at(-2) ?? '';
}

export function isRoster(key: string): boolean {
  return key.endsWith('roster.jsonl');
}

/**
 * Reads every roster that is kept, since a store may have been in any slot under an earlier schedule, or by name.
 * @returns Each execution's files, by the key of its first round.
 */
export async function searchRosters(files: Files, storeId: string): Promise<Map<string, ExecutionFiles>> {
  const firstRoundOf = (key: string): string => roundOfFile(key).replace(/-\d+$/, '-0');
  const byExecution = groupBy(await files.list(FOLDERS.slots), firstRoundOf);
  const quoted = JSON.stringify(storeId);
  const search = async ([round, keys]: [string, string[]]): Promise<[string, ExecutionFiles]> => {
    let hasStore: boolean | undefined;
    for (const key of keys.filter(isRoster)) {
      const text = await readText(files, key);
      hasStore ||= text.includes(quoted) && storesIn(text, quoted).some(({ id }) => id === storeId);
    }
    return [round, { keys, hasStore }];
  };
  return new Map(await pMap(byExecution, search, FEW_AT_ONCE));
}

/**
 * The IDs of the stores of which anything is kept under this ID, or else under this label. Unlike other
 * operations, `erase` must find a store that has no record: one that never ran, or whose erasure was cut off.
 */
export async function storesKeptAs(services: Services, typed: string): Promise<string[]> {
  const spellings = spellingsOf(typed);
  for (const id of spellings) if ((await keysOfStore(services, id)).length > 0) return [id];
  const folded = foldLabel(typed);
  const idsWhere = async (ids: string[], test: (record: StoreRecord) => boolean): Promise<string[]> => {
    return (await readRecords(services, ids)).filter(test).map(({ storeId }) => storeId);
  };
  const labelled = await idsWhere(
    await storesEverLabelled(services, typed),
    ({ revision, label = '' }) => revision === 0 || foldLabel(label) === folded,
  );
  if (labelled.length > 0) return labelled;

  const part = JSON.stringify(folded).slice(1, -1);
  const rosters = (await services.files.list(FOLDERS.slots)).filter(isRoster);
  const search = async (key: string): Promise<NamedStore[]> =>
    storesIn(await readText(services.files, key), part);
  const listed = (await pMap(rosters, search, FEW_AT_ONCE)).flat();
  const named = listed.find(({ id }) => spellings.includes(id));
  if (named) return [named.id];
  // A record has no label until its first attempt has ended.
  return idsWhere(
    listed.filter(({ label = '' }) => foldLabel(label) === folded).map(({ id }) => id),
    ({ label = typed }) => foldLabel(label) === folded,
  );
}

/** In any letter case. */
function storesIn(roster: string, text: string): NamedStore[] {
  return [...storesOnLinesWith({ text: roster, folded: foldLabel(roster) }, foldLabel(text))];
}
