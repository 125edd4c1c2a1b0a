import { Duration, Stack } from 'aws-cdk-lib';
import {
  AlarmStatusWidget,
  Dashboard,
  GraphWidget,
  LogQueryWidget,
  type IAlarm,
  type IMetric,
} from 'aws-cdk-lib/aws-cloudwatch';
import { CfnQueryDefinition } from 'aws-cdk-lib/aws-logs';
import type { Construct } from 'constructs';
import type { MetricName } from '../../tasks/for-infra.ts';
import { stateMachineName } from '../../workflows/job/index.ts';
import { slotLength } from '../../workflows/schedule/index.ts';
import type { JobParts } from '../grants.ts';
import { jobMetric } from './metrics.ts';

const FIELDS = 'fields @timestamp, storeId, period, attempt, level, message, error.name, error.message';

/** Appears under Saved queries in Logs Insights. It is free until it is run. */
export function saveStoreQuery(scope: Construct, { settings, logGroup }: JobParts): void {
  new CfnQueryDefinition(scope, 'StoreQuery', {
    name: `Daywheel/${settings.jobName}/One store`,
    logGroupNames: [logGroup.logGroupName],
    queryString: [FIELDS, 'filter storeId = "PUT THE ID HERE"', 'sort @timestamp desc'].join('\n| '),
  });
}

export function createDashboard(
  scope: Construct,
  { settings, run, logGroup }: JobParts,
  alarms: IAlarm[],
): void {
  const period = Duration.millis(slotLength(settings));
  const metric = (name: MetricName): IMetric => jobMetric(settings.jobName, name, { period });
  const graph = (title: string, left: IMetric[], right?: IMetric[]): GraphWidget =>
    new GraphWidget({ title, left, right, width: 12, leftYAxis: { min: 0 }, rightYAxis: { min: 0 } });
  const running = run.metric('ConcurrentExecutions', { statistic: 'Maximum' });
  const failures = new LogQueryWidget({
    title: 'Latest failed stores',
    logGroupNames: [logGroup.logGroupName],
    queryLines: [FIELDS, 'filter message = "Store failed"', 'sort @timestamp desc', 'limit 50'],
    width: 24,
  });
  new Dashboard(scope, 'Dashboard', {
    // A dashboard's name is unique in the whole account, and a job's only in its Region.
    dashboardName: `${stateMachineName(settings.jobName)}-${Stack.of(scope).region}`,
    defaultInterval: Duration.millis(settings.every),
    widgets: [
      ...(alarms.length > 0 ? [[new AlarmStatusWidget({ alarms, width: 24, height: 2 })]] : []),
      [
        graph('Stores finished', [metric('StoresSucceeded'), metric('StoresSkipped')]),
        graph('Stores failed', [metric('StoresFailed')]),
      ],
      [
        graph('Slot duration', [metric('SlotDuration')]),
        graph(`Task Lambdas, of ${settings.concurrency}`, [running], [run.metricThrottles()]),
      ],
      [failures],
    ],
  });
}
