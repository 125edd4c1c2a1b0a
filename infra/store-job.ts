import { RemovalPolicy, Stack } from 'aws-cdk-lib';
import type { Alarm, Metric, MetricOptions } from 'aws-cdk-lib/aws-cloudwatch';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import { Connections, type IConnectable } from 'aws-cdk-lib/aws-ec2';
import type { Grant, IGrantable, IPrincipal, IRole } from 'aws-cdk-lib/aws-iam';
import type { Function as Lambda } from 'aws-cdk-lib/aws-lambda';
import type { ILogGroup } from 'aws-cdk-lib/aws-logs';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import type { IStateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import { ENV } from '../tasks/for-infra.ts';
import type { Settings } from '../workflows/job/index.ts';
import {
  clientStatements,
  compactOperatorStatements,
  eraseStatements,
  operatorStatements,
  readerStatements,
} from './caller-grants.ts';
import { checkProps } from './check-props.ts';
import { refuse } from './checks.ts';
import { createFunctions } from './functions.ts';
import { grantStartFollower, grantTasks, type JobParts } from './grants.ts';
import { createStateMachines } from './machine.ts';
import { createAlarms } from './monitoring/alarms.ts';
import { jobMetric } from './monitoring/metrics.ts';
import { createDashboard, saveStoreQuery } from './monitoring/views.ts';
import { checkOtherJobs } from './other-jobs.ts';
import { grantAll } from './policies/grant-all.ts';
import { attachPacked } from './policies/packed-policies.ts';
import type { StoreJobProps } from './props.ts';
import { createQueue } from './queue.ts';
import { createSchedule } from './schedule.ts';
import { settingsOf } from './settings.ts';
import { statesArns } from './statements.ts';
import { createFiles, createLedger } from './storage.ts';

/**
 * Runs a job once a period for every store: a schedule, state machines, Lambdas and a ledger.
 * Grant to it, and allow connections from it, as you would for the one Lambda that holds the job's code.
 */
export class StoreJob extends Construct implements IGrantable, IConnectable {
  /** As the command knows it. */
  readonly jobName: string;
  /** Start it with `{"storeId": "..."}` to run one store now, as after an install. */
  readonly stateMachine: IStateMachine;
  /** Holds every run's state. Deleting it makes stores run again. */
  readonly ledger: ITable;
  /** Holds rosters, reports and large cache entries. */
  readonly files: IBucket;
  /** Takes the lines of all of the job's Lambdas. */
  readonly logGroup: ILogGroup;
  /** Takes the ticks that could not start an execution. */
  readonly deadLetterQueue: IQueue;
  /** The Lambda that calls the job's `run`. */
  readonly runFunction: Lambda;
  /** The Lambda that calls the job's `stores`. It imports the same code as `runFunction`. */
  readonly selectFunction: Lambda;
  /** The role under which the job's code runs. */
  readonly grantPrincipal: IPrincipal;
  /** Those that the `alarms` prop made, for adding further actions. Empty without it. */
  readonly alarms: readonly Alarm[];

  private readonly parts: JobParts;
  // oxlint-disable-next-line no-unused-private-class-members -- A follower reads it from its leader.
  private readonly follows: readonly string[];
  private readonly followers: string[] = [];
  private readonly network: Connections | undefined;

  constructor(scope: Construct, id: string, props: StoreJobProps) {
    super(scope, id);
    // Without this flag CDK silently drops the Map's ResultWriter. It must be set before any child is added.
    this.node.setContext('@aws-cdk/aws-stepfunctions:useDistributedMapResultWriterV2', true);
    const settings = this.check(props);
    const { removalPolicy = RemovalPolicy.RETAIN_ON_UPDATE_OR_DELETE } = props;
    this.jobName = settings.jobName;

    const ledger = (this.ledger = createLedger(this, removalPolicy));
    const files = (this.files = createFiles(this, settings, removalPolicy));
    const resources = { tableName: ledger.tableName, bucketName: files.bucketName, removalPolicy };
    const functions = createFunctions(this, props, settings, resources);
    const parts = (this.parts = { ...functions, ledger, files, settings, arns: statesArns(this, settings) });
    grantTasks(parts, props);
    this.follows = props.after ? [props.after.jobName, ...props.after.follows] : [];
    props.after?.addFollower(settings.jobName);

    this.logGroup = parts.logGroup;
    this.runFunction = parts.run;
    this.selectFunction = parts.select;
    this.grantPrincipal = parts.roles.job;
    this.network = props.vpc && new Connections({ securityGroups: parts.securityGroups });

    const stateMachine = (this.stateMachine = createStateMachines(this, parts));
    const deadLetterQueue = (this.deadLetterQueue = createQueue(this, 'DeadLetters'));
    const schedule = props.after ? undefined : createSchedule(this, stateMachine, deadLetterQueue, settings);

    const watched = { settings, stateMachine, schedule, deadLetterQueue };
    const alarms = (this.alarms = props.alarms ? createAlarms(this, watched, props.alarms) : []);
    saveStoreQuery(this, parts);
    if (props.dashboard) createDashboard(this, parts, alarms);
  }

  /**
   * The security groups of the job's code, as in `job.connections.allowToDefaultPort(database)`.
   * Said that way round, the rule lands in the job's stack, so the database's stack need not depend on it.
   */
  get connections(): Connections {
    if (this.network) return this.network;
    throw new Error(`${this.node.path} is in no VPC, so it has no connections. Set its vpc prop.`);
  }

  /** Allows all that a reader sees in the console, and `status`, `failures` and `history`. It allows no change, no call of a Lambda and no log lines. */
  grantRead(grantee: IGrantable): Grant {
    return grantAll(grantee, readerStatements(this.parts));
  }

  /** Allows all that the `daywheel` command and its web console do with this job, and nothing else. */
  grantOperate(grantee: IGrantable): Grant {
    return grantAll(grantee, operatorStatements(this.parts));
  }

  /**
   * Allows a role what `grantOperate` does, for more jobs than that has room for: about thirty.
   * The rights go into as few managed policies as will hold them, which are made in `scope` under `id`.
   */
  static grantOperateAll(scope: Construct, id: string, role: IRole, jobs: readonly StoreJob[]): void {
    if (typeof role?.roleName !== 'string') refuse('role', role, 'Pass an IAM role, which operators assume.');
    if (!Array.isArray(jobs) || !jobs.every((job) => job instanceof StoreJob)) {
      refuse('jobs', jobs, 'Pass an array of StoreJobs.');
    }
    attachPacked(new Construct(scope, id), role, () =>
      jobs.flatMap(({ parts }) => compactOperatorStatements(parts)),
    );
  }

  /** Allows `requestRun`, `store`, `resync`, `pauseStore` and `resumeStore` of `daywheel/client`, for this job alone. */
  grantClient(grantee: IGrantable): Grant {
    return grantAll(grantee, clientStatements(this.parts));
  }

  /** Allows `erase` of `daywheel/client`. It adds a Lambda that can do nothing else, with a reservation of one. */
  grantErase(grantee: IGrantable): Grant {
    return grantAll(grantee, eraseStatements(this.parts));
  }

  /** Published when a round ends, so a redrive counts the slot's earlier successes again. @default - sum over 5 minutes */
  metricStoresSucceeded(options?: MetricOptions): Metric {
    return jobMetric(this.jobName, 'StoresSucceeded', options);
  }

  /** Stores that threw `SkipStore` or were no longer selected. @default - sum over 5 minutes */
  metricStoresSkipped(options?: MetricOptions): Metric {
    return jobMetric(this.jobName, 'StoresSkipped', options);
  }

  /** Stores that were still failed when their round ended, after all retries. @default - sum over 5 minutes */
  metricStoresFailed(options?: MetricOptions): Metric {
    return jobMetric(this.jobName, 'StoresFailed', options);
  }

  /** Seconds from a round's first selection to its verdict. @default - maximum over 5 minutes */
  metricSlotDuration(options?: MetricOptions): Metric {
    return jobMetric(this.jobName, 'SlotDuration', options);
  }

  /** Scheduled ticks that opened a slot, those of a paused job included. @default - sum over 5 minutes */
  metricTicks(options?: MetricOptions): Metric {
    return jobMetric(this.jobName, 'Ticks', options);
  }

  /** How many of the last three slots were still running at a tick. @default - maximum over 5 minutes */
  metricSlotsBehind(options?: MetricOptions): Metric {
    return jobMetric(this.jobName, 'SlotsBehind', options);
  }

  /** Above zero while requests for runs on demand are over 15 minutes late. Ticks and the queue both report them. @default - sum over 5 minutes */
  metricRequestsOverdue(options?: MetricOptions): Metric {
    return jobMetric(this.jobName, 'RequestsOverdue', options);
  }

  // oxlint-disable-next-line no-unused-private-class-members -- A follower calls it on its leader.
  private addFollower(jobName: string): void {
    this.followers.push(jobName);
    this.parts.control.addEnvironment(ENV.followers, this.followers.join(','));
    grantStartFollower(this.parts, jobName);
  }

  private check(props: StoreJobProps): Settings {
    checkProps(props);
    const leader =
      props.after instanceof StoreJob
        ? { settings: props.after.parts.settings, follows: props.after.follows }
        : undefined;
    checkOtherJobs(this, props, leader);
    const settings = settingsOf(props, leader?.settings);
    const twin = outermostStack(this)
      .node.findAll()
      .find((other) => other instanceof StoreJob && other.jobName === settings.jobName);
    if (twin) {
      throw new Error(`jobName is '${props.jobName}', as it is in ${twin.node.path}. Give each job its own.`);
    }
    return settings;
  }
}

/** Nested stacks deploy with their parent, so a name must be unique among all of them. */
function outermostStack(scope: Construct): Stack {
  return scope.node.scopes.find((outer) => Stack.isStack(outer)) as Stack;
}
