import pMap from 'p-map';
import type { Tally } from '../../ledger/slots/index.ts';
import { roundKey } from '../../ledger/store/index.ts';
import { followerExecutionName, tallyOf } from '../../tasks/for-client.ts';
import { executionArnOf, machineBeside } from '../../workflows/job/index.ts';
import { formatTime } from '../../workflows/schedule/index.ts';
import { loadJob, type DeployedJob } from '../aws/deployed-job.ts';
import { describeExecution } from '../aws/executions.ts';
import { explain } from '../errors.ts';
import { readHooks, type HookTrouble } from '../health/hooks.ts';
import { follow, waitToLookAgain, type Outcome } from './follow.ts';

/** What the rounds of one job set going. */
export interface Aftermath {
  /** The jobs that follow it, and those that follow them. `problem` says why one could not be watched. */
  readonly followers: { readonly job: string; readonly slots: Outcome[]; readonly problem?: string }[];
  /** The hooks, of any of these jobs, that went wrong meanwhile. */
  readonly hooks: (HookTrouble & { readonly job: string })[];
}

/**
 * Waits for the followers and the hooks that these rounds have started.
 * @param since When the rounds began, in epoch milliseconds.
 */
export async function awaitAftermath(
  job: DeployedJob,
  outcomes: readonly Outcome[],
  since: number,
  signal?: AbortSignal,
): Promise<Aftermath> {
  const aftermath: Aftermath = { followers: [], hooks: [] };
  const led = await pMap(outcomes, (outcome) => startedFollowers(job, outcome), { concurrency: 4 });
  const judged = outcomes.filter((_, index) => led[index]);
  for (const name of judged.length > 0 ? job.followers : []) {
    const stateMachineArn = machineBeside(job.stateMachineArn, name);
    const follower = await loadJob(job.connection, { name, stateMachineArn }).catch((error: unknown) => {
      aftermath.followers.push({ job: name, slots: [], problem: explain(error).message });
    });
    if (!follower) continue;
    const followRound = ({ executionArn, redriveCount }: Outcome): Promise<Outcome> => {
      const own = executionArnOf(
        stateMachineArn,
        followerExecutionName(roundKey(executionArn, redriveCount)),
      );
      return follow(follower, { executionArn: own, redriveCount: 0 }, { signal });
    };
    const slots = await pMap(judged, followRound, { concurrency: 4 });
    const further = await awaitAftermath(follower, slots, since, signal);
    aftermath.followers.push({ job: name, slots }, ...further.followers);
    aftermath.hooks.push(...further.hooks);
  }
  for (const startedAt = job.clock.now(); ; await waitToLookAgain(job, startedAt, signal)) {
    const { trouble, running } = await readHooks(job);
    if (running > 0) continue;
    const recent = trouble.filter(({ at }) => at >= formatTime(since));
    aftermath.hooks.push(...recent.map((one) => ({ ...one, job: job.name })));
    return aftermath;
  }
}

/** Only a round that judged its stores starts them. A run on demand is in no slot, and a list of no stores gives them nothing to run. */
async function startedFollowers(job: DeployedJob, outcome: Outcome): Promise<boolean> {
  const { failed, onDemand, executionArn } = outcome;
  if (failed === undefined || onDemand || job.followers.length === 0) return false;
  if (failed > 0 || Object.values(tallyOf(outcome as Tally)).some(Boolean)) return true;
  return (await describeExecution(job, executionArn))?.request?.storeId === undefined;
}
