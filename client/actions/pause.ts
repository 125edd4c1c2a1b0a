import { inspect } from 'node:util';
import {
  changeJobState,
  haltOf,
  pauseJob,
  proveVersion,
  readJobState,
  type Halt,
} from '../../ledger/job/index.ts';
import { neverRan } from '../../ledger/slots/index.ts';
import { dateText, DAY, formatTime, readDate, timeOf } from '../../workflows/schedule/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { invoke } from '../aws/invoke.ts';
import { OperationError, UsageError } from '../errors.ts';
import { gapsOf, readSlots, spanSince } from '../health/slot-states.ts';
import { recordDone } from './action-record.ts';

/** A job that now passes over its ticks. */
export interface Paused {
  readonly job: string;
  readonly pausedAt: string;
  /** False when it was paused already. */
  readonly changed: boolean;
}

/** A job that runs its ticks again. */
export interface Resumed {
  readonly job: string;
  /** Undefined when it was not paused. */
  readonly pausedAt?: string | undefined;
  /** The times of the slots that were passed over or missed, and have not run since, oldest first. Catch-up takes only those of a halt that are less than a period old. */
  readonly passedOver: string[];
  /** The job whose backfill runs them, which for a follower may be its leader. */
  readonly backfillIn?: string | undefined;
  /** With `billFrom`, the first date that any store now owes. */
  readonly billsFrom?: string | undefined;
  /** With `acceptCode`, the version that is now taken as proved. */
  readonly acceptedCode?: string | undefined;
  /** Set if the job still runs no store, since it has halted. */
  readonly halt?: HaltNotice | undefined;
}

/** Why a job has halted, since when, and what lets it go on. */
export interface HaltNotice extends Omit<Halt, 'at'> {
  readonly at: string;
}

/** What to allow besides ending a pause. */
export interface ResumeOptions {
  /** Under `periods: 'each'`, the first date to bill, such as `'2027-01-02'`. Nothing before it is owed. It lifts a halt. */
  readonly billFrom?: string | undefined;
  /** With `canary`, takes the deployed version as proved. It lifts a halt over that version. */
  readonly acceptCode?: boolean | undefined;
}

/** A later date is more likely a slip of the finger than a wish to bill nobody for that long. */
const FURTHEST_BILL_FROM = 62 * DAY;

/** Passes over ticks, and refuses runs and redrives, until `resume`. Rounds that have begun go on to their end. */
export async function pause(job: DeployedJob): Promise<Paused> {
  const now = job.clock.now();
  const { pausedAt = now } = await pauseJob(job.table, now);
  await recordDone(job, { action: 'pause' });
  return { job: job.name, pausedAt: formatTime(pausedAt), changed: pausedAt === now };
}

/** Ends a pause, and says which slots it cost. */
export async function resume(job: DeployedJob, options: ResumeOptions = {}): Promise<Resumed> {
  const { billFrom, acceptCode } = options;
  if (acceptCode && !job.settings.canary) {
    throw new UsageError(
      `${job.name} has no canary, so no version of it is on trial. Resume it without accepting one.`,
    );
  }
  const date = billFrom === undefined ? undefined : checkBillFrom(billFrom, job.clock.now());
  // This comes before any change, so that a failure to read leaves the job as it was.
  const { slots, pausedAt, halt, ...state } = await readSlots(job, spanSince(job));
  const billsFrom = date && (await approveBilling(job, date));
  if (acceptCode) await proveVersion(job, state);
  if (pausedAt !== undefined) await changeJobState(job.table, { pausedAt: undefined });
  const allowed = [date && `billing from ${date}`, acceptCode && `accepting version ${job.codeVersion}`];
  await recordDone(job, { action: 'resume', detail: allowed.filter(Boolean).join(', ') || undefined });
  const stillHalted = haltOf(job, await readJobState(job.table));
  const unrun = pausedAt !== undefined || (halt && !stillHalted) ? slots.filter(neverRan) : [];
  return {
    job: job.name,
    pausedAt: timeOf(pausedAt),
    passedOver: unrun.map(({ slot }) => slot.time),
    backfillIn: gapsOf(job, unrun)?.job,
    billsFrom,
    acceptedCode: acceptCode ? job.codeVersion : undefined,
    halt: noticeOfHalt(stillHalted),
  };
}

export function noticeOfHalt(halt: Halt | undefined): HaltNotice | undefined {
  return halt && { ...halt, at: formatTime(halt.at) };
}

function checkBillFrom(typed: string, now: number): string {
  const date = readDate(typed);
  if (date !== undefined && date <= now + FURTHEST_BILL_FROM) return dateText(date);
  throw new UsageError(
    `The date to bill from is ${inspect(typed)}. Give the first that has not been billed, as year-month-day, ` +
      `such as ${dateText(now)}, and no later than ${dateText(now + FURTHEST_BILL_FROM)}.`,
  );
}

async function approveBilling(job: DeployedJob, date: string): Promise<string> {
  const event = { action: 'approveBilling', date } as const;
  const first = await invoke<string | null>(job, job.selectFunction, event, 'note the date');
  if (first !== null) return first;
  throw new UsageError(
    `${job.name} does not have periods: 'each', so it bills nothing. Resume it without a date.`,
  );
}

/**
 * The state machine would refuse too, but only after making the slot red.
 * @param remedy Says how to resume, for someone who is not at a terminal.
 */
export async function refuseIfPaused(job: DeployedJob, remedy?: string): Promise<void> {
  const { pausedAt } = await readJobState(job.table);
  if (pausedAt === undefined) return;
  throw new OperationError(
    `${job.name} has been paused since ${formatTime(pausedAt)}, so nothing new can start. ` +
      (remedy ?? `Resume it with: daywheel resume ${job.name}${job.connection.local ? ' --local' : ''}`),
  );
}
