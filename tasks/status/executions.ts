import type { Version } from '../../ledger/job/canary.ts';
import { readSlotRecord, type SlotRecord } from '../../ledger/slots/slot-records.ts';
import {
  endedState,
  isAtWork,
  slotStanding,
  type ExecutionState,
  type RecordedSlotState,
} from '../../ledger/slots/slot-standing.ts';
import type { ErrorInfo } from '../../ledger/store/run.ts';
import { slotLength, slotStart } from '../../workflows/schedule/slots.ts';
import { describeFailure, MAX_CAUSE_LENGTH } from '../shared/child-failures.ts';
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
function findExecution({ describeExecution }: StatusServices, arn: string): Promise<Described | undefined> {
  return describeExecution(arn).catch((error: Error): undefined => {
    if (error.name !== 'ExecutionDoesNotExist') throw error;
  });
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

/** A slot that has started. */
export interface StartedSlot {
  readonly record: SlotRecord;
  readonly state: RecordedSlotState;
  /** Why the execution ended before it could judge its stores. */
  readonly error?: ErrorInfo | undefined;
  /** It is running to make good a round that failed or never began. */
  readonly recovering?: boolean | undefined;
}

/** How the record's slot stands. Step Functions is asked only about a round that has written no end. */
export async function readSlotState(services: StatusServices, known: SlotRecord): Promise<StartedSlot> {
  const { slot, summary, startedAt, executionArn } = known;
  const ended = endedState(known);
  if (ended) return { record: known, state: ended };
  const execution = await findExecution(services, executionArn);
  if (slotStanding(known, execution, services.clock.now()) === 'running') {
    const isLate = !services.settings.after && startedAt > slotStart(slot) + slotLength(slot);
    const recovering = (execution?.redriveCount ?? 0) > 0 || (summary ? summary.failed > 0 : isLate);
    return { record: known, state: 'running', recovering };
  }
  // It may have written its summary since the record was read.
  const fresh = await readSlotRecord(services, slot);
  const record = fresh?.executionArn === executionArn && endedState(fresh) ? fresh : known;
  const state = slotStanding(record, execution, services.clock.now());
  return { record, state, error: record === known ? executionError(execution) : undefined };
}
