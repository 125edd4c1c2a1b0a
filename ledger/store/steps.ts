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
import { DAY, MINUTE } from '../../workflows/schedule/index.ts';
import { storeKey } from '../table/keys.ts';
import { STORE_FORMAT, Table, type Item, type Ledger } from '../table/table.ts';
import { periodKey, type RunPeriod } from './run.ts';

/** An owed period may stay unsettled for any length of time, so its steps get their expiry when it is settled. */
const UNTIL_SETTLED = 100 * 365 * DAY;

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
  const { table, clock, settings } = ledger;
  const keptFor =
    period.kind === 'owed' ? UNTIL_SETTLED : Math.max(0, period.end - clock.now()) + settings.retention + DAY;
  const config = new IdempotencyConfig({
    expiresAfterSeconds: Math.ceil(keptFor / 1000),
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

/** Lets the steps of an owed period, which has just been settled, expire a day after the last time that it can be forced. */
export function expireSteps(ledger: Ledger, storeId: string, period: RunPeriod): Promise<void> {
  return keepStepsFor(ledger, storeId, period, ledger.settings.retention + DAY);
}

/** Call it before a settled period may be opened again. Its steps then stay until it is settled once more. */
export function keepSteps(ledger: Ledger, storeId: string, period: RunPeriod): Promise<void> {
  return keepStepsFor(ledger, storeId, period, UNTIL_SETTLED);
}

async function keepStepsFor(
  { table, clock }: Ledger,
  storeId: string,
  period: RunPeriod,
  ms: number,
): Promise<void> {
  const values = { ttl: Math.ceil((clock.now() + ms) / 1000), v: STORE_FORMAT };
  for (const { pk, sk } of await readSteps(table, storeId, period)) {
    await table.update({ pk, sk }, { set: ['#ttl = :ttl'], condition: 'attribute_exists(#pk)', values });
  }
}

/** Replaces the text that each of a run's completed steps has saved. The steps stay completed, and keep their expiry. */
export async function rewriteStepResults(
  { table }: Ledger,
  storeId: string,
  period: RunPeriod,
  rewrite: (text: string) => string,
): Promise<void> {
  for (const { pk, sk, data: before } of await readSteps(table, storeId, period)) {
    const after = typeof before === 'string' ? rewrite(before) : before;
    if (after === before) continue;
    const values = { before, after, v: STORE_FORMAT };
    await table.update({ pk, sk }, { set: ['#data = :after'], condition: '#data = :before', values });
  }
}

function readSteps(table: Table, storeId: string, period: RunPeriod): Promise<Item[]> {
  const { pk, sk: prefix } = storeKey(storeId, 'step', `${periodKey(period)}#`);
  return table.range(pk, prefix, `${prefix}~`);
}
