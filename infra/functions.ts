import { Annotations, Duration, type RemovalPolicy } from 'aws-cdk-lib';
import { SecurityGroup, type ISecurityGroup, type IVpc } from 'aws-cdk-lib/aws-ec2';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import {
  Architecture,
  Function as Lambda,
  RecursiveLoop,
  Runtime,
  RuntimeFamily,
  type FunctionProps,
} from 'aws-cdk-lib/aws-lambda';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { Queue } from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';
import { ENV } from '../tasks/for-infra.ts';
import {
  eraseFunctionName,
  FRONT_MEMORY,
  frontFunctionName,
  onDemandTimeout,
  RELAY_MEMORY,
  relayTimeout,
  SELECT_CONCURRENCY,
  type Settings,
} from '../workflows/job/index.ts';
import { bundleControl, bundleJob } from './bundle.ts';
import { codeVersionOf } from './code-version.ts';
import { acknowledge } from './nag.ts';
import type { StoreJobProps } from './props.ts';
import { createRequestQueue, feedRelay } from './requests.ts';
import { statesArns } from './statements.ts';
import { enableTracing } from './tracing.ts';
import { checkSize, userEnvironment } from './variables.ts';

/** A job's Lambdas. All but `control`, `front` and the relay hold the user's code. */
export interface Functions {
  readonly control: Lambda;
  readonly select: Lambda;
  readonly run: Lambda;
  /** The one function that an app calls. */
  readonly front: Lambda;
  /** With `onDemand`: the queue, and the run function again, with a reservation of its own. */
  readonly requests: { readonly queue: Queue; readonly onDemand: Lambda } | undefined;
  /** Makes the erase function the first time that it is called. */
  erase(): Lambda;

  readonly roles: { readonly job: Role; readonly control: Role; readonly front: Role };
  readonly logGroup: LogGroup;
  readonly securityGroups: ISecurityGroup[];
}

/** Spelled out, since older CDK releases have no constant for it. It must equal theirs for a layer to be compatible. */
const NODE_24 = new Runtime('nodejs24.x', RuntimeFamily.NODEJS, { supportsInlineCode: true });

/** Select and Review hold a whole bucket's IDs. */
const PARENT_TASK = { memorySize: 512, timeout: Duration.minutes(15) };

/** Its time covers the SDK's retries. */
const FRONT = { memorySize: FRONT_MEMORY, timeout: Duration.minutes(1) };

/** A request may take any number of turns, and by default Lambda stops a chain at about 16 invocations of a function. */
const IN_A_LOOP = { recursiveLoop: RecursiveLoop.ALLOW };

