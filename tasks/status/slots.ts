import { forgottenBefore, type JobState } from '../../ledger/job/index.ts';
import {
  endedState,
  missedSlots,
  readSlotRecord,
  slotStanding,
  startGrace,
  type RecordedSlotState,
  type SlotRecord,
} from '../../ledger/slots/index.ts';
import type { ErrorInfo } from '../../ledger/store/index.ts';
import type { Ledger } from '../../ledger/table/index.ts';
import {
  periodOf,
  slotAt,
  slotLength,
  slotsBetween,
  slotStart,
  type Slot,
} from '../../workflows/schedule/index.ts';
import { executionError, findExecution, type StatusServices } from './executions.ts';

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

/**
 * The slots of these spans that should have started by now, and never did.
 * @param spans Each has the slots that start at or after `from` and before `to`, in epoch milliseconds.
 * @param records Those of the spans' whole periods, oldest first.
 */
export function missedIn(
  ledger: Ledger,
  spans: readonly { readonly from: number; readonly to: number }[],
  records: readonly SlotRecord[],
  state: JobState,
): Slot[] {
  const { settings, clock } = ledger;
  if (state.firstSlot === undefined) return [];
  const firstKept = slotAt(Math.max(forgottenBefore(ledger, state), state.firstSlot), settings);
  const [earliest, latest] = [periodOf(firstKept).start.getTime(), clock.now() - startGrace(ledger)];
  const due = spans.flatMap(({ from, to }) =>
    slotsBetween(Math.max(from, earliest), Math.min(to, latest), settings),
  );
  return missedSlots(due, records, state.firstSlot);
}
