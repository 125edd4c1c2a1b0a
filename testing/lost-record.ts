import { STORE_ITEMS, type DynamoDb } from '../ledger/table/index.ts';
import { withSdkClient } from './with-sdk-client.ts';

/** How the error of a lost record ends. */
export const CUT_OFF = 'cut off by the test';

/** The same ledger, except that no write that ends a lease reaches it. */
export function losingRecords(database: DynamoDb): DynamoDb {
  return withSdkClient((operation, request) =>
    'Item' in request && request.Item?.sk?.S === STORE_ITEMS.record && !request.Item.lease
      ? Promise.reject(new Error(CUT_OFF))
      : database(operation, request),
  );
}
