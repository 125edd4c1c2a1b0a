import type { ErrorInfo } from '../../client/errors.ts';
import type { Failures, JobStatus, StoreFailure } from '../../client/views/index.ts';

/** One error, and whom it struck. */
export interface Cause {
  readonly error: ErrorInfo;
  /** A store that failed in several periods counts once in `stores`. */
  readonly runs: number;
  readonly stores: number;
  /** The newest few. A store has a `message` if its own differs from the error's. The slots' pages list the rest. */
  readonly named: readonly (Pick<StoreFailure, 'storeId' | 'label'> & {
    readonly message?: string | undefined;
  })[];
  readonly slots: readonly string[];
  /** The newest failure's execution in the AWS console. */
  readonly url?: string | undefined;
}

/** A job's failures in a size that a page can take, however many stores failed. */
export interface FailureDigest extends Pick<Failures, 'slots' | 'paused' | 'needsAction'> {
  readonly causes: readonly Cause[];
  /** How many rarer errors are left out. */
  readonly moreCauses: number;
}

/** Of each error. */
export const NAMED_RUNS = 500;
const NAMED_STORES = 60;
const MAX_CAUSES = 100;

/** Listing failures reads the record of every store that may have failed, and an open page must not run up a bill. */
const MS_PER_RECORD = 1;

/** How long, in milliseconds, one list of this job's failures should serve. */
export function failuresFreshFor({ periods, pausedStores, storesNeedingAction }: JobStatus): number {
  const red = periods.flatMap(({ slots }) => slots).filter(({ state }) => state === 'red');
  return (
    MS_PER_RECORD *
    red.reduce((sum, { failed, stores }) => sum + (failed ?? stores ?? 0), pausedStores + storesNeedingAction)
  );
}

export function digestFailures({ slots, groups, paused, needsAction }: Failures): FailureDigest {
  const causes = groups.slice(0, MAX_CAUSES).map(({ error, count, distinctStores, stores: runs }): Cause => {
    const differ = runs.some((run) => run.error.message !== error.message);
    const newest = runs.filter(
      (run, index) => runs.findIndex(({ storeId }) => storeId === run.storeId) === index,
    );
    return {
      error,
      runs: count,
      stores: distinctStores,
      named: newest.slice(0, NAMED_STORES).map(({ storeId, label, error: own }) => ({
        storeId,
        label,
        message: differ ? own.message : undefined,
      })),
      slots: [
        ...new Set(
          runs.flatMap(({ slot, onDemand, outsideSlot, kind }) =>
            onDemand || outsideSlot || kind === 'overdue' ? [] : slot,
          ),
        ),
      ],
      url: runs[0]?.url,
    };
  });
  return { slots, paused, needsAction, causes, moreCauses: groups.length - causes.length };
}
