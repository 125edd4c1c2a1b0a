import fc from 'fast-check';
import { defineJob } from 'daywheel';
import { testJob } from 'daywheel/testing';
import { readExecutionInput } from '../../tasks/open/execution-input.ts';
import { defaultSettings } from '../../workflows/job/settings.ts';
import { redact } from '../../workflows/secrets/redact.ts';

const check = (arbitrary, property, numRuns = 60) =>
  fc.assert(fc.asyncProperty(arbitrary, property), { seed: 7, numRuns });
const runWith = (run, options?) =>
  testJob(defineJob({ stores: () => [], run }), { maxAttempts: 1 }).run('a', options);
const anything = fc.anything({
  withBigInt: true,
  withDate: true,
  withMap: true,
  withNullPrototype: true,
  withTypedArray: true,
  stringUnit: 'binary',
});
const circular = {};
circular.self = circular;

test('any store ID runs once as exactly that text, or is refused by name', async () => {
  const seen = [];
  const t = testJob(defineJob({ stores: () => [], run: ({ storeId }) => void seen.push(storeId) }));
  const ids = fc.oneof(
    fc.string({ unit: 'binary' }),
    fc.string({ unit: 'grapheme', minLength: 200, maxLength: 1000 }),
    fc.bigInt(),
    fc.double(),
  );
  await check(ids, async (id) => {
    const outcome = await t.run(id).then(
      async ({ status }) =>
        [status, (await t.run(id)).calls, seen.filter((each) => each === String(id)).length].join(),
      (error) => error.message,
    );
    expect(outcome).toMatch(
      /^succeeded,0,1$|^The store ID .* (is empty|is not a safe integer|has \d+ bytes)/s,
    );
  });
});

test('whatever a handler returns, its success is recorded', async () => {
  await check(anything, async (value) => {
    expect(await runWith(() => value)).toMatchObject({ status: 'succeeded', calls: 1 });
  });
});

test.each([
  ['too big', 'x'.repeat(500_000), /500002 bytes.*at most 4096/],
  ['circular', circular, /not JSON.*circular/],
  ['a symbol', Symbol('done'), /symbol/],
])('a result that is %s is dropped, with the reason', async (_, value, reason) => {
  expect(await runWith(() => value)).toMatchObject({
    status: 'succeeded',
    calls: 1,
    result: undefined,
    reason: expect.stringMatching(reason),
  });
});

test('a JSON result or checkpoint comes back as it was', async () => {
  await check(fc.jsonValue({ stringUnit: 'binary', maxDepth: 3 }), async (value) => {
    const t = testJob(
      defineJob({
        stores: () => [],
        async *run({ checkpoint }) {
          if (checkpoint) return checkpoint;
          yield { value };
        },
      }),
    );
    await t.run('a', { cutOff: { atCheckpoint: 1 } });
    expect(JSON.stringify((await t.run('a')).result)).toBe(JSON.stringify({ value }));
  });
});

test.each([
  [{ after: new Date(0) }, /"after" is 1970.*Date/],
  [{ id: 1n }, /"id" is 1n/],
  [new Map(), /Map/],
  [[Number.NaN], /NaN/],
  [circular, /circular/],
  ['x'.repeat(20_000), /20002 bytes, and the limit is 16384/],
  ['https://user:password@example.com/page/2', /secret or a password/],
])(
  'a checkpoint that would not come back fails the store, and the one before it stays',
  async (bad, message) => {
    const run = await runWith(async function* () {
      yield 'good';
      yield bad;
    });
    expect(run).toMatchObject({
      status: 'failed',
      calls: 1,
      checkpoint: 'good',
      error: { message: expect.stringMatching(message) },
    });
  },
);

test('whatever a handler throws, a bounded error is recorded', async () => {
  const unreadable = Object.defineProperty(new Error(), 'message', { get: () => circular.missing.field });
  const errors = fc
    .string({ unit: 'binary', maxLength: 5000, size: 'max' })
    .map((message) => new Error(message));
  const odd = fc.constantFrom(circular, Symbol('odd'), new Error('x'.repeat(1e6)), unreadable);
  await check(fc.oneof(anything, errors, odd), async (thrown) => {
    const { status, error } = await runWith(() => {
      throw thrown;
    });
    expect(status).toBe('failed');
    expect(error.message.length).toBeLessThanOrEqual(1000);
  });
});

test('any execution input is read, or refused as InvalidInput', async () => {
  const field = fc.oneof(fc.jsonValue(), fc.constantFrom('2027-01-01', true, 24, 'schedule'));
  const inputs = fc.oneof(
    fc.jsonValue(),
    fc.record(
      { at: field, storeId: field, force: field, buckets: field, trigger: field },
      { requiredKeys: [] },
    ),
  );
  await check(
    inputs,
    async (input) => {
      let outcome;
      try {
        const { at, buckets } = readExecutionInput(input, Date.UTC(2027, 0, 2), defaultSettings('job'));
        outcome = Number.isFinite(at) && 1440 % buckets === 0;
      } catch (error) {
        outcome = error.name === 'InvalidInput' && error.message.length < 400;
      }
      expect(outcome).toBe(true);
    },
    1000,
  );
});

test.each([
  ['postgresql://app:s3cret@db:5432/app', 'postgresql://app:***@db:5432/app'],
  ['redis://:s3cret@cache', 'redis://:***@cache'],
  ['postgres://app:a@b/c#d@db/app', 'postgres://app:***@db/app'],
  ['host=db password=s3cret user=app', 'host=db password=*** user=app'],
  ['postgres://db/app?password=s3cret&ssl=1', 'postgres://db/app?password=***&ssl=1'],
  [
    'https://shop.example:8443/customers?email=a@b.example',
    'https://shop.example:8443/customers?email=a@b.example',
  ],
])('%s is shown as %s', (text, shown) => {
  expect(redact(text)).toBe(shown);
});