export function createFunctions(
  scope: Construct,
  props: StoreJobProps,
  settings: Settings,
  resources: { tableName: string; bucketName: string; removalPolicy: RemovalPolicy },
): Functions {
  const { vpc, vpcSubnets, after, group, reserveConcurrency = true } = props;
  const job = bundleJob(scope, props.entry, props.bundling);
  const logGroup = new LogGroup(scope, 'Logs', {
    retention: props.logRetention ?? RetentionDays.TWO_MONTHS,
    removalPolicy: resources.removalPolicy,
  });
  const shared = {
    [ENV.settings]: JSON.stringify(settings),
    [ENV.table]: resources.tableName,
    [ENV.bucket]: resources.bucketName,
    [ENV.codeVersion]: codeVersionOf(props, job.codeHash),
    ...(after && { [ENV.leaderTable]: after.ledger.tableName, [ENV.leaderBucket]: after.files.bucketName }),
    ...(group && { [ENV.groupTable]: group.table.tableName }),
  };
  const createRole = (id: string): Role =>
    new Role(scope, id, { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
  const create = (
    id: string,
    own: Omit<FunctionProps, 'runtime' | 'handler'>,
    file = id.toLowerCase(),
  ): Lambda => {
    const lambda = new Lambda(scope, id, {
      ...own,
      description: `Daywheel job ${settings.jobName}: ${id.toLowerCase()}`,
      handler: `${file}.handler`,
      runtime: NODE_24,
      architecture: Architecture.ARM_64,
      environment: checkSize({ ...own.environment, ...shared }),
      logGroup,
    });
    acknowledge(lambda, {
      L1: 'The runtime is pinned, so that upgrading the CDK does not change it under the job.',
    });
    if (own.role === role) enableTracing(lambda, role, props.tracing);
    return lambda;
  };

  // The same code runs in select and run, so a role each would protect nothing.
  const role = createRole('JobRole');
  const securityGroups = vpc ? [...(props.securityGroups ?? [createSecurityGroup(scope, vpc)])] : [];
  const controlRole = createRole('ControlRole');
  const userCode = {
    code: job.code,
    role,
    layers: props.layers && [...props.layers],
    environment: userEnvironment(scope, props),
    ...(vpc && { vpc, vpcSubnets, securityGroups }),
  };
  const reserve = (count: number): number | undefined => (reserveConcurrency ? count : undefined);
  const selecting = {
    ...userCode,
    timeout: PARENT_TASK.timeout,
    memorySize: Math.max(PARENT_TASK.memorySize, settings.memorySize),
  };
  const running = {
    ...userCode,
    timeout: Duration.millis(settings.timeout),
    memorySize: settings.memorySize,
  };
  const { jobName, onDemand } = settings;
  const queue = onDemand && createRequestQueue(scope, settings);
  const sending = queue && { [ENV.queue]: queue.queueUrl };
  const { code } = bundleControl(scope);
  const control = create('Control', {
    ...PARENT_TASK,
    role: controlRole,
    code,
    environment: {
      ...sending,
      [ENV.logGroup]: logGroup.logGroupName,
      [ENV.frontFunction]: frontFunctionName(jobName),
      ...(group && { [ENV.groupName]: group.node.id }),
    },
  });
  const frontRole = createRole('FrontRole');
  const front = create('Front', {
    ...FRONT,
    // A run on demand may itself ask for a run.
    ...(queue && IN_A_LOOP),
    functionName: frontFunctionName(jobName),
    role: frontRole,
    code,
    environment: sending,
  });
  const serve = (requestQueue: Queue, concurrency: number): Functions['requests'] => {
    const timeout = Duration.millis(onDemandTimeout(settings));
    const own = { ...running, ...IN_A_LOOP, timeout, reservedConcurrentExecutions: reserve(concurrency) };
    const worker = create('OnDemand', own, 'run');
    const relay = create('Relay', {
      ...IN_A_LOOP,
      memorySize: RELAY_MEMORY,
      timeout: Duration.millis(relayTimeout(settings)),
      role: controlRole,
      code,
      environment: {
        ...sending,
        [ENV.onDemandFunction]: worker.functionName,
        [ENV.stateMachine]: statesArns(scope, settings).machine,
      },
    });
    feedRelay(relay, requestQueue, settings);
    return { queue: requestQueue, onDemand: worker };
  };
  let erase: Lambda | undefined;
  return {
    logGroup,
    securityGroups,
    roles: { job: role, control: controlRole, front: frontRole },
    front,
    control,
    select: create('Select', { ...selecting, reservedConcurrentExecutions: reserve(SELECT_CONCURRENCY) }),
    // The Map's own limit holds for one Map Run only. A reservation holds however many overlap.
    run: create('Run', { ...running, reservedConcurrentExecutions: reserve(settings.concurrency) }),
    requests: queue && serve(queue, onDemand.concurrency),
    erase(): Lambda {
      erase ??= create('Erase', {
        ...selecting,
        functionName: eraseFunctionName(jobName),
        reservedConcurrentExecutions: reserve(1),
      });
      control.addEnvironment(ENV.eraseFunction, erase.functionArn);
      return erase;
    },
  };
}

function createSecurityGroup(scope: Construct, vpc: IVpc): SecurityGroup {
  const group = new SecurityGroup(scope, 'SecurityGroup', { vpc });
  // `connections.allowTo` would warn that the outbound half of its rule is not needed.
  Annotations.of(group).acknowledgeWarning('@aws-cdk/aws-ec2:ipv4IgnoreEgressRule');
  return group;
}
