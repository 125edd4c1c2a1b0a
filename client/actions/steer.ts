import { resyncJob } from '../../ledger/job/index.ts';
import { checkResync, sinceDetail, type Receipt, type Steered } from '../../tasks/for-client.ts';
import { timeOf } from '../../workflows/schedule/index.ts';
import type { DeployedJob, NamedJob } from '../aws/deployed-job.ts';
import { askFront } from '../aws/invoke.ts';
import { checkStoreId } from '../errors.ts';
import { recordDone, signatureOf } from './action-record.ts';

/** A store that will be read again. */
export interface Resynced {
  readonly job: string;
  readonly storeId: string;
  /** Its next window starts no later than this. Undefined stands for the beginning. */
  readonly since?: string | undefined;
  /** In a job with `onDemand`, the request for the run that does it. Otherwise the store's next slot does. */
  readonly receipt?: Receipt | undefined;
}

/** A store that has been paused or resumed. */
export interface StorePaused extends Steered {
  readonly job: string;
  readonly until?: string | undefined;
}

/** Says whether a resync would be taken, and changes nothing. */
export { checkResync };

/** Times are epoch milliseconds. */
type Since = { readonly since?: number | undefined };

export async function resync(job: NamedJob, given: unknown, { since }: Since = {}): Promise<Resynced> {
  const input = { storeId: checkStoreId(given), since, by: await signatureOf(job) };
  const { storeId, receipt } = await askFront(job, 'resync', input, 'note the resync');
  return { job: job.name, storeId, since: timeOf(since), receipt };
}

/** Has every store read again, each in its own next slot. */
export async function resyncAll(
  job: DeployedJob,
  { since }: Since = {},
): Promise<Pick<Resynced, 'job' | 'since'>> {
  await checkResync(job, since ?? 0);
  await resyncJob(job, Math.max(0, since ?? 0));
  await recordDone(job, { action: 'resyncAll', detail: sinceDetail(since ?? 0) });
  return { job: job.name, since: timeOf(since) };
}

export async function pauseStore(
  job: NamedJob,
  given: unknown,
  { reason, until }: { reason?: string | undefined; until?: number | undefined } = {},
): Promise<StorePaused> {
  const input = { storeId: checkStoreId(given), reason, until, by: await signatureOf(job) };
  const paused = await askFront(job, 'pauseStore', input, 'pause the store');
  return { job: job.name, ...paused, until: timeOf(until) };
}

/** `changed` is false if the store was not paused. */
export async function resumeStore(job: NamedJob, given: unknown): Promise<StorePaused> {
  const input = { storeId: checkStoreId(given), by: await signatureOf(job) };
  return { job: job.name, ...(await askFront(job, 'resumeStore', input, 'resume the store')) };
}
