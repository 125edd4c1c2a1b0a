import { Duration, Stack, TimeZone } from 'aws-cdk-lib';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Schedule, ScheduleExpression, ScheduleTargetInput } from 'aws-cdk-lib/aws-scheduler';
import { StepFunctionsStartExecution } from 'aws-cdk-lib/aws-scheduler-targets';
import type { IQueue } from 'aws-cdk-lib/aws-sqs';
import type { IStateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import type { Construct } from 'constructs';
import type { ExecutionInput } from '../tasks/for-infra.ts';
import type { Settings } from '../workflows/job/index.ts';
import { DAY, HOUR, MINUTE, slotLength } from '../workflows/schedule/index.ts';

/** Starts an execution for each slot. Ticks that could not be delivered go to the queue. */
export function createSchedule(
  scope: Construct,
  stateMachine: IStateMachine,
  deadLetterQueue: IQueue,
  settings: Settings,
): Schedule {
  const stack = Stack.of(scope);
  // Scheduler presents the ARN of the schedule's group, never the schedule's own.
  const group = stack.formatArn({
    service: 'scheduler',
    resource: 'schedule-group',
    resourceName: 'default',
  });
  const conditions = { StringEquals: { 'aws:SourceAccount': stack.account, 'aws:SourceArn': group } };
  // A role of its own: CDK's default is shared by the whole stack, and its ID follows the target's ARN.
  const role = new Role(scope, 'ScheduleRole', {
    assumedBy: new ServicePrincipal('scheduler.amazonaws.com', { conditions }),
  });
  const input: ExecutionInput = { at: '<aws.scheduler.scheduled-time>', trigger: 'schedule' };
  const schedule = new Schedule(scope, 'Schedule', {
    description: `Ticks the Daywheel job ${settings.jobName}`,
    enabled: settings.enabled,
    schedule: ScheduleExpression.expression(cronOf(slotLength(settings)), TimeZone.ETC_UTC),
    target: new StepFunctionsStartExecution(stateMachine, {
      input: ScheduleTargetInput.fromObject(input),
      // After an hour catch-up does better than a late tick, and the queue's alarm tells someone.
      maxEventAge: Duration.hours(1),
      deadLetterQueue,
      role,
    }),
  });
  // Otherwise the first tick may come before the role has its policy.
  schedule.node.addDependency(role);
  return schedule;
}

function cronOf(length: number): string {
  const minutes = length < HOUR ? `0/${length / MINUTE}` : '0';
  const hours = length <= HOUR ? '*' : length < DAY ? `0/${length / HOUR}` : '0';
  return `cron(${minutes} ${hours} * * ? *)`;
}
