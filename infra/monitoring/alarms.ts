import { Aspects, Duration, Stack } from 'aws-cdk-lib';
import {
  Alarm,
  ComparisonOperator,
  MathExpression,
  TreatMissingData,
  type AlarmProps,
  type CfnAlarm,
  type Metric,
} from 'aws-cdk-lib/aws-cloudwatch';
import { PolicyStatement, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import type { IStateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import type { Construct, IConstruct } from 'constructs';
import { FALLING_BEHIND, type Settings } from '../../workflows/job/index.ts';
import { DAY, HOUR, MINUTE, slotLength } from '../../workflows/schedule/index.ts';
import { spell } from '../checks.ts';
import type { AlarmsProps } from '../props.ts';
import { countFailures } from './failures.ts';
import { jobMetric } from './metrics.ts';

/** What the alarms watch. */
export interface Watched {
  readonly settings: Settings;
  readonly stateMachine: IStateMachine;
  /** A follower has none. */
  readonly schedule: IConstruct | undefined;
  readonly deadLetterQueue: IQueue;
}

/** How long a tick may be overdue. It covers the schedule's minute, retries, and the metric's way to CloudWatch. */
const TICK_GRACE = 15 * MINUTE;

/** A halted job's tick may try some stores again before it fails, so its failures come less evenly than its ticks. */
const HALT_GRACE = HOUR;

export function createAlarms(scope: Construct, job: Watched, { topic, failedPercent }: AlarmsProps): Alarm[] {
  const { faults, halts } = countFailures(scope, job.settings);
  const alarms = [
    storesFailed(scope, job.settings, failedPercent),
    workflowFailed(scope, job.settings, faults),
    halted(scope, job.settings, halts),
    fallingBehind(scope, job.settings),
    ...(job.settings.onDemand ? [requestsOverdue(scope, job.settings)] : []),
    ...(job.schedule ? [undeliveredTicks(scope, job)] : []),
    ...(job.settings.enabled ? [noSlotFinishes(scope, job)] : []),
    ...(job.settings.enabled && job.schedule ? [silentSchedule(scope, job.settings, job.schedule)] : []),
  ];
  for (const alarm of alarms) alarm.addAlarmAction({ bind: () => ({ alarmActionArn: topic.topicArn }) });
  admitAlarms(scope, topic);
  return alarms;
}

/** Unless the props say otherwise, it goes off at one value above zero. */
function createAlarm(
  scope: Construct,
  id: string,
  props: Pick<AlarmProps, 'metric'> & Partial<AlarmProps>,
): Alarm {
  return new Alarm(scope, id, {
    threshold: 0,
    comparisonOperator: ComparisonOperator.GREATER_THAN_THRESHOLD,
    evaluationPeriods: 1,
    treatMissingData: TreatMissingData.NOT_BREACHING,
    ...props,
  });
}

/**
 * Looks back over one slot and the grace, at a metric that gets at most one value from each tick.
 * Where values are missing, CloudWatch reaches back past the window for older ones, so the gaps are filled with zeros.
 */
function overOneSlot(
  settings: Settings,
  grace: number,
  usingMetrics: Record<string, Metric>,
): { metric: MathExpression; evaluationPeriods: number } {
  const [id] = Object.keys(usingMetrics);
  const length = slotLength(settings);
  // CloudWatch looks back further than a day only in whole hours.
  const step = length < DAY ? MINUTE : HOUR;
  return {
    metric: new MathExpression({
      label: id,
      expression: `FILL(${id}, 0)`,
      usingMetrics,
      period: Duration.millis(step),
    }),
    evaluationPeriods: Math.ceil((length + grace) / step),
  };
}

function storesFailed(scope: Construct, settings: Settings, failedPercent = 0): Alarm {
  const { jobName } = settings;
  const failed = jobMetric(jobName, 'StoresFailed');
  const share = new MathExpression({
    label: 'Failed stores (%)',
    expression: '100 * failed / (failed + succeeded + skipped)',
    usingMetrics: {
      failed,
      succeeded: jobMetric(jobName, 'StoresSucceeded'),
      skipped: jobMetric(jobName, 'StoresSkipped'),
    },
    // A window with no slot in it would read 100% for one store that someone ran by hand.
    period: Duration.millis(Math.max(HOUR, slotLength(settings))),
  });
  const which = failedPercent > 0 ? `More than ${failedPercent}% of the stores` : 'Stores';
  return createAlarm(scope, 'StoresFailed', {
    alarmDescription: `${which} of ${jobName} failed. See why with: daywheel failures ${jobName}`,
    metric: failedPercent > 0 ? share : failed,
    threshold: failedPercent,
  });
}

function workflowFailed(scope: Construct, { jobName }: Settings, failures: Metric): Alarm {
  return createAlarm(scope, 'WorkflowFailed', {
    alarmDescription: `An execution of ${jobName} failed before it could judge its stores. See: daywheel status ${jobName}`,
    metric: failures,
  });
}

/** A halted job fails the execution of every tick, so the alarm stays on until a tick has passed without that. */
function halted(scope: Construct, settings: Settings, halts: Metric): Alarm {
  const { jobName } = settings;
  return createAlarm(scope, 'Halted', {
    alarmDescription: `The job ${jobName} has halted. See why, and the remedy, with: daywheel status ${jobName}`,
    ...overOneSlot(settings, HALT_GRACE, { halts }),
    datapointsToAlarm: 1,
  });
}

/**
 * Backs up `workflowFailed`, since AWS may drop a status event. Two windows in a row are needed,
 * because a red slot's verdict and its failure can fall on either side of a window's edge.
 */
function noSlotFinishes(scope: Construct, { settings, stateMachine }: Watched): Alarm {
  const { jobName } = settings;
  return createAlarm(scope, 'NoSlotFinishes', {
    alarmDescription: `Executions of ${jobName} keep failing, and none judges its stores. See: daywheel status ${jobName}`,
    metric: new MathExpression({
      label: 'Failures while nothing finishes',
      expression: 'IF(FILL(succeeded, 0) + FILL(judged, 0) > 0, 0, FILL(failed, 0))',
      usingMetrics: {
        failed: stateMachine.metricFailed(),
        succeeded: stateMachine.metricSucceeded(),
        judged: jobMetric(jobName, 'StoresFailed', { statistic: 'SampleCount' }),
      },
      period: Duration.millis(Math.max(TICK_GRACE, slotLength(settings))),
    }),
    evaluationPeriods: 2,
  });
}

function silentSchedule(scope: Construct, settings: Settings, schedule: IConstruct): Alarm {
  const { jobName } = settings;
  const window = overOneSlot(settings, TICK_GRACE, { ticks: jobMetric(jobName, 'Ticks') });
  const minutes = window.metric.period.toMinutes() * window.evaluationPeriods;
  // Only a new alarm warms up, so the ID follows the window: after a change of cadence the old ticks prove nothing.
  const alarm = createAlarm(scope, `SilentFor${minutes}Minutes`, {
    alarmDescription: `The schedule of ${jobName} has not ticked for ${spell(minutes * MINUTE)}. See: daywheel status ${jobName}`,
    ...window,
    comparisonOperator: ComparisonOperator.LESS_THAN_OR_EQUAL_TO_THRESHOLD,
    treatMissingData: TreatMissingData.BREACHING,
  });
  // A new schedule has had no time to tick. Older CDK releases have no prop for this.
  (alarm.node.defaultChild as CfnAlarm).addPropertyOverride('WarmUpConfiguration', {
    WarmUpPeriodDurationInMinutes: minutes,
    OnlyStartEvaluatingAfterWarmUpPeriodEnds: true,
  });
  alarm.node.addDependency(schedule);
  return alarm;
}

function fallingBehind(scope: Construct, settings: Settings): Alarm {
  const { jobName } = settings;
  return createAlarm(scope, 'FallingBehind', {
    alarmDescription: `${FALLING_BEHIND} slots of ${jobName} in a row are running past their time. See what it needs with: daywheel plan ${jobName} --deployed`,
    ...overOneSlot(settings, TICK_GRACE, { behind: jobMetric(jobName, 'SlotsBehind') }),
    datapointsToAlarm: 1,
    threshold: FALLING_BEHIND,
    comparisonOperator: ComparisonOperator.GREATER_THAN_OR_EQUAL_TO_THRESHOLD,
  });
}

/** A message that is sent again looks new, so the queue's own age says nothing. The ledger knows how late each request is. */
function requestsOverdue(scope: Construct, settings: Settings): Alarm {
  const { jobName } = settings;
  return createAlarm(scope, 'RequestsOverdue', {
    alarmDescription: `Requests for runs of ${jobName} have waited too long. See how many with: daywheel status ${jobName}`,
    ...overOneSlot(settings, TICK_GRACE, { overdue: jobMetric(jobName, 'RequestsOverdue') }),
    datapointsToAlarm: 1,
  });
}

function undeliveredTicks(scope: Construct, { settings, deadLetterQueue }: Watched): Alarm {
  return createAlarm(scope, 'UndeliveredTicks', {
    alarmDescription: `A tick of ${settings.jobName} started no execution. Read why in its dead-letter queue, then purge that.`,
    metric: deadLetterQueue.metricApproximateNumberOfMessagesVisible(),
  });
}

/**
 * SNS's default policy admits the account's alarms. A topic that has its own, as with `enforceSSL`, silently
 * drops them. It may get one at any time before synth, and adding one to a topic without would shut others out.
 */
function admitAlarms(scope: Construct, topic: ITopic): void {
  Aspects.of(scope).add({
    visit(node: IConstruct): void {
      if (node !== scope || !topic.node.tryFindChild('Policy')) return;
      topic.addToResourcePolicy(
        new PolicyStatement({
          principals: [new ServicePrincipal('cloudwatch.amazonaws.com')],
          actions: ['sns:Publish'],
          resources: [topic.topicArn],
          conditions: { StringEquals: { 'aws:SourceAccount': Stack.of(scope).account } },
        }),
      );
    },
  });
}
