import { HOUR, MINUTE, slotLength } from '../../workflows/schedule/index.ts';
import { forgottenBefore } from '../job/retention.ts';
import type { Round } from '../store/round.ts';
import type { Ledger } from '../table/table.ts';
import { isSummarized, unfinishedForce, type SlotRecord } from './slot-records.ts';

/** How a slot stands by its own record. `red` includes an aborted execution, and `paused` means that it was passed over. */
export type RecordedSlotState = 'green' | 'red' | 'running' | 'paused';

/** What Step Functions says of an execution. */
export interface ExecutionState {
  readonly status?: string | undefined;
  readonly redriveCount?: number | undefined;
}

/** The schedule ticks at some time within the minute, and Open slot then needs a moment. */
const TICK_GRACE = 2 * MINUTE;

/** How long after its time a slot may start without counting as missed. A follower's starts when its leader's has ended. */
export function startGrace({ settings }: Pick<Ledger, 'settings'>): number {
  return TICK_GRACE + (settings.after ? Math.max(slotLength(settings), HOUR) : 0);
}

/** How the slot stands, if its latest round has written that down. Otherwise only Step Functions knows. */
export function endedState(record: SlotRecord): RecordedSlotState | undefined {
  if (isSummarized(record)) return record.summary?.failed ? 'red' : 'green';
  return record.paused && 'paused';
}

/**
 * The one answer to "how does this slot stand?", by its own record and execution. Its stores' records may say more.
 * @param execution That of its latest round, or undefined if Step Functions does not know it.
 */
export function slotStanding(
  record: SlotRecord,
  execution: ExecutionState | undefined,
  now: number,
): RecordedSlotState {
  const ended = endedState(record);
  if (ended) return ended;
  if (isAtWork(execution, record, now)) return 'running';
  return execution?.status === 'SUCCEEDED' ? 'green' : 'red';
}

/** Whether the round of a slot record or a marker is still going. DescribeExecution may not yet know of a start or a redrive. */
export function isAtWork(
  execution: ExecutionState | undefined,
  { startedAt, redriveCount = 0 }: { readonly startedAt: number; readonly redriveCount?: number },
  now: number,
): boolean {
  if (!execution) return now - startedAt < MINUTE;
  return execution.status === 'RUNNING' || (execution.redriveCount ?? redriveCount) < redriveCount;
}

/** Whether no round has judged the slot's stores. A summary from before a force says nothing of those that it has yet to run. */
export function isUnjudged(record: SlotRecord): boolean {
  if (endedState(record) === 'paused') return record.halted === true;
  return !endedState(record) && (!record.summary || unfinishedForce(record) !== undefined);
}

/** The slot as its rounds see it, with any force that they have not finished. */
export function roundsOf(ledger: Ledger, record: SlotRecord): Omit<Round, 'key'> {
  const force = unfinishedForce(record);
  const redo = force && { before: force.before, force: true, since: forgottenBefore(ledger) };
  return { slot: record.slot, each: record.each, redo };
}
