import type { AttributeValue, QueryCommandInput } from '@aws-sdk/client-dynamodb';
import { App, Stack } from 'aws-cdk-lib';
import { AttributeType, ProjectionType } from 'aws-cdk-lib/aws-dynamodb';
import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { join } from 'node:path';
import { startRuntime, type HostedRuntime } from '../../local/index.ts';
import { machine, probe, table } from './fixture/app.ts';
import { clientsOf, scratchFolder } from './fixture/clients.ts';

const scratch = scratchFolder();
const TableName = 'items';
const key = (pk: string) => ({ pk: { S: pk }, sk: { S: 'a' } });
const indexed = (pk: string, ipk: string, isk: string) => ({ ...key(pk), ipk: { S: ipk }, isk: { S: isk } });
const lookup = (ipk: string) => ({
  TableName,
  IndexName: 'lookup',
  KeyConditionExpression: 'ipk = :ipk',
  ExpressionAttributeValues: { ':ipk': { S: ipk } },
});
let plain: string;
let withIndex: string;
let runtime: HostedRuntime;
let dynamodb: ReturnType<typeof clientsOf>['dynamodb'];

function synthesize(name: string, hasIndex: boolean) {
  const app = new App({ outdir: join(scratch.path, name) });
  const stack = new Stack(app, 'Indexes');
  const items = table(stack, 'Items', TableName);
  if (hasIndex) {
    items.addGlobalSecondaryIndex({
      indexName: 'lookup',
      partitionKey: { name: 'ipk', type: AttributeType.STRING },
      sortKey: { name: 'isk', type: AttributeType.STRING },
      projectionType: ProjectionType.KEYS_ONLY,
    });
  }
  const allow = (action: string, resource: string) =>
    new PolicyStatement({
      actions: [action],
      resources: [resource],
      conditions: { 'ForAllValues:StringLike': { 'dynamodb:LeadingKeys': ['mine#*'] } },
    });
  const reader = probe(stack, 'Reader', {
    initialPolicy: [allow('dynamodb:Query', `${items.tableArn}/index/lookup`)],
  });
  const keeper = probe(stack, 'Keeper', { initialPolicy: [allow('dynamodb:*', items.tableArn)] });
  machine(stack, 'daywheel-main', reader, keeper);
  return app.synth().directory;
}

async function start(assembly: string) {
  await runtime?.close();
  runtime = await startRuntime({ assembly, directory: join(scratch.path, 'state'), meterCapacity: true });
  ({ dynamodb } = clientsOf(runtime));
}

async function found(query: QueryCommandInput) {
  const names: string[] = [];
  let ExclusiveStartKey: Record<string, AttributeValue> | undefined;
  do {
    const page = await dynamodb.query({ ...query, ExclusiveStartKey });
    names.push(...page.Items!.map(({ pk }) => pk!.S!));
    ExclusiveStartKey = page.LastEvaluatedKey;
  } while (ExclusiveStartKey);
  return names;
}

const put = (Item: Record<string, AttributeValue>) => dynamodb.putItem({ TableName, Item });

beforeAll(() => {
  plain = synthesize('plain', false);
  withIndex = synthesize('indexed', true);
});
beforeEach(() => start(withIndex));
afterAll(async () => {
  await runtime.close();
  scratch.remove();
});

it('is filled from what was stored without it, at a start and at a reload', async () => {
  await start(plain);
  await put({ ...indexed('old', 'filled', '2'), more: { S: 'not projected' } });
  await put({ ...key('no sort key'), ipk: { S: 'filled' } });
  await put({ ...indexed('wrong type', 'filled', ''), isk: { N: '1' } });
  await expect(dynamodb.query(lookup('filled'))).rejects.toThrow(/does not have the specified index/);
  await start(withIndex);
  expect((await dynamodb.query(lookup('filled'))).Items).toEqual([indexed('old', 'filled', '2')]);
  await dynamodb.deleteItem({ TableName, Key: key('wrong type') });

  runtime.load(plain);
  await dynamodb.deleteItem({ TableName, Key: key('old') });
  await put(indexed('new', 'filled', '1'));
  runtime.load(withIndex);
  expect(await found(lookup('filled'))).toEqual(['new']);
});

