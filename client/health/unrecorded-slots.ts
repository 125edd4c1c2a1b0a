import pMap from 'p-map';
import type { ErrorInfo } from '../../ledger/store/index.ts';
import { readSlotRecords, slotId } from '../../ledger/slots/index.ts';
import { periodOf, slotAt, slotStart, type Slot } from '../../workflows/schedule/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { describeExecution, listExecutions } from '../aws/executions.ts';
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
  const unrecorded = failed
    .flat()
    .filter(({ executionArn }) => !recorded.has(executionArn))
    .sort((a, b) => a.roundAt - b.roundAt);
  const found = await pMap(unrecorded, (one) => slotOf(job, span, one.executionArn), { concurrency: 10 });
  return found.flat();
}

async function slotOf(job: DeployedJob, span: Span, executionArn: string): Promise<EndedSlot[]> {
  const execution = await describeExecution(job, executionArn);
  const { request, error } = execution ?? {};
  if (!execution || !request || !error || request.storeId !== undefined) return [];
  if (['InvalidInput', 'PastRetention', 'JobHalted'].includes(error.name)) return [];
  const slot = slotAt(request.at, { every: job.settings.every, buckets: request.buckets });
  if (slotStart(slot) < span.from || slotStart(slot) > execution.startedAt) return [];

  // A tick's input names no bucket count, so it may have been for a slot of another cadence.
  const records = (await readSlotRecords(job, periodOf(slot).start.getTime(), request.at + 1)).filter(
    (record) => slotAt(request.at, record.slot).time === record.slot.time,
  );
  const isSuperseded = records.some(
    (one) => one.startedAt > execution.roundAt || one.executionArn === executionArn,
  );
  const stores = records.find((record) => slotId(record.slot) === slotId(slot))?.stores;
  return isSuperseded ? [] : [{ slot, executionArn, stores, error }];
}
