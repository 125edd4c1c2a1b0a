import { findRedriveTargets, redriveAndWait } from '../../client/actions/redrive.ts';
import { runNow } from '../../client/actions/request-run.ts';
import { pauseStore, resumeStore, resync, resyncAll } from '../../client/actions/steer.ts';
import { listFailures } from '../../client/views/failures.ts';
import { storeHistory } from '../../client/views/history.ts';
import { jobStatus } from '../../client/views/status.ts';
import { NeedsAction, PermanentFailure } from '../../workflows/job/errors.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../../workflows/schedule/slots.ts';
import { billingScene as scene } from './billing-scene.ts';
import { storeIds, TODAY } from './scene.ts';

const onDemand = { debounce: SECOND, concurrency: 1 };
const each = { periods: 'each', firstPeriod: '2027-01-03' } as const;
const upTo = (count: number) => Array.from({ length: count }, (_, index) => index + 1);

/** A store whose first window has many pages. `before` may throw before a page is read. */
function importer(
  pages: number,
  before: (page: number, context) => unknown = () => {},
  options = {},
  ms = SECOND,
) {
  const [read, exports] = [[] as number[], [] as string[]];
  const made = scene({
    stores: [{ id: 'a', activeFrom: '2027-01-03' }],
    async *run(context, { sleep }) {
      const { checkpoint = 0, since, once, idempotencyKey, progress, period } = context;
      if (since && period.id !== '2027-01-03') return;
      await once('export', () => exports.push(idempotencyKey));
      for (let page = (checkpoint as number) + 1; page <= pages; page++) {
        await before(page, context);
        await sleep(ms);
        read.push(page);
        progress({ done: page, total: pages });
        yield page;
      }
    },
    ...options,
  });
  const history = () => made.operate((job) => storeHistory(job, 'a'));
  const health = async () => (await made.operate(jobStatus)).health;
  const days = (from: number, to: number) => made.tickThrough(TODAY + from * DAY, TODAY + to * DAY);
  return { ...made, read, exports, history, health, days };
}

/** Throws once at each page that is a multiple of `step`. */
function flaky(step: number) {
  const thrown = new Set<number>();
  return (page: number) => {
    if (page % step === 0 && !thrown.has(page) && thrown.add(page)) throw new Error('502');
  };
}

describe('attempts', () => {
  test('count from the last new checkpoint, so an import that keeps meeting errors finishes in its first slot', async () => {
    const { runSlot, read } = importer(100, flaky(10));
    expect([(await runSlot()).status, read]).toEqual(['SUCCEEDED', upTo(100)]);
  });

  test('run out for a cursor that goes round in circles', async () => {
    const { runSlot, calls } = scene({
      stores: ['a'],
      async *run({ checkpoint = 0 }) {
        yield ((checkpoint as number) + 1) % 3;
        throw new Error('502');
      },
    });
    expect([(await runSlot()).status, calls.length]).toEqual(['FAILED', 5]);
  });
});

describe('an import that passes maxDuration', () => {
  const settings = { maxDuration: 28 * MINUTE, onDemand };

  test('is finished by the next slot, with its own key and steps, and the new run follows at once', async () => {
    const { days, read, exports, calls, health, history } = importer(40, undefined, { settings }, MINUTE);
    await days(0, 1);
    expect(await history()).toMatchObject({ state: 'failing', progress: { done: read.length, total: 40 } });
    await days(1, 2);
    expect([read, exports.length, await health()]).toEqual([upTo(40), 1, 'healthy']);
    expect(calls.at(-1)).toMatchObject({ period: { id: '2027-01-05' }, since: new Date(TODAY) });
    expect(new Set(calls.slice(0, -1).map(({ idempotencyKey }) => idempotencyKey)).size).toBe(1);
  });

  test.each([
    ['a slot', 'a request'],
    ['a request', 'a request'],
    ['a request', 'a slot'],
    ['a request', 'a redrive'],
  ])('in %s goes on in %s', async (...occasions) => {
    const { days, read, exports, operate, history } = importer(40, undefined, { settings }, MINUTE);
    const acts = {
      'a slot': () => days(1, 2),
      'a request': () => operate((job) => runNow(job, 'a')),
      'a redrive': () => operate(async (job) => redriveAndWait(job, await findRedriveTargets(job))),
    };
    for (const occasion of occasions) await acts[occasion]();
    expect([read, exports.length, (await history()).state]).toEqual([upTo(40), 1, 'healthy']);
  });

  test('is not carried over under maxLateness, or by other code', async () => {
    for (const [maxLateness, code] of [
      [HOUR, 'first'],
      [undefined, 'second'],
    ] as const) {
      const { days, read, world } = importer(
        40,
        undefined,
        { settings: { ...settings, maxLateness } },
        MINUTE,
      );
      await days(0, 1);
      world.codeVersion = code;
      await days(1, 2);
      expect(read.filter((page) => page === 1)).toHaveLength(2);
    }
  });
});

