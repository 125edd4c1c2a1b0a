import pMap from 'p-map';
import { roundKey } from '../../ledger/store/index.ts';
import { followerExecutionName } from '../../tasks/for-client.ts';
import { executionArnOf, machineBeside } from '../../workflows/job/index.ts';
import { formatTime, SECOND } from '../../workflows/schedule/index.ts';
import { loadJob, type DeployedJob } from '../aws/deployed-job.ts';
import { explain } from '../errors.ts';
import { follow, type Outcome } from './follow.ts';
import { readHooks, type HookTrouble } from '../health/hooks.ts';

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
  // Only a round that judged its stores starts the followers, and a run on demand is in no slot.
  const judged = outcomes.filter(({ failed, onDemand }) => failed !== undefined && !onDemand);
  for (const name of judged.length > 0 ? job.followers : []) {
    const stateMachineArn = machineBeside(job.stateMachineArn, name);
    const follower = await loadJob(job.connection, { name, stateMachineArn }).catch((error: unknown) => {
      aftermath.followers.push({ job: name, slots: [], problem: explain(error).message });
    });
    if (!follower) continue;
    const rounds = judged.map(({ executionArn, redriveCount }) => ({
      executionArn: executionArnOf(
        stateMachineArn,
        followerExecutionName(roundKey(executionArn, redriveCount)),
      ),
      redriveCount: 0,
    }));
    const slots = await pMap(rounds, (round) => follow(follower, round, { signal }), { concurrency: 4 });
    const further = await awaitAftermath(follower, slots, since, signal);
    aftermath.followers.push({ job: name, slots }, ...further.followers);
    aftermath.hooks.push(...further.hooks);
  }
  for (let looks = 1; ; looks++) {
    const { trouble, running } = await readHooks(job);
    if (running === 0) {
      aftermath.hooks.push(
        ...trouble.filter(({ at }) => at >= formatTime(since)).map((one) => ({ ...one, job: job.name })),
      );
      return aftermath;
    }
    await job.clock.sleep(Math.min(2 * SECOND, 100 * looks), signal);
  }
}
