import { GetFunctionConfigurationCommand } from '@aws-sdk/client-lambda';
import { DescribeStateMachineCommand, paginateListStateMachines } from '@aws-sdk/client-sfn';
import { Table } from '../../ledger/table/index.ts';
import {
  readDeployment,
  sfnExecutions,
  type Deployment,
  type StatusServices,
} from '../../tasks/for-client.ts';
import { JOB_NAME, stateMachineName } from '../../workflows/job/index.ts';
import type { Intent } from '../actions/action-record.ts';
import { UsageError } from '../errors.ts';
import type { Connection } from './connection.ts';

/** A job as it is deployed now. Every operation takes one, and the ledger's readers accept it as their services. */
export interface DeployedJob
  extends
    JobAddress,
    StatusServices,
    Pick<Deployment, 'followers' | 'groupName' | 'logGroup' | 'eraseFunction'> {
  readonly account: string;
  readonly region: string;
  /** The state machine's definition, as JSON text. */
  readonly definition: string;
  readonly selectFunction: string;
  readonly connection: Connection;
  /** Actions on the job are recorded under this. */
  readonly intent?: Intent | undefined;
}

/** A job of which only the name is known. That is enough to call its front and erase functions. */
export type NamedJob = Pick<DeployedJob, 'name' | 'connection' | 'clock' | 'intent'>;

/** A state machine that is named as a job's is. */
export interface JobAddress {
  readonly name: string;
  readonly stateMachineArn: string;
}

const PREFIX = stateMachineName('');

/** The jobs of the account and Region, by name. */
export async function findJobs({ sfn }: Connection): Promise<JobAddress[]> {
  const jobs: JobAddress[] = [];
  for await (const page of paginateListStateMachines({ client: sfn, pageSize: 1000 }, {})) {
    for (const { name = '', stateMachineArn = '' } of page.stateMachines ?? []) {
      const own = name.slice(PREFIX.length);
      if (name.startsWith(PREFIX) && JOB_NAME.test(own)) jobs.push({ name: own, stateMachineArn });
    }
  }
  return jobs.toSorted((a, b) => a.name.localeCompare(b.name));
}

/**
 * Finds a job by the name that someone typed. With no name, it finds the only job.
 * @throws UsageError, which lists the jobs that there are.
 */
export async function openJob(connection: Connection, typed?: string): Promise<DeployedJob> {
  const jobs = await findJobs(connection);
  const wanted = typed?.trim();
  const exact = jobs.filter(({ name }) => wanted === undefined || name === wanted);
  const alike = jobs.filter(({ name }) => name.toLowerCase() === wanted?.toLowerCase());
  const [match, another] = exact.length > 0 ? exact : alike;
  if (match && !another) return loadJob(connection, match);

  const place = await connection.place();
  const remedy = connection.local ? 'Add a StoreJob to it.' : 'Check --profile and --region, or use --local.';
  const names = jobs.map(({ name }) => name).join(', ');
  if (jobs.length === 0) throw new UsageError(`There is no job in ${place}. ${remedy}`);
  if (wanted === undefined) throw new UsageError(`Name one of the jobs in ${place}: ${names}.`);
  throw new UsageError(`There is no job ${JSON.stringify(wanted)} in ${place}. Its jobs are: ${names}.`);
}

/** Reads a job's settings and the names of its resources from its control function. */
export async function loadJob(connection: Connection, address: JobAddress): Promise<DeployedJob> {
  const { sfn, lambda, dynamodb, clock } = connection;
  const { stateMachineArn } = address;
  const { definition = '{}' } = await sfn.send(new DescribeStateMachineCommand({ stateMachineArn }));
  const { States: states = {} } = JSON.parse(definition) as {
    States?: Record<string, { Parameters?: { FunctionName?: string; Payload?: { action?: string } } }>;
  };
  const functionFor = (action: string): string | undefined =>
    Object.values(states).find(({ Parameters }) => Parameters?.Payload?.action === action)?.Parameters
      ?.FunctionName;
  const [control, selectFunction] = [functionFor('open'), functionFor('select')];
  if (!control || !selectFunction) {
    throw new UsageError(`The state machine ${stateMachineArn} was not made by a StoreJob.`);
  }
  const { Environment } = await lambda.send(new GetFunctionConfigurationCommand({ FunctionName: control }));
  const { tableName, bucketName, ...deployment } = readDeployment(Environment?.Variables ?? {});
  const [, , , region = '', account = ''] = stateMachineArn.split(':');
  return {
    ...address,
    ...deployment,
    // An operator of this job may have no rights on its leader's table.
    leader: undefined,
    account,
    region,
    definition,
    selectFunction,
    connection,
    clock,
    table: new Table(dynamodb, tableName, clock),
    files: connection.files(bucketName),
    describeExecution: sfnExecutions(sfn).describeExecution,
  };
}
