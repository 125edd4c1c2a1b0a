import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import type { SQSBatchResponse, SQSEvent } from 'aws-lambda';
import { relayTimeout } from '../../workflows/job/index.ts';
import { relay } from '../requests/relay.ts';
import { ENV } from '../shared/environment.ts';
import { describeError } from '../shared/error-info.ts';
import type { RelayServices, RequestMessage } from '../shared/services.ts';
import { configure } from './connect.ts';
import { connectControl } from './connect-control.ts';
import { guard, type Handler } from './guard.ts';

const base = connectControl();
// The function runs on if the connection is lost, so a second attempt could run it twice.
const lambda = new LambdaClient({ ...configure(relayTimeout(base.settings)), maxAttempts: 1 });

const services: RelayServices = {
  ...base,
  stateMachineArn: process.env[ENV.stateMachine]!,
  async invokeOnDemand(event) {
    const FunctionName = process.env[ENV.onDemandFunction];
    const reply = await lambda.send(new InvokeCommand({ FunctionName, Payload: JSON.stringify(event) }));
    return { payload: reply.Payload?.transformToString() ?? '', failed: reply.FunctionError !== undefined };
  },
};

/** A message that could not be handled is reported, since Lambda would slow the whole queue for an error that was thrown. */
export const handler: Handler<SQSEvent> = guard(services.logger, async ({ Records }, context) => {
  const response: SQSBatchResponse = { batchItemFailures: [] };
  for (const { messageId, body } of Records) {
    try {
      await relay(services, JSON.parse(body) as RequestMessage, context);
    } catch (error) {
      services.logger.error('A message will come again', { messageId, error: describeError(error) });
      response.batchItemFailures.push({ itemIdentifier: messageId });
    }
  }
  return response;
});
