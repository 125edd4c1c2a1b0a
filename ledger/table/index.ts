// What other folders need to open a job's table.

export { sdkDynamoDb, type CallDynamoDb, type DynamoDb, type Operations } from './dynamodb.ts';
export { digest, STORE_ITEMS } from './keys.ts';
export { leaderLedger, Table, type Ledger } from './table.ts';
