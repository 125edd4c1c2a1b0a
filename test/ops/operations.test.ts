import { renameSync } from 'node:fs';
import { join } from 'node:path';
import { audit } from '../../client/views/audit.ts';
import { MONTH, monthlyUsage } from '../../client/views/cost/estimate.ts';
import { listFailures } from '../../client/views/failures.ts';
import { planJob } from '../../client/views/plan.ts';
import { findRedriveTargets, redriveAndWait } from '../../client/actions/redrive.ts';
import { jobStatus } from '../../client/views/status.ts';
import { askSelect } from '../../client/aws/survey.ts';
import { noteOpening } from '../../ledger/job/job-state.ts';
import { addToSlotRecord, takeSlotRecord } from '../../ledger/slots/slot-records.ts';
import { bucketOf } from '../../workflows/schedule/buckets.ts';
import { slotLength, slotsBetween } from '../../workflows/schedule/slots.ts';
import { parseTimeRange } from '../../workflows/schedule/time.ts';
import { ids } from '../workflow/deploy.ts';
import { at, daywheel, intercept, storesAt, useJob } from './command.ts';
import { writeLines } from '../../tasks/shared/files.ts';

const job = useJob();

describe('redrive', () => {
  test.each([
    [
      'says that it is too late',
      'DescribeExecution',
      (reply) => ({ ...reply, redriveStatus: 'NOT_REDRIVABLE' }),
    ],
    [
      'has a nearly full history',
      'DescribeExecution',
      (reply) => ({ ...reply, error: 'NewExecutionNeeded' }),
    ],
    ['refuses', 'RedriveExecution', undefined],
  ])('starts a new execution with the same force where AWS %s', async (_, action, alter) => {
    const [a, b] = storesAt(0, 2);
    job.script({ stores: [a, b] });
    await job.run({ at: at(1) });
    job.script({ stores: [a, b], byStore: { [b]: 'throw' } });
    const { executionArn } = await job.run({ at: at(1), force: true });
    const deployed = await job.open();
    expect((await listFailures(deployed)).groups[0].stores).toMatchObject([{ storeId: b }]);

    intercept(deployed, async (called, request, send) => {
      if (called !== action || request.executionArn !== executionArn) return send();
      if (alter) return alter(await send());
      throw Object.assign(new Error('Too old'), { name: 'ExecutionNotRedrivable' });
    });
    job.script({ stores: [a, b] });
    job.forgetCalls();
    const [outcome] = await redriveAndWait(
      deployed,
      await findRedriveTargets(deployed, { at: parseTimeRange(at(1, 3), 'at') }),
    );
    expect(outcome.executionArn).not.toBe(executionArn);
    expect(outcome).toMatchObject({ state: 'green', succeeded: 2, alreadyDone: 1 });
    expect(job.called()).toEqual([b]);
    expect(await findRedriveTargets(deployed)).toEqual([]);
  });

  test('finds an execution that left no record, and passes over bad input', async () => {
    job.script({ stores: storesAt(6, 1) });
    const deployed = await job.open();
    const control = job.runtime.deployment.functions.find(({ handler }) => handler.startsWith('control'));
    const entry = join(control.code, 'control.mjs');
    const deployMoved = (from, to) => {
      renameSync(from, to);
      job.runtime.load(job.runtime.source.assembly);
    };
    deployMoved(entry, `${entry}.away`);
    const broken = await job.run({ at: at(1, 6) }).finally(() => deployMoved(`${entry}.away`, entry));
    await Promise.all([job.run({ at: 'noon' }), job.run({ at: '2999-01-01' })]);
    expect((await jobStatus(deployed)).counts.red).toBe(0);

    expect(await daywheel('failures --json')).toMatchObject({
      code: 1,
      json: { slots: [{ slot: at(1, 6), executionArn: broken.executionArn }] },
    });
    const red = await findRedriveTargets(deployed);
    expect(red).toMatchObject([{ slot: { time: at(1, 6) }, executionArn: broken.executionArn }]);
    expect(await findRedriveTargets(deployed, { since: Date.parse(at(1, 12)) })).toEqual([]);
    expect(await redriveAndWait(deployed, red)).toMatchObject([{ state: 'green', succeeded: 1 }]);
  });

  test('lists failed executions only as far back as it was asked to look', async () => {
    const deployed = await job.open(at(0));
    const days = [];
    intercept(deployed, async (_, { statusFilter, nextToken = '1' }) => {
      if (statusFilter !== 'FAILED') return { executions: [] };
      const day = Number(nextToken);
      days.push(day);
      const executions = [
        { executionArn: `${day}`, startDate: new Date(at(90)), stopDate: new Date(at(day)) },
      ];
      return { executions, nextToken: day < 90 ? `${day + 1}` : undefined };
    });
    await findRedriveTargets(deployed, { since: Date.parse(at(2)) });
    expect(days).toEqual([1, 2, 3]);
  });

  test('does not take a stale answer for the end of the new round', async () => {
    job.script({ stores: storesAt(0, 1), otherwise: 'throw' });
    await job.run({ at: at(1) });
    job.script({ stores: storesAt(0, 1) });
    const deployed = await job.open();
    const red = await findRedriveTargets(deployed);
    const stale = [];
    intercept(deployed, async (action, _, send) => {
      if (action !== 'DescribeExecution' || stale.length > 3) return send();
      stale.push(stale[0] ?? (await send()));
      return stale[0];
    });
    expect(await redriveAndWait(deployed, red)).toMatchObject([{ state: 'green', redriveCount: 1 }]);
  });
});