describe('a carried run', () => {
  const stale =
    (error: Error) =>
    (page, { checkpoint }) => {
      if (page === 5 && checkpoint !== undefined) throw error;
    };
  const failsFirstAt5 = (then) => {
    let first = true;
    return (page, context) => {
      if (page === 5 && first && !(first = false)) throw new PermanentFailure('Down');
      then(page, context);
    };
  };

  test('whose cursor is refused for good is given up, and the new run starts afresh in the same slot', async () => {
    const { days, read, history } = importer(6, failsFirstAt5(stale(new PermanentFailure('Bad cursor'))));
    await days(0, 2);
    expect([read, (await history()).state]).toEqual([[...upTo(4), ...upTo(6)], 'recovered']);
  });

  test('that keeps throwing is given up after more than a day', async () => {
    const { days, read } = importer(6, failsFirstAt5(stale(new Error('400'))));
    await days(0, 2);
    expect(read).toEqual(upTo(4));
    await days(2, 4);
    expect(read).toEqual([...upTo(4), ...upTo(6)]);
  });

  test('that is at work when a resync drops it does not bring its checkpoint or its progress back', async () => {
    const { world, machine, days, operate, runOf } = importer(
      6,
      failsFirstAt5(() => {}),
      {},
      MINUTE,
    );
    await days(0, 1);
    await world.clock.run({ time: TODAY + DAY });
    await machine.tick(TODAY + DAY);
    await world.clock.run({ time: TODAY + DAY + 30 * SECOND });
    await operate((job) => resync(job, 'a'));
    await world.clock.run({ time: TODAY + DAY + 70 * SECOND });
    expect(await runOf('a')).not.toHaveProperty('checkpoint.json');
    expect(await runOf('a')).not.toHaveProperty('progress.done');
  });

  test('outlasts an outage of six hours in an hourly job', async () => {
    const { world, machine, read } = importer(
      6,
      (page) => page === 5 && world.clock.now() < TODAY + 6 * HOUR && Promise.reject(new Error('503')),
      {
        settings: { every: HOUR },
      },
    );
    for (let hour = 0; hour < 8; hour++) {
      await world.clock.run({ time: TODAY + hour * HOUR });
      await machine.end(await machine.tick(TODAY + hour * HOUR));
    }
    expect(read).toEqual(upTo(6));
  });

  test("under 'each' loses only its checkpoint, and keeps its key and steps", async () => {
    const { days, read, exports, health } = importer(
      6,
      failsFirstAt5(stale(new PermanentFailure('Bad cursor'))),
      { job: each },
    );
    await days(0, 2);
    expect([read, exports.length, await health()]).toEqual([[...upTo(4), ...upTo(6)], 1, 'healthy']);
  });
});

test('an import of 5,000 pages reads no page twice across errors, a pause, a deploy and a change of day', async () => {
  const { world, machine, operate, read, exports, history } = importer(5000, flaky(50), {}, 3 * SECOND);
  world.checkpointVersion = 'pages';
  await machine.tick(TODAY);
  await world.clock.run({ time: TODAY + HOUR });
  await operate((job) => pauseStore(job, 'a', { reason: 'Maintenance' }));
  await world.clock.run();
  const stoppedAt = read.length;
  expect(stoppedAt).toBeLessThan(1300);
  expect(await history()).toMatchObject({
    state: 'paused',
    cause: { reason: 'Maintenance' },
    progress: { done: stoppedAt },
  });
  world.codeVersion = 'second';
  await operate((job) => resumeStore(job, 'a'));
  await world.clock.run({ time: TODAY + DAY });
  expect(await machine.end(await machine.tick(TODAY + DAY))).toMatchObject({ status: 'SUCCEEDED' });
  expect([read, exports.length, (await history()).state]).toEqual([upTo(5000), 1, 'healthy']);
});

