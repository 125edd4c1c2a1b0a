import { storesNeedingAttention } from '../../ledger/store/attention.ts';
import { storesLabelled } from '../../ledger/store/labels.ts';
import { readRecord, withDisplacedRuns } from '../../ledger/store/read-record.ts';
import { withRun } from '../../ledger/store/transitions.ts';
import { saveRecord } from '../../ledger/store/write-record.ts';
import { itemSize } from '../../local/dynamodb/capacity.ts';
import { PermanentFailure, SkipStore } from '../../workflows/job/errors.ts';
import { DAY, MINUTE, periodOf, SECOND } from '../../workflows/schedule/slots.ts';
import { scene } from '../simulation/scene.ts';
import { Bench, dying, FIRST, RIVAL, roundOf, taking, throwing, TODAY } from './bench.ts';

const revoked = throwing(new PermanentFailure('Revoked'));
const tomorrow = roundOf('next', { day: 1 });
const recordSize = (bench: Bench) =>
  itemSize(bench.dynamo.items().find(({ sk }) => sk.S === 'record') as never);

describe('an unfinished run that another period displaces', () => {
  async function displaced() {
    const bench = new Bench({
      *run() {
        yield 'page 1';
        throw new Error('Bad gateway');
      },
    });
    await bench.task();
    await bench.wait(DAY);
    bench.handler = () => {};
    return bench;
  }

  test('keeps its attempts and its checkpoint', async () => {
    const bench = await displaced();
    await bench.task(tomorrow);
    await bench.task();
    expect(bench.calls.at(-1)).toMatchObject({ attempt: 2, checkpoint: 'page 1' });
  });

  test('is not set back by a copy that was delayed', async () => {
    const bench = await displaced();
    bench.once('PutItem', { lands: 10 * MINUTE, givesUp: 50 }, 'run#');
    await bench.task(tomorrow);
    bench.handler = throwing(new Error('Bad gateway'));
    await bench.task();
    await bench.task(roundOf('later', { day: -1 }));
    await bench.wait(20 * MINUTE);
    expect(await bench.attempts()).toBe(2);
  });

  test('leaves a copy that is ignored once its period is done', async () => {
    const bench = await displaced();
    bench.handler = () => 'x'.repeat(200);
    await bench.task(tomorrow);
    await bench.task();
    bench.handler = revoked;
    await bench.task(roundOf('any', { day: -1 }));
    bench.handler = () => 'x'.repeat(200);
    for (const day of [2, 3, 4, 5]) await bench.task(roundOf('any', { day }));
    expect(await bench.item()).toMatchObject({ status: 'succeeded' });
    const { olderRuns } = await withDisplacedRuns(bench.direct, await readRecord(bench.direct, 'a'));
    expect(olderRuns.map(({ period }) => period.id)).toEqual(['2027-01-03']);
  });
});

describe('a lease that has run out', () => {
  test('costs no attempt if its run was not due', async () => {
    const bench = new Bench();
    await bench.task();
    bench.once('UpdateItem', { lands: 5, crash: true });
    await bench.task(RIVAL);
    await bench.wait(2 * MINUTE);
    expect(await bench.item()).toMatchObject({ status: 'succeeded' });
  });

  test('shows as a crash before anyone has written it off', async () => {
    const bench = new Bench({ run: dying });
    await bench.task();
    await bench.wait(2 * MINUTE);
    expect(await bench.item()).toMatchObject({
      status: 'waiting',
      why: 'died',
      error: { name: 'StoreCutOff' },
    });
  });
});

test('the holder merges what Review wrote under its lease, and its success stands', async () => {
  const bench = new Bench({ run: taking(10 * SECOND) });
  const state = await bench.select(tomorrow);
  const holder = bench.start();
  await bench.wait(SECOND);
  await bench.review(tomorrow, { ...state, pass: { ...state.pass, number: 300 } });
  await bench.end(holder);
  expect([(await bench.item())?.status, (await bench.item(tomorrow))?.status]).toEqual([
    'succeeded',
    'failed',
  ]);
});

