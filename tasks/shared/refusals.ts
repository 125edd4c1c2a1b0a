import { WorkflowError } from '../../workflows/job/index.ts';
import { formatTime } from '../../workflows/schedule/index.ts';
import { readStoreId } from '../../workflows/sources/index.ts';
import { describeError } from './error-info.ts';

/** @throws InvalidInput unless what a caller gave can be a store's ID or label. */
export function requireStoreId(value: unknown): string {
  const id = readStoreId(value, 'hash');
  if (typeof id === 'object') throw new WorkflowError('InvalidInput', id.reason);
  return id;
}

/** How a task refuses work during a pause. */
export function pausedError(jobName: string, pausedAt: number): WorkflowError {
  const remedy = `Resume it with: daywheel resume ${jobName}`;
  return new WorkflowError('JobPaused', `The job has been paused since ${formatTime(pausedAt)}. ${remedy}`);
}

/** Throws a fault of the ledger under the name that makes a child execution try again. */
export function ledgerUnavailable(error: unknown): never {
  throw new WorkflowError('LedgerUnavailable', `The ledger did not answer: ${describeError(error).message}`);
}