describe('a paused store', () => {
  test('is no failure, runs again when its pause ends, and goes on owing', async () => {
    const { days, operate, calls, health, history } = importer(1, undefined, { job: each });
    await days(0, 1);
    await operate((job) => pauseStore(job, 'a', { until: TODAY + 3.5 * DAY }));
    await days(1, 4);
    expect([calls.length, await health()]).toEqual([1, 'healthy']);
    expect(await operate(listFailures)).toMatchObject({ failed: 0, paused: { count: 1 } });
    expect((await history()).nextRunAt).toBe('2027-01-08T00:00:00Z');
    await days(4, 5);
    expect(calls.map(({ period }) => period.id.slice(8))).toEqual(['03', '04', '05', '06', '07']);
  });

  test('keeps its request, which runs as soon as it is resumed', async () => {
    const { days, operate, calls, world } = importer(1, undefined, { settings: { onDemand } });
    await days(0, 1);
    await operate((job) => pauseStore(job, 'a'));
    await operate((job) => resync(job, 'a'));
    await world.clock.run({ time: TODAY + 10 * HOUR });
    expect((await operate(jobStatus)).health).toBe('healthy');
    await operate((job) => resumeStore(job, 'a'));
    await world.clock.run({ time: world.clock.now() + 10 * SECOND });
    expect(calls.map(({ resync: again }) => again)).toEqual([false, true]);
  });
});

describe('a resync', () => {
  test('takes the earliest since, has a key and steps of its own, and is done once', async () => {
    const { days, operate, calls } = importer(1);
    await days(0, 3);
    for (const since of [TODAY + DAY, TODAY + HOUR, TODAY + 2 * DAY]) {
      await operate((job) => resync(job, 'a', { since }));
    }
    await days(3, 5);
    expect(calls.slice(3)).toMatchObject([
      { resync: true, since: new Date(TODAY + HOUR) },
      { resync: false, since: new Date(TODAY + 3 * DAY) },
    ]);
  });

  test('stops a running import, which starts again under another key', async () => {
    const { world, machine, operate, read, exports } = importer(100);
    await machine.tick(TODAY);
    await world.clock.run({ time: TODAY + 30 * SECOND });
    await operate((job) => resync(job, 'a'));
    await world.clock.run();
    expect(read.length).toBeLessThan(150);
    expect([read.slice(-100), new Set(exports).size]).toEqual([upTo(100), 2]);
  });

  test('of all stores reaches each in its next slot, but not one that is new', async () => {
    const { days, operate, calls, world } = importer(1);
    await days(0, 2);
    await operate((job) => resyncAll(job, { since: TODAY + HOUR }));
    await operate((job) => resyncAll(job, { since: TODAY + 2 * HOUR }));
    world.stores.push('b');
    await days(2, 4);
    expect(calls.filter((call) => call.resync)).toMatchObject([
      { storeId: 'a', since: new Date(TODAY + HOUR) },
    ]);
  });

  test.each([
    [(job) => resync(job, 'nobody'), {}, 'knows no store "nobody"'],
    [(job) => pauseStore(job, 'nobody'), {}, 'knows no store "nobody"'],
    [(job) => resync(job, 'a', { since: TODAY + 9 * DAY }), {}, 'in the future'],
    [(job) => resyncAll(job, { since: TODAY + 9 * DAY }), {}, 'in the future'],
    [(job) => pauseStore(job, 'a', { until: TODAY - DAY }), {}, 'has passed'],
    [(job) => resync(job, 'a'), each, "periods: 'each'"],
    [resyncAll, each, "periods: 'each'"],
  ])('or a pause that makes no sense is refused, and writes nothing (%#)', async (act, job, why) => {
    const { days, operate, world } = importer(1, undefined, { job });
    await days(0, 1);
    const before = JSON.stringify(world.dynamo.items());
    await expect(operate(act)).rejects.toThrow(why);
    expect(JSON.stringify(world.dynamo.items())).toBe(before);
  });
});

