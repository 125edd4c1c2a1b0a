import assert from 'node:assert/strict';
import { listFailures } from '../../client/views/failures.ts';
import { storeHistory } from '../../client/views/history.ts';
import { pause, resume } from '../../client/actions/pause.ts';
import { findRedriveTargets, redriveAndWait } from '../../client/actions/redrive.ts';
import { requestRun, runNow } from '../../client/actions/request-run.ts';
import { planRerun, rerun } from '../../client/actions/rerun.ts';
import { askFront } from '../../client/aws/invoke.ts';
import { eraseStore } from '../../client/actions/erase.ts';
import { jobStatus } from '../../client/views/status.ts';
import { storeKey } from '../../ledger/table/keys.ts';
import { RetryAfter } from '../../workflows/job/errors.ts';
import { DEAD_LETTERS } from './world/queue.ts';
import { DAY, HOUR, MINUTE, SECOND, slotAt } from '../../workflows/schedule/slots.ts';
import { scene, storeIds, TODAY } from './scene.ts';
import { dueState } from '../../ledger/store/run-state.ts';
import { readRecord } from '../../ledger/store/read-record.ts';

const down = () => Promise.reject(new Error('Connection refused'));

function requesting(options = {}) {
  const stage = scene({
    stores: ['a'],
    ...options,
    settings: { onDemand: { debounce: 10 * SECOND, concurrency: 2 }, ...options['settings'] },
  });
  const wait = (ms: number) => stage.world.clock.run({ time: stage.world.clock.now() + ms });
  const [invoked, published] = [[], []];
  stage.world
    .on('invoked', ({ name }) => invoked.push(name))
    .on('published', (metrics) => published.push(metrics));
  return {
    ...stage,
    wait,
    published,
    invocationsOf: (name: string) => invoked.filter((one) => one === name).length,
    redrive: () => stage.operate(async (job) => redriveAndWait(job, await findRedriveTargets(job))),
    request: (id = 'a') => stage.operate((job) => requestRun(job, id)),
  };
}

test('a run on demand goes from the last success up to its start, and settles no period', async () => {
  const { calls, request, wait, tickThrough } = requesting({
    run: ({ once }) => once('step', () => steps++),
  });
  let steps = 0;
  await tickThrough(TODAY, TODAY + DAY);
  await wait(DAY - HOUR);
  await request();
  await tickThrough(TODAY + DAY, TODAY + 2 * DAY);
  const [first, asked, next] = calls;
  expect([asked.period.id, next.period.id]).toEqual(['2027-01-04', '2027-01-05']);
  expect([asked.since, next.since]).toEqual([first.until, asked.until]);
  expect(asked.time - +asked.until).toBeLessThan(2 * SECOND);
  expect([new Set(calls.map(({ idempotencyKey }) => idempotencyKey)).size, steps]).toEqual([3, 3]);
});

test('a thousand requests within the debounce share one message, and cause at most two runs', async () => {
  const { world, calls, request, wait } = requesting();
  const { startsAfter } = await request();
  while (world.clock.now() < +startsAfter - 2 * SECOND) {
    await Promise.all(Array.from({ length: 5 }, () => request()));
  }
  expect(world.queue.usage().sends).toBe(1);
  while (world.clock.now() < +startsAfter) await request();
  await wait(MINUTE);
  expect(calls).toHaveLength(2);
  expect(calls[0].time - +startsAfter).toBeLessThan(2 * SECOND);
});

test('nothing runs before a debounce that is longer than SQS can delay, however early a message comes', async () => {
  const { world, calls, request, wait } = requesting({
    settings: { onDemand: { debounce: HOUR, concurrency: 2 } },
  });
  const { startsAfter } = await request();
  await wait(MINUTE);
  const [{ body }] = world.queue.messages('requests');
  world.queue.call('SendMessage', { QueueUrl: 'requests', MessageBody: body });
  await wait(2 * HOUR);
  expect(calls.map(({ time }) => Math.floor((time - +startsAfter) / (2 * SECOND)))).toEqual([0]);
});

