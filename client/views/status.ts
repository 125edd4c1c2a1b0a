import { isBackfilling, isSummarized, type SlotState } from '../../ledger/slots/index.ts';
import type { ErrorInfo } from '../../ledger/store/index.ts';
import { groupBy } from '../../workflows/collections.ts';
import {
  describeSchedule,
  formatTime,
  jobSchedule,
  periodOf,
  shareOf,
  slotsBetween,
  slotStart,
  timeOf,
  type Cadence,
  type Slot,
} from '../../workflows/schedule/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { readHooks } from '../health/hooks.ts';
import { periodStartAt, spanSince, type KnownSlot } from '../health/slot-states.ts';
import { readTrouble } from '../health/trouble.ts';
import { reasonForPause } from './actions.ts';
import { verdictOn, type Verdict } from './verdict.ts';

/** One cell of the grid. */
export interface SlotStatus {
  /** With its row's `every` and `buckets`, this is a `Slot`. */
  readonly time: string;
  readonly bucket: number;
  readonly state: SlotState;
  readonly executionArn?: string | undefined;
  /** The size of the roster, once it has been selected. */
  readonly stores?: number | undefined;
  /** These three come with the latest round's summary. `failed` leaves out the stores that have finished since. */
  readonly succeeded?: number | undefined;
  readonly skipped?: number | undefined;
  readonly failed?: number | undefined;
  readonly paused?: number | undefined;
  readonly needsAction?: number | undefined;
  /** Runs whose expiry a redrive has accepted, and stores that wait for the leader. Neither makes the slot red. */
  readonly expired?: number | undefined;
  readonly awaitingLeader?: number | undefined;
  /** Set on a green slot that has either. */
  readonly greenBut?: 'expired' | 'waiting' | undefined;
  /** It is running to make good a round that failed or never began. */
  readonly recovering?: boolean | undefined;
  /** It is running in a backfill. */
  readonly backfilling?: boolean | undefined;
  /** Why a red slot has no summary. */
  readonly error?: ErrorInfo | undefined;
}

/** One row of the grid. A period in which the cadence changed has a row for each. */
export interface PeriodStatus extends Cadence {
  readonly period: string;
  readonly start: string;
  /** In order. A bucket is absent when its time has not come, or came before the job's first tick. */
  readonly slots: SlotStatus[];
}

/** A job's period-by-bucket grid. Times are ISO 8601, and `every` is in milliseconds. */
export interface JobStatus extends Cadence, Verdict {
  readonly job: string;
  readonly codeVersion: string;
  /** In words, as in "every day at 08:00, America/New_York". */
  readonly schedule: string;
  /** The job that it follows, those that follow it, and its group. */
  readonly after?: string | undefined;
  readonly followers: readonly string[];
  readonly group?: string | undefined;
  readonly onDemand: boolean;
  /** Whether the schedule is deployed to tick. */
  readonly enabled: boolean;
  readonly pausedAt?: string | undefined;
  /** The reason that was given for that pause, if the record of actions still has it. */
  readonly pauseReason?: string | undefined;
  readonly now: string;
  /** Where the grid's span begins. */
  readonly since: string;
  readonly counts: Record<SlotState, number>;
  /** How many of the green slots have runs that expired, or else stores that wait for the leader. */
  readonly greenBut: Record<'expired' | 'waiting', number>;
  /** Oldest first, from the first period that has a slot up to the current one. */
  readonly periods: PeriodStatus[];
}

const USUAL_PERIODS = 35;
const USUAL_SLOTS = 5000;

/** Enough records to count most troubles, and few enough to read in a moment. */
export const RECORDS_PER_VERDICT = 2000;

/**
 * Reads the grid and the verdict. It reads no healthy store's record.
 * @param options.since Epoch milliseconds. The default is 35 periods, or fewer when they have very many buckets.
 */
