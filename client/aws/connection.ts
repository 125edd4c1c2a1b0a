import { readFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { LambdaClient } from '@aws-sdk/client-lambda';
import { SFNClient } from '@aws-sdk/client-sfn';
import { sdkDynamoDb, type DynamoDb } from '../../ledger/table/index.ts';
import { clientConfig, s3Files, type Files, type LocalTarget } from '../../tasks/for-client.ts';
import { MINUTE, SECOND, systemClock, type Clock } from '../../workflows/schedule/index.ts';
import { OperationError } from '../errors.ts';
import { quotaPacer } from './quotas.ts';

/** Where the jobs are. With nothing set, the SDK's standard settings decide. */
interface Target {
  /** The embedded runtime, in place of AWS. */
  readonly runtime?: LocalTarget | undefined;
  readonly profile?: string | undefined;
  readonly region?: string | undefined;
  readonly clock?: Clock | undefined;
}

/** The clients through which every operation reaches AWS or the embedded runtime. */
export interface Connection {
  readonly local: boolean;
  readonly clock: Clock;
  /** Against AWS, its calls wait their turn under the API's quotas. */
  readonly sfn: SFNClient;
  readonly lambda: LambdaClient;
  /** Waits as long as a function may run, and sends each request once. */
  readonly invoker: LambdaClient;
  readonly dynamodb: DynamoDb;
  files(bucket: string): Files;
  /** For messages, as in "this account in eu-west-1". */
  place(): Promise<string>;
  /** The options for a client of any other service. */
  configure(requestTimeout: number): object;
}

const ignore = (): void => {};
const SILENT = { debug: ignore, info: ignore, warn: ignore, error: ignore };

/** Makes the clients. Nothing is sent, and no credentials are looked for, until an operation needs it. */
export function openConnection({ runtime, profile, region, clock = systemClock }: Target = {}): Connection {
  const where = runtime ? {} : { profile, region };
  // A profile that was asked for wins over keys in the environment, which the SDK would warn of at length.
  const logger = profile === undefined ? undefined : SILENT;
  const sfn = new SFNClient({ ...where, ...clientConfig(15 * SECOND, runtime), logger });
  // One provider for all clients, so that a role is assumed once.
  const configure = (timeout: number): object => ({
    ...where,
    ...clientConfig(timeout, runtime),
    credentials: runtime?.credentials ?? (() => sfn.config.credentials()),
  });
  if (!runtime) {
    const pace = quotaPacer(clock);
    sfn.middlewareStack.add((next, { commandName = '' }) => async (request) => {
      await pace(commandName.replace(/Command$/, ''));
      return next(request);
    });
  }
  return {
    local: runtime !== undefined,
    clock,
    sfn,
    lambda: new LambdaClient(configure(15 * SECOND)),
    invoker: new LambdaClient({ ...configure(16 * MINUTE), maxAttempts: 1 }),
    dynamodb: sdkDynamoDb(configure(15 * SECOND)),
    files: (bucket) => s3Files(configure(MINUTE), bucket),
    place: async () => (runtime ? 'this app' : `this account in ${await sfn.config.region()}`),
    configure,
  };
}

/**
 * For a process that lasts, gives a function that gives its connection. `daywheel dev` gets a new port each time
 * that it starts, so a local connection is made again when that address has changed.
 * @param local The app's folder, or true for the working directory.
 */
export function connector(local: boolean | string | undefined, target: Target): () => Promise<Connection> {
  let known: { endpoint: string | undefined; connection: Connection } | undefined;
  return async () => {
    const runtime = local ? await findLocalRuntime(resolve(local === true ? '.' : local)) : undefined;
    if (!known || known.endpoint !== runtime?.endpoint) {
      known = { endpoint: runtime?.endpoint, connection: openConnection({ ...target, runtime }) };
    }
    return known.connection;
  };
}

/** The address of the `daywheel dev` that runs the app in this folder or one above it. */
async function findLocalRuntime(start: string): Promise<LocalTarget> {
  for (let folder = start; ; folder = dirname(folder)) {
    const text = await readFile(join(folder, '.daywheel', 'runtime.json'), 'utf8').catch(() => undefined);
    if (text) return JSON.parse(text) as LocalTarget;
    if (dirname(folder) === folder) {
      throw new OperationError(
        `No local runtime is up in ${start} or a folder above it. Start one with: npx daywheel dev. If cdk.json is elsewhere, give its folder as local.`,
      );
    }
  }
}
