import assert from 'node:assert/strict';
import { join } from 'node:path';
import { awaitAftermath } from '../../../client/actions/aftermath.ts';
import { follow } from '../../../client/actions/follow.ts';
import { resume } from '../../../client/actions/pause.ts';
import { openConnection } from '../../../client/aws/connection.ts';
import { openJob } from '../../../client/aws/deployed-job.ts';
import { addUsage, type Usage } from '../../../client/views/cost/bill.ts';
import { planJob } from '../../../client/views/plan.ts';
import { JobGroup, StoreJob, type StoreJobProps } from '../../../infra/index.ts';
import { settingsOf } from '../../../infra/settings.ts';
import { readDeployment } from '../../../local/assembly/deployment.ts';
import { positionOf } from '../../../workflows/schedule/buckets.ts';
import {
  DAY,
  formatTime,
  shareOf,
  slotAt,
  slotLength,
  slotStart,
  type Slot,
} from '../../../workflows/schedule/slots.ts';
import type { Store } from '../../../workflows/sources/store-entry.ts';
import { figure, scratchFolder, type Options, type Row } from '../harness/benchmark.ts';
import { againstPlan, billable, perMillion, storedForADay } from '../harness/billing.ts';
import { labelOf, storeIds } from '../harness/fleet.ts';
import { recordItems, writeItems } from '../harness/ledger.ts';
import { firstTick, playPast } from '../harness/past.ts';
import { synthesize, withRuntime, workload } from '../harness/runtime.ts';
import type { Features } from '../jobs/features.ts';

/** A kind of job whose bill differs from the others'. */
interface Kind {
  readonly props?: Partial<StoreJobProps>;
  readonly features?: Omit<Features, 'firstPeriod'>;
  readonly each?: true;
  readonly inGroup?: true;
  /** The kind of its leader. The runtime counts both jobs, so what that kind used is taken off. */
  readonly follows?: string;
  readonly fields?: (slot: Slot, bucket: number, index: number) => Partial<Store>;
}

const BUCKETS = 24;
const PARALLELISM = 20;

const KINDS: Record<string, Kind> = {
  plain: {},
  'with a small result': { features: { result: true } },
  'with one step in once': { features: { steps: 1 } },
  'a follower': { follows: 'plain' },
  'in a group': { inGroup: true },
  'at local times': { props: { at: '08:00' }, fields: (_, bucket) => ({ timeZone: zoneAtEight(bucket) }) },
  'with a canary and a queue for requests': { props: { canary: true, onDemand: true } },
  "under 'each'": { each: true },
  "under 'each', with one step in once": { each: true, features: { steps: 1 } },
  "a follower under 'each'": { each: true, follows: "under 'each'" },
  "monthly under 'each'": {
    each: true,
    // One store in 28 is due today, whatever the date.
    fields: (slot, _, index) => ({
      every: 'month',
      dayOfMonth: new Date(slotStart(slot) - (index % 28) * DAY).getUTCDate(),
    }),
  },
};

/** What `plan` says that orchestration costs, against one hour of the same fleet as the embedded runtime counts it. */
export async function* plan({ sized }: Options): AsyncIterable<Row> {
  const size = sized(2000);
  const byBucket = Array.from({ length: BUCKETS }, (): string[] => []);
  for (const id of storeIds(size * BUCKETS)) {
    byBucket[Math.floor((positionOf(id) * BUCKETS) / 2 ** 32)].push(id);
  }
  const slot = slotAt(Date.now(), { every: DAY, buckets: BUCKETS });
  const used = new Map<string, Usage>();
  for (const [name, kind] of Object.entries(KINDS)) {
    const { planned, usage: all, runs } = await measure(kind, slot, byBucket);
    used.set(name, all);
    const usage = kind.follows ? addUsage([all, addUsage([used.get(kind.follows)!], -1)]) : all;
    yield {
      what: `plan's dollars per million runs, ${figure(size * BUCKETS)} stores at parallelism ${PARALLELISM}: ${name}`,
      ...againstPlan(planned, perMillion(usage, runs), { perRun: addUsage([usage], 1 / runs) }),
    };
  }
}

