import assert from 'node:assert/strict';
import { Logger, run } from 'graphile-worker';
import { Pool } from 'pg';
import { query } from '../../support/postgres.ts';
import { timed } from '../harness/benchmark.ts';
import { withDatabase } from '../harness/database.ts';
import type { Lengths } from '../harness/fleet.ts';
import { work } from '../jobs/work.ts';

/**
 * The seconds from queueing a job for each store to the last completion row. The worker is already running, as it
 * would be, and batches as its performance guide advises.
 */
export function runGraphile(ids: readonly string[], lengths: Lengths, inFlight: number): Promise<number> {
  return withDatabase(async (url) => {
    await query(url, 'CREATE TABLE completion (store_id uuid, day date, PRIMARY KEY (store_id, day))');
    let left = ids.length;
    let finish: () => void;
    const finished = new Promise<void>((resolve) => (finish = resolve));
    // Dropping the database may cut off connections that are still closing.
    const ignore = (): void => {};
    const pgPool = new Pool({ connectionString: url, max: 20 });
    pgPool.on('error', ignore).on('connect', (client) => client.on('error', ignore));
    const runner = await run({
      pgPool,
      concurrency: inFlight,
      noHandleSignals: true,
      logger: new Logger(() => () => {}),
      preset: { worker: { localQueue: { size: 500 }, completeJobBatchDelay: 50, failJobBatchDelay: 250 } },
      taskList: {
        async sync(payload, helpers) {
          const { storeId } = payload as { storeId: string };
          await work(storeId, lengths);
          await helpers.query('INSERT INTO completion VALUES ($1, current_date)', [storeId]);
          if (--left === 0) finish();
        },
      },
    });
    const jobs = ids.map((storeId) => ({ identifier: 'sync', payload: { storeId } }));
    const ms = await timed(async () => {
      await query(
        url,
        `SELECT count(*) FROM graphile_worker.add_jobs(
           ARRAY(SELECT json_populate_recordset(null::graphile_worker.job_spec, $1::json)))`,
        [JSON.stringify(jobs)],
      );
      await finished;
    });
    await runner.stop();
    await pgPool.end();
    assert.deepEqual(await query(url, 'SELECT count(*)::int FROM completion'), [{ count: ids.length }]);
    return ms / 1000;
  });
}
