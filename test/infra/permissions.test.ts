import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { InvokeCommand } from '@aws-sdk/client-lambda';
import { Duration } from 'aws-cdk-lib';
import { AccountRootPrincipal, Role } from 'aws-cdk-lib/aws-iam';
import { awaitAftermath } from '../../client/actions/aftermath.ts';
import { backfill, slotsInRange } from '../../client/actions/backfill.ts';
import { eraseStore } from '../../client/actions/erase.ts';
import { resume } from '../../client/actions/pause.ts';
import { findRedriveTargets, redriveAndWait } from '../../client/actions/redrive.ts';
import { requestRun, runNow } from '../../client/actions/request-run.ts';
import { runStore } from '../../client/actions/run-store.ts';
import { stop } from '../../client/actions/stop.ts';
import { openConnection } from '../../client/aws/connection.ts';
import { openJob } from '../../client/aws/deployed-job.ts';
import { describeExecution, listExecutions } from '../../client/aws/executions.ts';
import { askFront } from '../../client/aws/invoke.ts';
import { findSlot } from '../../client/health/slot-states.ts';
import { jobActions } from '../../client/views/actions.ts';
import { audit } from '../../client/views/audit.ts';
import { listFailures } from '../../client/views/failures.ts';
import { storeHistory } from '../../client/views/history.ts';
import { planJob } from '../../client/views/plan.ts';
import { readRunLog } from '../../client/views/run-logs.ts';
import { SlotDetails } from '../../client/views/slot-detail.ts';
import { SlotStores } from '../../client/views/slot-stores.ts';
import { jobStatus } from '../../client/views/status.ts';
import { Access } from '../../local/iam/access.ts';
import { evaluate } from '../../local/iam/policy.ts';
import { HOUR, slotAt } from '../../workflows/schedule/slots.ts';
import { deploy, until } from '../workflow/deploy.ts';
import { synthesize } from './stacks.ts';

const LOGS = 'Lambda itself writes the log with it.';
const RESULTS = 'AWS documents it for a ResultWriter, which uploads in parts.';
const HALT = "Only a job with periods: 'each' halts, and the construct cannot see which kind it has.";
const RACE = 'It is for two slots that start the same hook at the same moment.';
const STALLED = 'Review reads the results only of a pass whose tasks reached no store.';
const CHILDREN = "AWS documents the parent's form of the ARN, but a child's own has the Map's label.";

/** What no run of this job here can show the need for. */
const ONLY_ON_AWS = {
  JobJobRole: {
    'logs:CreateLogStream': LOGS,
    'logs:PutLogEvents': LOGS,
  },
  JobControlRole: {
    'logs:CreateLogStream': LOGS,
    'logs:PutLogEvents': LOGS,
    'dynamodb:DeleteItem hooks': RACE,

    'dynamodb:UpdateItem s#*': HALT,
    's3:GetObject results/*': STALLED,
  },
  JobFrontRole: { 'logs:CreateLogStream': LOGS, 'logs:PutLogEvents': LOGS },
  JobScheduleRole: { 'sqs:SendMessage': 'Scheduler sends undelivered ticks to the queue with it.' },
  JobStateMachineRole: {
    's3:GetObject results/*': RESULTS,
    's3:ListMultipartUploadParts results/*': RESULTS,
    's3:AbortMultipartUpload results/*': RESULTS,
    'states:DescribeExecution daywheel-test/stores:*': CHILDREN,
    'states:StopExecution daywheel-test/stores:*': CHILDREN,
  },
  Operator: { 'lambda:InvokeFunction daywheel-test_del': 'The function exists only after grantErase.' },
};

const hour = Math.floor(Date.now() / HOUR) * HOUR;
const authorize = jest.spyOn(Access.prototype, 'authorize');
let site, runtime, assembly, template, job, operator, published;

beforeAll(async () => {
  const entry = join(__dirname, '../workflow/jobs/scripted.ts');
  const props = {
    entry,
    every: Duration.hours(1),
    rateLimit: { perSecond: 100 },
    retry: { maxAttempts: 1 },
    onDemand: { debounce: Duration.seconds(1) },
    environment: { HOOKS: 'on' },
  };
  ({ assembly, template, job } = synthesize({ ...props, concurrency: 2 }, {}, (stack, made) =>
    made.grantOperate(new Role(stack, 'Operator', { assumedBy: new AccountRootPrincipal() })),
  ));
  site = await deploy({}, { assembly: assembly.directory });
  ({ runtime } = site);
  operator = await openJob(openConnection({ runtime: withKeysOf('Operator') }), 'test');
  published = () => site.logs.filter((line) => line.includes('"_aws"')).map((line) => JSON.parse(line));
});
afterAll(() => site.close());

