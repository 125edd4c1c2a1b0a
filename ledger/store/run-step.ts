import {
  IdempotencyConfig,
  IdempotencyItemAlreadyExistsError,
  IdempotencyItemNotFoundError,
  makeIdempotent,
} from '@aws-lambda-powertools/idempotency';
import { DynamoDBPersistenceLayer } from '@aws-lambda-powertools/idempotency/dynamodb';
import type { IdempotencyRecord } from '@aws-lambda-powertools/idempotency/persistence';
import type { Context } from 'aws-lambda';
import { PermanentFailure } from '../../workflows/job/index.ts';
import { MINUTE } from '../../workflows/schedule/index.ts';
import { periodKey, type RunPeriod } from '../kinds/run-period.ts';
import { storeKey } from '../table/keys.ts';
import type { Ledger } from '../table/table.ts';
import { stepsKeptFor } from './steps.ts';

// Only a handler runs a step. The surface leaves this file out, so that the client and the command do not load Powertools.

/** Powertools wants to know when its own lock should end, and warns if it cannot tell. No such lock is written here. */
const NO_LOCK = { getRemainingTimeInMillis: () => MINUTE } as Context;

/** The store's lease already keeps other attempts out, so a step is written once, when it has completed. */
class StepLayer extends DynamoDBPersistenceLayer {
  /** Powertools calls this to lock the step, and takes this error to mean that the step has its result already. */
  protected override async _putRecord({ idempotencyKey }: IdempotencyRecord): Promise<void> {
    const saved = await this._getRecord(idempotencyKey).catch((error: unknown) => {
      if (!(error instanceof IdempotencyItemNotFoundError)) throw error;
    });
    if (saved?.getStatus() === 'COMPLETED') throw new IdempotencyItemAlreadyExistsError(undefined, saved);
  }

  /** A step that threw has left nothing to delete, and a delayed delete would remove what the next attempt completes. */
  protected override async _deleteRecord(): Promise<void> {}
}

/**
 * Calls `step` unless it has completed before for this store, period and name, and returns the text that it gave then.
 * The caller must hold the store's lease, and must not run two steps of one name at once.
 */
export function runStep(
  ledger: Ledger,
  { storeId, period, name }: { storeId: string; period: RunPeriod; name: string },
  step: () => Promise<string>,
): Promise<string> {
  const { table } = ledger;
  const config = new IdempotencyConfig({
    expiresAfterSeconds: Math.ceil(stepsKeptFor(ledger, period) / 1000),
    lambdaContext: NO_LOCK,
  });
  if (!config.isEnabled()) {
    throw new PermanentFailure(
      'POWERTOOLS_IDEMPOTENCY_DISABLED is set, which would let once repeat a step. Remove it.',
    );
  }
  const { pk, sk: keyPrefix } = storeKey(storeId, 'step', periodKey(period));
  // A layer remembers the prefix of its latest call, so overlapping calls cannot share one.
  const persistenceStore = new StepLayer({
    awsSdkV3Client: table.client,
    tableName: table.name,
    keyAttr: 'pk',
    sortKeyAttr: 'sk',
    staticPkValue: pk,
    expiryAttr: 'ttl',
  });
  return makeIdempotent((_name: string) => step(), { persistenceStore, config, keyPrefix })(name);
}
