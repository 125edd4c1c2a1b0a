import { mkdtempSync, readFileSync, rmSync, writeFileSync, renameSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  DescribeExecutionCommand,
  ListExecutionsCommand,
  ListMapRunsCommand,
  paginateGetExecutionHistory,
  RedriveExecutionCommand,
  SFNClient,
  StartExecutionCommand,
} from '@aws-sdk/client-sfn';
import { App, Duration, Stack } from 'aws-cdk-lib';
import { StoreJob } from 'daywheel/cdk';
import { openConnection } from '../../client/aws/connection.ts';
import { openJob } from '../../client/aws/deployed-job.ts';
import { readHistory } from '../../ledger/store/read-record.ts';
import { runIn } from '../../ledger/store/record.ts';
import { runState } from '../../ledger/store/run-state.ts';
import { startRuntime } from '../../local/index.ts';
import { clientConfig } from '../../tasks/shared/client-config.ts';
import { readLines } from '../../tasks/shared/files.ts';
import { s3Files } from '../../tasks/shared/s3-files.ts';

export const ids = (count, prefix = 'store') =>
  Array.from({ length: count }, (_, index) => `${prefix}-${index}`);

export async function until(condition) {
  for (;;) {
    const value = await condition();
    if (value) return value;
    await sleep(25);
  }
}

/** Synthesizes one job with a single bucket, so that every store is in every slot. */
export function synthesize(folder, props = {}) {
  const app = new App({ outdir: join(folder, 'cdk.out') });
  const stack = new Stack(app, 'Test');
  new StoreJob(stack, 'Job', {
    jobName: 'test',
    entry: join(__dirname, 'jobs/scripted.ts'),
    buckets: 1,
    concurrency: 2,
    retry: { interval: Duration.seconds(1), backoffRate: 1 },
    ...(typeof props === 'function' ? props(stack) : props),
  });
  return app.synth().directory;
}

/** Runs the bundled Lambdas of a job on the embedded runtime. Only the state machine's waits are sped up. */
export async function deploy(
  props = {},
  {
    env = {},
    folder = mkdtempSync(join(tmpdir(), 'daywheel-')),
    assembly = synthesize(folder, props),
    hurried = true,
  } = {},
) {
  const logs = [];
  const isTaskTimeout = (ms) =>
    runtime.deployment.machines.some(({ definition }) =>
      definition.includes(`"TimeoutSeconds":${ms / 1000},`),
    );
  const clock = {
    now: () => Date.now(),
    sleep: (ms, signal) =>
      sleep(!hurried || isTaskTimeout(ms) ? ms : Math.min(ms / 5, 400), undefined, { signal }),
  };
  writeFileSync(join(folder, 'calls.jsonl'), '', { flag: 'a' });
  const runtime = await startRuntime({
    assembly,
    directory: join(folder, '.daywheel'),
    env: { SCRIPT_FOLDER: folder, ...env },
    clock,
    onLog: ({ text }) => logs.push(text),
  });
  const config = clientConfig(30_000, runtime);
  const sfn = new SFNClient(config);
  const open = (name = 'test', credentials = runtime.credentials) =>
    openJob(
      openConnection({ runtime: { endpoint: runtime.endpoint, region: runtime.region, credentials } }),
      name,
    );
  const stateMachineArn = `arn:aws:states:${runtime.region}:${runtime.account}:stateMachine:daywheel-test`;
  const finish = (executionArn) =>
    until(async () => {
      const execution = await sfn.send(new DescribeExecutionCommand({ executionArn }));
      return execution.status !== 'RUNNING' && execution;
    });
  const start = async (input = {}) =>
    (await sfn.send(new StartExecutionCommand({ stateMachineArn, input: JSON.stringify(input) })))
      .executionArn;
  const events = (kind) => readEvents(folder, kind);

  return {
    runtime,
    sfn,
    folder,
    logs,
    start,
    finish,
    events,
    script: (script) => writeScript(folder, script),
    run: async (input?) => finish(await start(input)),
    async redrive({ executionArn }) {
      await sfn.send(new RedriveExecutionCommand({ executionArn }));
      return finish(executionArn);
    },
    /** The stores whose handler was called, sorted, with repeats. */
    called: () =>
      events('call')
        .map(({ storeId }) => storeId)
        .toSorted((a, b) => (a < b ? -1 : 1)),
    forgetCalls: () => writeFileSync(join(folder, 'calls.jsonl'), ''),
    open,
    /** The store's latest run, with its status as a reader sees it. */
    async ledger(storeId) {
      const { record, periods } = await readHistory(await open(), storeId);
      const period = periods.at(-1);
      return period && { ...runIn(record, period), status: runState(record, period) };
    },
    async report({ cause }) {
      const [, bucket, key] = /s3:\/\/([^/]+)\/(\S+\.gz)/.exec(cause);
      return [...(await readLines(s3Files(config, bucket), key))];
    },
    async history({ executionArn }) {
      const history = [];
      for await (const page of paginateGetExecutionHistory({ client: sfn }, { executionArn })) {
        history.push(...page.events);
      }
      return history;
    },
    /** The child executions of each pass. */
    async children({ executionArn }) {
      const { mapRuns } = await sfn.send(new ListMapRunsCommand({ executionArn }));
      const list = async ({ mapRunArn }) =>
        (await sfn.send(new ListExecutionsCommand({ mapRunArn, maxResults: 1000 }))).executions;
      return Promise.all(mapRuns.toSorted((a, b) => +a.startDate - +b.startDate).map(list));
    },
    async close() {
      await runtime.close();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}

export function writeScript(folder, { stores, storesError, ...acts }) {
  for (const [name, value] of Object.entries({ 'stores.json': { stores, storesError }, 'acts.json': acts })) {
    // The job may be reading it, and must not find it half written.
    writeFileSync(join(folder, 'draft'), JSON.stringify(value));
    renameSync(join(folder, 'draft'), join(folder, name));
  }
}

export function readEvents(folder, kind) {
  const lines = readFileSync(join(folder, 'calls.jsonl'), 'utf8').split('\n').slice(0, -1);
  return lines.map((line) => JSON.parse(line)).filter(({ event }) => event === kind);
}
