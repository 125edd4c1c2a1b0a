import type { Version } from '../../ledger/job/index.ts';
import {
  endedState,
  isAtWork,
  readSlotRecord,
  slotStanding,
  type SlotRecord,
  type SlotStanding,
} from '../../ledger/slots/index.ts';
import type { ErrorInfo } from '../../ledger/store/index.ts';
import { describeFailure, MAX_CAUSE_LENGTH } from '../shared/child-failures.ts';
import type { Described } from '../shared/executions.ts';
import type { Services } from '../shared/services.ts';

/** What reading a store's status takes. The front function has it, and so has the client's deployed job. */
export type StatusServices = Pick<Services, keyof Version | 'files' | 'describeExecution'>;

const EXECUTION_GONE: ErrorInfo = {
  name: 'ExecutionGone',
  message: 'The execution did not finish its work, and Step Functions no longer knows it.',
};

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
  const execution = await services.describeExecution(arn);
  if (isAtWork(execution, { startedAt }, services.clock.now())) return undefined;
  return executionError(execution) ?? 'succeeded';
}

/** How the record's slot stands. Step Functions is asked only about a round that has written no end. */
export async function readSlotState(services: StatusServices, known: SlotRecord): Promise<SlotStanding> {
  const { slot, executionArn } = known;
  const ended = endedState(known);
  if (ended) return { record: known, state: ended };
  const execution = await services.describeExecution(executionArn);
  const standing = slotStanding(known, execution, services);
  if (standing.state === 'running') return standing;
  // It may have written its summary since the record was read.
  const fresh = await readSlotRecord(services, slot);
  const hasEnded = fresh?.executionArn === executionArn && endedState(fresh);
  if (hasEnded) return slotStanding(fresh, execution, services);
  return { ...standing, error: executionError(execution) };
}
