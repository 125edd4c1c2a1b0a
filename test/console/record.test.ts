import { once } from 'node:events';
import { createServer } from 'node:http';
import { userInfo } from 'node:os';
import { Duration } from 'aws-cdk-lib';
import { connect } from 'daywheel/client';
import { openConnection } from '../../client/aws/connection.ts';
import { jobActions } from '../../client/views/actions.ts';
import { callerOf } from '../../ops/cli/caller.ts';
import { DAY } from '../../workflows/schedule/slots.ts';
import { daywheel } from '../ops/command.ts';
import { until } from '../workflow/deploy.ts';
import { callApi, deployConsole, timeAt } from './fixture.ts';

const ACME = { id: 'shop-4242', label: 'Acme (UK)' };
const PERIOD = timeAt(0).slice(0, 10);

let job, local;
const client = (name = 'test') => connect(name, { local, actor: 'the-app' });
const rowsOf = async (name = 'test') => jobActions(await job.owned(name));
const brief = (rows) => rows.map(({ actor, action, reason }) => `${actor} ${action}: ${reason}`).reverse();

beforeAll(async () => {
  const one = { buckets: 1, retry: { maxAttempts: 1 } };
  job = await deployConsole({
    test: { ...one, onDemand: { debounce: Duration.seconds(1) } },
    bill: { ...one, environment: { FIRST_PERIOD: PERIOD } },
  });
  local = job.localFolder();
  job.script({ stores: [ACME, 'other'], byStore: { other: 'permanent' } });
});
afterAll(() => job.close());

// These tests tell one story.

test("each of the client's actions leaves one row, and a request leaves none", async () => {
  const app = client();
  await app.backfill({ from: timeAt(0), to: timeAt(0), reason: 'a' });
  await app.redrive({ reason: 'b' });
  await app.runStore('acme (uk)', { reason: 'c' });
  await app.pauseStore(ACME.label, { reason: 'd' });
  await app.resumeStore(ACME.id);
  await app.resync(ACME.id, { since: timeAt(1), reason: ' e ' });
  await app.requestRun(ACME.id);
  await until(async () => !(await app.history(ACME.id)).requestedAt);
  await app.rerun((await app.status()).codeVersion, { reason: 'f' });
  await app.resyncAll({ reason: 'g' });
  await app.stop({ reason: 'h' });
  await app.resume({ reason: 'i' });
  await app.pause({ reason: 'j' });
  await connect('test', { local }).resume();

  const ofStore = ['runStore: c', 'pauseStore: d', 'resumeStore: undefined', 'resync: e'];
  const all = [
    'backfill: a',
    'redrive: b',
    ...ofStore,
    'rerun: f',
    'resyncAll: g',
    'stop: h',
    'resume: i',
    'pause: j',
  ];
  expect(brief(await rowsOf())).toEqual([
    ...all.map((row) => `the-app ${row}`),
    'daywheel/client resume: undefined',
  ]);
  const { actions } = await app.history(ACME.label);
  expect(brief(actions)).toEqual(ofStore.map((row) => `the-app ${row}`));
  expect(actions[0]).toMatchObject({ storeId: ACME.id, detail: `from ${timeAt(1)}` });
  expect(Date.now() - Date.parse(actions[0].at)).toBeLessThan(120_000);
});

test('a refused action, a dry run and an action with nothing to do leave no row', async () => {
  const app = client();
  await app.pause();
  await expect(app.backfill({ from: timeAt(0), to: timeAt(0) })).rejects.toThrow('paused');
  await expect(app.redrive()).rejects.toThrow('paused');
  await expect(app.runStore(ACME.id)).rejects.toThrow('paused');
  await app.resume();
  await expect(app.runStore('stranger')).rejects.toThrow('do not include');
  await expect(app.pauseStore('stranger')).rejects.toThrow('knows no store');
  await expect(app.resync(ACME.id, { since: '2999-01-01' })).rejects.toThrow('future');
  await expect(app.erase(ACME.id)).rejects.toThrow('still among');
  await expect(app.skip(ACME.id, { period: PERIOD })).rejects.toThrow('owes no period');
  await expect(app.pause({ reason: 7 })).rejects.toThrow('reason is 7');
  await app.erase('stranger', { dryRun: true });
  await app.rerun('no-such-version');
  expect((await rowsOf()).slice(0, 3).map(({ actor, action }) => `${actor} ${action}`)).toEqual([
    'the-app resume',
    'the-app pause',
    'daywheel/client resume',
  ]);
  expect(() => connect('test', { actor: ' ' })).toThrow("actor is ' '");
});

