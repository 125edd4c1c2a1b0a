import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { readDeployment } from '../../../local/assembly/deployment.ts';
import { clientConfig } from '../../../tasks/shared/client-config.ts';
import { emptyRecord } from '../../../ledger/store/record.ts';
import type { HandlerResult } from '../../../tasks/run/call-handler.ts';
import { figure, scratchFolder, type Options, type Row } from '../harness/benchmark.ts';
import { withStoreTable } from '../harness/database.ts';
import { synthesizeJob } from '../harness/daywheel.ts';
import { storeIds } from '../harness/fleet.ts';
import { afterAttempt, itemOf, leaseFor, recordItems, writeItems } from '../harness/ledger.ts';
import { functionNamed, withRuntime } from '../harness/runtime.ts';

const LIMIT_MB = 512;

const EXECUTION = {
  arn: `arn:aws:states:us-east-1:123456789012:execution:daywheel-sync-products:${randomUUID()}`,
  startTime: new Date().toISOString(),
  stateMachineArn: 'arn:aws:states:us-east-1:123456789012:stateMachine:daywheel-sync-products',
  format: 3,
};

/**
 * The peak memory of Select and Review on a huge bucket. Each is its real bundle in a fresh process. Running the stores
 * between them would take a quarter of an hour, so their outcomes are written straight into the ledger.
 */
export async function* memory({ sized }: Options): AsyncIterable<Row> {
  const ids = storeIds(sized(400_000));
  const { assembly, settings, slot } = synthesizeJob({ buckets: 1 }, 'prisma.ts');
  const directory = scratchFolder();
  const rows: Row[] = [];

  await withStoreTable(ids.length, async (url) => {
    const invoke = (what: string, action: string, state: object, redriveCount = 0) =>
      withRuntime({ assembly, directory, env: { DATABASE_URL: url } }, async (runtime) => {
        const FunctionName = functionNamed(runtime, action === 'select' ? 'select' : 'control');
        const Payload = JSON.stringify({ action, state, execution: { ...EXECUTION, redriveCount } });
        const lambda = new LambdaClient(clientConfig(900_000, runtime));
        const reply = await lambda.send(new InvokeCommand({ FunctionName, Payload }));
        const { peakRssMb, billedMs } = runtime.usage().functions[FunctionName];
        rows.push({
          what: `Peak memory, ${figure(ids.length)} stores: ${what}`,
          target: `under ${LIMIT_MB} MB`,
          result: `${figure(peakRssMb)} MB (${figure(billedMs / 1000)} s)`,
          met: peakRssMb < LIMIT_MB,
          figures: { peakRssMb, billedMs },
        });
        return JSON.parse(reply.Payload!.transformToString());
      });

    const state = await invoke('Select, first pass', 'select', {
      scope: 'wholeSlot',
      slot,
      unattended: true,
    });
    assert.equal(state.pass?.due, ids.length, state.errorMessage);
    const everyStore = (result: HandlerResult): Promise<void> => {
      const record = afterAttempt(
        { ...emptyRecord(''), revision: 2 },
        leaseFor(state.round, Date.now()),
        settings,
        result,
      );
      return writeItems(
        directory,
        readDeployment(assembly, {}).tables[0],
        recordItems(ids, [itemOf(record)]),
      );
    };
    const error = new Error('Shopify answered 503 Service Unavailable for POST /admin/api/graphql.json');

    await everyStore({ kind: 'succeeded', result: undefined });
    assert.equal((await invoke('Review, all succeeded', 'review', state)).succeeded, ids.length);

    await everyStore({ kind: 'threw', error, permanent: false });
    assert.equal((await invoke('Review, all to be tried again', 'review', state)).breaker, 'probing');

    await everyStore({ kind: 'threw', error, permanent: true });
    const { errorMessage } = await invoke('Review, all failed', 'review', state);
    assert.match(errorMessage, new RegExp(`^${ids.length} of ${ids.length} stores failed`));
    assert.equal((await invoke('Select, redriving them all', 'select', state, 1)).pass?.due, ids.length);
  });
  yield* rows;
}
