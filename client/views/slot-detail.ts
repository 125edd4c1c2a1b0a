import {
  DescribeMapRunCommand,
  DescribeStateMachineForExecutionCommand,
  ListExecutionsCommand,
  type DescribeMapRunOutput,
} from '@aws-sdk/client-sfn';
import { LRUCache } from 'lru-cache';
import { periodOf, shareOf, type Slot } from '../../workflows/schedule/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { Trace, type Pass, type Path } from '../aws/execution-trace.ts';
import { describeExecution, executionUrl, type Execution } from '../aws/executions.ts';
import type { FoundSlot } from '../health/slot-states.ts';
import { RECORDS_PER_VERDICT, slotStatus, type SlotStatus } from './status.ts';
import { confirmSlot } from '../health/trouble.ts';

/** The child executions of the pass that is running, or else of the latest in which stores failed, or else of the last. */
interface Children {
  readonly pass: Pick<Pass, 'round' | 'number'>;
  readonly total: number;
  readonly running: number;
  readonly succeeded: number;
  readonly failed: number;
  /** One child stands for all in a drawing: one that failed, if any did. */
  readonly sample?: { readonly path: Path; readonly url?: string | undefined } | undefined;
}

/** A slot, and the story of its latest execution. */
export interface SlotDetail {
  readonly slot: Slot;
  readonly period: string;
  readonly bucket: number;
  /** Absent when its time has not come, came before the job's first tick, or is past retention. */
  readonly status?: SlotStatus | undefined;
  /** The job that must run the slot first. */
  readonly after?: string | undefined;
  /** As JSON text: the one that the execution began with, or else the job's. */
  readonly definition: string;
  readonly execution?: (Execution & { readonly url?: string | undefined }) | undefined;
  readonly path?: Path | undefined;
  readonly passes: readonly Pass[];
  readonly children?: Children | undefined;
}

interface Followed {
  readonly trace: Trace;
  definition?: string | undefined;
  /** What cannot change until the history grows past `position`. */
  settled?: { readonly position: number; readonly children: Children };
}

/** Reads slots again and again, and asks Step Functions only for what can have changed since the last time. */
export class SlotDetails {
  private readonly followed = new LRUCache<string, Followed>({ max: 50 });

  async read(job: DeployedJob, { slot, state, ...found }: FoundSlot): Promise<SlotDetail> {
    const status =
      state && slotStatus(await confirmSlot(job, { ...found, slot, state }, RECORDS_PER_VERDICT));
    const { after } = job.settings;
    const detail = { slot, period: periodOf(slot).id, bucket: shareOf(slot).bucket, status, after };
    const execution = found.record && (await describeExecution(job, found.record.executionArn));
    if (!execution) return { ...detail, definition: job.definition, passes: [] };

    const { sfn } = job.connection;
    const { executionArn } = execution;
    const followed = this.followed.get(executionArn) ?? { trace: new Trace(sfn, executionArn) };
    this.followed.set(executionArn, followed);
    followed.definition ??= (
      await sfn.send(new DescribeStateMachineForExecutionCommand({ executionArn }))
    ).definition;
    const { path, passes } = await followed.trace.read();
    return {
      ...detail,
      // The record hears of a redrive only when Select bucket runs.
      status:
        status && execution.status === 'RUNNING'
          ? { ...status, state: 'running', recovering: status.recovering ?? execution.redriveCount > 0 }
          : status,
      definition: followed.definition ?? job.definition,
      execution: { ...execution, url: executionUrl(job, executionArn) },
      path,
      passes: [...passes],
      children: await readChildren(job, followed),
    };
  }
}

async function readChildren(job: DeployedJob, followed: Followed): Promise<Children | undefined> {
  const { sfn } = job.connection;
  const { position, passes } = followed.trace;
  if (followed.settled?.position === position) return followed.settled.children;
  const withMaps = passes.filter(({ mapRunArn }) => mapRunArn);
  const last = withMaps.at(-1);
  if (!last) return undefined;
  const describe = ({ mapRunArn }: Pass): Promise<DescribeMapRunOutput> =>
    sfn.send(new DescribeMapRunCommand({ mapRunArn }));
  // The history does not say whether stores failed in a round's last pass, so its Map Run is asked first.
  const latest = await describe(last);
  const earlier =
    last.end && !latest.executionCounts?.failed
      ? withMaps.findLast(({ round, failedStores }) => round === last.round && failedStores)
      : undefined;
  const { status, executionCounts: counts } = earlier ? await describe(earlier) : latest;
  const { mapRunArn, round, number } = earlier ?? last;
  const { total = 0, running = 0, succeeded = 0, failed = 0, timedOut = 0, aborted = 0 } = counts ?? {};
  const statusFilter = failed > 0 ? 'FAILED' : running > 0 ? 'RUNNING' : undefined;
  const { executions } = await sfn.send(
    new ListExecutionsCommand({ mapRunArn, statusFilter, maxResults: 1 }),
  );
  const child = executions?.[0]?.executionArn;
  const trace = child === undefined ? undefined : await new Trace(sfn, child).read();
  const sample = trace && { path: trace.path, url: executionUrl(job, child) };
  const children = {
    pass: { round, number },
    total,
    running,
    succeeded,
    failed: failed + timedOut + aborted,
    sample,
  };
  if (status !== 'RUNNING') followed.settled = { position, children };
  return children;
}
