import {
  DescribeExecutionCommand,
  SFNClient,
  StartExecutionCommand,
  type DescribeExecutionOutput,
  type SFNClientConfig,
} from '@aws-sdk/client-sfn';
import { ignore } from '../../workflows/job/index.ts';

/** What the tasks and the client ask of Step Functions. */
export interface Executions {
  /** Gives false, and starts nothing, if an execution that has ended or has another input has the name. */
  readonly startExecution: (stateMachineArn: string, name: string, input: object) => Promise<boolean>;
  /** Undefined when Step Functions does not know the execution: it is too old, or only just started. */
  readonly describeExecution: (executionArn: string) => Promise<Described | undefined>;
}

export type Described = Partial<DescribeExecutionOutput>;

export function sfnExecutions(client: Pick<SFNClient, 'send'>): Executions {
  return {
    async startExecution(stateMachineArn, name, input) {
      const command = new StartExecutionCommand({ stateMachineArn, name, input: JSON.stringify(input) });
      return (await client.send(command).catch(ignore('ExecutionAlreadyExists'))) !== undefined;
    },
    describeExecution: (executionArn) =>
      client.send(new DescribeExecutionCommand({ executionArn })).catch(ignore('ExecutionDoesNotExist')),
  };
}

export function connectExecutions(config: SFNClientConfig): Executions {
  return sfnExecutions(new SFNClient(config));
}
