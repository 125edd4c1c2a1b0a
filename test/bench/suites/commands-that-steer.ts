import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DAY, formatTime } from '../../../workflows/schedule/slots.ts';
import { AppFolder } from '../harness/app-folder.ts';
import { timed, type Options, type Row } from '../harness/benchmark.ts';
import { storeIds } from '../harness/fleet.ts';
import { smallAndLarge, type Taken } from '../harness/growth.ts';
import { workload } from '../harness/runtime.ts';

const dateOf = (daysAgo: number): string => formatTime(Date.now() - daysAgo * DAY).slice(0, 10);

/** The verbs that change a store or lift a halt, beside a runtime that is running. */
export function steeringVerbs(sized: Options['sized']): AsyncIterable<Row> {
  return smallAndLarge(Math.max(10, sized(120)), 'stores', async (count) => {
    const ids = storeIds(count);
    const env = workload(ids);
    const job = (jobName: string) => ({
      jobName,
      entry: join(__dirname, '../jobs/featured.ts'),
      environment: { FEATURE: jobName },
      buckets: 1,
      concurrency: 2,
      parallelism: 20,
    });
    const app = new AppFolder([{ ...job('plain'), onDemand: true, canary: true }, job('each')], env);
    const taken = new Map<string, Taken>();
    const time = async (what: string, line: string, exitCode = 0) =>
      taken.set(`daywheel ${what}`, { ms: await timed(() => app.run(line, exitCode)) });
    await app.serve('console --no-open', async () => {
      await time('resume --accept-code', 'resume plain --accept-code');
      await time('run', 'run plain');
      await time('run --store --now', `run plain --store ${ids[1]} --now`);
      await time('pause --store', `pause plain --store ${ids[1]} --reason test`);
      await time('resume --store', `resume plain --store ${ids[1]}`);
      await time('resync --store', `resync plain --store ${ids[1]}`);
      await time('resync --all', 'resync plain --all');
      await time('history, with its actions', `history plain --store ${ids[1]}`);
      await time('run, in a halt', 'run each', 1);
      await time('resume --bill-from', `resume each --bill-from ${dateOf(10)}`);
      await time('skip', `skip each --store ${ids[1]} --period ${dateOf(10)}`);
      writeFileSync(env.BENCH_STORES, JSON.stringify(ids.slice(1)));
      await time('erase', `erase plain --store ${ids[0]}`);
    });
    return taken;
  });
}