it('pages in the order of its sort key, and keeps every item with equal keys', async () => {
  // dynalite gives the two stores one entry.
  const twins = ['s#1591', 's#1754'];
  for (const pk of twins) await put(indexed(pk, 'paged', 'b'));
  await put(indexed('last', 'paged', 'bc'));
  await put(indexed('first', 'paged', 'a'));
  const forward = await found({ ...lookup('paged'), Limit: 1 });
  expect([forward[0], forward.slice(1, -1).toSorted(), forward.at(-1)]).toEqual(['first', twins, 'last']);
  expect(await found({ ...lookup('paged'), Limit: 1, ScanIndexForward: false })).toEqual(
    forward.toReversed(),
  );
  expect(
    await found({
      ...lookup('paged'),
      KeyConditionExpression: 'ipk = :ipk AND begins_with(isk, :start)',
      ExpressionAttributeValues: { ':ipk': { S: 'paged' }, ':start': { S: 'b' } },
    }),
  ).toEqual(forward.slice(1));
});

it('refuses a consistent read, and an empty, long or mistyped key', async () => {
  await expect(dynamodb.query({ ...lookup('a'), ConsistentRead: true })).rejects.toThrow(/not supported/);
  for (const isk of [{ S: '' }, { S: '€'.repeat(342) }, { N: '1' }]) {
    await expect(put({ ...indexed('unfit', 'a', 'a'), isk })).rejects.toHaveProperty(
      'name',
      'ValidationException',
    );
  }
  expect((await dynamodb.getItem({ TableName, Key: key('unfit') })).Item).toBeUndefined();
});

it('bills a write for each entry that is added, moved or removed', async () => {
  const cost = async (work: Promise<unknown>) => {
    const before = runtime.usage().dynamodb;
    await work;
    const after = runtime.usage().dynamodb;
    return [after.readUnits - before.readUnits, after.writeUnits - before.writeUnits];
  };
  const Key = key('billed');
  const big = { more: { S: 'x'.repeat(4500) } };
  expect(await cost(put(Key))).toEqual([0, 1]);
  expect(await cost(put(indexed('billed', 'cost', '1')))).toEqual([0, 2]);
  expect(await cost(put(indexed('billed', 'cost', '2')))).toEqual([0, 3]);
  expect(await cost(put({ ...indexed('billed', 'cost', '2'), ...big }))).toEqual([0, 5]);
  expect(await cost(dynamodb.query(lookup('cost')))).toEqual([0.5, 0]);
  expect(await cost(dynamodb.deleteItem({ TableName, Key }))).toEqual([0, 6]);
  expect(await cost(dynamodb.deleteItem({ TableName, Key }))).toEqual([0, 1]);
  await put(indexed('billed', 'cost', '1'));
  expect(await cost(dynamodb.updateItem({ TableName, Key, UpdateExpression: 'SET more = ipk' }))).toEqual([
    0, 1,
  ]);
  expect(await cost(dynamodb.updateItem({ TableName, Key, UpdateExpression: 'REMOVE ipk' }))).toEqual([0, 2]);
  expect(await found(lookup('cost'))).toEqual([]);
});

it("judges a query by the index's ARN and partition key, and a write by the table's", async () => {
  const as = (role: string) => clientsOf(runtime, runtime.credentialsFor(`${role}ServiceRole`)).dynamodb;
  await as('Keeper').putItem({ TableName, Item: indexed('mine#1', 'theirs', 'a') });
  await put(indexed('theirs', 'mine#1', 'a'));
  expect((await as('Reader').query(lookup('mine#1'))).Count).toBe(1);
  await expect(as('Reader').query(lookup('theirs'))).rejects.toThrow(/not authorized/);
  await expect(as('Keeper').query(lookup('mine#1'))).rejects.toThrow(/table\/items\/index\/lookup/);
  await expect(as('Keeper').deleteItem({ TableName, Key: key('theirs') })).rejects.toThrow(/not authorized/);
  await as('Keeper').deleteItem({ TableName, Key: key('mine#1') });
  expect(await found(lookup('theirs'))).toEqual([]);
});