/** A zone in which it is 08:00 when the slot of this bucket starts. The sign in these names is the offset's opposite. */
function zoneAtEight(bucket: number): string {
  const behind = ((bucket - 8 + 36) % 24) - 12;
  return `Etc/GMT${behind < 0 ? '' : '+'}${behind}`;
}

async function measure(kind: Kind, slot: Slot, byBucket: readonly string[][]) {
  const { bucket } = shareOf(slot);
  const own = { entry: join(__dirname, '../jobs/chosen.ts'), parallelism: PARALLELISM, ...kind.props };
  const settings = settingsOf({ ...own, jobName: 'first' });
  const follower = kind.follows ? settingsOf({ ...own, jobName: 'second' }, settings) : undefined;
  const firstPeriod = kind.each && formatTime(firstTick(settings, slot)).slice(0, 10);
  const features = { ...kind.features, firstPeriod };
  const assembly = synthesize((stack) => {
    const group = kind.inGroup && new JobGroup(stack, 'Group');
    const after = new StoreJob(stack, 'First', { ...own, jobName: 'first', group });
    return follower && new StoreJob(stack, 'Second', { ...own, jobName: 'second', after });
  });

  const fieldsIn = (place: number) => (id: string, index: number) => ({
    label: labelOf(id),
    ...kind.fields?.(slot, place, index),
  });
  const pasts = await playPast(settings, slot, { features, follower, fields: fieldsIn(bucket) });
  const models = pasts[0].stores;
  const fleet = byBucket.map((ids, place) =>
    ids.map((id, index) => ({ ...models[index % models.length], id, ...fieldsIn(place)(id, index) })),
  );
  const stores = fleet[bucket];
  const directory = scratchFolder();
  const { tables } = readDeployment(assembly, {});
  for (const [index, { records }] of pasts.entries()) {
    const table = tables.find(({ TableName }) => TableName.includes(['First', 'Second'][index]))!;
    await writeItems(directory, table, recordItems(stores, records));
  }

  const env = { ...workload(fleet.flat()), BENCH_FEATURES: JSON.stringify(features) };
  return withRuntime({ assembly, directory, env, meterCapacity: true }, async (runtime) => {
    const open = (name: string) => openJob(openConnection({ runtime }), name);
    const first = await open('first');
    // The job has billed since its first period, and its version has proved itself.
    await resume(first, { billFrom: firstPeriod, acceptCode: settings.canary && true });
    const before = billable(runtime.usage(), 0, PARALLELISM);
    const tick = async (time: number) =>
      follow(
        first,
        { executionArn: await runtime.tick('daywheel-first', new Date(time)), redriveCount: 0 },
        {},
      );
    // A job with a time of day has four slots in an hour, of which these zones leave three empty.
    for (let ago = settings.buckets / BUCKETS - 1; ago > 0; ago--) {
      await tick(slotStart(slot) - ago * slotLength(settings));
    }
    const outcome = await tick(slotStart(slot));
    const { followers } = await awaitAftermath(first, [outcome], 0);
    const outcomes = [outcome, ...followers.flatMap(({ slots }) => slots)];
    const runs = stores.filter(({ dayOfMonth }) => dayOfMonth === models[0].dayOfMonth).length;
    assert.equal(outcomes.length, pasts.length);
    for (const { succeeded = 0, alreadyDone = 0, error } of outcomes) {
      assert.equal(succeeded - alreadyDone, runs, error?.message);
    }
    const usage = addUsage([
      billable(runtime.usage(), runs * pasts.length, PARALLELISM),
      addUsage([before], -1),
      ...pasts.map(({ items, bytes }) => storedForADay(stores.length * items, stores.length * bytes)),
    ]);
    const { monthlyCost } = await planJob(follower ? await open('second') : first);
    const aMonth = monthlyCost.orchestration + (features.steps ?? 0) * monthlyCost.eachStep;
    return { usage, runs, planned: (aMonth * 1e6) / monthlyCost.runs };
  });
}
