import type { Slot } from '../../workflows/schedule/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { startExecution } from '../aws/executions.ts';
import { readTrouble } from '../health/trouble.ts';
import { follow, type Outcome } from './follow.ts';
import { addToBatch, beginAction, workThrough, type Queueing } from './slot-queue.ts';

/** The runs that could not start within `maxLateness`, and whose stores have not run since. */
interface ExpiredRuns {
  /** Runs that ended after this time, in epoch milliseconds, are left alone. */
  readonly before: number;
  readonly stores: number;
  /** Oldest first. Stores of one slot and period share an execution. */
  readonly batches: { readonly slot: Slot; readonly period: string; readonly storeIds: string[] }[];
}

/** It changes nothing. A follower whose runs expired with its leader's has none, since it runs when the leader has. */
export async function findExpiredRuns(job: DeployedJob, before = job.clock.now()): Promise<ExpiredRuns> {
  const failures = job.settings.maxLateness === undefined ? [] : (await readTrouble(job)).failures;
  const expired = failures.filter(({ kind, recovered }) => kind === 'expired' && !recovered);
  const batches = new Map<string, ExpiredRuns['batches'][number]>();
  // A slot's report goes on naming a run after the store's next one has expired too, and only the latest is of use.
  const latest = new Map(expired.toReversed().map((failure) => [failure.storeId, failure]));
  for (const { storeId, slot, period } of latest.values()) {
    addToBatch(batches, `${slot.time} ${period!.id}`, { slot, period: period!.id, storeIds: [storeId] });
  }
  const inOrder = [...batches.values()].sort((a, b) => a.slot.time.localeCompare(b.slot.time));
  return { before, stores: latest.size, batches: inOrder };
}

/** Forces those runs by their stores' names, and waits for them. Forcing their slots would repeat the stores that were on time. */
export async function runExpired(
  job: DeployedJob,
  runs: ExpiredRuns,
  how: Queueing = {},
): Promise<Outcome[]> {
  if (runs.stores === 0) return [];
  const detail = `${runs.stores} ${runs.stores === 1 ? 'store' : 'stores'}`;
  await beginAction(job, { action: 'runExpired', detail });
  const force = new Date(runs.before).toISOString();
  return workThrough(job, runs.batches, how, async ({ slot, period, storeIds: stores }) =>
    follow(job, await startExecution(job, 'late', { at: slot.time, stores, period, force }), how),
  );
}