function withKeysOf(role) {
  return { endpoint: runtime.endpoint, region: runtime.region, credentials: runtime.credentialsFor(role) };
}

const tick = (hoursAgo) => runtime.tick('daywheel-test', new Date(hour - hoursAgo * HOUR));
const isIdle = async () => (await listExecutions(operator, 'RUNNING')).length === 0;

/** Each action, resource and kind of ledger item that a role may touch, and has not. */
function unusedBy(id) {
  const role = runtime.deployment.roles.find(({ logicalId }) => logicalId.slice(0, -8) === id);
  const requests = authorize.mock.calls
    .filter(([caller]) => caller === role.arn)
    .map(([, request]) => request);
  return role.statements.flatMap(({ Action, Resource, Condition }) => {
    const keys = Condition?.['ForAllValues:StringLike']['dynamodb:LeadingKeys'] ?? [undefined];
    const grants = [Action]
      .flat()
      .flatMap((action) =>
        [Resource].flat().flatMap((resource) => keys.map((key) => ({ action, resource, key }))),
      );
    return grants.flatMap(({ action, resource, key }) => {
      const only = key && { 'ForAllValues:StringLike': { 'dynamodb:LeadingKeys': key } };
      const statement = { Effect: 'Allow', Action: action, Resource: resource, Condition: only };
      if (requests.some((request) => evaluate([statement], request) === 'allowed')) return [];
      const place = key ?? /(?<=:s3:::[^/]+\/|:execution:|:mapRun:|:function:).+/.exec(resource)?.[0];
      return place ? `${action} ${place}` : action;
    });
  });
}

// These tests tell one story, and the last looks at all the calls that it made.

test('the roles carry a job through ticks, catch-up, the cache, the rate limit and a crash', async () => {
  site.script({ storesError: 'the database is down' });
  expect((await site.finish(await tick(4))).status).toBe('FAILED');
  site.script({ stores: [] });
  await site.finish(await tick(3));
  await until(isIdle);

  const big = ['cache', 500_000];
  site.script({ stores: ['big', 'paced', 'crash'], byStore: { big, paced: ['throttle', 1], crash: 'exit' } });
  expect(await site.finish(await tick(1))).toMatchObject({ cause: expect.stringMatching(/1 of 3 .*crash/) });
  await until(isIdle);
  expect(await findRedriveTargets(operator)).toHaveLength(2);

  // A Map item that is delivered twice finds its store done.
  const run = runtime.deployment.functions.find(({ handler }) => handler === 'run.handler');
  const round = { key: 'again', redriveCount: 0, slot: slotAt(hour - HOUR, operator.settings) };
  const Payload = JSON.stringify({ storeIds: ['big'], details: {}, round, child: 'again' });
  const reply = await openConnection({ runtime }).invoker.send(
    new InvokeCommand({ FunctionName: run.name, Payload }),
  );
  expect(JSON.parse(reply.Payload.transformToString())).toEqual({ alreadyDone: 1 });
});

test('the metric methods name what the tasks publish', () => {
  const names = published().flatMap(({ _aws, service }) =>
    _aws.CloudWatchMetrics.flatMap(({ Namespace, Dimensions, Metrics }) =>
      Metrics.map(({ Name }) => `${Namespace} ${Name} ${Dimensions.join()}=${service}`),
    ),
  );
  const metrics = ['StoresSucceeded', 'StoresSkipped', 'StoresFailed', 'SlotDuration', 'Ticks'].map(
    (name) => {
      const { namespace, metricName, dimensions } = job[`metric${name}`]();
      return `${namespace} ${metricName} ${Object.entries(dimensions).flat().join('=')}`;
    },
  );
  expect(new Set(names)).toEqual(new Set(metrics));
});

