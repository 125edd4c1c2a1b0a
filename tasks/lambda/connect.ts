import { Logger } from '@aws-lambda-powertools/logger';
import { sdkDynamoDb, Table } from '../../ledger/table/index.ts';
import { systemClock } from '../../workflows/schedule/index.ts';
import { redactValue, rememberSecret } from '../../workflows/secrets/index.ts';
import { clientConfig, type ClientConfig, type LocalTarget } from '../shared/client-config.ts';
import { readDeployment } from '../shared/environment.ts';
import type { Executions } from '../shared/executions.ts';
import { s3Files } from '../shared/s3-files.ts';
import type { Services } from '../shared/services.ts';

const { DAYWHEEL_LOCAL_ENDPOINT: endpoint, DAYWHEEL_LOCAL_KEY: key = '' } = process.env;
const region = process.env.AWS_REGION ?? '';

/** Under the embedded runtime only Daywheel's own clients are redirected, never the job's. */
const local: LocalTarget | undefined =
  endpoint === undefined
    ? undefined
    : { endpoint, region, credentials: { accessKeyId: key, secretAccessKey: 'local' } };

export const isLocal: boolean = local !== undefined;

/** The options of an SDK client in this Lambda. */
export function configure(requestTimeout: number): ClientConfig {
  return clientConfig(requestTimeout, local);
}

/** The services of this Lambda, from its environment. */
export function connect(): Services {
  // When AWS refuses a signature it quotes the request, with the role's token in it.
  rememberSecret(process.env.AWS_SESSION_TOKEN ?? '');
  // A job that logs `process.env` would show the role's key.
  rememberSecret(process.env.AWS_SECRET_ACCESS_KEY ?? '');
  const { settings, tableName, bucketName, codeVersion, leader, groupTable } = readDeployment(process.env);
  const dynamodb = sdkDynamoDb(configure(5000));
  let executions: Executions | undefined;
  const tableNamed = (name: string): Table => new Table(dynamodb, name, systemClock);
  return {
    settings,
    codeVersion,
    clock: systemClock,
    table: tableNamed(tableName),
    files: s3Files(configure(60_000), bucketName),
    leader: leader && {
      table: tableNamed(leader.tableName),
      files: s3Files(configure(60_000), leader.bucketName),
    },
    group: groupTable ? tableNamed(groupTable) : undefined,
    logger: new Logger({
      serviceName: 'daywheel',
      persistentKeys: { job: settings.jobName },
      jsonReplacerFn: redactValue,
    }),
    async describeExecution(executionArn) {
      // Few invocations ask, so the others do not load this client.
      const { connectExecutions } = await import('../shared/executions.ts');
      return (executions ??= connectExecutions(configure(2000))).describeExecution(executionArn);
    },
  };
}
