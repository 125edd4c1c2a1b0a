import { isHeldByHalt, readJobState } from '../../ledger/job/index.ts';
import { howRequestEnded, isPaused, readRecord, type ErrorInfo } from '../../ledger/store/index.ts';
import { debounceOf, notSelected, type Receipt } from '../../tasks/for-client.ts';
import type { DeployedJob, NamedJob } from '../aws/deployed-job.ts';
import { askFront, FunctionFailed, invoke } from '../aws/invoke.ts';
import { checkStoreId, OperationError } from '../errors.ts';
import { recordDone } from './action-record.ts';
import { stateOf, waitToLookAgain, type Following, type Outcome } from './follow.ts';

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

/** What became of a request: its error, or how its run ended. One for a paused store stays pending. */
type Ending = ErrorInfo | 'succeeded' | 'skipped' | 'paused' | 'needsAction';

/**
 * Waits until a request has been served, or cannot be until a person acts.
 * @throws OperationError if the whole job is paused or halted meanwhile.
 */
export async function awaitRequest(
  job: DeployedJob,
  receipt: Receipt,
  { signal }: Following = {},
): Promise<Outcome> {
  const { clock } = job;
  for (const startedAt = clock.now(); ;) {
    await waitToLookAgain(job, startedAt, signal);
    const record = await readRecord(job, receipt.storeId);
    const ending = howRequestEnded(record, receipt);
    if (ending === 'dropped') {
      const error = { name: 'StoreNotSelected', message: notSelected(record.storeId) };
      return requestOutcome(job, receipt.storeId, error, startedAt);
    }
    if (ending) return requestOutcome(job, receipt.storeId, ending, startedAt);
    if (record.lease) continue;
    if (isPaused(record, clock.now())) return requestOutcome(job, receipt.storeId, 'paused', startedAt);
    await refuseIfStopped(job, receipt.storeId);
  }
}

async function refuseIfStopped(job: DeployedJob, storeId: string): Promise<void> {
  const state = await readJobState(job.table);
  const halt = isHeldByHalt(job, state, storeId);
  if (state.pausedAt === undefined && !halt) return;
  throw new OperationError(
    `${job.name} ${halt ? 'has halted' : 'is paused'}, so the run is not done. Its request is kept, and is served once the job goes on.`,
  );
}

/** A request's end, told as a round's is. */
function requestOutcome({ clock }: DeployedJob, storeId: string, ending: Ending, startedAt: number): Outcome {
  const error = typeof ending === 'string' ? undefined : ending;
  const counts = typeof ending === 'string' ? { [ending]: 1 } : {};
  return {
    storeId,
    onDemand: true,
    state: stateOf({ storeId, error, ...counts }),
    succeeded: 0,
    skipped: 0,
    failed: Number(error !== undefined),
    ...counts,
    alreadyDone: 0,
    error,
    durationMs: clock.now() - startedAt,
    // A request has no execution.
    executionArn: '',
    redriveCount: 0,
  };
}
