import pMap from 'p-map';
import {
  hookCalls,
  leaveTrial,
  storeExecutions,
  writeErasure,
  type Signature,
} from '../../ledger/job/index.ts';
import {
  cacheHashesIn,
  deleteStore,
  keysOfStore,
  owedPeriods,
  readErasedAccount,
  readRecord,
  whileRewritingFiles,
  withCursorAfter,
  type StoreRecord,
} from '../../ledger/store/for-tasks.ts';
import { placingOf, RESULTS_PREFIX, type Job } from '../../workflows/job/index.ts';
import { foldLabel, lookUpStores, spellingsOf } from '../../workflows/sources/index.ts';
import { FOLDERS } from '../shared/files.ts';
import { requireStoreId } from '../shared/refusals.ts';
import type { Services } from '../shared/services.ts';
import { FEW_AT_ONCE, isRoster, searchRosters, storesKeptAs } from './find-traces.ts';
import { ERASED_ERROR, scrubbedFile } from './scrub-files.ts';
import { workInFlight, type InFlight } from './work-in-flight.ts';

/** Asks a function that holds the job's code to remove what is kept about a store. */
export interface EraseEvent {
  readonly action: 'erase';
  /** Its ID or its label. */
  readonly storeId: string;
  readonly dryRun?: boolean | undefined;
  readonly by?: Signature | undefined;
}

/** Why a store cannot be erased as things stand. `busy` means that another store's files are being rewritten. */
export type EraseRefusal = InFlight | { readonly outcome: 'stillSelected' | 'busy' };

/** What became of the request, or would have. */
export type EraseAnswer =
  | {
      readonly outcome: 'erased';
      readonly storeId: string;
      /** How many of the ledger's items were the store's. */
      readonly items: number;
      /** Under `periods: 'each'`, the periods that it owed and now never runs. */
      readonly forgiven: number;
      readonly keptCursor: boolean;
      /** How long a slot's files are kept, in milliseconds. An app that erases knows nothing of the job's settings. */
      readonly slotsKeptFor: number;
    }
  | { readonly outcome: 'ambiguous'; readonly ids: readonly string[] }
  | EraseRefusal;

/** The folders that hold copies of stores' labels and errors, with nothing to say which slot each is from. */
const COPIES = [`${RESULTS_PREFIX}/`, FOLDERS.surveys];

/** Whatever leads from a label to the store goes last. So if this is cut off, asking again in either way finishes it. */
export async function eraseStore(services: Services, job: Job, event: EraseEvent): Promise<EraseAnswer> {
  const { clock, settings, files } = services;
  const typed = requireStoreId(event.storeId);
  // A caller that may only erase cannot read the ledger, so a label is resolved here.
  const ids = await storesKeptAs(services, typed);
  if (ids.length > 1) return { outcome: 'ambiguous', ids };
  const [storeId = typed] = ids;
  if ((await lookUpStores(job, [storeId], clock.now(), placingOf(job, settings))).length > 0) {
    return { outcome: 'stillSelected' };
  }
  const executions = await searchRosters(files, storeId);
  const record = await readRecord(services, storeId);
  const inFlight = await workInFlight(services, record, executions);
  if (inFlight) return inFlight;

  const keys = await keysOfStore(services, storeId);
  const forgiven = owedPeriods(record, clock.now());
  // A period that was dropped may have charged, and the steps that say so are about to go.
  const settled = [...(record.account?.dropped ?? []), ...forgiven].reduce(withCursorAfter, record);
  const keptCursor = (settled.account?.cursor ?? (await readErasedAccount(services, storeId))) !== undefined;
  const answer = {
    outcome: 'erased',
    storeId,
    items: keys.length,
    forgiven: forgiven.length,
    keptCursor,
    slotsKeptFor: settings.retention + settings.every,
  } as const;
  if (event.dryRun) return answer;

  await forgetMarkers(services, record, typed);
  for (const hash of cacheHashesIn(keys)) {
    for (const key of await files.list(`${FOLDERS.cache}${hash}/`)) await files.delete(key);
  }
  const cleared = new Set(
    [...executions.values()].flatMap((one) => (one.hasStore === false ? one.keys : [])),
  );
  if (!(await scrubFiles(services, storeId, cleared))) return { outcome: 'busy' };
  // A redrive that began meanwhile may have copied the label from its roster. It is still running, or has left new files.
  const begun = await workInFlight(services, record, executions);
  if (begun) return begun;
  if (!(await scrubFiles(services, storeId, cleared))) return { outcome: 'busy' };
  if (!(await deleteStore(services, settled, keys))) return { outcome: 'running' };
  if (event.by) await writeErasure(services, event.by, storeId, [typed, record.label ?? typed]);
  return answer;
}

/**
 * @param cleared The keys of files that hold nothing of the store, to which this adds those that it has seen to.
 * @returns False, with nothing changed, while another store's files are being rewritten.
 */
async function scrubFiles(services: Services, storeId: string, cleared: Set<string>): Promise<boolean> {
  const { files } = services;
  const listed = await pMap([FOLDERS.slots, ...COPIES], (folder) => files.list(folder));
  const suspects = listed.flat().filter((key) => !cleared.has(key));
  for (const key of suspects) cleared.add(key);
  const find = async (key: string): Promise<string[]> =>
    (await scrubbedFile(files, key, storeId)) ? [key] : [];
  const holding = (await pMap(suspects, find, FEW_AT_ONCE)).flat();
  if (holding.length === 0) return true;

  const rewrite = async (key: string): Promise<void> => {
    const body = await scrubbedFile(files, key, storeId);
    if (body) await files.put(key, body);
  };
  return whileRewritingFiles(services, storeId, async () => {
    // Only the rosters lead from a label to a store that has never run.
    for (const keys of [holding.filter((key) => !isRoster(key)), holding.filter(isRoster)]) {
      // No write may be left under way when the lock is released.
      await pMap(keys, rewrite, { ...FEW_AT_ONCE, stopOnError: false }).catch(
        ({ errors }: AggregateError) => {
          throw errors[0];
        },
      );
    }
  });
}

/** Takes the store out of the items that tell of executions by name, of hooks and of a version's trial. */
async function forgetMarkers(services: Services, record: StoreRecord, typed: string): Promise<void> {
  const { storeId, label = typed } = record;
  // The marker of an execution that never found its store has the name as it was typed.
  const isThisStore = (name: string): boolean =>
    spellingsOf(name).includes(storeId) || (label !== storeId && foldLabel(name) === foldLabel(label));
  for (const marker of await storeExecutions.all(services)) {
    const names = [marker.storeId, ...(marker.otherIds ?? [])];
    if (!names.some(isThisStore)) continue;
    const [first, ...otherIds] = names.filter((name) => !isThisStore(name));
    if (first === undefined) await storeExecutions.remove(services, marker.executionArn);
    else await storeExecutions.put(services, { ...marker, storeId: first, otherIds });
  }
  await leaveTrial(services, storeId);
  for (const { threw, ...call } of await hookCalls.all(services)) {
    if (threw?.storeId !== storeId) continue;
    const error = { name: threw.error.name, message: ERASED_ERROR };
    await hookCalls.put(services, { ...call, threw: { count: threw.count, error } });
  }
}
