import { readJobActions, readStoreActions, type ActionRow, type Deed } from '../../ledger/job/index.ts';
import { formatTime } from '../../workflows/schedule/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';

/** Something that a person or an app did to a job or a store. An erasure has no `storeId`, and its `detail` is a hash of the ID. */
export interface ActionReport extends Omit<ActionRow, 'at'> {
  /** In ISO 8601. */
  readonly at: string;
}

export type ActionName = Deed['action'];

/** How many rows a list has at most. */
const LISTED_ACTIONS = 100;

/** What was last done to the job and its stores, within `retention`, newest first. */
export async function jobActions(job: DeployedJob): Promise<ActionReport[]> {
  return (await readJobActions(job, LISTED_ACTIONS)).map(reportOf);
}

export async function storeActions(job: DeployedJob, storeId: string): Promise<ActionReport[]> {
  return (await readStoreActions(job, storeId, LISTED_ACTIONS)).map(reportOf);
}

/** The latest reason that was given for the pause that began at this time, in epoch milliseconds. */
export async function reasonForPause(job: DeployedJob, pausedAt: number): Promise<string | undefined> {
  const since = (await readJobActions(job, LISTED_ACTIONS)).filter(({ at }) => at >= pausedAt);
  return since.find(({ action, reason }) => reason && (action === 'pause' || action === 'stop'))?.reason;
}

function reportOf(row: ActionRow): ActionReport {
  return { ...row, at: formatTime(row.at) };
}
