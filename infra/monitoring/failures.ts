import { Metric } from 'aws-cdk-lib/aws-cloudwatch';
import { Rule } from 'aws-cdk-lib/aws-events';
import { SqsQueue } from 'aws-cdk-lib/aws-events-targets';
import type { Construct } from 'constructs';
import { FINAL_ERRORS, type Settings } from '../../workflows/job/index.ts';
import { createQueue } from '../queue.ts';
import { statesArns } from '../statements.ts';

/** An execution that ends with one of these did its duty: it judged its stores, or refused to run them. */
const NOT_FAULTS = FINAL_ERRORS.filter((name) => name !== 'InvalidJob' && name !== 'SelectionTimedOut');

/**
 * Counts a job's failed executions by their error, and keeps their events in a queue. Step Functions' own metric
 * does not tell one error from another. A rule on its status events does, and a rule's metric is free.
 */
export function countFailures(scope: Construct, settings: Settings): Record<'faults' | 'halts', Metric> {
  const queue = createQueue(scope, 'Failures');
  const count = (id: string, description: string, error: unknown): Metric => {
    const rule = new Rule(scope, id, {
      description,
      eventPattern: {
        source: ['aws.states'],
        detailType: ['Step Functions Execution Status Change'],
        detail: {
          // A child's ARN has a slash and the Map's label where this has its colon.
          executionArn: [{ prefix: statesArns(scope, settings).executions.replace(/\*$/, '') }],
          status: ['FAILED'],
          error: [error],
        },
      },
      targets: [new SqsQueue(queue)],
    });
    return new Metric({
      namespace: 'AWS/Events',
      metricName: 'TriggeredRules',
      dimensionsMap: { RuleName: rule.ruleName },
      statistic: 'Sum',
    });
  };
  const job = `the Daywheel job ${settings.jobName}`;
  return {
    faults: count('FailureRule', `Failures of ${job} that are not a store's`, { 'anything-but': NOT_FAULTS }),
    halts: count('HaltRule', `Executions of ${job} that failed because it has halted`, 'JobHalted'),
  };
}
