import { once } from 'node:events';
import { createServer } from 'node:http';
import { sdkDynamoDb } from '../../ledger/table/dynamodb.ts';
import { clientConfig } from '../../tasks/shared/client-config.ts';

const KEY = { TableName: 'ledger', Key: { pk: { S: 's#1' }, sk: { S: '2027-01-02' } } };

let requests, firstAnswer;

const reply = (status, body) => (response) =>
  response.writeHead(status, { 'content-type': 'application/x-amz-json-1.0' }).end(JSON.stringify(body));
const refusal = (name, status = 400) =>
  reply(status, { __type: `com.amazonaws.dynamodb.v20120810#${name}`, message: 'Refused' });

const server = createServer((request, response) => {
  request.resume().on('end', () => (++requests === 1 ? firstAnswer : reply(200, {}))(response));
});

function getItem() {
  const config = clientConfig(5000, {
    endpoint: `http://127.0.0.1:${server.address().port}`,
    region: 'eu-west-1',
    credentials: { accessKeyId: 'test', secretAccessKey: 'test' },
  });
  return sdkDynamoDb(config)('GetItem', KEY);
}

beforeAll(() => once(server.listen(0, '127.0.0.1'), 'listening'));
beforeEach(() => void (requests = 0));
afterEach(() => jest.restoreAllMocks());
afterAll(() => server.close().closeAllConnections());

test("a failed condition is thrown at once, under DynamoDB's name for it", async () => {
  firstAnswer = refusal('ConditionalCheckFailedException');
  await expect(getItem()).rejects.toMatchObject({ name: 'ConditionalCheckFailedException' });
  expect(requests).toBe(1);
});

test.each([
  ['throttling', refusal('ProvisionedThroughputExceededException')],
  ['an internal error', refusal('InternalServerError', 500)],
  ['a dropped connection', (response) => response.destroy()],
])('a call is sent again after %s', async (_, fault) => {
  firstAnswer = fault;
  await getItem();
  expect(requests).toBe(2);
});

test.each(['AWS_USE_FIPS_ENDPOINT', 'AWS_USE_DUALSTACK_ENDPOINT'])(
  "the embedded runtime is reached even with %s in the user's shell",
  async (name) => {
    jest.replaceProperty(process, 'env', { ...process.env, [name]: 'true' });
    firstAnswer = reply(200, { Item: KEY.Key });
    expect((await getItem()).Item).toEqual(KEY.Key);
  },
);
