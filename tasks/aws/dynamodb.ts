import type * as sdk from '@aws-sdk/client-dynamodb';

/** The operations that the ledger uses, each with its request and its reply. */
export interface Operations {
  GetItem: [sdk.GetItemInput, sdk.GetItemOutput];
  BatchGetItem: [sdk.BatchGetItemInput, sdk.BatchGetItemOutput];
  Query: [sdk.QueryInput, sdk.QueryOutput];
  PutItem: [sdk.PutItemInput, sdk.PutItemOutput];
  UpdateItem: [sdk.UpdateItemInput, sdk.UpdateItemOutput];
}

/** Makes one call, with retries. A refusal is an error with DynamoDB's name for it. */
export type DynamoDb = <Name extends keyof Operations>(
  operation: Name,
  request: Operations[Name][0],
) => Promise<Operations[Name][1]>;

/** DynamoDB's JSON is a request as it is, except that bytes are in base64. */
export function toWire(request: object): string {
  return JSON.stringify(request, bytesToText);
}

/** Reads DynamoDB's JSON. A reviver makes parsing several times slower, and only the cache stores bytes. */
export function fromWire(json: string): object {
  return JSON.parse(json, json.includes('"B"') ? textToBytes : undefined) as object;
}

/** The error for the body of a refusal. Its `__type` is the name, after a namespace. */
export function refusalOf(body: { __type?: string; message?: string; Message?: string }): Error {
  const name = body.__type?.split('#').at(-1) ?? 'Error';
  return Object.assign(new Error(body.message ?? body.Message), { name });
}

function bytesToText(this: Record<string, unknown>, key: string, value: unknown): unknown {
  return key === 'B' && ArrayBuffer.isView(this.B)
    ? Buffer.from(this.B as Uint8Array).toString('base64')
    : value;
}

function textToBytes(key: string, value: unknown): unknown {
  return key === 'B' && typeof value === 'string' ? Buffer.from(value, 'base64') : value;
}
