import { firstBilledDate } from '../../ledger/job/billing-start.ts';
import { changeJobState } from '../../ledger/job/job-state.ts';
import type { Job } from '../../workflows/job/job.ts';
import type { Services } from '../shared/services.ts';

/** Asks the select function, which knows the job's `periods`, to bill from a date on. */
export interface ApproveBillingEvent {
  readonly action: 'approveBilling';
  /** As in `2027-01-02`. */
  readonly date: string;
}

/** Lifts a halt over billing, and gives the first date that any store now owes. It gives null for a job that does not bill. */
export async function approveBilling(
  { table }: Services,
  job: Job,
  { date }: ApproveBillingEvent,
): Promise<string | null> {
  if (job.periods !== 'each') return null;
  const state = await changeJobState(table, { billFrom: date, billingHalt: undefined });
  return firstBilledDate(job, state) ?? date;
}
