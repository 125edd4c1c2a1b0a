import {
  endedState,
  isLeftByBucketChange,
  isUnjudged,
  missedSlots,
  noteIfComplete,
  readSlotRecords,
  type SlotRecord,
} from '../../ledger/slots/index.ts';
import { executionName, FALLING_BEHIND } from '../../workflows/job/index.ts';
import {
  periodOf,
  slotAt,
  slotLength,
  slotsBetween,
  slotStart,
  type Slot,
} from '../../workflows/schedule/index.ts';
import type { ControlServices } from '../shared/services.ts';
import type { ExecutionInput } from './execution-input.ts';

/** Enough to win back a day in a third of a day, and too few to flood the database. */
const CATCH_UP_PER_TICK = 3;

/** Stays well inside DescribeExecution's quota. */
const MAX_DESCRIBED = 30;

/**
 * Starts a few of the last period's slots that never started, or that failed before they could judge their stores.
 * With `catchUp` off it starts only those that a change of `buckets` has left out. A follower's missed slots are left to its leader's catch-up.
 */
export async function catchUp(
  services: ControlServices,
  tick: Slot,
  firstSlot: number,
  stateMachineArn: string,
): Promise<void> {
  const { executions, logger, settings } = services;
  const to = slotStart(tick);
  const from = to - tick.every;
  const earliest = Math.min(from, to - FALLING_BEHIND * slotLength(tick));
  const records = await readSlotRecords(services, periodOf(slotAt(earliest, tick)).start.getTime(), to);
  const behind = await slotsBehind(services, records, tick);
  // A metric is billed for each hour in which it gets a value, and its alarm takes none as good.
  if (behind > 0) services.publish({ SlotsBehind: behind });
  await noteIfComplete(services, slotAt(from, tick), records);
  // Oldest first, before they drop out of reach; and before failed ones, which may keep failing.
  const slots = missedSlots(slotsBetween(from, to, tick), records, firstSlot)
    .filter((slot) => !settings.after && (settings.catchUp || isLeftByBucketChange(slot, records)))
    .slice(0, CATCH_UP_PER_TICK);

  const isInReach = ({ slot }: SlotRecord): boolean =>
    slot.every === tick.every && slotStart(slot) >= Math.max(from, firstSlot);
  const unfinished = settings.catchUp ? records.filter(isInReach).filter(isUnjudged) : [];
  // Ticks take turns through a long list, or slots that stay unfinished would hide the later ones.
  const turn = Math.floor(to / slotLength(tick)) % Math.max(1, Math.ceil(unfinished.length / MAX_DESCRIBED));
  for (const { slot, executionArn } of unfinished.slice(turn * MAX_DESCRIBED, (turn + 1) * MAX_DESCRIBED)) {
    if (slots.length === CATCH_UP_PER_TICK) break;
    // An aborted execution was stopped by someone, and stays stopped.
    const status = await executions.statusOf(executionArn);
    if (status === 'FAILED' || status === 'TIMED_OUT') slots.push(slot);
  }

  for (const slot of slots) {
    // A tick that is delivered twice arrives at the same names, and starts nothing new.
    const name = `catch-up-${compact(slot)}-of-${slot.buckets}-at-${compact(tick)}`;
    const input: ExecutionInput = { at: slot.time, buckets: slot.buckets, trigger: 'catch-up' };
    await executions.start(stateMachineArn, name, input);
    logger.info('Catching up', { slot: slot.time });
  }
}

/**
 * How many of the last few slots are still at work although a later one has begun. One slow store keeps its own slot
 * going, so it takes several in a row to show that the job has more work than it can do.
 */
async function slotsBehind(
  { executions }: ControlServices,
  records: readonly SlotRecord[],
  tick: Slot,
): Promise<number> {
  const latest = records.filter(({ slot }) => slotStart(slot) < slotStart(tick)).slice(-FALLING_BEHIND);
  let behind = 0;
  for (const record of latest) {
    // A backfill starts old slots on purpose.
    const isBackfill = executionName(record.executionArn).startsWith('backfill-');
    if (record.summary || endedState(record) || isBackfill) continue;
    if ((await executions.statusOf(record.executionArn)) === 'RUNNING') behind++;
  }
  return behind;
}

function compact({ time }: Slot): string {
  return time.replaceAll(/[-:]/g, '');
}
