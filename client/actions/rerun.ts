import pMap from 'p-map';
import { forgottenBefore, readJobState } from '../../ledger/job/index.ts';
import {
  isFinished,
  isOnDemand,
  isOwed,
  isUnfinished,
  readHistory,
  requestedAt,
  type Run,
  type StoreRecord,
} from '../../ledger/store/index.ts';
import type { RosterStore } from '../../tasks/for-client.ts';
import { slotAt, slotStart, visitOfPeriod, type Placing, type Slot } from '../../workflows/schedule/index.ts';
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
    const touched = record.runs.filter(
      (run) =>
        run.codes.includes(code) &&
        run.at < before &&
        isCurrent(job, record, run, placing) &&
        // The steps of an owed period that was settled before this may have expired.
        !(isOwed(run) && isFinished(run) && run.at <= keptFrom),
    );
    stores += Math.sign(touched.length);
    runs += touched.length;
    for (const run of touched) {
      const { id: period, start } = run.period;
      const slot = slotAt(timeToRedo(job, entry, run, placing), job.settings);
      const onDemandSince =
        isOnDemand(run) && run.status === 'succeeded' ? (run.window.since ?? 0) : undefined;
      const key = isOnDemand(run) ? `${requestedAt(run)} ${entry.id}` : `${slot.time} ${period}`;
      addToBatch(batches, key, { period, start, storeIds: [entry.id], slot, onDemandSince });
    }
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

/** Whether the job as it is deployed can redo the run, and no later run on demand has covered it already. */
function isCurrent({ settings }: DeployedJob, { runs }: StoreRecord, run: Run, placing: Placing): boolean {
  if (!isOnDemand(run)) return isOwed(run) === (placing.periods === 'each');
  if (!settings.onDemand || run.status !== 'succeeded') return false;
  const covers = (other: Run): boolean =>
    other.status === 'succeeded' &&
    requestedAt(other) > run.window.until &&
    (other.window.since ?? 0) <= (run.window.since ?? 0);
  return !runs.some(covers);
}

/** A time within the slot in which the run is to be done again. */
function timeToRedo({ clock }: DeployedJob, entry: RosterStore, run: Run, placing: Placing): number {
  // An owed period is named by its ID, and belongs to no slot.
  if (isOwed(run)) return clock.now();
  if (run.status === 'succeeded') return run.window.until;
  if (isUnfinished(run)) return slotStart(run.slot);
  return Math.min(run.at, slotStart(visitOfPeriod(entry, run.period.start, placing).slot));
}