test("the console's rows name its user, and show among the job's and the store's", async () => {
  await callApi(job.url, '/jobs/test/pause-store', { id: 'other', reason: 'Asked by the owner' });
  const row = {
    actor: 'daywheel console',
    action: 'pauseStore',
    storeId: 'other',
    reason: 'Asked by the owner',
  };
  expect((await callApi(job.url, '/jobs/test/actions')).body[0]).toMatchObject(row);
  expect((await callApi(job.url, '/jobs/test/store?id=other')).body).toMatchObject({
    cause: { reason: row.reason },
    actions: [row],
  });
});

test("the command's rows name the caller's ARN, and it still acts when STS refuses", async () => {
  const arn = 'arn:aws:sts::123456789012:assumed-role/Operator/on-call';
  let status = 200;
  const sts = createServer((_, response) =>
    response
      .writeHead(status)
      .end(
        `<GetCallerIdentityResponse><GetCallerIdentityResult><Arn>${arn}</Arn></GetCallerIdentityResult></GetCallerIdentityResponse>`,
      ),
  );
  await once(sts.listen(0, '127.0.0.1'), 'listening');
  const settings = jest.replaceProperty(process, 'env', {
    ...process.env,
    AWS_ENDPOINT_URL: job.runtime.endpoint,
    AWS_ENDPOINT_URL_STS: `http://127.0.0.1:${sts.address().port}`,
    AWS_REGION: job.runtime.region,
    AWS_ACCESS_KEY_ID: job.runtime.credentialsFor('Operator').accessKeyId,
  });
  try {
    job.script({ stores: [{ id: 'other', activeFrom: PERIOD }] });
    await client('bill').resume({ billFrom: PERIOD });
    const skip = `skip bill --store other --period ${PERIOD} --reason goodwill --yes`;
    expect(await daywheel(skip)).toMatchObject({ code: 0 });
    expect((await rowsOf('bill'))[0]).toMatchObject({
      actor: arn,
      action: 'skip',
      storeId: 'other',
      detail: PERIOD,
      reason: 'goodwill',
    });
    status = 403;
    expect(await daywheel('stop bill --yes')).toMatchObject({ code: 0 });
    expect((await rowsOf('bill'))[0]).toMatchObject({
      actor: `${userInfo().username} (ARN unknown)`,
      action: 'stop',
    });
    expect(await callerOf(openConnection({ runtime: job.runtime }))).toBe(userInfo().username);
  } finally {
    settings.restore();
    sts.close().closeAllConnections();
  }
});

test("erasing a store takes its rows, and the erasure's own names it only by a hash", async () => {
  job.script({ stores: [] });
  await client().erase(ACME.id, { reason: 'ACME (uk) asked, as shop-4242, in ticket shop-42421' });
  const [erasure, ...others] = await rowsOf();
  expect(erasure).toEqual({
    at: expect.any(String),
    actor: 'the-app',
    action: 'erase',
    detail: expect.stringMatching(/^[\da-f]{32}$/),
    reason: '[erased] asked, as [erased], in ticket shop-42421',
  });
  expect(JSON.stringify(others)).not.toMatch(/4242\b|acme/i);
  expect((await client().history(ACME.id)).actions).toEqual([]);
});

test('a row is not shown after retention, although DynamoDB may still hold it', async () => {
  const owned = await job.owned();
  const after = (ms) => jobActions({ ...owned, clock: { ...owned.clock, now: () => Date.now() + ms } });
  expect(await after(owned.settings.retention - DAY)).toEqual(await rowsOf());
  expect(await after(owned.settings.retention)).toEqual([]);
});

test.each([
  ['since', (job) => job.status({ since: Date.now() })],
  ['to', (job) => job.backfill({ from: new Date() })],
  ['period', (job) => job.skip('a', {})],
  ['period', (job) => job.runStore('a', { period: 20270102 })],
])('a %s of the wrong type, as JavaScript allows, is refused by name', async (name, call) => {
  await expect(call(client())).rejects.toMatchObject({
    name: 'UsageError',
    message: expect.stringContaining(`${name} is`),
  });
});
