import { checkRetention, forgottenBefore, readJobState } from '../../ledger/job/index.ts';
import { neverRan, readSlotRecord, readSlotRecords } from '../../ledger/slots/index.ts';
import { readStores } from '../../tasks/for-client.ts';
import { sum } from '../../workflows/collections.ts';
import {
  formatTime,
  gridLength,
  shareOf,
  slotAt,
  slotsBetween,
  slotStart,
  type Slot,
} from '../../workflows/schedule/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { startExecution } from '../aws/executions.ts';
import { askSelect } from '../aws/survey.ts';
import { UsageError } from '../errors.ts';
import { oldestKept, readSlots } from '../health/slot-states.ts';
import { follow, type Outcome } from './follow.ts';
import { beginAction, slotsDetail, workThrough, type Queueing } from './slot-queue.ts';

/** How to run a range of slots. */
interface BackfillOptions extends Queueing {
  /**
   * Also runs the stores that finished before this time, in epoch milliseconds. Given the same time again,
   * a backfill that was cut off repeats none of the stores that it had run.
   */
  readonly forceBefore?: number | undefined;
}

/**
 * The slots from the one that holds `from` to the one that holds `to`, both included, and none in the future.
 * @throws When the range is backwards, has not begun, or begins past retention.
 */
export async function slotsInRange(job: DeployedJob, from: number, to: number): Promise<Slot[]> {
  const { settings, clock } = job;
  const now = clock.now();
  const first = slotAt(from, settings);
  if (to < from) {
    throw new UsageError(
      `The range ends at ${formatTime(to)}, before its start at ${formatTime(from)}. Swap them.`,
    );
  }
  if (slotStart(first) > now) {
    throw new UsageError(
      `The slot ${first.time} is in the future, so its window has not happened yet. Choose a time up to ${formatTime(now)}.`,
    );
  }
  const state = await readJobState(job.table);
  try {
    checkRetention({ slot: first }, forgottenBefore(job, state));
  } catch (error) {
    throw new UsageError(
      `${(error as Error).message} The oldest that can run is ${formatTime(oldestKept(job, state))}.`,
    );
  }
  return slotsBetween(slotStart(first), Math.min(to, now) + 1, settings);
}

/** The slots of such a range that were missed or passed over, and have not run since. */
export async function neverRanInRange(job: DeployedJob, from: number, to: number): Promise<Slot[]> {
  const [first] = await slotsInRange(job, from, from);
  const { slots } = await readSlots(job, { from: slotStart(first!), to: Math.min(to, job.clock.now()) + 1 });
  return slots.filter(neverRan).map(({ slot }) => slot);
}

/** About how many stores the slots hold together, going by the latest rosters. With none, it asks the database. */
export async function estimateStores(job: DeployedJob, slots: readonly Slot[]): Promise<number> {
  const [first] = slots;
  if (!first) return 0;
  const { every, buckets } = job.settings;
  const from = slotStart(first);
  const records = await readSlotRecords(job, from - every, slotStart(slots.at(-1) ?? first) + 1);
  const sizes = new Map<number, number>();
  for (const { slot, stores } of records) {
    if (stores !== undefined && slot.buckets === buckets && slot.every === every) {
      sizes.set(slotStart(slot), stores);
    }
  }
  const usual =
    sizes.size > 0
      ? sum([...sizes.values()]) / sizes.size
      : (await askSelect(job, from, shareOf(first))).stores;
  const sizeAt = (start: number): number => sizes.get(start) ?? sizes.get(start - every) ?? usual;
  return Math.round(sum(slots.map(slotStart), sizeAt));
}

/**
 * Runs slots, oldest first and a few at a time, and waits for them. Green slots run too, since their stores may
 * have changed: it is the ledger that keeps finished stores from running again.
 */
export async function backfill(
  job: DeployedJob,
  slots: readonly Slot[],
  options: BackfillOptions = {},
): Promise<Outcome[]> {
  const items = slots.map((slot) => ({ slot }));
  const [first, ...rest] = items;
  if (!first) return [];
  const force = options.forceBefore === undefined ? undefined : new Date(options.forceBefore).toISOString();
  const verb = rest.length > 0 ? 'backfill' : 'run';
  const run = (some: typeof items, parallel: number | undefined): Promise<Outcome[]> =>
    workThrough(job, some, { ...options, parallel }, async ({ slot }) =>
      follow(job, await startExecution(job, verb, { at: slot.time, force }), options),
    );
  await beginAction(job, { action: 'backfill', detail: slotsDetail(items) + (force ? ', forced' : '') });
  if (rest.length === 0 || options.parallel !== undefined) return run(items, options.parallel);
  // The first slot goes alone, since its roster tells whether the others may overlap.
  const ended = await run([first], 1);
  return [...ended, ...(await run(rest, (await sharesStores(job, first.slot)) ? 1 : undefined))];
}

/** Whether the slot has a store whose periods are shorter than the job's, and which is therefore in other buckets too. */
async function sharesStores(job: DeployedJob, slot: Slot): Promise<boolean> {
  const record = await readSlotRecord(job, slot);
  for (const { schedule } of record?.scheduled ? await readStores(job.files, record.rosterKey) : []) {
    if (schedule && gridLength(schedule) < slot.every) return true;
  }
  return false;
}
