import { DescribeExecutionCommand, StartExecutionCommand, type SFNClient } from '@aws-sdk/client-sfn';
import { ignore } from './error-info.ts';
import type { Executions } from './services.ts';

export function sfnExecutions(client: Pick<SFNClient, 'send'>): Executions {
  return {
    async start(stateMachineArn: string, name: string, input: object): Promise<boolean> {
      const command = new StartExecutionCommand({ stateMachineArn, name, input: JSON.stringify(input) });
      return (await client.send(command).catch(ignore('ExecutionAlreadyExists'))) !== undefined;
    },
    async statusOf(executionArn: string): Promise<string | undefined> {
      const command = new DescribeExecutionCommand({ executionArn });
      return (await client.send(command).catch(ignore('ExecutionDoesNotExist')))?.status;
    },
  };
}
