import * as v from 'valibot';
import type { Settings } from '../../workflows/job/index.ts';
import { DAY, MINUTE, SECOND } from '../../workflows/schedule/index.ts';
import { lastWorkedOn } from '../store/carry-over.ts';
import type { StoreRecord } from '../store/record.ts';
import { isUnfinished, needsAction } from '../store/run.ts';
import { optionalNumber, type Stored } from '../table/check-item.ts';

// With `canary`, a new version of the code is on trial: slots run only a few stores until enough have succeeded.

/** A store that runs under the version on trial, and has not yet succeeded. */
type TrialStore = Stored<typeof trialStoreSchema>;
const trialStoreSchema = v.object({
  id: v.string(),
  at: v.number(),
  /** The start of the slot that it was picked in. */
  slot: v.number(),
  /** False if the store was failing before, or is new to the job. Its failure then says nothing of the version. */
  counts: v.boolean(),
  failedAt: optionalNumber,
});

/** One tally for the version, over all slots. */
export type Trial = Stored<typeof trialSchema>;
export const trialSchema = v.object({
  code: v.string(),
  /** Rises with every write. */
  rev: v.number(),
  succeeded: v.number(),
  skipped: optionalNumber,
  stores: v.array(trialStoreSchema),
});

/** A store that is chosen to join the trial. */
export type Joining = Pick<TrialStore, 'id' | 'counts'>;

/** A store that a slot could run now. `lastSucceeded` is undefined if it has never run. */
export interface Candidate {
  readonly id: string;
  readonly lastSucceeded: boolean | undefined;
}

type Canary = NonNullable<Settings['canary']>;

/** A store that is undecided for this long gives up its place, so that one slow store does not hold the fleet. */
const PATIENCE = 5 * MINUTE;

/** How many times over the trial's places may be filled with stores that skip. */
const SKIPPED_SETS = 25;

/** How many failed stores halt the job, and how many successes prove the version. */
export function limitsOf({ stores, failedPercent }: Canary): { halting: number; needed: number } {
  const tolerated = Math.floor((stores * failedPercent) / 100);
  return { halting: tolerated + 1, needed: Math.max(1, stores - tolerated) };
}

/** A skip proves nothing, so on a day when all stores skip, a trial would hand them out a few at a time without end. */
export function hasOnlySkips(trial: Trial, canary: Canary): boolean {
  return (trial.skipped ?? 0) >= SKIPPED_SETS * canary.stores && failedStores(trial).length === 0;
}

export function failedStores({ stores }: Trial): TrialStore[] {
  return stores.filter(({ failedAt }) => failedAt !== undefined);
}

/** The trial with what its stores' records say now. One that had failed may have succeeded since. */
export function withOutcomes(trial: Trial, records: readonly StoreRecord[], now: number): Trial {
  let { succeeded, skipped } = trial;
  const stores = trial.stores.flatMap((store): TrialStore | TrialStore[] => {
    const record = records.find(({ storeId }) => storeId === store.id);
    const run = record && lastWorkedOn(record);
    // Two Lambdas' clocks may differ by up to a second.
    const since = store.at - SECOND;
    if (!run || run.codes.at(-1) !== trial.code || run.at < since || run.status === 'expired') {
      const isGone = store.failedAt === undefined ? now - store.at > DAY : record?.revision === 0;
      return isGone ? [] : store;
    }
    if (run.status === 'succeeded' || (isUnfinished(run) && (run.checkpoint?.at ?? 0) >= since)) {
      succeeded++;
      return [];
    }
    if (run.status === 'skipped') skipped = (skipped ?? 0) + 1;
    if (run.status !== 'failed' && !needsAction(run)) return run.status === 'waiting' ? store : [];
    return store.counts ? { ...store, failedAt: store.failedAt ?? run.at } : [];
  });
  return { ...trial, succeeded, ...(skipped && { skipped }), stores };
}

/**
 * Chooses the stores that take the trial's free places. Only those whose last run succeeded can show a fault of the version. The
 * others get a place when none of those is left, or a fix could never prove itself in a fleet that is all failing.
 */
export function pickStores(
  trial: Trial,
  canary: Canary,
  candidates: readonly Candidate[],
  { isNewJob, now }: { readonly isNewJob: boolean; readonly now: number },
): Joining[] {
  const taken = placeHolders(trial, now);
  const room = Math.max(0, canary.stores - trial.succeeded - taken.length);
  const known = new Set(trial.stores.map(({ id }) => id));
  const others = candidates.filter(({ id }) => !known.has(id));
  const telling = others.filter(({ lastSucceeded }) => lastSucceeded ?? isNewJob);
  if (telling.length > 0) return telling.slice(0, room).map(({ id }) => ({ id, counts: true }));
  const isUndecided = taken.some(({ counts, failedAt }) => counts && failedAt === undefined);
  return isUndecided ? [] : others.slice(0, room).map(({ id }) => ({ id, counts: false }));
}

/** The stores that a slot may run. Runs by name and on demand join a full trial too, and those stores wait for a place. */
export function admittedIds(trial: Trial, canary: Canary, now: number): Set<string> {
  const waiting = new Set(placeHolders(trial, now).slice(canary.stores));
  return new Set(
    trial.stores.filter((store) => store.failedAt !== undefined || !waiting.has(store)).map(({ id }) => id),
  );
}

function placeHolders({ stores }: Trial, now: number): TrialStore[] {
  return stores.filter(({ at, failedAt }) => failedAt !== undefined || now - at < PATIENCE);
}