test('run --now does not wait for the debounce of an earlier request, and serves that too', async () => {
  const { calls, operate, request, wait } = requesting({
    settings: { onDemand: { debounce: HOUR, concurrency: 2 } },
  });
  await request();
  expect(await operate((job) => runNow(job, 'a'))).toMatchObject({ state: 'green', succeeded: 1 });
  await wait(2 * HOUR);
  expect(calls.map(({ time }) => time - TODAY < 10 * SECOND)).toEqual([true]);
});

test('any number of requests during a run cause one more', async () => {
  const { calls, request, wait } = requesting({ run: (_, invocation) => invocation.sleep(2 * MINUTE) });
  for (let count = 0; count < 6; count++) await request().then(() => wait(15 * SECOND));
  await wait(HOUR);
  expect(calls).toHaveLength(2);
});

test('requests during a pause run after resume, and are not overdue meanwhile', async () => {
  const { world, calls, operate, request, wait, published } = requesting();
  await operate(pause);
  for (let count = 0; count < 20; count++) await request().then(() => wait(HOUR));
  expect(calls).toEqual([]);
  expect([world.queue.backlog(), published]).toEqual([1, []]);
  expect((await operate(jobStatus)).requests).toMatchObject({ waiting: 1, overdue: 0 });
  await operate(resume);
  await wait(16 * MINUTE);
  expect(calls).toHaveLength(1);
});

test("hundreds of runs a day leave a store's history bounded", async () => {
  const { world, operate, request, wait, tickThrough } = requesting({ run: () => 'x'.repeat(400) });
  await tickThrough(TODAY, TODAY + DAY);
  for (let count = 0; count < 300; count++) await request().then(() => wait(4 * MINUTE));
  expect((await operate((job) => storeHistory(job, 'a'))).runs).toMatchObject([
    { onDemand: 300, result: 'x'.repeat(400) },
    { onDemand: undefined },
  ]);
  expect(world.dynamo.items().filter(({ pk }) => pk.S === 's#a').length).toBeLessThanOrEqual(4);
});

test.each([
  ['its handler throws', { run: () => Promise.reject(new Error('Bad gateway')) }, 'Error', 1],
  ['its process dies', { run: (_, invocation) => invocation.exit() }, 'Runtime.ExitError', 1],
  ['the database is down', { listStores: () => Promise.reject(new Error('Connection refused')) }, 'Error', 0],
])('a request fails visibly when %s, and a redrive serves it', async (_, harm, name, hooks) => {
  const heard = [];
  const { world, operate, request, wait } = requesting({ job: { onFailure: (event) => heard.push(event) } });
  const sound = { run: world.run, listStores: world.listStores };
  Object.assign(world, harm);
  await request();
  await wait(HOUR);
  expect((await operate(listFailures)).groups).toMatchObject([
    { error: { name }, stores: [{ storeId: 'a', onDemand: true }] },
  ]);
  expect(heard).toHaveLength(hooks);
  Object.assign(world, sound);
  await operate(async (job) => redriveAndWait(job, await findRedriveTargets(job)));
  await wait(MINUTE);
  expect((await operate(listFailures)).failed).toBe(0);
});

test('failed runs on demand are told apart, and do not count as failed days', async () => {
  const heard = [];
  const { request, wait, tickThrough } = requesting({
    settings: { buckets: 24 },
    run: () => Promise.reject(new Error('Bad gateway')),
    job: { onFailure: ({ onDemand, failedInARow }) => heard.push([onDemand, failedInARow]) },
  });
  for (let count = 0; count < 3; count++) await request().then(() => wait(2 * HOUR));
  await tickThrough(TODAY + DAY, TODAY + 2 * DAY);
  await request().then(() => wait(HOUR / 2));
  await tickThrough(TODAY + 2 * DAY, TODAY + 3 * DAY);
  expect(heard).toEqual([
    [true, 0],
    [true, 0],
    [true, 0],
    [false, 1],
    [true, 1],
    [false, 2],
  ]);
});

