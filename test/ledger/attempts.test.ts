import { PermanentFailure, RetryAfter } from '../../workflows/job/errors.ts';
import { MINUTE, SECOND } from '../../workflows/schedule/slots.ts';
import { Bench, dying, FIRST, MAX_ATTEMPTS, RIVAL, roundOf, taking, throwing } from './bench.ts';

const redrive = roundOf('first', { redriveCount: 1 });
const badGateway = throwing(new Error('Bad gateway'));

describe('attempts', () => {
  test('the ledger counts them, however often the task is called', async () => {
    const bench = new Bench({ run: badGateway });
    for (let call = 0; call < 5; call++) await bench.task();
    expect(bench.calls.map(({ attempt }) => attempt)).toEqual([1, 2, 3]);
    expect(await bench.item()).toMatchObject({ status: 'failed', error: { message: 'Bad gateway' } });
  });

  test("rounds that overlap do not reset each other's", async () => {
    const bench = new Bench({ run: badGateway });
    for (let call = 0; call < 4; call++) for (const round of [FIRST, RIVAL]) await bench.task(round);
    expect(bench.calls.map(({ attempt }) => attempt)).toEqual([1, 1, 2, 2, 3, 3]);
  });

  test('a success drops them', async () => {
    const bench = new Bench({ run: badGateway });
    await bench.task();
    bench.handler = () => {};
    await bench.task();
    expect(bench.dynamo.items()).toEqual([expect.not.objectContaining({ open: expect.anything() })]);
    expect((await bench.item())?.attempts).toBe(2);
  });

  test('a failure is final in its round, and due again in any other', async () => {
    const bench = new Bench({ run: throwing(new PermanentFailure('Revoked')) });
    await bench.task();
    expect(await bench.task()).toEqual({ notDue: 1 });
    expect(await bench.select()).toMatchObject({ pass: { due: 0 } });
    expect(await bench.select(redrive)).toMatchObject({ pass: { due: 1 } });
    await bench.task(redrive);
    expect(bench.calls.map(({ attempt }) => attempt)).toEqual([1, 1]);
  });

  test('dying alone is one, even if nobody records the death', async () => {
    const bench = new Bench({ run: dying });
    for (let call = 0; call < 5; call++) {
      await bench.task();
      await bench.wait(2 * MINUTE);
    }
    expect(bench.calls).toHaveLength(MAX_ATTEMPTS);
  });

  test('being cut off in a pack is none', async () => {
    const bench = new Bench({ run: dying });
    await bench.recordFailure(await bench.task(FIRST, ['a', 'b']), FIRST, ['a', 'b']);
    expect(await bench.item()).toMatchObject({ status: 'waiting', why: 'died' });
    expect(await bench.attempts()).toBe(0);
  });

  test('running out of time in a pack is none', async () => {
    const bench = new Bench({ run: ({ signal }, invocation) => invocation.sleep(2 * MINUTE, signal) });
    expect(await bench.task(FIRST, ['a', 'b'])).toEqual({ waiting: 1, handedBack: 1 });
    expect(await bench.attempts()).toBe(0);
  });

  test('meeting a live lease is none', async () => {
    const bench = new Bench({ run: taking(10 * SECOND) });
    bench.start(RIVAL);
    await bench.wait(SECOND);
    expect(await bench.task()).toEqual({ notDue: 1 });
    expect(await bench.attempts()).toBe(0);
  });

  test('a RetryAfter is none', async () => {
    const bench = new Bench({ run: throwing(new RetryAfter(0)) });
    for (let call = 0; call < 5; call++) await bench.task();
    expect(bench.calls.map(({ attempt }) => attempt)).toEqual([1, 1, 1, 1, 1]);
  });
});

describe('Record failure and Review', () => {
  const atPassCap = (state) => ({ ...state, pass: { ...state.pass, number: 300 } });

  test('Record failure releases the lease of the request that died, and fails the store only at maxAttempts', async () => {
    const bench = new Bench({ run: dying });
    const statuses = [];
    for (let call = 0; call < MAX_ATTEMPTS; call++) {
      await bench.recordFailure(await bench.task());
      statuses.push((await bench.item())?.status);
      expect((await bench.item())?.error).toEqual({
        name: 'Runtime.ExitError',
        message: 'Runtime exited with error: signal: killed',
      });
    }
    expect(statuses).toEqual(['waiting', 'waiting', 'failed']);
  });

  test("Record failure leaves another request's lease alone", async () => {
    const bench = new Bench({ run: dying });
    const death = await bench.task();
    await bench.wait(2 * MINUTE);
    bench.handler = taking(10 * SECOND);
    bench.start(RIVAL);
    await bench.wait(SECOND);
    const held = await bench.item();
    await bench.recordFailure(death);
    expect(await bench.item()).toEqual(held);
  });

  test('Record failure leaves a success that lands between its read and its write', async () => {
    const bench = new Bench();
    bench.once('PutItem', { lands: 2 * SECOND, crash: true });
    const death = await bench.task();
    bench.once('PutItem', { lands: 4 * SECOND });
    await bench.recordFailure(death);
    expect(await bench.item()).toMatchObject({ status: 'succeeded' });
  });

  test('Review leaves a success that lands while it is giving up', async () => {
    const bench = new Bench();
    const state = await bench.select();
    bench.once('PutItem', { lands: 2 * SECOND, crash: true });
    await bench.task(RIVAL);
    bench.once('PutItem', { lands: 4 * SECOND });
    expect(await bench.review(FIRST, atPassCap(state))).toMatchObject({ next: 'done', succeeded: 1 });
    expect(await bench.item()).toMatchObject({ status: 'succeeded' });
  });

  test('Review fails a store under a live lease without releasing it', async () => {
    const bench = new Bench({ run: taking(10 * SECOND) });
    const state = await bench.select();
    const holder = bench.start(RIVAL);
    await bench.wait(SECOND);
    expect(await bench.review(FIRST, atPassCap(state))).toMatchObject({ errorType: 'StoresFailed' });
    expect(await bench.task(redrive)).toEqual({ notDue: 1 });
    await bench.end(holder);
    expect(await bench.item()).toMatchObject({ status: 'succeeded' });
  });

  test('Select does not skip a store that has left while its handler is running', async () => {
    const bench = new Bench({ run: taking(10 * SECOND) });
    const state = await bench.select();
    bench.start();
    await bench.wait(SECOND);
    bench.stores = [];
    expect(await bench.select(redrive, state)).toMatchObject({ next: 'review', skipped: 0 });
    expect((await bench.record()).runs).toEqual([]);
    expect(await bench.item()).toMatchObject({ status: 'running' });
  });
});
