import { execFileSync } from 'node:child_process';
import { isRealPostgres } from '../../support/postgres.ts';
import { runBatchedMap } from '../baselines/batched-map.ts';
import { runDurable } from '../baselines/durable.ts';
import { runGraphile } from '../baselines/graphile.ts';
import { figure, inTurns, type Options, type Row } from '../harness/benchmark.ts';
import { NO_SERVER } from '../harness/database.ts';
import { runSlot, synthesizeJob } from '../harness/daywheel.ts';
import { storeIds } from '../harness/fleet.ts';

const SHAPE = { concurrency: 2, parallelism: 50 };
const SHARE_OF_THE_MAP = 0.75;

/** How many short stores a second get through. */
export async function* throughput({ sized }: Options): AsyncIterable<Row> {
  const [ids, lengths] = [storeIds(sized(5000)), '50 ms' as const];
  const what = `Stores a second, ${figure(ids.length)} stores of 50 ms, 100 at once`;
  const rate = (name: string, seconds: number): Row => ({
    what: `${what}: ${name}`,
    result: figure(ids.length / seconds),
    figures: { seconds },
  });
  const job = synthesizeJob({ buckets: 1, ...SHAPE });
  const { map, first, later } = await inTurns(3, {
    map: async () =>
      (await runBatchedMap({ ...SHAPE, batch: Math.ceil(ids.length / 4) }, { ids, lengths })).seconds,
    first: async () => (await runSlot(job, { ids, lengths })).seconds,
    later: async () => (await runSlot(job, { ids, lengths, lastLengths: lengths })).seconds,
  });
  yield rate('the batched Map', map);
  const days = Object.entries({ 'first day': first, 'later days': later });
  const node = lambdasNode();
  const isNode24 = node.startsWith('v24.');
  for (const [day, seconds] of days) {
    yield {
      what: `${what}: Daywheel over the batched Map, ${day}, with both on Node ${node}`,
      target: `at least ${SHARE_OF_THE_MAP}, on Node 24`,
      result:
        figure(map / seconds, 2) + (isNode24 ? '' : '; for a verdict, set DAYWHEEL_LAMBDA_NODE to Node 24'),
      met: isNode24 ? map / seconds >= SHARE_OF_THE_MAP : undefined,
      figures: { seconds, map, node },
    };
  }

  if (!isRealPostgres) return yield { what: `${what}: the other engines`, result: NO_SERVER };
  // Only Restate's time is a target, so the others run once.
  const peers = {
    'graphile-worker': await runGraphile(ids, lengths, 100),
    DBOS: await runDurable('dbos', ids.length, 50, 100),
    ...(await inTurns(3, { Restate: () => runDurable('restate', ids.length, 50, 100) })),
  };
  for (const [name, seconds] of Object.entries(peers)) yield rate(name, seconds);
  for (const [day, seconds] of days) {
    yield {
      ...rate(`Daywheel, ${day}`, seconds),
      target: "at least Restate's",
      met: seconds <= peers.Restate,
    };
  }
}

/** The version of the Node that the embedded runtime gives every contender's Lambdas. */
function lambdasNode(): string {
  const node = process.env.DAYWHEEL_LAMBDA_NODE || process.execPath;
  return execFileSync(node, ['--version'], { encoding: 'utf8' }).trim();
}