describe('a request for a store that the job does not select', () => {
  test('is dropped with a log line, and leaves nothing in the ledger', async () => {
    const { world, request, wait } = requesting();
    const lines = [];
    world.on('warned', (...line) => lines.push(line));
    await request('stranger');
    await wait(MINUTE);
    expect(lines).toMatchObject([['Request dropped', { storeId: 'stranger' }]]);
    expect([world.dynamo.items(), world.queue.backlog()]).toEqual([[], 0]);
  });

  test.each(['stranger', 'a'])('is reported by run --now, for %s', async (id) => {
    const { world, operate, tickThrough } = requesting();
    await tickThrough(TODAY, TODAY + DAY);
    world.stores = [];
    expect(await operate((job) => runNow(job, id))).toMatchObject({
      state: 'red',
      error: { name: 'StoreNotSelected' },
    });
  });

  test('does not bring back a store that was erased, even if the database is down for a while', async () => {
    const { world, operate, request, wait, tickThrough } = requesting();
    await tickThrough(TODAY, TODAY + DAY);
    world.stores = [];
    await operate((job) => eraseStore(job, 'a'));
    const { listStores } = world;
    world.listStores = down;
    await request();
    await wait(3 * HOUR);
    world.listStores = listStores;
    await wait(16 * MINUTE);
    expect(world.dynamo.items().filter(({ pk }) => pk.S === 's#a')).toEqual([]);
  });
});

test('a request by label runs the store that the source gives for it now', async () => {
  const { world, calls, request, wait } = requesting({ stores: [{ id: 'old', label: 'Shop' }] });
  await request('shop').then(() => wait(MINUTE));
  await request('SHOP').then(() => wait(MINUTE));
  world.stores = [{ id: 'new', label: 'Shop' }];
  await request('Shop').then(() => wait(MINUTE));
  expect(calls.map(({ storeId }) => storeId)).toEqual(['old', 'old', 'new']);
  expect(new Set(world.dynamo.items().map(({ pk }) => pk.S))).toEqual(new Set(['s#old', 's#new']));
});

test('a redrive goes on with the failed run, with its key, its window and its steps', async () => {
  let steps = 0;
  const { calls, redrive, request, wait } = requesting({
    async run({ once }) {
      await once('step', () => steps++);
      if (calls.length <= 3) throw new Error('Bad gateway');
    },
  });
  await request().then(() => wait(HOUR));
  expect(await redrive()).toMatchObject([{ state: 'green', succeeded: 1 }]);
  const [{ idempotencyKey, until }] = calls;
  expect(calls).toMatchObject([1, 2, 3, 1].map((attempt) => ({ attempt, idempotencyKey, until })));
  expect(steps).toBe(1);
});

test('failures before a run are on the record, cost no execution to read, and go with the next success', async () => {
  const stores = storeIds(5);
  const { world, operate, request, wait, tickThrough } = requesting({ stores });
  await tickThrough(TODAY, TODAY + DAY);
  await wait(HOUR);
  const { listStores } = world;
  world.listStores = down;
  for (const id of stores) await request(id);
  await world.clock.run();
  const states = jest.spyOn(world, 'states');
  expect(await operate((job) => askFront(job, 'store', { storeId: stores[0] }, ''))).toMatchObject({
    state: 'failing',
    cause: { onDemand: true, error: { message: expect.stringContaining('Connection refused') } },
  });
  expect([(await operate(jobStatus)).failingStores, states.mock.calls]).toEqual([5, []]);
  world.listStores = listStores;
  await tickThrough(TODAY + DAY, TODAY + 2 * DAY);
  await wait(MINUTE);
  expect((await operate(jobStatus)).health).toBe('healthy');
  expect(
    world.dynamo
      .items()
      .filter(({ ipk, pk }) => ipk?.S.startsWith('attention') || pk.S === 'storeExecutions'),
  ).toEqual([]);
});

