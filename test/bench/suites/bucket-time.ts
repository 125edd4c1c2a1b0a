import { setTimeout as sleep } from 'node:timers/promises';
import { isRealPostgres } from '../../support/postgres.ts';

import { runGraphile } from '../baselines/graphile.ts';
import { figure, type Options, type Row } from '../harness/benchmark.ts';
import { NO_SERVER } from '../harness/database.ts';
import { runSlot, synthesizeJob, type BenchJob } from '../harness/daywheel.ts';
import { storeIds, workSeconds, type Lengths } from '../harness/fleet.ts';

const CONCURRENCY = 10;
const LENGTHS = 'log-normal';

/** Contenders that run side by side start this far apart, since a start takes both cores. */
const STAGGER_MS = 8000;

/** How long a slot of uneven stores takes, over its floor. */
export async function* bucketTime({ sized }: Options): AsyncIterable<Row> {
  if (!isRealPostgres) return yield { what: "A slot's time over its floor", result: NO_SERVER };
  const [few, many] = [storeIds(sized(1667)), storeIds(sized(10_000))];
  const [narrow, wide] = [1, 20].map((parallelism) => synthesizeJob({ buckets: 1, parallelism }));
  // Playing a past keeps this process busy, so it must not fall in a race.
  for (const job of [narrow, wide]) await job.past();
  const daywheel = async (job: BenchJob, ids: string[], lastLengths?: Lengths): Promise<number> =>
    (await runSlot(job, { ids, lengths: LENGTHS, lastLengths })).seconds;

  // The first is a slot of 40,000 stores a day. Its contenders take a few percent of a core each, so they run side by side.
  const [later, first, graphile, wideGraphile] = await Promise.all([
    daywheel(narrow, few, LENGTHS),
    sleep(STAGGER_MS).then(() => daywheel(narrow, few)),
    sleep(2 * STAGGER_MS).then(() => runGraphile(few, LENGTHS, CONCURRENCY)),
    // This one takes little more, and has ended long before they do.
    sleep(3 * STAGGER_MS).then(() => runGraphile(many, LENGTHS, CONCURRENCY * 20)),
  ]);
  yield* rowsOf(few, 1, { later, first, graphile });
  yield* rowsOf(many, 20, {
    later: await daywheel(wide, many, LENGTHS),
    first: await daywheel(wide, many),
    graphile: wideGraphile,
  });
}

function rowsOf(
  ids: string[],
  parallelism: number,
  { later, first, graphile }: Record<string, number>,
): Row[] {
  const floor = workSeconds(ids, LENGTHS) / (CONCURRENCY * parallelism);
  const row = (day: string, seconds: number, target: string, met: boolean): Row => ({
    what: `A slot's time over its floor, ${figure(ids.length)} log-normal stores at ${CONCURRENCY} × ${parallelism}, ${day}`,
    target,
    result: `${figure(seconds / floor, 3)} against ${figure(graphile / floor, 3)}: ${figure(seconds / graphile, 3)} times`,
    met,
    figures: { seconds, graphile, floor },
  });
  return [
    row('first day', first, "at most 1.05 times graphile-worker's", first <= 1.05 * graphile),
    row('later days', later, "under graphile-worker's", later < graphile),
  ];
}
