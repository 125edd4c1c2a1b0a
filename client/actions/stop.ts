import pMap from 'p-map';
import { StopExecutionCommand } from '@aws-sdk/client-sfn';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { listExecutions } from '../aws/executions.ts';
import { sum } from '../../workflows/collections.ts';
import { readSlots, spanSince } from '../health/slot-states.ts';
import { recordDone, unrecorded } from './action-record.ts';
import { pause, type Paused } from './pause.ts';

/** What `stop` would cut off. */
export interface Activity {
  readonly executions: string[];
  /** On the rosters of the running slots. */
  readonly stores: number;
}

/** A job that is paused, with nothing running but Lambdas that had started. */
export interface Stopped extends Paused {
  /** The ARNs of the executions that were aborted. Their slots are red until they are redriven. */
  readonly aborted: string[];
}

const ABORTS_AT_ONCE = 8;

/** What is running now. It changes nothing. */
export async function findActivity(job: DeployedJob): Promise<Activity> {
  const [executions, { slots }] = await Promise.all([
    listExecutions(job, 'RUNNING'),
    readSlots(job, spanSince(job)),
  ]);
  return {
    executions,
    stores: sum(slots, ({ state, record }) => (state === 'running' ? record?.stores : 0)),
  };
}

/** Pauses the job, so that nothing new begins, and then aborts its running executions. */
export async function stop(job: DeployedJob): Promise<Stopped> {
  const { connection, clock } = job;
  const paused = await pause(unrecorded(job));
  const aborted = new Set<string>();
  const abort = async (executionArn: string): Promise<void> => {
    if (aborted.has(executionArn)) return;
    const reason = { error: 'Stopped', cause: 'An operator stopped the job.' };
    await connection.sfn.send(new StopExecutionCommand({ executionArn, ...reason }));
    aborted.add(executionArn);
  };
  try {
    await pMap(await listExecutions(job, 'RUNNING'), abort, { concurrency: ABORTS_AT_ONCE });
    if (!connection.local) {
      // AWS's listing is eventually consistent, and may lack an execution that began just before the pause.
      await clock.sleep(1000);
      await pMap(await listExecutions(job, 'RUNNING'), abort, { concurrency: ABORTS_AT_ONCE });
    }
  } finally {
    // The job is paused even if some execution could not be aborted.
    await recordDone(job, { action: 'stop', detail: `${aborted.size} aborted` });
  }
  return { ...paused, aborted: [...aborted] };
}