describe('NeedsAction', () => {
  test('turns no slot red, is told to onFailure each day, and the run goes on from its checkpoint once it is mended', async () => {
    const heard: object[] = [];
    const revoked = (page) =>
      page === 3 && world.clock.now() < TODAY + 4 * DAY && Promise.reject(new NeedsAction('Reconnect'));
    const { world, days, read, operate, history, health } = importer(4, revoked, {
      job: { onFailure: (event) => void heard.push(event) },
    });
    await days(0, 4);
    expect(heard).toMatchObject(upTo(4).map((failedInARow) => ({ failedInARow, needsAction: true })));
    expect(await operate(jobStatus)).toMatchObject({
      health: 'healthy',
      storesNeedingAction: 1,
      counts: { green: 4 },
    });
    expect(await history()).toMatchObject({ state: 'needsAction', cause: { reason: 'Reconnect' } });
    await days(4, 5);
    expect([read, (await history()).state, await health()]).toEqual([upTo(4), 'healthy', 'healthy']);
  });

  test('ends a request, and the next one tries again', async () => {
    const { operate, history, calls, record } = importer(
      1,
      () => calls.length === 1 && Promise.reject(new NeedsAction('Reconnect')),
      { settings: { onDemand } },
    );
    await operate((job) => runNow(job, 'a'));
    expect([(await history()).state, (await record('a')).request]).toEqual(['needsAction', undefined]);
    await operate((job) => runNow(job, 'a'));
    expect((await history()).state).toBe('healthy');
  });

  test.each([
    [4, 4, 'healthy', 0],
    [5, 10, 'healthy', 0],
    [6, 10, 'failing', 6],
  ])('in %i of %i stores leaves the job %s', async (count, size, health, alarmed) => {
    const stores = storeIds(size);
    const { world, runSlot, operate } = scene({
      stores,
      run: ({ storeId }) => stores.indexOf(storeId) < count && Promise.reject(new NeedsAction('401')),
    });
    let failed = 0;
    world.on('published', ({ StoresFailed = 0 }) => (failed += StoresFailed));
    expect((await runSlot()).status).toBe('SUCCEEDED');
    expect([(await operate(jobStatus)).health, failed]).toEqual([health, alarmed]);
  });
});

test('progress is saved every ten seconds without a yield, and bad values fail nothing', async () => {
  const { world, machine, operate } = scene({
    stores: ['a'],
    async run({ progress }, { sleep }) {
      for (const bad of [
        undefined,
        null,
        7,
        { done: NaN, total: '9', note: {} },
        { done: -1, total: 1e300 },
      ]) {
        progress(bad as never);
      }
      progress({ done: 3n as never, note: 'Reading' });
      progress({ total: 10 });
      await sleep(MINUTE);
    },
  });
  const arn = await machine.tick(TODAY);
  await world.clock.run({ time: TODAY + 15 * SECOND });
  expect((await operate((job) => storeHistory(job, 'a'))).progress).toEqual({
    done: 3,
    total: 10,
    note: 'Reading',
  });
  expect((await machine.end(arn)).status).toBe('SUCCEEDED');
});

describe('named rate limits', () => {
  const settings = { namedRateLimits: { slow: 1, fast: 10 } };

  test('each keep their own pace', async () => {
    const took = {};
    const { world, runSlot } = scene({
      stores: ['slow', 'fast'],
      settings,
      async run({ storeId, throttle }) {
        const start = world.clock.now();
        for (let call = 0; call < 21; call++) await throttle(storeId);
        took[storeId] = Math.round((world.clock.now() - start) / SECOND);
      },
    });
    await runSlot();
    expect(took).toEqual({ slow: 20, fast: 2 });
  });

  test.each(['Slow', undefined])('fail a store that asks for %s, even if it catches that', async (name) => {
    const { runSlot, calls } = scene({
      stores: ['a'],
      settings,
      run: ({ throttle }) => throttle(name).catch(() => {}),
    });
    expect([(await runSlot()).cause, calls.length]).toEqual([
      expect.stringContaining("Its limits are 'slow', 'fast'"),
      1,
    ]);
  });
});
