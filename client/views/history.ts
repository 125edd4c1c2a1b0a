import { progressOf, readRecord } from '../../ledger/store/index.ts';
import {
  readStoreStatus,
  resolveStoreId,
  type StoreFacts,
  type StoreStatusRead,
} from '../../tasks/for-client.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { checkStoreId } from '../errors.ts';
import { storeActions, type ActionReport } from './actions.ts';
import { reportAdjustment, reportRun, type RunReport } from './run-report.ts';

export type { StoreState } from '../../ledger/store/index.ts';

/** What the ledger knows of one store. Times are ISO 8601. */
export interface StoreHistory extends StoreFacts {
  readonly job: string;
  /** Newest first. */
  readonly runs: RunReport[];
  /** Who did what to it, newest first. */
  readonly actions: ActionReport[];
}

/** Finds a store by the ID or label that someone typed. One that has never run has no runs, which is no error. */
export async function storeHistory(job: DeployedJob, given: unknown): Promise<StoreHistory> {
  return historyFrom(job, await readStoreStatus(job, checkStoreId(given)));
}

export async function historyFrom(
  job: DeployedJob,
  { facts, history, reach }: StoreStatusRead,
): Promise<StoreHistory> {
  const { record, periods } = history;
  const runs = [
    ...reach.missed.map((missed): RunReport => ({ ...missed, outcome: 'notReached', attempts: 0 })),
    ...periods.flatMap((period) => reportRun(job, record, period) ?? []).reverse(),
  ];
  const since = job.clock.now() - job.settings.retention;
  const adjustments = record.account?.adjustments ?? [];
  for (const row of adjustments.filter(({ at }) => at > since).map(reportAdjustment)) {
    const older = runs.findIndex(({ at }) => at !== undefined && at < row.at!);
    runs.splice(older === -1 ? runs.length : older, 0, row);
  }
  return { job: job.name, ...facts, runs, actions: await storeActions(job, facts.storeId) };
}

/**
 * What the store's unfinished run has said of itself. It reads little more than the store's record, so it suits a poll.
 * @param since A run that nothing has worked on since this time, in epoch milliseconds, is left out.
 */
export async function storeProgress(
  job: DeployedJob,
  typed: string,
  since: number,
): Promise<StoreFacts['progress']> {
  return progressOf(await readRecord(job, await resolveStoreId(job, typed)), since);
}
