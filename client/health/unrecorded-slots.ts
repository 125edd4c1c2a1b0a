import pMap from 'p-map';
import { readSlotRecords, slotId } from '../../ledger/slots/index.ts';
import type { ErrorInfo } from '../../ledger/store/index.ts';
import { periodOf, slotAt, slotStart, type Slot } from '../../workflows/schedule/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { describeExecution, listExecutions, type Execution } from '../aws/executions.ts';
import type { KnownSlot, Span } from './slot-states.ts';

/** A slot whose execution ended before it could judge its stores. */
export interface EndedSlot {
  readonly slot: Slot;
  readonly executionArn: string;
  readonly stores?: number | undefined;
  readonly error: ErrorInfo;
}

const RED_STATUSES = ['FAILED', 'TIMED_OUT', 'ABORTED'] as const;

/** An execution that failed in Open slot, or before its first round began, is in no slot's record. */
export async function failedBeforeRecording(
  job: DeployedJob,
  span: Span,
  slots: readonly KnownSlot[],
): Promise<EndedSlot[]> {
  const recorded = new Set(slots.map(({ record }) => record?.executionArn));
  const failed = await pMap(RED_STATUSES, (status) => listExecutions(job, status, span.from));
  const arns = failed.flat().filter((arn) => !recorded.has(arn));
  const described = await pMap(arns, (arn) => describeExecution(job, arn), { concurrency: 10 });
  const inOrder = described.flatMap((one) => one ?? []).sort((a, b) => a.roundAt - b.roundAt);
  return (await pMap(inOrder, (one) => slotOf(job, span, one), { concurrency: 10 })).flat();
}

async function slotOf(job: DeployedJob, span: Span, execution: Execution): Promise<EndedSlot[]> {
  const { executionArn, request, error } = execution;
  if (!request || !error || request.storeId !== undefined) return [];
  if (['InvalidInput', 'PastRetention', 'JobHalted'].includes(error.name)) return [];
  const slot = slotAt(request.at, { every: job.settings.every, buckets: request.buckets });
  if (slotStart(slot) < span.from || slotStart(slot) > execution.startedAt) return [];

  // A tick's input names no bucket count, so it may have been for a slot of another cadence.
  const records = (await readSlotRecords(job, periodOf(slot).start, request.at + 1)).filter(
    (record) => slotAt(request.at, record.slot).time === record.slot.time,
  );
  const isSuperseded = records.some(
    (one) => one.startedAt > execution.roundAt || one.executionArn === executionArn,
  );
  const stores = records.find((record) => slotId(record.slot) === slotId(slot))?.stores;
  return isSuperseded ? [] : [{ slot, executionArn, stores, error }];
}
