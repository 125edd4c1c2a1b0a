import { ambiguousLabel, type RequestedRecord } from '../../ledger/store/index.ts';
import { placingOf, WorkflowError, type Job } from '../../workflows/job/index.ts';
import { findStores, type StoreEntry } from '../../workflows/sources/index.ts';
import { theOnly } from '../select/find-store.ts';
import type { Services } from '../shared/services.ts';
import { notSelected, type Turn } from './turn.ts';

/** Asks the select function which store a name stands for. */
export interface IdentifyEvent {
  readonly action: 'identify';
  readonly storeId: string;
}

/** The ID of the store with this ID or label. @throws StoreNotSelected */
export async function identify(services: Services, job: Job, { storeId }: IdentifyEvent): Promise<string> {
  return theOnly(await find(services, job, storeId), storeId).id;
}

/**
 * The source's entry for the record's store, or else how the turn ends without one.
 * @throws InvalidStore if the entry has a bad field.
 */
export async function findRequested(
  services: Services,
  job: Job,
  { storeId, request: { after, label } }: RequestedRecord,
): Promise<StoreEntry | Turn> {
  const at = Math.max(after, services.clock.now());
  const found = await find(services, job, label ?? storeId);
  const entry = found.length === 1 ? found[0] : undefined;
  if (entry?.id === storeId) {
    if (entry.problem !== undefined) throw new WorkflowError('InvalidStore', entry.problem);
    return entry;
  }
  // The ledger knows the label that a store had at its last run, and another store may have it by now.
  if (label !== undefined) return { outcome: 'relabelled', label, instead: entry?.id };
  const ids = found.map(({ id }) => id);
  const reason = ids.length > 1 ? ambiguousLabel(storeId, ids) : notSelected(storeId);
  return { outcome: 'notSelected', at, reason, instead: entry?.id };
}

function find({ clock, settings }: Services, job: Job, typed: string): Promise<StoreEntry[]> {
  return findStores(job, typed, clock.now(), placingOf(job, settings));
}
