import { setTimeout as sleep } from 'node:timers/promises';
import { isRealPostgres } from '../../support/postgres.ts';

import { runGraphile } from '../baselines/graphile.ts';
import { figure, type Options, type Row } from '../harness/benchmark.ts';
import { NO_SERVER } from '../harness/database.ts';
import { runSlot, synthesizeJob } from '../harness/daywheel.ts';
import { storeIds, workSeconds } from '../harness/fleet.ts';

const CONCURRENCY = 10;

/** How long a slot of uneven stores takes, over its floor. */
export async function* bucketTime({ sized }: Options): AsyncIterable<Row> {
  if (!isRealPostgres) return yield { what: "A slot's time over its floor", result: NO_SERVER };
  // The first is a slot of 40,000 stores a day. Its contenders take a few percent of a core each, so they run side by side.
  yield* await raceToTheFloor(sized(1667), 1, true);
  yield* await raceToTheFloor(sized(10_000), 20, false);
}

async function raceToTheFloor(count: number, parallelism: number, sideBySide: boolean): Promise<Row[]> {
  const [ids, lengths] = [storeIds(count), 'log-normal' as const];
  const floor = workSeconds(ids, lengths) / (CONCURRENCY * parallelism);
  const job = synthesizeJob({ buckets: 1, parallelism });
  const contenders = [
    () => runSlot(job, { ids, lengths, lastLengths: lengths }).then(({ seconds }) => seconds),
    () => runSlot(job, { ids, lengths }).then(({ seconds }) => seconds),
    () => runGraphile(ids, lengths, CONCURRENCY * parallelism),
  ];
  const times: Promise<number>[] = [];
  for (const contender of contenders) {
    times.push(contender());
    await (sideBySide ? sleep(8000) : times.at(-1));
  }
  const [later, first, graphile] = await Promise.all(times);
  const row = (day: string, seconds: number, target: string, met: boolean): Row => ({
    what: `A slot's time over its floor, ${figure(count)} log-normal stores at ${CONCURRENCY} × ${parallelism}, ${day}`,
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
