import { executionName } from '../../workflows/job/index.ts';
import { HOUR, MINUTE, slotEnd, slotLength } from '../../workflows/schedule/index.ts';
import { forgottenBefore } from '../job/retention.ts';
import type { Failure } from '../store/failures.ts';
import type { SlotRounds } from '../store/round.ts';
import type { ErrorInfo } from '../store/run.ts';
import type { JobNow, Ledger } from '../table/table.ts';
import { isSummarized, unfinishedForce, type SlotRecord } from './slot-records.ts';

/**
 * `red` includes an aborted execution, and `paused` means that the slot was passed over. `missed` never started.
 * `mended` ended red, and a redrive would now run none of its stores.
 */
export type SlotState = 'green' | 'red' | 'running' | 'paused' | 'mended' | 'missed';

/** How a slot stands. One that was missed has no record. */
export interface SlotStanding {
  readonly state: SlotState;
  readonly record?: SlotRecord | undefined;
  /** Why the execution ended before it could judge its stores. */
  readonly error?: ErrorInfo | undefined;
  /** It is running to make good a round that failed or never began. */
  readonly recovering?: boolean | undefined;
  /** How many of its stores are failed now, if their records have been read. */
  readonly failing?: number | undefined;
}

/** What the stores' records say of a slot that went wrong. */
export interface SlotCheck {
  /** Its stores that are still failed. */
  readonly failures: Failure[];
  /** Whether its execution left others unfinished, or ended before it had selected any. */
  readonly leftOthers: boolean;
}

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
export function endedState(record: SlotRecord): SlotState | undefined {
  if (isSummarized(record)) return record.summary?.failed ? 'red' : 'green';
  return record.paused && 'paused';
}

/**
 * The one answer to "how does this slot stand?", by its own record and execution. Whoever has read its stores' records
 * passes the answer on to `withStoresNow`.
 * @param execution That of its latest round, or undefined if Step Functions does not know it.
 */
export function slotStanding(
  record: SlotRecord,
  execution: ExecutionState | undefined,
  { settings, clock }: JobNow,
): SlotStanding {
  const { slot, summary, startedAt } = record;
  const ended = endedState(record);
  if (ended) return { record, state: ended };
  if (!isAtWork(execution, record, clock.now())) {
    return { record, state: execution?.status === 'SUCCEEDED' ? 'green' : 'red' };
  }
  const isLate = !settings.after && startedAt > slotEnd(slot);
  const recovering = (execution?.redriveCount ?? 0) > 0 || (summary ? summary.failed > 0 : isLate);
  return { record, state: 'running', recovering };
}

/**
 * A slot's stores can change after it has ended. A red slot is then mended, or a green one red.
 * @param failed How many failed runs name this slot as theirs, however they were started.
 * @param check Without one, a red slot stays red.
 */
export function withStoresNow<Known extends SlotStanding>(
  slot: Known,
  failed: number,
  check?: SlotCheck,
): Known {
  const failing = Math.max(failed, check?.failures.length ?? 0);
  if (slot.state === 'green') return failing > 0 ? { ...slot, state: 'red', failing } : slot;
  if (slot.state !== 'red' || !check) return slot;
  const isMended = failing === 0 && !check.leftOthers;
  return isMended ? { ...slot, state: 'mended', error: undefined, failing } : { ...slot, failing };
}

/** Whether an operator started the slot's running round, after the slot's own time or as one of a range. */
export function isBackfilling({ state, record, recovering }: SlotStanding): boolean {
  if (state !== 'running' || record?.redriveCount !== 0) return false;
  const name = executionName(record.executionArn);
  return name.startsWith('backfill-') || (name.startsWith('run-') && recovering === true);
}

/** Whether a slot whose time is over counts towards the job being behind. A backfill starts old slots on purpose. */
export function isStillOnFirstRound(slot: SlotStanding): boolean {
  return slot.state === 'running' && !slot.record?.summary && !isBackfilling(slot);
}

/** Whether the slot is red for stores that it never got to: it ended before it could judge them, or failed in their earlier runs. */
export function endedEarly({ state, record, failing }: SlotStanding): boolean {
  return state === 'red' && record !== undefined && (!isSummarized(record) || failing === 0);
}

export function neverRan({ state }: SlotStanding): boolean {
  return state === 'missed' || state === 'paused';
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
export function roundsOf(ledger: Ledger, record: SlotRecord): SlotRounds {
  const force = unfinishedForce(record);
  const redo = force && { before: force.before, force: true, since: forgottenBefore(ledger) };
  return { slot: record.slot, each: record.each, redo, judged: record.summary !== undefined };
}
