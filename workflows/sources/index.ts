// How other folders ask a job's source for its stores.

export { unclearBound } from './lifetime.ts';
export { foldLabel, readEntry, scheduleReader, type Store, type StoreEntry } from './store-entry.ts';
export { readStoreId, showValue, spellingsOf, type RejectedId, type StoreId } from './store-id.ts';
export {
  findStores,
  indexSql,
  listStores,
  lookUpStores,
  selectStores,
  sourceAdvice,
  type Selected,
} from './store-source.ts';