describe.each([1, 2])('with a concurrency of %i', (concurrency) => {
  const settings = { onDemand: { debounce: SECOND, concurrency }, maxDuration: 20 * MINUTE };

  test('long imports take turns, and their time in the queue does not count towards maxDuration', async () => {
    const { calls, callsOf, operate, request, wait, world } = requesting({
      settings,
      stores: ['big-1', 'big-2', 'big-3', 'small'],
      async *run({ storeId, checkpoint = 0 }, invocation) {
        for (let page = checkpoint; storeId !== 'small' && page < 180;) {
          await invocation.sleep(5 * SECOND);
          yield ++page;
        }
      },
    });
    for (const id of ['big-1', 'big-2']) await request(id);
    await wait(5 * MINUTE);
    const askedAt = world.clock.now();
    await request('small');
    await wait(2 * MINUTE);
    expect(callsOf('small')[0].time - askedAt).toBeLessThan((2 * MINUTE) / concurrency);
    await request('big-3');
    await world.clock.run();
    expect(new Set(calls.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(4);
    expect(await operate(jobStatus)).toMatchObject({ failingStores: 0, requests: { waiting: 0 } });
  });

  test('a backlog of hours is served at one message a store, and shows while it lasts', async () => {
    const stores = storeIds(120);
    const { world, calls, operate, published, request, wait } = requesting({
      settings,
      stores,
      run: (_, invocation) => invocation.sleep(2 * MINUTE),
    });
    for (const id of stores) await request(id);
    await wait(HOUR);
    const { health, requests } = await operate(jobStatus);
    expect([health, Math.round(requests.longestWaitMs / HOUR)]).toEqual(['behind', 1]);
    expect([requests.waiting, requests.overdue]).toEqual(Array(2).fill(120 - 30 * concurrency));
    expect(published).toContainEqual({ RequestsOverdue: 1 });
    await world.clock.run();
    expect([calls.length, world.queue.usage().sends]).toEqual([120, 120]);
  });
});

test('a step that begins late in a turn still has the whole timeout', async () => {
  const { calls, request, record, world } = requesting({
    async *run(_, invocation) {
      await invocation.sleep(29 * SECOND);
      yield 1;
      await invocation.sleep(285 * SECOND);
    },
  });
  await request();
  await world.clock.run();
  expect([calls.length, (await record('a')).runs[0].status]).toEqual([1, 'succeeded']);
});

test('duplicates of every message die out, and repeat no run', async () => {
  const { world, calls, request, invocationsOf } = requesting({
    run() {
      if (calls.length < 30) throw new RetryAfter(60);
    },
  });
  world.faults = { message: () => [0, 5, 2 * MINUTE] };
  await request();
  await world.clock.run();
  expect(calls).toHaveLength(30);
  expect(invocationsOf('relay')).toBeLessThan(30 * 3 * 3);
});

test.each(['front', 'relay', 'onDemand'])(
  'a death of %s at any call loses neither a request nor a notice',
  async (name) => {
    let cutAt = 1;
    for (let wasCut = true; wasCut; cutAt++) {
      const heard = [];
      const { world, machine, record, request, wait } = requesting({
        run: () => Promise.reject(new Error('Bad gateway')),
        settings: { retry: { maxAttempts: 2, interval: SECOND, backoffRate: 1, maxDelay: SECOND } },
        job: { onFailure: (event) => heard.push(event) },
      });
      let count = 0;
      const isCut = (from) => from.name === name && ++count === cutAt;
      world.faults = {
        request: (_operation, _input, from) => (isCut(from) ? { lands: 1, crash: true } : undefined),
        call: (from) => (isCut(from) ? 'crash' : undefined),
      };
      // An app whose call has failed asks again.
      await request().catch(() => request());
      await wait(HOUR);
      wasCut = count >= cutAt;
      const { request: left, runs } = await record('a');
      expect([cutAt, left, runs[0].status, heard.length]).toEqual([cutAt, undefined, 'failed', 1]);
      expect(await machine.executions()).toEqual([]);
    }
    expect(cutAt).toBeGreaterThan(6);
  },
);

test('a rerun covers the windows of the runs on demand that a version touched, once', async () => {
  const { world, calls, operate, request, wait, tickThrough } = requesting();
  await tickThrough(TODAY, TODAY + DAY);
  world.codeVersion = 'bad';
  for (let count = 0; count < 3; count++) await request().then(() => wait(HOUR));
  world.codeVersion = 'mended';
  await operate(async (job) => rerun(job, await planRerun(job, 'bad')));
  expect(calls.slice(4)).toMatchObject([{ since: new Date(TODAY) }]);
  expect((await operate((job) => planRerun(job, 'bad'))).runs).toBe(0);
});

test('a claim that was delayed does not repeat a run on demand whose row has been merged since', async () => {
  const { world, calls, request, wait } = requesting();
  for (let count = 0; count < 2; count++) await request().then(() => wait(MINUTE));
  const [{ period, until }] = calls;
  const first = {
    id: period.id,
    start: +period.start,
    end: +period.end,
    kind: 'requested',
    requested: +until,
  };
  const round = { key: 'late', slot: slotAt(+until, world.settings) };
  expect(dueState(await readRecord(world.direct, 'a'), first, round, world.clock.now())).toBe('skipped');
});

describe.each([
  [
    'whose message was lost',
    async ({ world, request }) => {
      await request();
      world.purgeQueue();
    },
  ],
  [
    'whose message no relay could handle',
    async ({ world, request, wait }) => {
      await request();
      world.faults = { invoke: () => 'cannotStart' };
      await wait(HOUR);
      assert.equal(world.queue.messages(DEAD_LETTERS).length, 1);
      world.faults = {};
    },
  ],
  [
    'that format 2 stored',
    async ({ world }) => {
      const request = { by: 'an-execution', after: TODAY + 10 * SECOND };
      const index = { ipk: 'attention#0', isk: 'owes#2027-01-04T00:15:10Z' };
      await world.direct.table.put({ ...storeKey('a', 'record'), v: 2, rev: 1, mark: 0, request, ...index });
    },
  ],
])('a request %s', (_, lose) => {
  async function lost() {
    // The store's own slot is not the one that ticks.
    const stage = requesting({ settings: { buckets: 24, catchUp: false } });
    await lose(stage);
    await stage.world.clock.run({ time: TODAY + 5 * HOUR });
    return stage;
  }

  test('shows as overdue, and a redrive serves it', async () => {
    const { calls, operate, redrive, wait } = await lost();
    expect((await operate(listFailures)).groups).toMatchObject([
      { error: { name: 'RequestOverdue' }, stores: [{ storeId: 'a', kind: 'notReached', onDemand: true }] },
    ]);
    expect((await operate((job) => storeHistory(job, 'a'))).state).toBe('notReached');
    expect(await redrive()).toMatchObject([{ state: 'green' }]);
    await wait(MINUTE);
    expect([calls.length, (await operate(listFailures)).failed]).toEqual([1, 0]);
  });

  test('is sent again by a tick, which tells the alarm', async () => {
    const { calls, published, record, tickThrough } = await lost();
    await tickThrough(TODAY + 5 * HOUR, TODAY + 6 * HOUR);
    expect([calls.length, (await record('a')).request]).toEqual([1, undefined]);
    expect(published).toContainEqual({ RequestsOverdue: 1 });
  });

  test('is sent again by a later request', async () => {
    const { calls, record, request, world } = await lost();
    await request();
    await world.clock.run();
    expect([calls.length > 0, (await record('a')).request]).toEqual([true, undefined]);
  });
});
