import { DynamoDB, type DynamoDBClientConfig } from '@aws-sdk/client-dynamodb';
import type * as sdk from '@aws-sdk/client-dynamodb';

/** The operations that the ledger uses, each with its request and its reply. */
export interface Operations {
  GetItem: [sdk.GetItemInput, sdk.GetItemOutput];
  BatchGetItem: [sdk.BatchGetItemInput, sdk.BatchGetItemOutput];
  Query: [sdk.QueryInput, sdk.QueryOutput];
  PutItem: [sdk.PutItemInput, sdk.PutItemOutput];
  UpdateItem: [sdk.UpdateItemInput, sdk.UpdateItemOutput];
  DeleteItem: [sdk.DeleteItemInput, sdk.DeleteItemOutput];
}

/** Makes one call, with retries. A refusal is an error with DynamoDB's name for it. */
export type CallDynamoDb = <Name extends keyof Operations>(
  operation: Name,
  request: Operations[Name][0],
) => Promise<Operations[Name][1]>;

/** The calls, and the SDK's client that is behind them. Tests put a table in memory behind both. */
export type DynamoDb = CallDynamoDb & { readonly client: sdk.DynamoDBClient };

type Methods = { [Name in keyof Operations]: (request: Operations[Name][0]) => Promise<Operations[Name][1]> };

/** Reaches DynamoDB through the SDK's client. */
export function sdkDynamoDb(config: DynamoDBClientConfig): DynamoDb {
  // Otherwise the SDK builds its chain of middleware again for every request.
  const client = new DynamoDB({ ...config, cacheMiddleware: true });
  const methods: Methods = {
    GetItem: (request) => client.getItem(request),
    BatchGetItem: (request) => client.batchGetItem(request),
    Query: (request) => client.query(request),
    PutItem: (request) => client.putItem(request),
    UpdateItem: (request) => client.updateItem(request),
    DeleteItem: (request) => client.deleteItem(request),
  };
  const call: CallDynamoDb = (operation, request) => methods[operation](request);
  return Object.assign(call, { client });
}
