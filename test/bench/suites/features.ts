import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Duration } from 'aws-cdk-lib';
import pMap from 'p-map';
import { awaitAftermath } from '../../../client/actions/aftermath.ts';
import { openConnection } from '../../../client/aws/connection.ts';
import { openJob } from '../../../client/aws/deployed-job.ts';
import { connect, type JobClient } from '../../../client/connect.ts';
import { JobGroup, StoreJob } from '../../../infra/index.ts';
import type { HostedRuntime } from '../../../local/index.ts';
import { DAY, formatTime } from '../../../workflows/schedule/slots.ts';
import { scratchFolder, timed, type Options, type Row } from '../harness/benchmark.ts';
import { storeIds } from '../harness/fleet.ts';
import { smallAndLarge, type Taken } from '../harness/growth.ts';
import { synthesize, withRuntime, workload } from '../harness/runtime.ts';
import { timeTestJob } from './features-of-test-job.ts';

/** The built console, since it serves the built pages. */
const { createConsole } =
  require('../../../dist/ops/console/index.js') as typeof import('../../../ops/console/index.ts');

const dateOf = (daysAgo: number): string => formatTime(Date.now() - daysAgo * DAY).slice(0, 10);

/** Each feature through the client, the mounted console and `testJob`, small and at ten times the size. */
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
    job('canary', { buckets: 1, canary: true });
    job('limits', { buckets: 1, rateLimit: { shopify: { perSecond: 5000 }, stripe: { perSecond: 25 } } });
    for (const name of ['once', 'each', 'onFailure', 'needsAction', 'carried', 'around', 'calendars']) {
      job(name);
    }
  });
  yield* smallAndLarge(Math.max(10, sized(120)), 'stores', (count) => {
    const ids = storeIds(count);
    const env = workload(ids);
    return withRuntime(
      { assembly, env: { ...env, ZONES: Intl.supportedValuesOf('timeZone').join(' ') } },
      async (runtime) => {
        const app = new App(runtime, ids, env.BENCH_STORES);
        for (const part of [slots, unfinishedWork, owedPeriods, calendars, mountedConsole, steering]) {
          await part(app);
        }
        return app.taken;
      },
    );
  });
  yield* smallAndLarge(sized(35), 'stores or days', timeTestJob);
}

/** The jobs on a runtime, as an app reaches them. */
class App {
  readonly taken = new Map<string, Taken>();
  readonly folder = scratchFolder();

  constructor(
    readonly runtime: HostedRuntime,
    readonly ids: readonly string[],
    readonly storesFile: string,
  ) {
    const { endpoint, region, credentials } = runtime;
    mkdirSync(join(this.folder, '.daywheel'));
    writeFileSync(
      join(this.folder, '.daywheel/runtime.json'),
      JSON.stringify({ endpoint, region, credentials }),
    );
  }

  client(job: string): JobClient {
    return connect(job, { local: this.folder });
  }

  async time(what: string, work: () => unknown): Promise<void> {
    const before = this.requests();
    this.taken.set(what, { ms: await timed(work), requests: this.requests() - before });
  }

  /** Runs a slot, waits for its followers and hooks, and checks that it counts every store as `counted`. */
  async slot(name: string, daysAgo = 0, counted = 'succeeded'): Promise<void> {
    const [at, startedAt] = [dateOf(daysAgo), Date.now()];
    const outcomes = await this.client(name).backfill({ from: at, to: at });
    assert.equal(outcomes[0][counted], this.ids.length, JSON.stringify(outcomes));
    await awaitAftermath(await openJob(openConnection({ runtime: this.runtime }), name), outcomes, startedAt);
  }

  async emptyQueue(): Promise<void> {
    while (this.runtime.queues.backlog() > 0) await sleep(20);
  }

  private requests(): number {
    const { dynamodb, s3, sqs, functions } = this.runtime.usage();
    const invocations = Object.values(functions).reduce((sum, used) => sum + used.invocations, 0);
    return dynamodb.requests + s3.gets + s3.puts + sqs.requests + invocations;
  }
}

async function slots(app: App): Promise<void> {
  await app.time('A plain slot', () => app.slot('plain', 1));
  await app.time('A slot with one step in once', () => app.slot('once'));
  await app.time('A slot with around', () => app.slot('around'));
  await app.time('A slot with a named rate limit', () => app.slot('limits'));
  await app.time('A slot in a group', () => app.slot('group'));
  await app.time('A slot and its follower', () => app.slot('leader'));
  await app.time('A slot in which a canary tries a new version', () => app.slot('canary'));
  await app.time('A slot that fails, and its calls of onFailure', () => app.slot('onFailure', 0, 'failed'));
  await app.time('rerun', () => app.client('around').rerun('v1'));
}

