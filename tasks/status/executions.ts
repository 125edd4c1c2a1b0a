import type { Version } from '../../ledger/job/index.ts';
import { isAtWork, type ExecutionState } from '../../ledger/slots/index.ts';
import type { ErrorInfo } from '../../ledger/store/index.ts';
import { describeFailure, MAX_CAUSE_LENGTH } from '../shared/child-failures.ts';
import { ignore } from '../shared/error-info.ts';
import type { Files } from '../shared/files.ts';

/** What reading a store's status takes. The front function has it, and so has the client's deployed job. */
export interface StatusServices extends Version {
  readonly files: Files;
  /** @throws ExecutionDoesNotExist */
  readonly describeExecution: (executionArn: string) => Promise<Described>;
}

interface Described extends ExecutionState {
  readonly error?: string | undefined;
  readonly cause?: string | undefined;
}

const EXECUTION_GONE: ErrorInfo = {
  name: 'ExecutionGone',
  message: 'The execution did not finish its work, and Step Functions no longer knows it.',
};

/** Undefined when Step Functions does not know the execution: it is too old, or only just started. */
export function findExecution(
  { describeExecution }: StatusServices,
  arn: string,
): Promise<Described | undefined> {
  return describeExecution(arn).catch(ignore('ExecutionDoesNotExist'));
}

/** Why an execution has ended badly. One that is running or has succeeded gives undefined. */
export function executionError(execution: Described | undefined): ErrorInfo | undefined {
  if (!execution) return EXECUTION_GONE;
  const { status, error = status === 'ABORTED' ? 'Aborted' : 'ExecutionFailed', cause } = execution;
  if (status === 'RUNNING' || status === 'SUCCEEDED') return undefined;
  const Cause = cause ?? `The execution ended as ${status}.`;
  return describeFailure({ Error: error, Cause }, MAX_CAUSE_LENGTH);
}

/** How an execution that left a marker at this time has ended, or undefined if it is still at work. */
export async function howEnded(
  services: StatusServices,
  arn: string,
  startedAt: number,
): Promise<ErrorInfo | 'succeeded' | undefined> {
  const execution = await findExecution(services, arn);
  if (isAtWork(execution, { startedAt }, services.clock.now())) return undefined;
  return executionError(execution) ?? 'succeeded';
}
