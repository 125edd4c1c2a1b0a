import { randomUUID } from 'node:crypto';
import { paginateListExecutions, type ExecutionStatus } from '@aws-sdk/client-sfn';
import type { RoundRef } from '../../ledger/slots/index.ts';
import { isOnDemand, isUnfinished, type ErrorInfo, type Run } from '../../ledger/store/index.ts';
import {
  executionError,
  readExecutionInput,
  sfnExecutions,
  type CheckedInput,
  type ExecutionInput,
} from '../../tasks/for-client.ts';
import { childArn, executionArnOf } from '../../workflows/job/index.ts';
import { formatTime } from '../../workflows/schedule/index.ts';
import type { DeployedJob } from './deployed-job.ts';

/** An execution with what it was asked to do, and how it ended. Times are epoch milliseconds. */
export interface Execution extends RoundRef {
  readonly status: ExecutionStatus;
  readonly startedAt: number;
  /** When its latest round began. */
  readonly roundAt: number;
  readonly stoppedAt?: number | undefined;
  /** Undefined when the input is one that Open slot refuses. */
  readonly request?: CheckedInput | undefined;
  readonly error?: ErrorInfo | undefined;
  readonly redrivable: boolean;
}

/** Undefined when Step Functions does not know the execution: it is too old, or only just started. */
export async function describeExecution(job: DeployedJob, arn: string): Promise<Execution | undefined> {
  const reply = await job.describeExecution(arn);
  if (!reply) return undefined;
  const { status = 'RUNNING', redriveCount = 0 } = reply;
  const startedAt = reply.startDate?.getTime() ?? 0;
  return {
    executionArn: arn,
    redriveCount,
    status,
    startedAt,
    roundAt: reply.redriveDate?.getTime() ?? startedAt,
    stoppedAt: reply.stopDate?.getTime(),
    request: requestOf(job, reply.input ?? '{}', startedAt),
    error: executionError(reply),
    redrivable: reply.redriveStatus === 'REDRIVABLE',
  };
}

/**
 * The ARNs of the job's executions of one status. Children of its Map Runs are not among them.
 * @param since Leaves out those that started earlier, in epoch milliseconds.
 */
export async function listExecutions(
  job: DeployedJob,
  status: ExecutionStatus,
  since = -Infinity,
): Promise<string[]> {
  const pages = paginateListExecutions(
    { client: job.connection.sfn, pageSize: 1000 },
    { stateMachineArn: job.stateMachineArn, statusFilter: status },
  );
  const arns: string[] = [];
  for await (const { executions = [] } of pages) {
    for (const one of executions) if (Number(one.startDate ?? 0) >= since) arns.push(one.executionArn!);
    // The latest to stop come first. AWS keeps 90 days of them, which can be minutes of paging under its quota.
    if (Number(executions.at(-1)?.stopDate ?? Infinity) < since) break;
  }
  return arns;
}

/** Starts an execution whose name says who started it and for which time, as in `backfill-20270102T070000Z-1f3a9c2e`. */
export async function startExecution(
  job: DeployedJob,
  verb: string,
  input: ExecutionInput,
): Promise<RoundRef> {
  const time = (input.at ?? formatTime(job.clock.now())).replaceAll(/[^0-9TZ]/g, '');
  const name = `${verb}-${time}-${randomUUID().slice(0, 8)}`;
  const { stateMachineArn } = job;
  // The name is new, so only the SDK's own retry can have taken it.
  await sfnExecutions(job.connection.sfn).startExecution(stateMachineArn, name, input);
  return { executionArn: executionArnOf(stateMachineArn, name), redriveCount: 0 };
}

/** The execution that last worked on the run. A finished run keeps none, and a run on demand has none. */
export function executionOf({ stateMachineArn }: DeployedJob, run: Run | undefined): string | undefined {
  const child = run && isUnfinished(run) && !isOnDemand(run) ? run.child : undefined;
  return child === undefined ? undefined : childArn(stateMachineArn, child);
}

/** The execution's page in the AWS console. A local execution has none. */
export function executionUrl({ connection, region }: DeployedJob, arn?: string): string | undefined {
  if (connection.local || arn === undefined) return undefined;
  const hosts: Record<string, string> = {
    'aws-cn': 'console.amazonaws.cn',
    'aws-us-gov': 'console.amazonaws-us-gov.com',
  };
  const host = hosts[arn.split(':')[1] ?? ''] ?? `${region}.console.aws.amazon.com`;
  return `https://${host}/states/home?region=${region}#/v2/executions/details/${arn.replaceAll('/', '%2F')}`;
}

function requestOf({ settings }: DeployedJob, input: string, startedAt: number): CheckedInput | undefined {
  try {
    return readExecutionInput(JSON.parse(input), startedAt, settings);
  } catch {
    return undefined;
  }
}
