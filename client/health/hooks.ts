import pMap from 'p-map';
import { hookCalls, type HookName } from '../../ledger/job/index.ts';
import type { ErrorInfo } from '../../ledger/store/index.ts';
import { howEnded } from '../../tasks/for-client.ts';
import { formatTime } from '../../workflows/schedule/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { executionUrl } from '../aws/executions.ts';

/** Calls of a hook that threw, or an execution that could not make its calls. */
export interface HookTrouble {
  readonly hook: HookName;
  readonly at: string;
  /** How many calls threw. Undefined if the execution itself failed. */
  readonly count?: number | undefined;
  readonly error: ErrorInfo;
  readonly executionArn: string;
  readonly url?: string | undefined;
}

/** What has gone wrong with the job's hooks in the last three days, newest first, and how many executions are still calling them. */
export async function readHooks(job: DeployedJob): Promise<{ trouble: HookTrouble[]; running: number }> {
  const calls = (await hookCalls.all(job)).sort((a, b) => b.at - a.at);
  const ends = await pMap(
    calls,
    async ({ threw, inFlight, executionArn, at }) =>
      (!inFlight && threw?.error) || howEnded(job, executionArn, at),
    { concurrency: 10 },
  );
  const trouble = calls.flatMap(({ hook, at, threw, inFlight, executionArn }, index) => {
    const error = ends[index];
    if (typeof error !== 'object') return [];
    const count = inFlight ? undefined : threw?.count;
    return { hook, at: formatTime(at), count, error, executionArn, url: executionUrl(job, executionArn) };
  });
  return { trouble, running: ends.filter((end) => end === undefined).length };
}