test('status of 35 days asks Step Functions nothing, and shows as missed only what was due', async () => {
  const deployed = await job.open(at(0, 6.01));
  const slots = slotsBetween(Date.parse(at(34, 6)), Date.parse(at(0, 1)), deployed.settings);
  await noteOpening(deployed, Date.parse(slots[0].time));
  for (const slot of slots.filter(({ time }) => time !== at(3, 12))) {
    const round = { executionArn: slot.time, redriveCount: 0 };
    const failed = slot.time === at(20) ? 1 : 0;
    const reportKey = failed ? 'slots/failed.jsonl' : undefined;
    if (reportKey) await writeLines(deployed.files, reportKey, [{ storeId: 'a' }]);
    await takeSlotRecord(deployed, slot, round);
    await addToSlotRecord(deployed, slot, round, {
      summary: { ...round, succeeded: 5, skipped: 0, failed, passes: 1, finishedAt: 0, reportKey },
    });
  }
  intercept(deployed, (action) => Promise.reject(new Error(`${action} was called`)));
  const before = job.runtime.usage().dynamodb.requests;

  const { counts, periods } = await jobStatus(deployed);
  // Two ranges of the index, of eight shards each, take most of these.
  expect(job.runtime.usage().dynamodb.requests - before).toBeLessThan(28);
  expect(periods).toHaveLength(35);
  expect(counts).toEqual({ green: slots.length - 2, red: 1, missed: 1, mended: 0, running: 0, paused: 0 });
  expect(periods.at(-4).slots[2]).toMatchObject({ time: at(3, 12), state: 'missed' });
});

test('an outage of more slots than can be described is told from running ones by one listing', async () => {
  const deployed = await job.open(at(0));
  const slots = slotsBetween(Date.parse(at(30)), Date.parse(at(0)), deployed.settings);
  for (const slot of slots) {
    await takeSlotRecord(deployed, slot, { executionArn: slot.time, redriveCount: 0 });
  }
  const calls = [];
  intercept(deployed, async (action, { executionArn }) => {
    calls.push(action);
    if (action === 'ListExecutions') return { executions: [{ executionArn: slots.at(-1).time }] };
    return { executionArn, status: 'FAILED', error: 'Error', cause: 'no database' };
  });
  expect((await jobStatus(deployed)).counts).toMatchObject({ red: 119, running: 1 });
  expect(calls).toHaveLength(101);
});

