import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Duration } from 'aws-cdk-lib';
import { awaitAftermath } from '../../../client/actions/aftermath.ts';
import { audit } from '../../../client/views/audit.ts';
import { backfill, slotsInRange } from '../../../client/actions/backfill.ts';
import { openConnection } from '../../../client/aws/connection.ts';
import { openJob } from '../../../client/aws/deployed-job.ts';
import { eraseStore } from '../../../client/actions/erase.ts';
import { storeHistory } from '../../../client/views/history.ts';
import { planJob } from '../../../client/views/plan.ts';
import { resume } from '../../../client/actions/pause.ts';
import { requestRun } from '../../../client/actions/request-run.ts';
import { planRerun, rerun } from '../../../client/actions/rerun.ts';
import { runStore } from '../../../client/actions/run-store.ts';
import { JobGroup, StoreJob } from '../../../infra/index.ts';
import { DAY } from '../../../workflows/schedule/slots.ts';
import { figure, timed, type Options, type Row } from '../harness/benchmark.ts';
import { storeIds } from '../harness/fleet.ts';
import { synthesize, withRuntime, workload } from '../harness/runtime.ts';

/** Each feature through the operation that the command, the console and the client share, small and at ten times the size. */
export async function* features({ sized }: Options): AsyncIterable<Row> {
  const assembly = synthesize((stack) => {
    const shared = {
      entry: join(__dirname, '../jobs/featured.ts'),
      concurrency: 2,
      parallelism: 20,
      codeVersion: 'v1',
    };
    const job = (jobName: string, props: object = { buckets: 1 }): StoreJob =>
      new StoreJob(stack, jobName, { jobName, ...shared, environment: { FEATURE: jobName }, ...props });
    job('plain', { buckets: 1, onDemand: { debounce: Duration.seconds(1) } });
    job('group', { buckets: 1, group: new JobGroup(stack, 'Group') });
    job('follower', { after: job('leader') });
    job('zones', { at: '08:00' });
    for (const name of ['once', 'each', 'onFailure']) job(name);
  });
  const sizes = [sized(300), sized(3000)];
  const columns = [await timeFeatures(assembly, sizes[0]), await timeFeatures(assembly, sizes[1])];
  for (const what of columns[0].keys()) {
    const ms = columns.map((times) => times.get(what)!);
    yield {
      what: `${what}, with ${sizes.map((size) => figure(size)).join(' / ')} stores`,
      result: `${ms.map((each) => figure(each)).join(' / ')} ms`,
      figures: { ms },
    };
  }
}

function timeFeatures(assembly: string, count: number): Promise<Map<string, number>> {
  const ids = storeIds(count);
  const env = workload(ids);
  return withRuntime({ assembly, env }, async (runtime) => {
    const times = new Map<string, number>();
    const time = async (what: string, work: () => unknown): Promise<unknown> =>
      times.set(what, await timed(work));
    const open = (name: string) => openJob(openConnection({ runtime }), name);
    const slot = async (name: string, at = Date.now()): Promise<void> => {
      const [job, startedAt] = [await open(name), Date.now()];
      const outcomes = await backfill(job, await slotsInRange(job, at, at));
      assert.equal(name === 'onFailure' ? outcomes[0].failed : outcomes[0].succeeded, count);
      await awaitAftermath(job, outcomes, startedAt);
    };
    const [plain, zones, each] = await Promise.all(['plain', 'zones', 'each'].map(open));

    await time('A plain slot', () => slot('plain'));
    await time('A slot with one step in once', () => slot('once'));
    await time('A slot in a group', () => slot('group'));
    await time('A slot and its follower', () => slot('leader'));
    await time('A slot that fails, and its calls of onFailure', () => slot('onFailure'));
    await resume(each, { billFrom: new Date(Date.now() - 10 * DAY).toISOString().slice(0, 10) });
    await time("A slot under 'each' with two owed periods", () => slot('each', Date.now() - 8 * DAY));
    await time("run --store under 'each' with eight owed periods", () => runStore(each, ids[0]));
    await time('plan, in all zones', () => planJob(zones));
    await time('audit, in all zones', () => audit(zones));
    await time('store, by label', () => storeHistory(plain, 'SHOP-7'));
    await time('rerun', async () => rerun(plain, await planRerun(plain, 'v1')));

    const busy = slot('plain', Date.now() - DAY);
    let request: Awaited<ReturnType<typeof requestRun>>;
    await time('requestRun, during a slot', async () => (request = await requestRun(plain, ids[0])));
    while (
      !(await storeHistory(plain, ids[0])).runs.some((run) => run.onDemand && run.outcome === 'succeeded')
    ) {
      await sleep(20);
    }
    times.set('From the end of its debounce until its success shows', Date.now() - +request!.startsAfter);
    await busy;

    writeFileSync(env.BENCH_STORES, JSON.stringify(ids.slice(1)));
    await time('erase', () => eraseStore(plain, ids[0]));
    return times;
  });
}
