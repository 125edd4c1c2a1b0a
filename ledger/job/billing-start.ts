import type { Job } from '../../workflows/job/index.ts';
import { dateAt, dateText, jobSchedule } from '../../workflows/schedule/index.ts';
import { readSlotRecords } from '../slots/slot-records.ts';
import type { Ledger } from '../table/table.ts';
import { changeJobState, type Halt, type JobState } from './job-state.ts';

type Billing = Pick<Job, 'periods' | 'firstPeriod'>;

/**
 * Notes when the job began to bill, and halts it while it would bill earlier time that no operator has allowed.
 * The ledger has no record of that time, so this job under another name, or with other `periods`, may have billed it.
 * @param startedAt When the execution began. A slot starts at midnight, when this Lambda's clock may still show the day before.
 */
export async function checkBillingStart(
  ledger: Ledger,
  job: Billing,
  known: JobState,
  startedAt: number,
): Promise<JobState> {
  const { table, clock, settings } = ledger;
  const { periods = 'latest' } = job;
  let state = known;
  if (periods !== state.periods) {
    const today = dateText(dateAt(Math.max(clock.now(), startedAt), jobSchedule(settings).timeZone));
    const billedBefore = periods === 'each' && state.periods === undefined && (await lastRanEach(ledger));
    const begun = { billingSince: billedBefore ? dateText(0) : today };
    const ended = { billingSince: undefined, billFrom: undefined };
    // Two tasks may begin at once, on either side of midnight. The second must not change the day and so lift a halt.
    const fields = { periods, ...(periods === 'each' ? begun : ended) };
    state = await changeJobState(table, fields, 'NOT #periods = :periods');
  }
  const billingHalt = haltOverBilling(ledger, job, state);
  return billingHalt?.reason === state.billingHalt?.reason ? state : changeJobState(table, { billingHalt });
}

/** Lifts a halt over billing, and gives the first date that any store now owes. It gives null for a job that does not bill. */
export async function approveBilling({ table }: Ledger, job: Billing, date: string): Promise<string | null> {
  if (job.periods !== 'each') return null;
  const state = await changeJobState(table, { billFrom: date, billingHalt: undefined });
  return firstBilledDate(job, state) ?? date;
}

/** The first date that any store owes: the job's own, unless an operator has given a later one. */
export function firstBilledDate(
  { firstPeriod }: Billing,
  { billFrom = '' }: Pick<JobState, 'billFrom'>,
): string | undefined {
  return firstPeriod !== undefined && billFrom > firstPeriod.trim() ? billFrom : firstPeriod;
}

function haltOverBilling({ clock, settings }: Ledger, job: Billing, state: JobState): Halt | undefined {
  const { billingSince = '', billFrom } = state;
  const first = job.firstPeriod?.trim() ?? '';
  // A follower runs only what its leader has run.
  if (settings.after !== undefined || billFrom !== undefined || first >= billingSince) return undefined;
  return {
    at: clock.now(),
    reason:
      `Its firstPeriod is ${first}, but its ledger knows of no billing before ${billingSince}. ` +
      'Something else may have billed the time between, such as this job under another name.',
    remedy:
      `Give the first date that has not been billed: daywheel resume ${settings.jobName} --bill-from DATE. ` +
      `If nothing has been, that is ${first}.`,
  };
}

/** Format 2 noted no date, but its slot records say under which `periods` they ran. */
async function lastRanEach(ledger: Ledger): Promise<boolean> {
  const records = await readSlotRecords(ledger, 0, ledger.clock.now() + 1);
  const [last] = records.filter(({ rosterKey }) => rosterKey).sort((a, b) => b.startedAt - a.startedAt);
  return last?.each === true;
}
