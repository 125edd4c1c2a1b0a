import { mkdtempSync, readdirSync, readFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { StartExecutionCommand } from '@aws-sdk/client-sfn';
import { App, Duration, Stack } from 'aws-cdk-lib';
import { AccountRootPrincipal, Role } from 'aws-cdk-lib/aws-iam';
import { JobGroup, StoreJob } from 'daywheel/cdk';
import { awaitAftermath } from '../../client/actions/aftermath.ts';
import { backfill, slotsInRange } from '../../client/actions/backfill.ts';
import { eraseStore } from '../../client/actions/erase.ts';
import { openConnection } from '../../client/aws/connection.ts';
import { askFront } from '../../client/aws/invoke.ts';
import { storeHistory } from '../../client/views/history.ts';
import { pause, resume } from '../../client/actions/pause.ts';
import { findRedriveTargets, redriveAndWait } from '../../client/actions/redrive.ts';
import { requestRun, runNow } from '../../client/actions/request-run.ts';
import { planRerun, rerun } from '../../client/actions/rerun.ts';
import { planJob } from '../../client/views/plan.ts';
import { jobStatus } from '../../client/views/status.ts';
import { keysOfStore } from '../../ledger/store/erase.ts';
import { Table } from '../../ledger/table/table.ts';
import { Access } from '../../local/iam/access.ts';
import { DAY } from '../../workflows/schedule/slots.ts';
import { deploy, ids, until } from './deploy.ts';

/** A leader with hooks and runs on demand, a follower in a second stack, and a third job in their group. */
function synthesize(outdir: string, codeVersion: string) {
  const app = new App({ outdir });
  const [first, second] = [new Stack(app, 'First'), new Stack(app, 'Second')];
  const group = new JobGroup(first, 'Shops', { rateLimit: { perSecond: 20 } });
  const shared = {
    entry: join(__dirname, 'jobs/scripted.ts'),
    concurrency: 2,
    group,
    codeVersion,
    retry: { maxAttempts: 2, interval: Duration.seconds(1) },
  };
  const leader = new StoreJob(first, 'Job', {
    ...shared,
    jobName: 'test',
    buckets: 1,
    onDemand: { debounce: Duration.seconds(2) },
    environment: { HOOKS: 'on' },
  });
  new StoreJob(second, 'Report', {
    ...shared,
    jobName: 'report',
    after: leader,
    environment: { PART: 'report' },
  });
  new StoreJob(second, 'Other', { ...shared, jobName: 'other', buckets: 1, environment: { PART: 'other' } });
  const role = (id: string) => new Role(second, id, { assumedBy: new AccountRootPrincipal() });
  leader.grantClient(role('Web'));
  leader.grantErase(role('Eraser'));
  return app.synth().directory;
}

const folder = mkdtempSync(join(tmpdir(), 'daywheel-'));
let site, leader, follower, web;
let daysAgo = 0;

/** The job as an app with that role has it, which is by its name alone. */
function named(role: string, name = 'test') {
  const { endpoint, region } = site.runtime;
  const connection = openConnection({
    runtime: { endpoint, region, credentials: site.runtime.credentialsFor(role) },
  });
  return { name, connection, clock: connection.clock };
}

const storeOf = (storeId: string) => askFront(web, 'store', { storeId }, 'read the store');

beforeAll(async () => {
  site = await deploy({}, { folder, assembly: synthesize(join(folder, 'first'), 'v1'), hurried: false });
  [leader, follower] = await Promise.all([site.open(), site.open('report')]);
  web = named('Web');
});
beforeEach(() => site.forgetCalls());
afterAll(() => site.close());

/** Runs a day of its own, as the command would: with its hooks and followers. */
async function runDay(job = leader, time = Date.now() - ++daysAgo * DAY) {
  const outcomes = await backfill(job, await slotsInRange(job, time, time));
  return { outcomes, ...(await awaitAftermath(job, outcomes, Date.now() - 60_000)) };
}

const storesIn = (kind: string) =>
  site
    .events(kind)
    .map(({ storeId }) => storeId)
    .toSorted((a, b) => a.localeCompare(b));

test("hooks hear of failures and of the period's end, and a follower in another stack waits for its leader", async () => {
  const stores = ['charged', { id: 'late', label: 'Late Ltd' }, 'crashes'];
  site.script({ stores, byStore: { charged: 'charge', late: 'permanent', crashes: 'exit' }, report: {} });
  const { followers } = await runDay();
  expect(followers).toMatchObject([{ job: 'report', slots: [{ succeeded: 1, awaitingLeader: 2 }] }]);
  expect(storesIn('charge')).toEqual(['charged']);
  expect(site.events('onFailure')).toContainEqual({
    event: 'onFailure',
    storeId: 'late',
    label: 'Late Ltd',
    error: 'PermanentFailure: needs reauthorising',
    failedInARow: 1,
  });
  expect(storesIn('onFailure')).toEqual(['crashes', 'late']);
  expect((await storeHistory(follower, 'late ltd')).state).toBe('waitingForLeader');

  site.script({ stores });
  await awaitAftermath(leader, await redriveAndWait(leader, await findRedriveTargets(leader)), Date.now());
  expect(storesIn('report')).toEqual(['charged', 'crashes', 'late']);
  expect(site.events('onPeriodEnd')).toMatchObject([
    { succeeded: 1, failed: 2 },
    { succeeded: 3, failed: 0 },
  ]);
});

test('the jobs of a group take turns at a store, and share one rate limit', async () => {
  site.script({ stores: ['shared'], otherwise: ['throttle', 20], report: {} });
  const other = await site.open('other');
  await Promise.all([runDay(), runDay(other)]);
  const [first, second] = [...site.events('call'), ...site.events('other')]
    .map(({ time }) => time)
    .toSorted((a, b) => a - b);
  const turns = site.events('turn').map(({ time }) => time);
  expect(second).toBeGreaterThanOrEqual(turns[19]);
  expect(turns[39] - first).toBeGreaterThan(39 * 50);
});

test('a request starts while a slot holds all of concurrency, and a burst of them causes at most two runs', async () => {
  site.script({
    stores: ids(3),
    byStore: { 'store-0': 'holdUntilRescripted', 'store-1': 'holdUntilRescripted' },
  });
  const day = runDay();
  await until(() => site.called().length === 2);
  const requests = await Promise.all(Array.from({ length: 50 }, () => requestRun(web, 'store-2')));
  await until(
    async () =>
      Date.parse((await storeOf('store-2')).coveredUntil) >=
      Math.max(...requests.map(({ startsAfter }) => +startsAfter)),
  );

  expect(site.called().length).toBeLessThanOrEqual(4);
  site.script({ stores: ids(3) });
  await day;
});

test('requestRun and store are one call each, and a follower answers for its stores too', async () => {
  site.script({ stores: ['\uffff odd'] });
  const authorize = jest.spyOn(Access.prototype, 'authorize');
  await requestRun(named('Web'), '\uffff odd');
  await storeOf('\uffff odd');
  const own = authorize.mock.calls
    .filter(([caller]) => caller.includes('Web'))
    .map(([, { action }]) => action);
  authorize.mockRestore();
  expect(own).toEqual(['lambda:InvokeFunction', 'lambda:InvokeFunction']);
  await until(async () => (await storeOf('\uffff odd')).state === 'healthy');
  expect(await askFront(follower, 'store', { storeId: 'late ltd' }, '')).toMatchObject({ storeId: 'late' });
  await expect(requestRun(follower, 'late')).rejects.toThrow('Set onDemand: true');
  await expect(requestRun({ ...leader, name: 'Test' }, 'a')).rejects.toThrow(
    'Check the name and its letter case',
  );
});

test('plan prices requests, and says what concurrency keeps up with them', async () => {
  site.script({ stores: ids(3) });
  const [without, { requests, monthlyCost }] = [await planJob(leader, 2), await planJob(leader, 2, 100_000)];
  // They take 215,000 seconds a day, and each Lambda should work for half of it.
  expect(requests).toEqual({ perDay: 100_000, concurrency: 2, needsConcurrency: 5 });
  // Three million runs of two seconds, in 512 MB and the relay's 256.
  expect(monthlyCost.requestsHandler).toBeCloseTo(60.83, 1);
  // The job is in a group, so each run also takes the store's lock and gives it back.
  expect(monthlyCost.requests).toBeCloseTo(30.36, 1);
  expect(monthlyCost.total - without.monthlyCost.total).toBeCloseTo(
    monthlyCost.requests + monthlyCost.requestsHandler,
  );
  await expect(planJob(leader, 1, -5)).rejects.toThrow('requests is -5');
});

test('a request during a pause runs after resume', async () => {
  site.script({ stores: ['patient'] });
  await pause(leader);
  await requestRun(web, 'patient');
  await until(async () => (await storeOf('patient')).requestedAt);
  expect(site.called()).toEqual([]);
  await resume(leader);
  await until(async () => (await storeOf('patient')).state === 'healthy');
});

test('a crash in a run on demand releases the store, and reaches onFailure and the status', async () => {
  site.script({ stores: ['doomed'], otherwise: 'exit' });
  const outcome = await runNow(leader, 'doomed');
  await awaitAftermath(leader, [outcome], Date.now());
  expect(outcome.error?.name).toBe('Runtime.ExitError');
  expect([site.called().length, storesIn('onFailure')]).toEqual([2, ['doomed']]);
  expect((await jobStatus(leader)).health).toBe('failing');
  site.script({ stores: ['doomed'] });
  await redriveAndWait(leader, await findRedriveTargets(leader));
});

test('a client can neither write a record, start a slot, erase a store nor read another job', async () => {
  const denied = /not authorized/;
  await expect(
    new Table(web.connection.dynamodb, leader.table.name, web.clock).update({ pk: 's#a', sk: 'record' }, {}),
  ).rejects.toThrow(denied);
  await expect(
    web.connection.sfn.send(new StartExecutionCommand({ stateMachineArn: leader.stateMachineArn })),
  ).rejects.toThrow(denied);
  await expect(eraseStore(web, 'a')).rejects.toThrow(denied);
  await expect(askFront(named('Web', 'other'), 'store', { storeId: 'a' }, '')).rejects.toThrow(denied);
  await expect(
    web.connection.dynamodb('GetItem', {
      TableName: follower.table.name,
      Key: { pk: { S: 's#a' }, sk: { S: 'record' } },
    }),
  ).rejects.toThrow(denied);
});

test('erase refuses a store that is selected, and then leaves nothing of it but its ID', async () => {
  const eraser = named('Eraser');
  const stores = [
    { id: 'leaving', label: 'Private Label' },
    { id: 'staying', label: 'Other Label' },
  ];
  site.script({ stores, byStore: { leaving: ['ownCache', 500_000] }, report: {} });
  await runDay();
  site.script({ stores, byStore: { leaving: ['permanent', 'a private error'], staying: 'permanent' } });
  await runDay();
  await expect(eraseStore(eraser, 'leaving')).rejects.toThrow('still among the stores');

  site.script({ stores: ['staying'] });
  const { leftToExpire } = await eraseStore(eraser, 'leaving');
  expect(leftToExpire.map(({ what }) => what).join()).toMatch(/rosters.*execution histories.*backups.*log/);
  expect(await keysOfStore(leader, 'leaving')).toEqual([]);
  const bucket = join(folder, '.daywheel/s3', leader.files.url('').split('/')[2]);
  const kept = readdirSync(bucket);
  const text = kept
    .map((name) => (name.endsWith('.gz') ? gunzipSync : String)(readFileSync(join(bucket, name))))
    .join();
  expect(text).toContain('Other Label');
  expect(text).not.toMatch(/private/i);
  expect(kept.filter((name) => name.includes('-cache_'))).toEqual([]);

  await redriveAndWait(leader, await findRedriveTargets(leader));
  expect(await keysOfStore(leader, 'leaving')).toEqual([]);
});

test("rerun forces a version's runs under the code that is deployed now", async () => {
  site.script({ stores: ['old', 'new'] });
  site.runtime.load(synthesize(join(folder, 'second'), 'v2'));
  await runDay();
  site.runtime.load(synthesize(join(folder, 'third'), 'v3'));
  site.forgetCalls();
  await rerun(leader, await planRerun(leader, 'v2'));
  expect(site.called()).toEqual(['new', 'old']);
  expect((await storeHistory(leader, 'old')).runs).toMatchObject([
    { outcome: 'succeeded', codeVersions: ['v3'] },
  ]);
});