test('grantOperate is enough for every operation', async () => {
  await jobStatus(operator);
  await jobActions(operator);
  expect(JSON.stringify(await listFailures(operator))).toContain('crash');
  expect((await storeHistory(operator, 'big')).runs.map(({ outcome }) => outcome)).toContain('succeeded');
  expect(JSON.stringify(await audit(operator))).toContain('crash');
  expect((await planJob(operator)).stores).toBe(3);
  const found = await findSlot(operator, hour - HOUR);
  expect((await new SlotDetails().read(operator, found)).children.sample).toBeDefined();
  expect((await (await SlotStores.open(operator, found.record)).list(found.record)).total).toBe(3);

  site.script({ stores: ['big', 'paced', 'crash'] });
  const outcomes = await redriveAndWait(operator, await findRedriveTargets(operator));
  expect(outcomes.map(({ state }) => state)).toEqual(['green', 'green']);

  site.script({ stores: ['slow'], otherwise: 'holdUntilRescripted' });
  site.forgetCalls();
  const filling = backfill(operator, await slotsInRange(operator, hour - 6 * HOUR, hour - 6 * HOUR));
  await until(() => site.called().length > 0);
  expect((await stop(operator)).aborted).toHaveLength(1);
  await filling;

  await resume(operator);
  // The Map was cut off, so this redrive is the Map's own, of its children.
  const redriving = redriveAndWait(operator, await findRedriveTargets(operator));
  await until(() =>
    runtime.calls().some(({ action, resource }) => /Redrive/.test(action) && resource.includes('/')),
  );
  await stop(operator);
  await redriving;
  await resume(operator);

  site.script({
    stores: [{ id: 'leaving', label: 'Leaving' }, 'crash'],
    byStore: { leaving: ['ownCache', 500_000], crash: 'exit' },
    hookThrows: true,
  });
  await runStore(operator, 'leaving');
  await requestRun(operator, 'Leaving');
  await requestRun(operator, 'stranger');
  expect((await askFront(operator, 'store', { storeId: 'leaving' }, '')).requestedAt).toBeDefined();
  const { runs } = await storeHistory(operator, 'Leaving');
  expect((await readRunLog(operator, 'leaving', runs[0].period, Date.now())).lines[0].message).toBe(
    'Store succeeded',
  );
  const failed = await runNow(operator, 'crash');
  const { hooks } = await awaitAftermath(operator, [failed], hour);
  expect(hooks).toHaveLength(1);
  expect((await describeExecution(operator, hooks[0].executionArn)).error).toMatchObject({
    name: 'HookFailed',
  });
  await expect(runStore(operator, 'stranger')).rejects.toThrow('do not include');
  await until(async () => !(await storeHistory(operator, 'leaving')).requestedAt);
  site.script({ stores: [] });
  await eraseStore(operator, 'LEAVING');
  expect(runtime.calls().filter(({ allowed }) => !allowed)).toEqual([]);
});

test('the front function can tell that a stopped slot never got to a store', async () => {
  site.script({ stores: ['first', 'second', 'last'], otherwise: 'holdUntilRescripted' });
  site.forgetCalls();
  const executionArn = await site.start({ at: new Date().toISOString() });
  await until(() => site.called().length === 2);
  await stop(operator);
  await site.finish(executionArn);
  const storeId = ['first', 'second', 'last'].find((id) => !site.called().includes(id));
  expect((await askFront(operator, 'store', { storeId }, '')).state).toBe('notReached');
  site.script({ stores: [] });
  await resume(operator);
});

test('an operator cannot write the record of a run', async () => {
  await expect(operator.table.update({ pk: 's#big', sk: 'x' }, {})).rejects.toThrow(/not authorized/);
  authorize.mock.calls.pop();
});

test('a missing grant fails the slot, and the cause names it', async () => {
  const narrowed = structuredClone(template);
  const [, policy] = Object.entries(narrowed.Resources).find(([id]) => id.startsWith('JobJobRoleDaywheel'));
  const update = policy.Properties.PolicyDocument.Statement.find(
    ({ Action }) => Action === 'dynamodb:UpdateItem',
  );
  update.Condition['ForAllValues:StringLike']['dynamodb:LeadingKeys'] = ['slots'];
  const path = join(assembly.directory, 'Test.template.json');
  const original = readFileSync(path);
  writeFileSync(path, JSON.stringify(narrowed));
  runtime.load(assembly.directory);

  site.script({ stores: ['refused'] });
  const { status, cause } = await site.run({ at: new Date(hour - 8 * HOUR).toISOString() });
  expect([status, cause]).toEqual([
    'FAILED',
    expect.stringContaining('not authorized to perform: dynamodb:UpdateItem'),
  ]);
  expect(site.called()).not.toContain('refused');
  writeFileSync(path, original);
  runtime.load(assembly.directory);
});

test('after stop, a redrive from the AWS console runs no handler', async () => {
  const stores = ['one', 'two', 'three'];
  await resume(operator);
  site.script({ stores, otherwise: 'holdUntilRescripted' });
  site.forgetCalls();
  const executionArn = await site.start({ at: new Date(hour - 30 * HOUR).toISOString() });
  await until(() => site.called().length === 2);
  await stop(operator);
  site.script({ stores });
  expect(await site.redrive({ executionArn })).toMatchObject({ status: 'FAILED', error: 'JobPaused' });
  expect(site.called()).toHaveLength(2);
});

test('no role holds anything unused, but what is listed with its reason', () => {
  const each = (list) => Object.fromEntries(Object.keys(ONLY_ON_AWS).map((id) => [id, list(id).toSorted()]));
  expect(runtime.deployment.roles).toHaveLength(Object.keys(ONLY_ON_AWS).length);
  expect(each(unusedBy)).toEqual(each((id) => Object.keys(ONLY_ON_AWS[id])));
});
