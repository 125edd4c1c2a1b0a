import {
  advanceTrial,
  failedStores,
  haltOf,
  trialOf,
  type JobState,
  type Trial,
} from '../../ledger/job/index.ts';
import {
  endedState,
  isLeftByBucketChange,
  isStillOnFirstRound,
  isUnjudged,
  missedSlots,
  noteIfComplete,
  readSlotRecords,
  slotStanding,
  type SlotRecord,
} from '../../ledger/slots/index.ts';
import {
  isOnDemand,
  lastWorkedOn,
  readRecord,
  withRedrive,
  withRequest,
  type StoreRecord,
} from '../../ledger/store/for-tasks.ts';
import { remember } from '../../workflows/collections.ts';
import { FALLING_BEHIND, isPastLateness } from '../../workflows/job/index.ts';
import {
  formatTime,
  periodOf,
  SECOND,
  slotAt,
  slotLength,
  slotsBetween,
  slotStart,
  type Slot,
} from '../../workflows/schedule/index.ts';
import { submitRequest } from '../requests/submit-request.ts';
import type { ControlServices, Services } from '../shared/services.ts';
import { MAX_LISTED_STORES, type ExecutionInput } from './execution-input.ts';

/** Enough to win back a day in a third of a day, and too few to flood the database. */
const CATCH_UP_PER_TICK = 3;

/** Stays well inside DescribeExecution's quota. */
const MAX_DESCRIBED = 30;

/** Makes up for earlier slots. In a halt over a version, that means trying the stores that failed under it again. */
export async function recover(
  services: ControlServices,
  known: JobState,
  tick: Slot,
  machine: string,
): Promise<void> {
  // Runs on demand since the last tick may have begun or ended a halt, and nothing has counted the last of them yet.
  const jobState = await advanceTrial(services, known);
  const trial = haltOf(services, jobState) && trialOf(services, jobState);
  if (trial) await retryTrial(services, trial, tick, machine);
  else await catchUp(services, tick, jobState.firstSlot ?? 0, machine);
}

/**
 * Starts a few of the last period's slots that never started, or that failed before they could judge their stores.
 * With `catchUp` off it starts only those that a change of `buckets` has left out. A follower's missed slots are left to its leader's catch-up.
 */
async function catchUp(
  services: ControlServices,
  tick: Slot,
  firstSlot: number,
  machine: string,
): Promise<void> {
  const { logger, settings } = services;
  const to = slotStart(tick);
  const from = to - tick.every;
  const earliest = Math.min(from, to - FALLING_BEHIND * slotLength(tick));
  const records = await readSlotRecords(services, periodOf(slotAt(earliest, tick)).start, to);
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
    const status = (await services.describeExecution(executionArn))?.status;
    if (status === 'FAILED' || status === 'TIMED_OUT') slots.push(slot);
  }

  for (const slot of slots) {
    // A tick that is delivered twice arrives at the same names, and starts nothing new.
    const name = `catch-up-${compact(slot)}-of-${slot.buckets}-at-${compact(tick)}`;
    const input: ExecutionInput = { at: slot.time, buckets: slot.buckets, trigger: 'catch-up' };
    await services.startExecution(machine, name, input);
    logger.info('Catching up', { slot: slot.time });
  }
}

/**
 * How many of the last few slots are still at work although a later one has begun. One slow store keeps its own slot
 * going, so it takes several in a row to show that the job has more work than it can do.
 */
async function slotsBehind(services: Services, records: readonly SlotRecord[], tick: Slot): Promise<number> {
  const latest = records.filter(({ slot }) => slotStart(slot) < slotStart(tick)).slice(-FALLING_BEHIND);
  let behind = 0;
  for (const record of latest.filter((one) => !one.summary && !endedState(one))) {
    const execution = await services.describeExecution(record.executionArn);
    if (isStillOnFirstRound(slotStanding(record, execution, services))) behind++;
  }
  return behind;
}

function compact({ time }: Slot): string {
  return time.replaceAll(/[-:]/g, '');
}

/** While a version has halted the job, runs the stores that failed under it again. An outage that fell on a deploy then passes by itself. */
async function retryTrial(
  services: ControlServices,
  trial: Trial,
  tick: Slot,
  machine: string,
): Promise<void> {
  const { clock, startExecution, queue, settings } = services;
  const bySlot = new Map<number, string[]>();
  for (const { id, slot } of failedStores(trial)) {
    const last = queue && lastWorkedOn(await readRecord(services, id));
    // A store that failed on demand may have finished its period, and then no slot would call its handler.
    if (last && isOnDemand(last)) {
      const again = (record: StoreRecord): StoreRecord | undefined =>
        withRedrive(record, clock.now()) ?? withRequest(record, { debounce: 0 }, clock.now());
      await submitRequest(services, id, again);
      continue;
    }
    // Each goes into its own latest slot, so that its streak counts as it would there.
    const latest = slot + Math.max(0, Math.floor((slotStart(tick) - slot) / settings.every)) * settings.every;
    // A run that is too late would only expire, which would hide the error that halted the job.
    if (isPastLateness(settings, slotAt(latest, settings), clock.now())) continue;
    remember(bySlot, latest, () => []).push(id);
  }
  for (const [slot, ids] of bySlot) {
    const stores = ids.slice(0, MAX_LISTED_STORES);
    const input: ExecutionInput = { at: formatTime(slot), stores, trigger: 'canary' };
    await startExecution(machine, `canary-${slot / SECOND}-at-${slotStart(tick) / SECOND}`, input);
  }
}
