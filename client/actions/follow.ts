import { DescribeMapRunCommand } from '@aws-sdk/client-sfn';
import { readSlotRecord, type RoundRef, type Tally } from '../../ledger/slots/index.ts';
import { needsNothingMore, type ErrorInfo } from '../../ledger/store/index.ts';
import {
  countIn,
  listFailures,
  packSizes,
  readLines,
  readStores,
  tallyOf,
  type FailedStore,
  type RoundState,
} from '../../tasks/for-client.ts';
import { sum } from '../../workflows/collections.ts';
import { MINUTE, SECOND } from '../../workflows/schedule/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { Trace } from '../aws/execution-trace.ts';
import { describeExecution, executionUrl, type Execution } from '../aws/executions.ts';
import { OperationError } from '../errors.ts';
import { readStandings } from '../health/red-slots.ts';

/** How a round ended. The counts are absent when it ended before it could judge its stores. */
export interface Outcome extends RoundRef, Partial<Readonly<Tally>> {
  readonly slot?: string | undefined;
  /** Set when the execution ran one store, as the job spells it. */
  readonly storeId?: string | undefined;
  readonly onDemand?: true | undefined;
  /** `held` was for one store, whose work is not done because it is paused, needs action or waits for its leader. */
  readonly state: 'green' | 'red' | 'held';
  readonly failed?: number | undefined;
  /** How many of the succeeded and skipped had finished before this round, and so did not run in it, if that is known. */
  readonly alreadyDone?: number | undefined;
  readonly error?: ErrorInfo | undefined;
  /** Names the first few stores that failed, with their errors. */
  readonly failures?: string | undefined;
  readonly durationMs: number;
  readonly url?: string | undefined;
}

/** How far a round has come. While a pass runs, `done` is estimated from its finished children. */
interface Advance {
  readonly done: number;
  readonly stores: number;
  readonly pass: number;
}

/** How to wait for a round. */
export interface Following {
  /** Ends the waiting, not the execution. */
  readonly signal?: AbortSignal | undefined;
  /** Costs two more calls for each look at the execution. */
  readonly onAdvance?: ((advance: Advance) => void) | undefined;
  /** Is called once, when an execution for one store has found it in the job's source. */
  readonly onFound?: ((storeId: string) => Promise<void>) | undefined;
}

type Counts = Pick<Outcome, keyof Tally | 'failed' | 'failures'>;

/** Waits for a round's end, and says how it went. */
export async function follow(job: DeployedJob, round: RoundRef, how: Following): Promise<Outcome> {
  const trace = new Trace(job.connection.sfn, round.executionArn);
  let { onFound } = how;
  const readTrace = async (): Promise<void> => {
    const { storeId, rosterKey } = (await trace.read()).latest;
    if (storeId === undefined || rosterKey === undefined) return;
    await onFound?.(storeId);
    onFound = undefined;
  };
  const execution = await waitForEnd(job, round, how, async () => {
    if (onFound ?? how.onAdvance) await readTrace();
    const advance = how.onAdvance && (await advanceOf(job, trace));
    if (advance) how.onAdvance?.(advance);
  });
  const { executionArn, redriveCount, request, error, roundAt, stoppedAt = roundAt } = execution;
  await readTrace();
  const { latest, passes } = trace;
  const counts = await countsOf(job, execution, latest);
  // A redrive of an aborted execution first finishes the old pass, and those stores would pass for done before.
  const first = passes.find((pass) => pass.round === redriveCount + 1);
  const storeId = (request?.stores?.length ?? 1) > 1 ? undefined : (latest.storeId ?? request?.storeId);
  return {
    slot: latest.slot?.time,
    storeId,
    state: stateOf({ storeId, error, ...counts }),
    ...counts,
    alreadyDone: counts && !first?.resumed ? first?.done : undefined,
    error,
    durationMs: stoppedAt - roundAt,
    executionArn,
    redriveCount,
    url: executionUrl(job, executionArn),
  };
}

