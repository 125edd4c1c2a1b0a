import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { DynamoDB } from '@aws-sdk/client-dynamodb';
import { clientConfig, MAX_ATTEMPTS } from '../../tasks/aws/client-config.ts';
import { directDynamoDb } from '../../tasks/aws/direct-dynamodb.ts';
import { usualTarget } from '../../tasks/aws/dynamodb-target.ts';
import { sdkDynamoDb } from '../../tasks/aws/sdk-dynamodb.ts';

// The SDK's client is the reference: each test asks both.

const KEYS = { accessKeyId: 'AKIDTEST', secretAccessKey: 'secret/key+', sessionToken: 'session==' };
const KEY = { TableName: 'ledger', Key: { pk: { S: 's#日本 🛒' }, sk: { S: '2027-01-02' } } };

let requests, waits, answer, target, direct, sdk;

const server = createServer((request, response) => {
  void text(request).then((body) => {
    requests.push({ method: request.method, path: request.url, headers: request.headers, body });
    answer(response, requests.length);
  });
});

beforeAll(async () => {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  target = {
    endpoint: `http://127.0.0.1:${server.address().port}`,
    region: 'eu-west-1',
    credentials: { ...KEYS },
  };
});
beforeEach(() => {
  [requests, waits] = [[], []];
  direct = directDynamoDb(target, 5000, { sleep: async (ms) => void waits.push(ms), random: () => 1 });
  sdk = sdkDynamoDb({ ...clientConfig(5000, target), maxAttempts: 2 });
});
afterAll(() => server.close().closeAllConnections());

const reply = (status, body) => (response) =>
  response.writeHead(status, { 'content-type': 'application/x-amz-json-1.0' }).end(JSON.stringify(body));
const refusal = (name, message = 'Refused', status = 400) =>
  reply(status, { __type: `com.amazonaws.dynamodb.v20120810#${name}`, message });

/** Signs a request as it arrived, with the SDK's signer. */
async function authorizationFor({ method, path, headers, body }) {
  const signer = await new DynamoDB(clientConfig(5000, target)).config.signer();
  const names = /SignedHeaders=([^,]+)/.exec(headers.authorization)[1].split(';');
  const signingDate = new Date(headers['x-amz-date'].replace(/(....)(..)(..T..)(..)/, '$1-$2-$3:$4:'));
  const request = {
    method,
    path,
    body,
    headers: Object.fromEntries(names.map((name) => [name, headers[name]])),
  };
  return (await Object.assign(signer, { applyChecksum: false }).sign(request, { signingDate })).headers
    .authorization;
}

test('a request is the one that the SDK sends, signed as the SDK would sign it', async () => {
  const bytes = Buffer.from([0, 255, 128, 10]);
  const Item = { ...KEY.Key, value: { B: bytes }, B: { M: { B: { S: 'text' } } }, tries: { SS: ['a'] } };
  answer = reply(200, {});
  for (const call of [direct, sdk]) {
    await call('PutItem', { TableName: 'ledger', Item, ConditionExpression: undefined });
  }
  const [ours, theirs] = requests.map(({ method, path, headers, body }) => ({
    line: [method, path, headers.host],
    headers: ['content-type', 'x-amz-target', 'x-amz-security-token'].map((name) => headers[name]),
    body: JSON.parse(body),
  }));
  expect(ours).toEqual(theirs);
  expect(requests[0].headers.authorization).toBe(await authorizationFor(requests[0]));
  expect(requests[0].headers.authorization).toMatch(
    /\/eu-west-1\/dynamodb\/.*host.*x-amz-security-token;x-amz-target/,
  );
});

test('a reply is read as the SDK reads it, even when a character is split between two packets', async () => {
  const body = Buffer.from(
    JSON.stringify({ Item: { name: { S: '🛒' }, value: { B: 'AP+ACg==' }, B: { N: '1' } } }),
  );
  const cut = body.indexOf('🛒') + 2;
  answer = (response) =>
    response.write(body.subarray(0, cut), () => setTimeout(() => response.end(body.subarray(cut)), 20));
  for (const call of [direct, sdk]) {
    const { name, value, B } = (await call('GetItem', KEY)).Item;
    expect([name.S, [...value.B], B.N]).toEqual(['🛒', [0, 255, 128, 10], '1']);
  }
});

