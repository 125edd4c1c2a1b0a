import assert from 'node:assert/strict';
import { cpSync } from 'node:fs';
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
import { AppFolder } from './app-folder.ts';
import { scratchFolder } from './benchmark.ts';
import { JOB_NAME, synthesizeJob, type BenchJob } from './daywheel.ts';
import { labelOf, storeIds } from './fleet.ts';
import { onTheWire, recordItems, writeItems } from './ledger.ts';
import { execute, withRuntime, workload } from './runtime.ts';

const FAILING = 200;

/** A user's folder with a CDK app of one job. Every slot that it keeps was green, but for one in which 200 new stores have failed. */
export class Project extends AppFolder {
  private constructor(
    readonly redSlot: Slot,
    readonly failing: readonly string[],
    buckets: number,
  ) {
    super([{ jobName: JOB_NAME, entry: join(__dirname, '../jobs/operated.ts'), buckets }], workload(failing));
  }

  static async create(ids: readonly string[], buckets: number): Promise<Project> {
    const job = synthesizeJob({ buckets }, 'operated.ts');
    const { assembly, settings } = job;
    const redSlot = slotAt(Date.now() - 5 * DAY, settings);
    const failing = storeIds(FAILING, shareOf(redSlot), 'new store');
    const project = new Project(redSlot, failing, buckets);
    const directory = join(project.folder, '.daywheel');
    const [table] = readDeployment(assembly, {}).tables;
    cpSync(await ledgerOf(ids, job), directory, { recursive: true });
    // The slots go on into the future, so that none is missed while the benchmark runs.
    const slots = slotsBetween(Date.now() - settings.retention - DAY, Date.now() + DAY / 24, settings);
    const keyOf = (one: Slot, prefix = '') => ({
      pk: PARTITIONS.slots,
      sk: prefix + slotId(one),
      ttl: slotExpiry({ settings } as Ledger, one),
    });
    const items = slots.map((one) =>
      onTheWire({ ...keyOf(one), ...greenRecord(one, Math.round(ids.length / buckets), ids.slice(0, 3)) }),
    );
    const firsts = slots.filter((one) => shareOf(one).bucket === 0 && slotStart(one) < Date.now() - DAY);
    await writeItems(directory, table, [...items, ...firsts.map((one) => onTheWire(keyOf(one, 'sealed#')))]);

    await withRuntime({ assembly, directory, env: project.env }, async (runtime) => {
      const { files } = await openJob(openConnection({ runtime }), JOB_NAME);
      const rosters = Array.from({ length: buckets }, () => []);
      for (const id of ids) {
        rosters[bucketOf(id, buckets, 'hash')].push({ id, label: labelOf(id) });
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
}

const ledgers = new WeakMap<readonly string[], string>();

/** A state folder with a record for each of these stores, and with its index built. Records do not depend on the buckets, so projects copy it. */
async function ledgerOf(ids: readonly string[], { assembly, past }: BenchJob): Promise<string> {
  if (!ledgers.has(ids)) {
    const directory = scratchFolder();
    await writeItems(
      directory,
      readDeployment(assembly, {}).tables[0],
      recordItems(ids, (await past()).records),
    );
    await withRuntime({ assembly, directory }, async () => {});
    ledgers.set(ids, directory);
  }
  return ledgers.get(ids)!;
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
