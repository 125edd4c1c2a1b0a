import { Duration } from 'aws-cdk-lib';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import { TaskInput, Timeout, type RetryProps } from 'aws-cdk-lib/aws-stepfunctions';
import { LambdaInvoke, type LambdaInvokeProps } from 'aws-cdk-lib/aws-stepfunctions-tasks';
import type { Construct } from 'constructs';
import { PAYLOAD_FORMAT } from '../job/settings.ts';
import { parentRetries } from './retries.ts';

/** A task state. The comment is for the reader of the graph in the AWS console. */
interface Step {
  readonly name: string;
  readonly comment: string;
  /** Tells the function which of its tasks is meant. */
  readonly action: string;
}

/** A task that gets the whole state and returns the next one. */
export function step(
  scope: Construct,
  lambdaFunction: IFunction,
  { name, comment, action }: Step,
  retries: RetryProps[] = parentRetries(),
): LambdaInvoke {
  return invoke(scope, name, retries, {
    comment,
    lambdaFunction,
    payload: TaskInput.fromObject({
      action,
      'state.$': '$',
      execution: {
        'arn.$': '$$.Execution.Id',
        'startTime.$': '$$.Execution.StartTime',
        'redriveCount.$': '$$.Execution.RedriveCount',
        'stateMachineArn.$': '$$.StateMachine.Id',
        format: PAYLOAD_FORMAT,
      },
    }),
    taskTimeout: Timeout.duration(Duration.minutes(16)),
  });
}

export function invoke(
  scope: Construct,
  name: string,
  retries: RetryProps[],
  props: LambdaInvokeProps,
): LambdaInvoke {
  const task = new LambdaInvoke(scope, name, {
    ...props,
    outputPath: '$.Payload',
    retryOnServiceExceptions: false,
  });
  for (const retry of retries) task.addRetry(retry);
  return task;
}