test.each([
  ['a failed condition', false, refusal('ConditionalCheckFailedException')],
  ['a bad request', false, refusal('ValidationException')],
  ['a missing table', false, refusal('ResourceNotFoundException')],
  [
    'a missing grant',
    false,
    reply(400, { __type: 'com.amazon.coral.service#AccessDeniedException', Message: 'No' }),
  ],
  ['a wrong signature', false, refusal('InvalidSignatureException', 'The signature does not match')],
  ['an old signature', true, refusal('InvalidSignatureException', 'Signature expired: it is now earlier')],
  ['a hot partition', true, refusal('ProvisionedThroughputExceededException')],
  ['throttling', true, refusal('ThrottlingException')],
  ["the account's limit", true, refusal('RequestLimitExceeded')],
  ['another limit', true, refusal('LimitExceededException')],
  ['a 429', true, reply(429, {})],
  ['an internal error', true, refusal('InternalServerError', 'Oops', 500)],
  ['a 503 in HTML', true, (response) => response.writeHead(503).end('<html>Unavailable</html>')],
  ['a dropped connection', true, (response) => response.destroy()],
  ['a reply that is cut off', true, (response) => response.write('{"It', () => response.destroy())],
])('after %s, both clients try again: %s', async (_, again, fault) => {
  answer = (response, count) => (count === 1 ? fault : reply(200, {}))(response);
  const outcomes = [];
  for (const call of [direct, sdk]) {
    requests = [];
    const error = await call('GetItem', KEY).then(
      () => undefined,
      ({ name, message }) => ({ name, message }),
    );
    outcomes.push({ requests: requests.length, error });
  }
  expect(outcomes[0]).toEqual(outcomes[1]);
  expect(outcomes[0].requests).toBe(again ? 2 : 1);
});

test.each([
  ['InternalServerError', 500, [100, 200, 400, 800, 1600]],
  ['ThrottlingException', 400, [500, 1000, 2000, 4000, 8000]],
])('a lasting %s is thrown after the last attempt', async (name, status, longestWaits) => {
  answer = refusal(name, 'Still', status);
  await expect(direct('GetItem', KEY)).rejects.toMatchObject({ name, message: 'Still' });
  expect([requests.length, waits]).toEqual([MAX_ATTEMPTS, longestWaits]);
});

test.each([
  ['never answers', () => {}],
  ['stalls in mid-reply', (response) => response.write('{')],
])('a call to a DynamoDB that %s times out, and frees its connection', async (_, stall) => {
  const closings = [];
  answer = (response) => (closings.push(once(response, 'close')), stall(response));
  const call = directDynamoDb(target, 50, { sleep: async () => {}, random: () => 0 });
  await expect(call('GetItem', KEY)).rejects.toMatchObject({ name: 'TimeoutError' });
  await Promise.all(closings);
});

describe("a Lambda's variables", () => {
  const usual = {
    AWS_ACCESS_KEY_ID: 'AKIDTEST',
    AWS_SECRET_ACCESS_KEY: 'secret/key+',
    AWS_SESSION_TOKEN: 'session==',
  };

  test.each(['us-east-1', 'eu-central-2', 'ap-southeast-7', 'il-central-1', 'mx-central-1'])(
    "give the SDK's own endpoint in %s",
    (region) => {
      const { url } = new DynamoDB(target).config.endpointProvider({
        Region: region,
        UseFIPS: false,
        UseDualStack: false,
      });
      expect(usualTarget({ ...usual, AWS_REGION: region })).toEqual({
        endpoint: url.origin,
        region,
        credentials: KEYS,
      });
    },
  );

  test.each([
    ...['cn-north-1', 'us-gov-west-1', 'eusc-de-east-1', 'us-iso-east-1', 'eu-isoe-west-1'].map(
      (AWS_REGION) => ({ AWS_REGION }),
    ),
    { AWS_USE_FIPS_ENDPOINT: 'true' },
    { AWS_USE_DUALSTACK_ENDPOINT: 'true' },
    { AWS_ENDPOINT_URL: 'http://127.0.0.1:9' },
    { AWS_ENDPOINT_URL_DYNAMODB: 'http://127.0.0.1:9' },
    { AWS_ACCESS_KEY_ID: undefined },
  ])('leave the choice to the SDK with %j', (variables) => {
    expect(usualTarget({ ...usual, AWS_REGION: 'us-east-1', ...variables })).toBeUndefined();
  });
});
