import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import pMap from 'p-map';
import { readDeployment } from '../../../local/assembly/deployment.ts';
import { openConnection } from '../../../client/aws/connection.ts';
import { openJob } from '../../../client/aws/deployed-job.ts';
import { PARTITIONS } from '../../../ledger/table/keys.ts';
import { slotExpiry, slotId, type SlotRecord } from '../../../ledger/slots/slot-records.ts';
import type { Ledger } from '../../../ledger/table/table.ts';
import { writeStores } from '../../../tasks/shared/store-lists.ts';
import { bucketOf } from '../../../workflows/schedule/buckets.ts';
import {
  DAY,
  shareOf,
  slotAt,
  slotsBetween,
  slotStart,
  type Slot,
} from '../../../workflows/schedule/slots.ts';
import { scratchFolder } from './benchmark.ts';
import { JOB_NAME, synthesizeJob } from './daywheel.ts';
import { storeIds } from './fleet.ts';
import { onTheWire, recordItems, writeItems } from './ledger.ts';
import { execute, withRuntime, workload } from './runtime.ts';
import { completionOf } from '../../../ledger/slots/complete-periods.ts';

const FAILING = 200;

const ROOT = join(__dirname, '../../..');

/** The built command, as a user's install would run it. */
export const COMMAND = join(ROOT, 'dist/ops/cli/main.js');

/** A user's folder with a CDK app of one job. Every slot that it keeps was green, but for one in which 200 new stores have failed. */
export class Project {
  readonly folder = scratchFolder();
  private readonly env: NodeJS.ProcessEnv;

  private constructor(
    readonly redSlot: Slot,
    readonly failing: readonly string[],
  ) {
    this.env = { ...process.env, ...workload(failing) };
  }

  static async create(ids: readonly string[], buckets: number): Promise<Project> {
    const { assembly, settings, past } = synthesizeJob({ buckets }, 'operated.ts');
    const redSlot = slotAt(Date.now() - 5 * DAY, settings);
    const failing = storeIds(FAILING, shareOf(redSlot), 'new store');
    const project = new Project(redSlot, failing);
    const { folder } = project;
    mkdirSync(join(folder, 'node_modules'));
    symlinkSync(ROOT, join(folder, 'node_modules/daywheel'));
    symlinkSync(join(ROOT, 'node_modules/aws-cdk-lib'), join(folder, 'node_modules/aws-cdk-lib'));
    const props = { jobName: JOB_NAME, entry: join(__dirname, '../jobs/operated.ts'), buckets };
    writeFileSync(join(folder, 'cdk.json'), JSON.stringify({ app: 'node app.js' }));
    writeFileSync(
      join(folder, 'app.js'),
      `const { App, Stack } = require('aws-cdk-lib');
       const { StoreJob } = require('daywheel/cdk');
       new StoreJob(new Stack(new App(), 'Bench'), 'Job', ${JSON.stringify(props)});`,
    );

    const directory = join(folder, '.daywheel');
    const [table] = readDeployment(assembly, {}).tables;
    // The slots go on into the future, so that none is missed while the benchmark runs.
    const slots = slotsBetween(Date.now() - settings.retention - DAY, Date.now() + DAY / 24, settings);
    const items = slots.map((one) => {
      const key = { pk: PARTITIONS.slots, sk: slotId(one), ttl: slotExpiry({ settings } as Ledger, one) };
      return onTheWire({ ...key, ...greenRecord(one, Math.round(ids.length / buckets), ids.slice(0, 3)) });
    });
    const firsts = slots.filter((one) => shareOf(one).bucket === 0 && slotStart(one) < Date.now() - DAY);
    await writeItems(directory, table, [
      ...items,
      ...firsts.map((one) => onTheWire(completionOf({ settings } as Ledger, one))),
    ]);
    await writeItems(directory, table, recordItems(ids, (await past()).records));
    await withRuntime({ assembly, directory, env: project.env }, async (runtime) => {
      const { files } = await openJob(openConnection({ runtime }), JOB_NAME);
      const rosters = Array.from({ length: buckets }, () => []);
      for (const id of ids) {
        rosters[bucketOf(id, buckets, 'hash')].push({ id, label: `shop-${id.slice(0, 8)}.myshopify.com` });
      }
      await pMap([...rosters.keys()], (bucket) => writeStores(files, rosterKeyOf(bucket), rosters[bucket]), {
        concurrency: 8,
      });
      assert.match(
        (await execute(runtime, { at: redSlot.time })).cause!,
        new RegExp(`${FAILING} of ${FAILING}`),
      );
    });
    return project;
  }

  /** Runs the command with `--local`, checks its exit code, and returns what it printed. */
  run(args: string, exitCode: number): string {
    const options = { cwd: this.folder, env: this.env, encoding: 'utf8', maxBuffer: 2 ** 30 } as const;
    const { status, stdout, stderr } = spawnSync(
      process.execPath,
      [COMMAND, '--local', ...args.split(' ')],
      options,
    );
    assert.equal(status, exitCode, `daywheel ${args}\n${stdout}${stderr}`);
    return stdout;
  }

  /** Starts a verb that keeps running, hands what it first prints to `use`, and then interrupts it. */
  async serve(args: string, use: (printed: { url: string }) => unknown): Promise<void> {
    const child = spawn(process.execPath, [COMMAND, '--local', '--json', ...args.split(' ')], {
      cwd: this.folder,
      env: this.env,
      stdio: ['ignore', 'pipe', 'ignore'],
    });
    const closed = once(child, 'close');
    try {
      const [printed] = await Promise.race([once(child.stdout, 'data'), closed]);
      assert.equal(child.exitCode, null, `daywheel ${args}`);
      await use(JSON.parse(String(printed)));
    } finally {
      child.kill('SIGINT');
      await closed;
    }
  }
}

/** Each bucket's slots share one roster here. */
function rosterKeyOf(bucket: number): string {
  return `slots/bucket-${bucket}/roster.jsonl`;
}

function greenRecord(slot: Slot, stores: number, slowest: readonly string[]): SlotRecord {
  const startedAt = slotStart(slot);
  const executionArn = `arn:aws:states:us-east-1:123456789012:execution:daywheel-${JOB_NAME}:${startedAt}`;
  const round = { executionArn, redriveCount: 0 };
  const times = {
    steps: { 38: 1, 39: 1, 40: stores - 3, 41: 1 },
    slowest: slowest.map((id): [string, number] => [id, 1300]),
  };
  const counts = { succeeded: stores, skipped: 0, failed: 0, passes: 1 };
  const summary = {
    ...round,
    ...counts,
    startedAt,
    finishedAt: startedAt + 9000,
    code: 'c0ffee12',
    indexed: true as const,
    times,
  };
  return {
    ...round,
    slot,
    startedAt,
    stores,
    placement: 'hash',
    rosterKey: rosterKeyOf(shareOf(slot).bucket),
    summary,
  };
}