test('audit tells failed and skipped stores from those that never started, in both periods', async () => {
  const [fine, late] = storesAt(0, 2);
  const [broken, frozen] = storesAt(6, 2);
  const [missed] = storesAt(12, 1);
  const [evening] = storesAt(18, 1);
  const stores = [fine, broken, frozen, missed, evening];
  job.script({ stores, byStore: { [broken]: 'throw', [frozen]: 'skip' } });
  await job.tick(at(2, 18));
  await Promise.all([job.tick(at(1)), job.tick(at(1, 6))]);
  job.script({ stores: [...stores, late, ''] });

  const found = await audit(await job.open(at(1, 13)));
  expect(found).toMatchObject({
    selected: 6,
    counts: { succeeded: 2, failed: 1, skipped: 1, neverStarted: 2, unfinished: 0, underway: 0 },
    needsRedrive: true,
    gaps: { from: at(1), to: at(1, 12), job: 'test' },
    rejected: [{ value: "''" }],
  });
  expect(
    Object.fromEntries(found.stores.map((store) => [store.storeId, `${store.finding} ${store.slotState}`])),
  ).toEqual({
    [broken]: 'failed red',
    [frozen]: 'skipped red',
    [missed]: 'neverStarted missed',
    [late]: 'neverStarted green',
  });
});

test('plan counts a fleet that needs several shares, and runs no store', async () => {
  const stores = ids(230_000);
  job.script({ stores });
  const expected = [0, 0, 0, 0];
  for (const id of stores) expected[bucketOf(id, 4, 'hash')]++;
  const plan = await planJob(await job.open(), 2);
  expect(plan).toMatchObject({
    storesPerBucket: expected,
    peak: { lambdas: 4, storesAtOnce: 2, capped: true },
  });
  expect(plan.fullestSlotSeconds / Math.max(...expected)).toBeCloseTo(1.01, 2);
  expect(plan.needs).toEqual({ concurrency: 2, parallelism: 4 });
  await expect(planJob(await job.open(), NaN)).rejects.toThrow('seconds is NaN');
  // 7 million runs a month, of one GB-second each.
  expect(plan.monthlyCost.handler).toBeCloseTo(93.28, 1);
  // A step's write and read are $5.25, keeping it is $1.04, and waiting for the ledger is $0.70.
  expect(plan.monthlyCost.eachStep).toBeCloseTo(6.99, 1);
  expect(job.runtime.usage()).toMatchObject({ executions: 0, s3: { gets: 2 } });
});

test("a survey waits for a place in the select function, and reports the database's error", async () => {
  job.script({ stores: ids(3) });
  const deployed = await job.open();
  const ask = () => askSelect(deployed, Date.now(), { bucket: 0, buckets: 1 });
  expect((await Promise.all([ask(), ask(), ask(), ask()])).map(({ stores }) => stores)).toEqual([3, 3, 3, 3]);
  expect(Object.values(job.runtime.usage().functions).some(({ throttles }) => throttles > 0)).toBe(true);
  job.script({ storesError: 'database is down' });
  await expect(ask()).rejects.toThrow('The job could not list its stores: database is down');
});

test.each([0, 3, 150])("the cost model's counts are those of a real slot of %i stores", async (count) => {
  const roster = storesAt(0, count);
  job.script({ stores: roster });
  const used = () => {
    const { transitions, functions, s3 } = job.runtime.usage();
    const invocations = Object.values(functions).reduce((sum, one) => sum + one.invocations, 0);
    return { transitions, invocations, s3Puts: s3.puts, s3Gets: s3.gets };
  };
  const { settings } = await job.open();
  // The model is of a job that has run before. A slot that is run by hand leaves nothing to catch up.
  await job.run({ at: at(2) });
  const before = used();
  await job.tick(at(1));
  const { orchestration } = monthlyUsage([count], { settings }, 0.01);
  for (const [name, after] of Object.entries(used())) {
    expect([name, after - before[name]]).toEqual([
      name,
      Math.round((orchestration[name] * slotLength(settings)) / MONTH),
    ]);
  }
});