export async function jobStatus(
  job: DeployedJob,
  { since }: { since?: number | undefined } = {},
): Promise<JobStatus> {
  const { settings, clock } = job;
  const { every, buckets, enabled } = settings;
  const now = clock.now();
  const usualStart = usualSince(job);
  const span = spanSince(job, periodStartAt(job, since ?? usualStart));
  const [trouble, hooks] = await Promise.all([
    readTrouble(job, { limit: RECORDS_PER_VERDICT, greenFrom: Math.min(span.from, usualStart) }),
    readHooks(job),
  ]);
  const { pausedAt } = trouble;
  const shown = trouble.slots.filter(({ slot }) => slotStart(slot) >= span.from);
  const periods = gridOf(job, shown, now);
  const counts = { green: 0, mended: 0, red: 0, running: 0, paused: 0, missed: 0 };
  const greenBut = { expired: 0, waiting: 0 };
  for (const cell of periods.flatMap(({ slots }) => slots)) {
    counts[cell.state]++;
    if (cell.greenBut) greenBut[cell.greenBut]++;
  }
  return {
    job: job.name,
    every,
    buckets,
    codeVersion: job.codeVersion,
    schedule: describeSchedule(jobSchedule(settings)),
    after: settings.after,
    followers: job.followers,
    group: job.groupName,
    onDemand: settings.onDemand !== undefined,
    ...verdictOn(job, trouble),
    hookTrouble: hooks.trouble[0],
    enabled,
    pausedAt: timeOf(pausedAt),
    pauseReason: pausedAt === undefined ? undefined : await reasonForPause(job, pausedAt),
    now: formatTime(now),
    since: formatTime(span.from),
    counts,
    greenBut,
    periods,
  };
}

function gridOf(job: DeployedJob, slots: readonly KnownSlot[], now: number): PeriodStatus[] {
  const { every, buckets } = job.settings;
  const rowOf = (slot: Slot, cells: readonly KnownSlot[]): PeriodStatus => ({
    period: periodOf(slot).id,
    start: formatTime(periodOf(slot).start),
    every: slot.every,
    buckets: slot.buckets,
    slots: cells.map(slotStatus),
  });
  const byRow = groupBy(slots, ({ slot }) => `${periodOf(slot).id}#${slot.buckets}`);
  const rows = [...byRow.values()].map((cells) => rowOf(cells[0]!.slot, cells));
  // A period in which nothing ran still gets its row, so that the gap shows.
  const filled = new Set(rows.map(({ period }) => period));
  const first = periodStartAt(job, slots[0] ? slotStart(slots[0].slot) : now);
  for (const whole of slotsBetween(first, now + 1, { every, buckets: 1 })) {
    if (!filled.has(periodOf(whole).id)) rows.push(rowOf({ ...whole, buckets }, []));
  }
  return rows.sort((a, b) => a.start.localeCompare(b.start));
}

/** Where a page begins unless it is asked for more. */
export function usualSince(job: DeployedJob): number {
  const periods = Math.max(2, Math.min(USUAL_PERIODS, Math.floor(USUAL_SLOTS / job.settings.buckets)));
  return periodStartAt(job, job.clock.now() - (periods - 1) * job.settings.every);
}

/** A slot's record as the grid shows it. */
export function slotStatus(known: KnownSlot): SlotStatus {
  const { slot, state, record, error, recovering, failing, awaitingLeader } = known;
  const { succeeded, skipped, failed, expired, paused, needsAction } =
    (record && isSummarized(record) && record.summary) || {};
  const { executionArn, stores } = record ?? {};
  return {
    time: slot.time,
    bucket: shareOf(slot).bucket,
    state,
    executionArn,
    stores,
    succeeded,
    skipped,
    failed: failed === undefined ? undefined : (failing ?? failed),
    paused,
    needsAction,
    expired,
    awaitingLeader,
    greenBut: state !== 'green' ? undefined : expired ? 'expired' : awaitingLeader ? 'waiting' : undefined,
    recovering: recovering || undefined,
    backfilling: isBackfilling(known) || undefined,
    error,
  };
}