async function unfinishedWork(app: App): Promise<void> {
  const [carried, needsAction] = [app.client('carried'), app.client('needsAction')];
  await app.time('A slot whose runs report progress and stop at a checkpoint', () =>
    app.slot('carried', 1, 'failed'),
  );
  await app.time('store, with its progress', async () =>
    assert.ok((await carried.store(app.ids[0])).progress),
  );
  await app.time('The next slot, which finishes those runs first', () => app.slot('carried'));
  const { runs } = await carried.history(app.ids[0]);
  assert.deepEqual(
    runs.map(({ outcome }) => outcome),
    ['succeeded', 'succeeded'],
  );
  await app.time('A slot in which every store needs action', () => app.slot('needsAction', 0, 'needsAction'));
  await app.time('status, when they all do', () => needsAction.status());
  await app.time('failures, when they all do', () => needsAction.failures());
}

async function owedPeriods(app: App): Promise<void> {
  const each = app.client('each');
  await app.time('A slot of a job that halts over its billing', async () => {
    const [{ error }] = await each.backfill({ from: dateOf(8), to: dateOf(8) });
    assert.equal(error?.name, 'JobHalted');
  });
  await app.time('resume with billFrom', () => each.resume({ billFrom: dateOf(10) }));
  await app.time("A slot under 'each' with two owed periods, of which the first is cut", () =>
    app.slot('each', 8),
  );
  await app.time('skip', () => each.skip(app.ids[1], { period: dateOf(8) }));
  await app.time("runStore under 'each' with eight owed periods", async () =>
    assert.equal((await each.runStore(app.ids[0])).state, 'green'),
  );
  await app.time('status, when every store owes periods', () => each.status());
}

async function calendars(app: App): Promise<void> {
  for (const [name, what] of [
    ['zones', 'in all zones'],
    ['calendars', 'with anchor and onlyOn'],
  ]) {
    await app.time(`plan, ${what}`, () => app.client(name).plan());
    await app.time(`audit, ${what}`, () => app.client(name).audit());
  }
  await app.time('A slot with anchor and onlyOn', async () => {
    const [{ succeeded }] = await app.client('calendars').backfill({ from: dateOf(0), to: dateOf(0) });
    assert.ok(succeeded);
  });
}

async function mountedConsole(app: App): Promise<void> {
  const handle = createConsole({
    local: app.folder,
    jobs: ['plain', 'each', 'needsAction'],
    authorize: () => ({ user: 'operator', access: 'operate' }),
  });
  const ask = (what: string, path: string, fields?: object): Promise<void> =>
    app.time(`Mounted console: ${what}`, async () => {
      const post = {
        method: 'POST',
        body: JSON.stringify(fields),
        headers: { 'sec-fetch-site': 'same-origin' },
      };
      const response = await handle(new Request(`http://localhost${path}`, fields && post));
      assert.equal(response.status, 200, await response.text());
    });
  const id = app.ids[2];
  await ask('its page', '/');
  await ask('the jobs', '/api/jobs');
  await ask('the failures of a job whose stores all need action', '/api/jobs/needsAction/failures');
  await ask('skip', '/api/jobs/each/skip', { id, period: dateOf(8) });
  await ask('pausing a store', '/api/jobs/plain/pause-store', { id });
  await ask('resuming it', '/api/jobs/plain/resume-store', { id });
  await ask('a store', `/api/jobs/plain/store?id=${id}`);
  await ask('resync', '/api/jobs/plain/resync', { id });
  await app.emptyQueue();
  const plain = app.client('plain');
  await app.time('pauseStore and resumeStore for a tenth of the stores', () =>
    pMap(
      app.ids.slice(-app.ids.length / 10),
      (one) => plain.pauseStore(one).then(() => plain.resumeStore(one)),
      { concurrency: 2 },
    ),
  );
  await ask('the record of those actions', '/api/jobs/plain/actions');
}

async function steering(app: App): Promise<void> {
  const { ids } = app;
  const plain = app.client('plain');
  await app.time('history, by label', () => plain.history('SHOP-7'));
  await app.time('requestRun, until its run has ended after a debounce of 1 s', async () => {
    await plain.requestRun(ids[0]);
    await app.emptyQueue();
  });
  assert.ok((await plain.history(ids[0])).runs.some((run) => run.onDemand && run.outcome === 'succeeded'));
  await app.time('requestRun for a tenth of the stores, until all have run', async () => {
    await pMap(ids.slice(-ids.length / 10), (id) => plain.requestRun(id), { concurrency: 2 });
    await app.emptyQueue();
  });
  await app.time('resync, until its run has ended', () => plain.resync(ids[1]).then(() => app.emptyQueue()));
  await app.time('resyncAll', () => plain.resyncAll());
  await app.time('The slot after resyncAll', () => app.slot('plain'));
  writeFileSync(app.storesFile, JSON.stringify(ids.slice(1)));
  await app.time('erase', () => plain.erase(ids[0]));
}
