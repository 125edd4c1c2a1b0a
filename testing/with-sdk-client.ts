import { ConditionalCheckFailedException, DynamoDBClient } from '@aws-sdk/client-dynamodb';
import type { CallDynamoDb, DynamoDb, Operations } from '../ledger/table/index.ts';

/** Adds to a stand-in for DynamoDB the SDK client that Powertools asks for. Its commands go no further than the stand-in. */
export function withSdkClient(call: CallDynamoDb): DynamoDb {
  let client: DynamoDBClient | undefined;
  const own: CallDynamoDb = (operation, request) => call(operation, request);
  return Object.defineProperty(own, 'client', { get: () => (client ??= clientOf(call)) }) as DynamoDb;
}

function clientOf(call: CallDynamoDb): DynamoDBClient {
  const client = new DynamoDBClient({ region: 'local', defaultsMode: 'standard' });
  client.middlewareStack.add(
    (_next, { commandName = '' }) =>
      async ({ input }) => {
        const operation = commandName.replace(/Command$/, '') as keyof Operations;
        const reply = await call(operation, input as never).catch(asSdkError);
        return { output: { ...reply, $metadata: {} }, response: {} };
      },
    { step: 'initialize', priority: 'high' },
  );
  return client;
}

/** Powertools knows a failed condition by its class. */
function asSdkError(error: Error): never {
  if (error.name !== 'ConditionalCheckFailedException') throw error;
  throw new ConditionalCheckFailedException({ message: error.message, $metadata: {} });
}
