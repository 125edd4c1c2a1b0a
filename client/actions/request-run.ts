import { readRecord, type ErrorInfo } from '../../ledger/store/index.ts';
import { debounceOf } from '../../tasks/for-client.ts';
import type { DeployedJob, NamedJob } from '../aws/deployed-job.ts';
import { askFront } from '../aws/front.ts';
import { FunctionFailed, invoke } from '../aws/invoke.ts';
import { checkStoreId } from '../errors.ts';
import { recordDone } from './action-record.ts';
import { awaitRequest, requestOutcome } from './await-request.ts';
import type { Following, Outcome } from './follow.ts';

/** A request that has been accepted. */
export interface RunRequest {
  /** A run starts after this time, or the request fails visibly. One for a store that the job does not select is dropped. */
  readonly startsAfter: Date;
}

/** Asks for a run of the store up to now. The requests that come before that run is due all share it. */
export async function requestRun(job: NamedJob, given: unknown): Promise<RunRequest> {
  const { after } = await askFront(job, 'requestRun', { storeId: checkStoreId(given) }, 'take the request');
  return { startsAfter: new Date(after) };
}

/**
 * Runs the store up to now, with no debounce, and waits for it.
 * @param options.since The latest time at which its window may start, in epoch milliseconds.
 */
export async function runNow(
  job: DeployedJob,
  typed: string,
  { since, signal }: Following & { readonly since?: number | undefined } = {},
): Promise<Outcome> {
  // This refuses a job that takes no runs on demand.
  debounceOf(job);
  const startedAt = job.clock.now();
  const storeId = await identify(job, checkStoreId(typed));
  if (typeof storeId !== 'string') return requestOutcome(job, typed, storeId, startedAt);
  const receipt = await askFront(job, 'requestRun', { storeId, now: true, since }, 'take the request');
  await recordDone(job, { action: 'runStore', storeId, detail: 'on demand' });
  return awaitRequest(job, receipt, { signal });
}

/** Goes on with the store's failed run on demand, or sends its overdue request again, and waits for it. */
export async function redriveRequest(job: DeployedJob, storeId: string, how: Following): Promise<Outcome> {
  const startedAt = job.clock.now();
  const receipt = await askFront(job, 'redriveRequest', { storeId }, 'redrive the request');
  if (!receipt) return { ...requestOutcome(job, storeId, 'succeeded', startedAt), alreadyDone: 1 };
  return awaitRequest(job, receipt, how);
}

/** The outcome will show in the record of the store's ID. For a label or a new store, only the source knows which that is. */
async function identify(job: DeployedJob, typed: string): Promise<string | ErrorInfo> {
  if ((await readRecord(job, typed)).windowEnd !== undefined) return typed;
  const event = { action: 'identify', storeId: typed } as const;
  return invoke<string>(job, job.selectFunction, event, 'find the store').catch((error: unknown) => {
    if (error instanceof FunctionFailed) return error.error;
    throw error;
  });
}