/** The execution of a store that is paused, needs action or waits for its leader succeeds, although the store's work is not done. */
export function stateOf(outcome: Partial<Outcome>): Outcome['state'] {
  const { storeId, error, paused, needsAction, awaitingLeader } = outcome;
  if (error) return 'red';
  return storeId !== undefined && (paused || needsAction || awaitingLeader) ? 'held' : 'green';
}

/** Looks are further apart the longer the wait has lasted. It gives how long that was. */
export async function waitToLookAgain(
  { clock, connection }: DeployedJob,
  startedAt: number,
  signal?: AbortSignal,
): Promise<number> {
  const [shortest, longest] = connection.local ? [25, 250] : [200, 2 * SECOND];
  const waited = clock.now() - startedAt;
  await clock.sleep(Math.min(longest, shortest + waited / 10), signal);
  return waited;
}

/** Waits until the round's execution has ended. `look` is called each time that it is found running. */
async function waitForEnd(
  job: DeployedJob,
  round: RoundRef,
  { signal }: Following,
  look: () => Promise<void>,
): Promise<Execution> {
  for (const startedAt = job.clock.now(); ;) {
    const waited = await waitToLookAgain(job, startedAt, signal);
    const execution = await describeExecution(job, round.executionArn);
    // DescribeExecution is eventually consistent: at first it may not know of the start, or of the redrive.
    if (!execution || execution.redriveCount < round.redriveCount) {
      if (waited < MINUTE) continue;
      throw new OperationError(`Step Functions does not report the execution ${round.executionArn}.`);
    }
    if (execution.status !== 'RUNNING') return execution;
    await look();
  }
}

async function countsOf(
  job: DeployedJob,
  execution: Execution,
  state: Partial<RoundState>,
): Promise<Counts | undefined> {
  const { executionArn, redriveCount, error } = execution;
  if (!state.round || (error && error.name !== 'StoresFailed')) return undefined;
  const progress = state as RoundState;
  if (!error) return { ...tallyOf(progress), failed: 0 };
  if (progress.storeId !== undefined) return countNamed(job, progress);
  const { summary } = (await readSlotRecord(job, progress.slot)) ?? {};
  // A later execution may have taken the slot's record, and then only the error tells of this one.
  if (summary?.executionArn !== executionArn || summary.redriveCount !== redriveCount) return undefined;
  const report = await readLines<FailedStore>(job.files, summary.reportKey);
  return { ...tallyOf(summary), failed: summary.failed, failures: listFailures(report, summary.failed) };
}

/** An execution that was given its stores by name leaves no summary, so their records are asked. */
async function countNamed(job: DeployedJob, progress: RoundState): Promise<Counts> {
  const tally: Tally = { succeeded: 0, skipped: 0 };
  const failed: FailedStore[] = [];
  const found = readStandings(job, await readStores(job.files, progress.rosterKey), progress.round);
  for await (const { store, state, error } of found) {
    if (state === 'unselected') tally.skipped++;
    else if (needsNothingMore(state) || state === 'needsAction') countIn(tally, state);
    else if (state === 'waitingForLeader') countIn(tally, 'awaitingLeader');
    else failed.push({ storeId: store.id, label: store.label, error });
  }
  return { ...tally, failed: failed.length, failures: listFailures(failed, failed.length) };
}

async function advanceOf(job: DeployedJob, { passes }: Trace): Promise<Advance | undefined> {
  const { number, end, mapRunArn, done = 0, due = 0, children = 0 } = passes.at(-1) ?? {};
  if (number === undefined || end?.error) return undefined;
  const run = mapRunArn ? await job.connection.sfn.send(new DescribeMapRunCommand({ mapRunArn })) : undefined;
  const ended = (run?.executionCounts?.succeeded ?? 0) + (run?.executionCounts?.failed ?? 0);
  // The large packs come first, so the children's own count would lag.
  const sizes = packSizes(due, job.settings);
  const reached = sizes.slice(0, Math.round((sizes.length * ended) / (children || 1)));
  return { done: done + sum(reached), stores: done + due, pass: number };
}
