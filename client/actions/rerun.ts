import pMap from 'p-map';
import { forgottenBefore, readJobState } from '../../ledger/job/index.ts';
import { periodKey, readHistory, rerunOf } from '../../ledger/store/index.ts';
import type { RosterStore } from '../../tasks/for-client.ts';
import { slotAt, slotStart, type Placing, type Slot } from '../../workflows/schedule/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { startExecution } from '../aws/executions.ts';
import { surveyFleet } from '../aws/survey.ts';
import { UsageError } from '../errors.ts';
import { readTrouble } from '../health/trouble.ts';
import { unrecorded } from './action-record.ts';
import { follow, type Following, type Outcome } from './follow.ts';
import { runNow } from './request-run.ts';
import { addToBatch, beginAction, workThrough, type Queueing } from './slot-queue.ts';

/** Stores whose runs in one slot and period are to be done again. */
interface Batch {
  readonly slot: Slot;
  readonly period: string;
  readonly storeIds: string[];
}

interface RerunBatch extends Batch {
  /** When the period starts, which puts the batches in order. */
  readonly start: number;
  /** For a run on demand, the start of the window that the new one must cover. */
  readonly onDemandSince?: number | undefined;
}

/** The runs that one version of the code has touched. */
export interface RerunPlan {
  readonly code: string;
  /** Runs that ended after this time, in epoch milliseconds, are left alone. */
  readonly before: number;
  readonly runs: number;
  readonly stores: number;
  /** The jobs that follow this one. They run again for the same stores and periods. */
  readonly followers: readonly string[];
  /** Oldest first. */
  readonly batches: RerunBatch[];
}

const HISTORIES_AT_ONCE = 24;

/**
 * Finds, among the stores that the job selects, the runs within `retention` that the version has worked on. It changes nothing.
 * A run that other code has redone no longer counts, so after an interruption this finds what is left.
 */
export async function planRerun(
  job: DeployedJob,
  typed: string,
  before: number = job.clock.now(),
): Promise<RerunPlan> {
  const code = String(typed ?? '').trim();
  if (code === '') throw new UsageError("The code version is empty. Give one from a store's history.");
  const batches = new Map<string, RerunBatch>();

  const keptFrom = forgottenBefore(job, await readJobState(job.table));
  const takesRequests = Boolean(job.settings.onDemand);
  const planStore = async (entry: RosterStore, placing: Placing): Promise<void> => {
    const { record } = await readHistory(job, entry.id);
    const terms = { entry, placing, takesRequests, keptFrom, now: job.clock.now() };

    for (const run of record.runs) {
      const again = run.codes.includes(code) && run.at < before && rerunOf(record, run, terms);
      if (!again) continue;

      const { id: period, start } = run.period;
      const slot = slotAt(again.at, job.settings);
      const key =
        again.since === undefined ? `${slot.time} ${period}` : `${periodKey(run.period)} ${entry.id}`;
      addToBatch(batches, key, { period, start, storeIds: [entry.id], slot, onDemandSince: again.since });
    }
  };
  for await (const { entries, placing } of surveyFleet(job, job.clock.now())) {
    await pMap(entries, (entry) => planStore(entry, placing), { concurrency: HISTORIES_AT_ONCE });
  }
  const inOrder = [...batches.values()].sort(
    (a, b) => a.start - b.start || slotStart(a.slot) - slotStart(b.slot),
  );
  const ids = inOrder.flatMap(({ storeIds }) => storeIds);
  const [runs, stores] = [ids.length, new Set(ids).size];
  return { code, before, runs, stores, followers: job.followers, batches: inOrder };
}

/** Forces the plan's runs, and waits for them. A period's runs all end before the next period's begin. */
export async function rerun(job: DeployedJob, plan: RerunPlan, queueing: Queueing = {}): Promise<Outcome[]> {
  const { batches, before, code, runs } = plan;
  const detail = `${runs} ${runs === 1 ? 'run' : 'runs'} of version ${code}`;
  if (batches.length > 0) await beginAction(job, { action: 'rerun', detail });
  const redo = ({ onDemandSince: since, ...batch }: RerunBatch): Promise<Outcome> =>
    since === undefined
      ? forceBatch(job, 'rerun', batch, before, queueing)
      : runNow(unrecorded(job), batch.storeIds[0]!, { ...queueing, since });
  const outcomes: Outcome[] = [];
  while (outcomes.length < batches.length) {
    const left = batches.slice(outcomes.length);
    const next = left.findIndex(({ period }) => period !== left[0]!.period);
    outcomes.push(...(await workThrough(job, next === -1 ? left : left.slice(0, next), queueing, redo)));
  }
  return outcomes;
}

/** The runs that could not start within `maxLateness`, and whose stores have not run since. */
interface ExpiredRuns {
  /** Runs that ended after this time, in epoch milliseconds, are left alone. */
  readonly before: number;
  readonly stores: number;
  /** Oldest first. Stores of one slot and period share an execution. */
  readonly batches: Batch[];
}

/** It changes nothing. A follower whose runs expired with its leader's has none, since it runs when the leader has. */
export async function findExpiredRuns(job: DeployedJob, before = job.clock.now()): Promise<ExpiredRuns> {
  const failures = job.settings.maxLateness === undefined ? [] : (await readTrouble(job)).failures;
  const expired = failures.filter(({ kind, recovered }) => kind === 'expired' && !recovered);
  const batches = new Map<string, Batch>();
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
  return workThrough(job, runs.batches, how, (batch) => forceBatch(job, 'late', batch, runs.before, how));
}

async function forceBatch(
  job: DeployedJob,
  verb: string,
  { slot, period, storeIds: stores }: Batch,
  before: number,
  how: Following,
): Promise<Outcome> {
  const input = { at: slot.time, stores, period, force: new Date(before).toISOString() };
  return follow(job, await startExecution(job, verb, input), how);
}