describe('history', () => {
  test.each([35, 400])(
    'with %i periods of retention, a healthy run costs at most 2.5 write units and 1.1 read units',
    async (days) => {
      const stores = Array.from({ length: 100 }, (_, index) => ({
        id: `0b7c2f4e-91aa-4c1d-8e55-7d3f9a6b1${100 + index}`,
        label: `shop-${index}.myshopify.com`,
      }));
      const { world, tickThrough } = scene({
        stores,
        settings: { retention: days * DAY, storesPerTask: 100 },
        run: () => 'x'.repeat(98),
      });
      world.codeVersion = 'c0ffee12';
      let [writes, reads] = [0, 0];
      const units = (item, size: number) => Math.max(1, Math.ceil((item ? itemSize(item) : 0) / size));
      world.on('write', ({ pk }, _from, before) => {
        const after = world.dynamo.lastWritten;
        if (pk.startsWith('s#')) {
          writes += Math.max(units(before, 1024), units(after, 1024)) + Number(after.ipk !== undefined);
        }
      });
      world.on('request', ({ input, reply }) => {
        const { Keys = [], ConsistentRead } = input.RequestItems?.ledger ?? {};
        reads += Keys.length * (ConsistentRead ? 1 : 0.5);
        if (
          JSON.stringify([input.Key, input.ExpressionAttributeValues?.[':pk']]).includes('"s#') &&
          !input.UpdateExpression
        ) {
          reads += units(reply?.Item, 4096);
        }
      });
      await tickThrough(TODAY, TODAY + 35 * DAY);
      expect(writes / 3500).toBeLessThanOrEqual(2.5);
      expect(writes / 3500).toBeGreaterThan(2);
      expect(reads / 3500).toBeLessThanOrEqual(1.1);
    },
  );

  test('loses no row as the record fills, and the record with a lease stays within one write unit', async () => {
    const bench = new Bench({ run: () => 'x'.repeat(98) });
    let largest = 0;
    bench.on('write', () => (largest = Math.max(largest, recordSize(bench))));
    for (let day = -29; day <= 0; day++) await bench.task(roundOf('any', { day }));
    expect((await bench.record()).runs).toHaveLength(30);
    expect(largest).toBeLessThanOrEqual(1024);
  });

  test('loses no row when a writer that has lost the race moves fewer rows out', async () => {
    const bench = new Bench({ run: () => 'x'.repeat(98) });
    for (let day = -2; day <= 0; day++) await bench.task(roundOf('any', { day }));
    const read = await readRecord(bench.direct, 'a');
    const pause = { at: TODAY, reason: 'x'.repeat(600) };
    const skipped = {
      status: 'skipped',
      period: periodOf(tomorrow.slot),
      at: TODAY + DAY,
      codes: [],
      attempts: 1,
      reason: pause.reason,
    };
    expect(await saveRecord(bench.direct, withRun(read, skipped, tomorrow.slot))).toBeDefined();
    expect(await saveRecord(bench.direct, { ...read, pause })).toBeUndefined();
    expect((await bench.record()).runs).toHaveLength(4);
  });

  test('names every version that worked on a run', async () => {
    const bench = new Bench({ run: throwing(new Error('Bad gateway')) });
    await bench.task();
    bench.codeVersion = 'second';
    bench.handler = () => {};
    await bench.task();
    expect((await bench.item())?.codes).toEqual(['first', 'second']);
  });

  test('a record stays bounded however its store fails', async () => {
    const handlers = [
      revoked,
      () => {},
      throwing(new SkipStore('x'.repeat(5000))),
      throwing(new Error('€'.repeat(5000))),
    ];
    const bench = new Bench();
    const sizes = [];
    for (let day = 0; day < 400; day++) {
      bench.handler = handlers[day % 4];
      await bench.task(roundOf('any', { day }));
      await bench.wait(DAY);
      sizes.push(recordSize(bench));
    }
    expect(Math.max(...sizes)).toBeLessThan(6000);
    expect(Math.max(...sizes.slice(300))).toBeLessThanOrEqual(Math.max(...sizes.slice(0, 100)) + 10);
  });
});

test('a backfill does not move the end of the last window back', async () => {
  const bench = new Bench();
  for (const day of [-3, 0, -2, 1]) await bench.task(roundOf('any', { day }));
  expect(bench.calls.at(-1)?.since).toEqual(new Date(TODAY));
});

