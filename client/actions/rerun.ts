import pMap from 'p-map';
import { forgottenBefore, readJobState } from '../../ledger/job/index.ts';
import { periodKey, readHistory, rerunOf } from '../../ledger/store/index.ts';
import type { RosterStore } from '../../tasks/for-client.ts';
import { slotAt, slotStart, type Placing, type Slot } from '../../workflows/schedule/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { startExecution } from '../aws/executions.ts';
import { surveyFleet } from '../aws/survey.ts';
import { UsageError } from '../errors.ts';
import { unrecorded } from './action-record.ts';
import { follow, type Outcome } from './follow.ts';
import { runNow } from './request-run.ts';
import { addToBatch, beginAction, workThrough, type Queueing } from './slot-queue.ts';

/** Stores whose runs in one slot and period are to be done again. */
interface RerunBatch {
  readonly slot: Slot;
  readonly period: string;
  /** When the period starts, which puts the batches in order. */
  readonly start: number;
  readonly storeIds: string[];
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
  let [runs, stores] = [0, 0];
  const keptFrom = forgottenBefore(job, await readJobState(job.table));
  const planStore = async (entry: RosterStore, placing: Placing): Promise<void> => {
    const { record } = await readHistory(job, entry.id);
    const terms = {
      entry,
      placing,
      takesRequests: Boolean(job.settings.onDemand),
      keptFrom,
      now: job.clock.now(),
    };
    const runsBefore = runs;
    for (const run of record.runs) {
      const again = run.codes.includes(code) && run.at < before && rerunOf(record, run, terms);
      if (!again) continue;
      runs++;
      const { id: period, start } = run.period;
      const slot = slotAt(again.at, job.settings);
      const key =
        again.since === undefined ? `${slot.time} ${period}` : `${periodKey(run.period)} ${entry.id}`;
      addToBatch(batches, key, { period, start, storeIds: [entry.id], slot, onDemandSince: again.since });
    }
    if (runs > runsBefore) stores++;
  };
  for await (const { entries, placing } of surveyFleet(job, job.clock.now())) {
    await pMap(entries, (entry) => planStore(entry, placing), { concurrency: HISTORIES_AT_ONCE });
  }
  const inOrder = [...batches.values()].sort(
    (a, b) => a.start - b.start || slotStart(a.slot) - slotStart(b.slot),
  );
  return { code, before, runs, stores, followers: job.followers, batches: inOrder };
}

/** Forces the plan's runs, and waits for them. A period's runs all end before the next period's begin. */
export async function rerun(job: DeployedJob, plan: RerunPlan, queueing: Queueing = {}): Promise<Outcome[]> {
  const { batches, before, code, runs } = plan;
  const detail = `${runs} ${runs === 1 ? 'run' : 'runs'} of version ${code}`;
  if (batches.length > 0) await beginAction(job, { action: 'rerun', detail });
  const force = new Date(before).toISOString();
  const redo = async ({
    slot,
    period,
    storeIds: stores,
    onDemandSince: since,
  }: RerunBatch): Promise<Outcome> =>
    since === undefined
      ? follow(job, await startExecution(job, 'rerun', { at: slot.time, stores, period, force }), queueing)
      : runNow(unrecorded(job), stores[0]!, { ...queueing, since });
  const outcomes: Outcome[] = [];
  while (outcomes.length < batches.length) {
    const left = batches.slice(outcomes.length);
    const next = left.findIndex(({ period }) => period !== left[0]!.period);
    outcomes.push(...(await workThrough(job, next === -1 ? left : left.slice(0, next), queueing, redo)));
  }
  return outcomes;
}
