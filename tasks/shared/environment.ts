import type { Settings } from '../../workflows/job/index.ts';

/** The variables through which the construct tells the tasks and the command about a job. */
export const ENV = {
  settings: 'DAYWHEEL_SETTINGS',
  table: 'DAYWHEEL_TABLE',
  bucket: 'DAYWHEEL_BUCKET',
  codeVersion: 'DAYWHEEL_CODE_VERSION',
  leaderTable: 'DAYWHEEL_LEADER_TABLE',
  leaderBucket: 'DAYWHEEL_LEADER_BUCKET',
  groupTable: 'DAYWHEEL_GROUP_TABLE',
  /** The URL of the queue of requests. The functions with the job's code do not have it. */
  queue: 'DAYWHEEL_QUEUE',
  /** Only the relay has the next two. */
  onDemandFunction: 'DAYWHEEL_ON_DEMAND_FUNCTION',
  stateMachine: 'DAYWHEEL_STATE_MACHINE',
  /** Only the control function has the next five. The followers' names are joined by commas. */
  followers: 'DAYWHEEL_FOLLOWERS',
  groupName: 'DAYWHEEL_GROUP',
  logGroup: 'DAYWHEEL_LOG_GROUP',
  eraseFunction: 'DAYWHEEL_ERASE_FUNCTION',
  frontFunction: 'DAYWHEEL_FRONT_FUNCTION',
  /** Followed by a variable's name; holds the secret's ARN, then `#` and the JSON field if there is one. */
  secretPrefix: 'DAYWHEEL_SECRET_',
} as const;

/** A deployed job, as its functions' environment describes it. */
export interface Deployment {
  readonly settings: Settings;
  readonly tableName: string;
  readonly bucketName: string;
  readonly codeVersion: string;
  readonly leader?: { readonly tableName: string; readonly bucketName: string } | undefined;
  readonly groupTable?: string | undefined;
  readonly groupName?: string | undefined;
  readonly followers: readonly string[];
  readonly logGroup?: string | undefined;
  /** Exists once `grantErase` has been called. */
  readonly eraseFunction?: string | undefined;
}

export function readDeployment(env: Record<string, string | undefined>): Deployment {
  const read = (name: string): string => {
    const value = env[name];
    if (!value) {
      throw new Error(`${name} is not set. This function must be created by the StoreJob construct.`);
    }
    return value;
  };
  return {
    settings: JSON.parse(read(ENV.settings)) as Settings,
    tableName: read(ENV.table),
    bucketName: read(ENV.bucket),
    codeVersion: read(ENV.codeVersion),
    leader: env[ENV.leaderTable]
      ? { tableName: read(ENV.leaderTable), bucketName: read(ENV.leaderBucket) }
      : undefined,
    groupTable: env[ENV.groupTable],
    groupName: env[ENV.groupName],
    followers: env[ENV.followers]?.split(',') ?? [],
    logGroup: env[ENV.logGroup],
    eraseFunction: env[ENV.eraseFunction],
  };
}
