import { DescribeExecutionCommand, SFNClient } from '@aws-sdk/client-sfn';
import type { ClientConfig } from '../shared/client-config.ts';
import type { Described } from '../shared/services.ts';

let client: SFNClient | undefined;

export function describeExecution(config: ClientConfig, executionArn: string): Promise<Described> {
  client ??= new SFNClient(config);
  return client.send(new DescribeExecutionCommand({ executionArn }));
}