describe('the index', () => {
  test('lists a store while any run of it is failed, and a claim never changes that', async () => {
    const bench = new Bench({ run: revoked });
    const listed = () => storesNeedingAttention(bench.direct, 0);
    await bench.task();
    bench.handler = taking(10 * SECOND);
    const holder = bench.start(tomorrow);
    await bench.wait(SECOND);
    expect(await listed()).toEqual(['a']);
    await bench.end(holder);
    expect(await listed()).toEqual(['a']);
    await bench.task(RIVAL);
    expect(await listed()).toEqual([]);
  });

  test('finds a store by its present label alone, whose item is written only when that changes', async () => {
    const bench = new Bench();
    const labelWrites = [];
    bench.on('write', ({ sk }) => sk.startsWith('label#') && labelWrites.push(sk));
    for (const [day, label] of ['Acme', 'Acme', 'Acme Ltd'].entries()) {
      await bench.end(
        bench.launch('run', {
          storeIds: ['a'],
          details: { labels: [label] },
          round: roundOf('any', { day }),
          child: 'child',
        }),
      );
    }
    expect(labelWrites).toHaveLength(2);
    expect(await storesLabelled(bench.direct, ' ACME ltd')).toMatchObject([
      { storeId: 'a', label: 'Acme Ltd' },
    ]);
    expect(await storesLabelled(bench.direct, 'acme')).toEqual([]);
  });
});

test("all that a run writes about a store is in that store's partition", async () => {
  const bench = new Bench({
    async run({ once, cache }) {
      await once('step', () => 1);
      await cache.get('key', { ttl: 60 }, () => 2);
      return 'x'.repeat(1000);
    },
  });
  const invocation = bench.start();
  // Compressing a cached value is real work, which the virtual clock does not wait for.
  while (!invocation.over) await bench.wait(1);
  expect(bench.dynamo.items().map(({ pk, sk }) => `${pk.S} ${sk.S!.split('#')[0]}`)).toEqual([
    's#a record',
    's#a step',
    's#a cache',
    's#a result',
  ]);
});

describe('once', () => {
  function charging(afterCharge: Bench['handler'], result: unknown = { paidAt: new Date(0), cents: 5n }) {
    const charges = [];
    const results = [];
    const bench = new Bench({
      async run(context, invocation) {
        results.push(await context.once('charge', () => (charges.push(context.period.id), result)));
        return afterCharge(context, invocation);
      },
    });
    return { bench, charges, results };
  }
  const failsOnce = ({ attempt }) => attempt === 1 && Promise.reject(new Error('Bad gateway'));

  test('gives a later attempt the saved result, dates and bigints included', async () => {
    const { bench, charges, results } = charging(failsOnce);
    await bench.task();
    await bench.task();
    expect(charges).toHaveLength(1);
    expect(results[1]).toEqual({ paidAt: new Date(0), cents: 5n });
  });

  test('is not repeated by force, and runs again in the next period', async () => {
    const { bench, charges } = charging(() => {});
    await bench.task();
    await bench.wait(MINUTE);
    await bench.task(roundOf('forced', { redo: { force: true, before: bench.clock.now() } }));
    await bench.task(tomorrow);
    expect(charges).toEqual(['2027-01-04', '2027-01-05']);
  });

  test('completes a step whose result cannot be stored', async () => {
    const circular = { self: {} };
    circular.self = circular;
    const { bench, charges, results } = charging(failsOnce, circular);
    await bench.task();
    await bench.task();
    expect([charges.length, ...results]).toEqual([1, circular, undefined]);
  });

  test('runs a step again at once after a crash inside it', async () => {
    let starts = 0;
    const bench = new Bench({
      run: ({ once }, invocation) => once('charge', () => ++starts === 1 && invocation.exit()),
    });
    await bench.recordFailure(await bench.task());
    expect(await bench.task()).toEqual({ succeeded: 1 });
    expect(starts).toBe(2);
  });

  test("a step that threw leaves no delete on its way to the next attempt's result", async () => {
    let [tries, charges] = [0, 0];
    const bench = new Bench({
      async run({ once, attempt }) {
        await once('charge', () => (++tries === 1 ? Promise.reject(new Error('Declined')) : ++charges));
        if (attempt === 2) throw new Error('Bad gateway');
      },
    });
    bench.once('DeleteItem', { lands: 10 * SECOND, givesUp: 50 });
    await bench.task();
    await bench.task();
    await bench.wait(20 * SECOND);
    expect(await bench.task()).toEqual({ succeeded: 1 });
    expect(charges).toBe(1);
  });

  test('calls of one name that overlap share one step, and other names do not', async () => {
    const steps = [];
    const bench = new Bench({
      run: ({ once }) => Promise.all(['a', 'a', 'b'].map((name) => once(name, () => steps.push(name)))),
    });
    await bench.task(FIRST);
    expect(steps.toSorted((a, b) => a.localeCompare(b))).toEqual(['a', 'b']);
  });
});
