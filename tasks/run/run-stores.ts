import pMap from 'p-map';
import {
  checkRetention,
  firstBilledDate,
  forgottenBefore,
  haltedError,
  readJobState,
  trialOf,
  type JobState,
} from '../../ledger/job/index.ts';
import {
  eachOf,
  isFinishedStatus,
  owedPeriods,
  readRecord,
  whyFailed,
  type Run,
} from '../../ledger/store/for-tasks.ts';
import { CHILD_WAITS, WorkflowError, type Job } from '../../workflows/job/index.ts';
import { describeError } from '../shared/error-info.ts';
import { storesOfPack, type PackItem } from '../shared/pack-item.ts';
import { ledgerUnavailable, pausedError } from '../shared/refusals.ts';
import { listFailures, type FailedStore } from '../shared/report.ts';
import type { ExecutionRound } from '../shared/round-state.ts';
import type { Services } from '../shared/services.ts';
import type { RosterStore } from '../shared/store-lists.ts';
import { runStore, type RunEnd } from './run-store.ts';
import { createTask, type Invocation, type RunServices, type Task } from './task.ts';

/** A Map item, as Run stores gets it. */
export interface RunEvent extends PackItem {
  readonly round: ExecutionRound;
  /** The child execution's ARN. */
  readonly child: string;
}

/** How many stores ended in which way. It is shown in the child execution; decisions come from the ledger. */
export type RunCounts = Partial<Record<Run['status'] | 'alreadyDone' | 'notDue' | 'handedBack', number>>;

/** A store whose attempt ended in neither a success nor a skip. */
type Troubled = FailedStore & { readonly run: Run };

/** Runs a pack of stores, `parallelism` at a time, and hands back those that there is no time for. */
export async function runStores(
  services: RunServices,
  job: Job,
  event: RunEvent,
  invocation: Invocation,
): Promise<RunCounts> {
  const { settings, logger } = services;
  const { round } = event;
  // An execution from before an upgrade may have no details, and Select bucket refuses it next.
  if (!event.details) return { handedBack: event.storeIds.length };
  const stores = storesOfPack(event);
  // After a deploy the handler may mistake this round's periods for another kind. Select bucket says so next.
  const fits =
    round.each === eachOf(job) && stores.every(({ period }) => (period?.kind === 'owed') === !!round.each);
  if (!fits || !(await checkRound(services, job, round, stores))) return { handedBack: stores.length };

  const alone = stores.length === 1;

  const task = createTask(services, job, invocation, { round, alone, executionArn: event.child });
  const counts: RunCounts = {};
  const troubled: Troubled[] = [];
  const faults: unknown[] = [];
  const mayGoOn = (): boolean => faults.length === 0 && task.pace.hasTime() && !task.limitIsFull;
  const count = (status: keyof RunCounts): void => void (counts[status] = (counts[status] ?? 0) + 1);
  const runOne = async (store: RosterStore): Promise<void> => {
    if (!mayGoOn()) return count('handedBack');
    const run = await runWithBacklog(task, store, mayGoOn);
    if (typeof run === 'string') return count(isFinishedStatus(run) ? 'alreadyDone' : 'notDue');
    count(run.status);
    if (run.status === 'succeeded' || run.status === 'skipped') return;
    troubled.push({ storeId: store.id, label: store.label, error: whyFailed(run, settings), run });
  };
  // Every store ends before anything is thrown, so that no handler is left running.
  const concurrency = settings.parallelism;
  await pMap(stores, (store) => runOne(store).catch((fault) => faults.push(fault)), { concurrency });
  // A line for each success would be a tenth of a big job's bill, and the ledger has them all.
  if (!alone && counts.succeeded) logger.info('Stores succeeded', { count: counts.succeeded });
  if (faults.length > 0) throw faults[0];

  signalChild(troubled, alone);
  return counts;
}

/** Runs the store, and then each further period that it owes, until one is left unsettled. It gives how the last one ended. */
async function runWithBacklog(task: Task, store: RosterStore, mayGoOn: () => boolean): Promise<RunEnd> {
  const { id, owedUntil } = store;
  let ended = await runStore(task, store);
  // A child that retries has the same input, so a period that was settled before counts like one that is settled now.
  while (owedUntil && isFinishedStatus(typeof ended === 'string' ? ended : ended.status) && mayGoOn()) {
    const record = await readRecord(task.services, id).catch(ledgerUnavailable);
    const [period] = owedPeriods(record, owedUntil, 1);
    if (!period) break;
    ended = await runStore(task, { ...store, period });
  }
  return ended;
}

/** Throws what makes the child execution red, or makes it retry a lone store after a short wait. */
function signalChild(troubled: readonly Troubled[], alone: boolean): void {
  const failures = troubled.filter(({ run }) => run.status !== 'waiting');
  if (failures.length > 0) throw new WorkflowError('StoreFailed', listFailures(failures, failures.length));
  const run = troubled[0]?.run;
  if (!alone || run?.status !== 'waiting') return;
  const wait = (run.notBefore ?? run.at) - run.at;
  // With no wait in the run, `runAfter` has left the backoff to the child's Retry, which `childRetries` sets.
  if (run.why === 'threw' && wait === 0) throw new WorkflowError('StoreError', listFailures(troubled, 1));
  if (run.why === 'retryAfter' && wait > 0 && wait <= CHILD_WAITS.longestRetryAfter) {
    throw new WorkflowError('ShortWait', `The store asked to wait ${wait / 1000} s.`);
  }
}

/**
 * Repeats Select bucket's checks of billing, retention and the pause, since the redrive of an aborted execution goes straight back into its Map.
 * @returns False if a version that is on trial has been deployed since the pass's stores were chosen, or the first date to bill has changed.
 * @throws PastRetention, JobHalted or JobPaused.
 */
async function checkRound(
  services: Services,
  job: Job,
  round: ExecutionRound,
  stores: readonly RosterStore[],
): Promise<boolean> {
  const jobState = await readJobState(services.table).catch(ledgerUnavailable);
  if (jobState.billingHalt) throw haltedError(jobState.billingHalt);
  if (round.redo?.force) {
    // Only its row of history says that a run is this force's own, and a store with no row would be forced again.
    const keptFrom = forgottenBefore(services, jobState);
    for (const { period } of stores) checkRetention(round, keptFrom, period);
  }
  await refuseRedriveInPause(services, round, jobState);
  if (round.billsFrom && round.billsFrom !== firstBilledDate(job, jobState)) return false;
  return round.chosenFor === services.codeVersion || !trialOf(services, jobState);
}

/** A pause lets a round that has begun go on, and only Step Functions can tell its children from a redrive's. */
async function refuseRedriveInPause(
  { settings, describeExecution }: Services,
  { executionArn, redriveCount }: ExecutionRound,
  { pausedAt }: JobState,
): Promise<void> {
  if (pausedAt === undefined) return;
  const paused = pausedError(settings.jobName, pausedAt);

  const execution = await describeExecution(executionArn).catch((error: unknown) => {
    const why = `Step Functions did not say whether this round may go on (${describeError(error).message}).`;
    throw new WorkflowError('JobPaused', `${why} ${paused.message}`);
  });
  // Just after a redrive the answer may still be the old one, which says ABORTED.
  if (execution?.status !== 'RUNNING' || (execution.redriveCount ?? 0) > redriveCount) throw paused;
}
