import { pauseJob, changeJobState } from '../../ledger/job/job-state.ts';
import { PermanentFailure, RetryAfter } from '../../workflows/job/errors.ts';
import { HOUR, MINUTE, SECOND } from '../../workflows/schedule/slots.ts';
import { scene, storeIds, TODAY } from './scene.ts';

describe('a store that asks to wait for ever', () => {
  test.each([0, 2, 10, 600])('%i s at a time fails once maxDuration has really passed', async (seconds) => {
    const { world, runSlot } = scene({ stores: ['a'], run: () => Promise.reject(new RetryAfter(seconds)) });
    expect((await runSlot()).cause).toContain('MaxDurationExceeded');
    expect(Math.abs(world.clock.now() - TODAY - 6 * HOUR)).toBeLessThan(20 * MINUTE);
  });

  test("does not hold back the alarm for other stores' failures, and each store is counted once", async () => {
    const errors = { waits: new RetryAfter(600), fails: new PermanentFailure('Revoked') };
    const { world, machine } = scene({
      stores: ['waits', 'fails', 'succeeds', ''],
      run: ({ storeId }) => errors[storeId] && Promise.reject(errors[storeId]),
    });
    const published: Record<string, number>[] = [];
    world.on('published', (metrics) => published.push(metrics));
    const total = (name: string) => published.reduce((sum, metrics) => sum + (metrics[name] ?? 0), 0);
    const arn = await machine.start({});
    await world.clock.run({ time: TODAY + MINUTE });
    expect([total('StoresFailed'), total('StoresSucceeded')]).toEqual([2, 1]);
    await machine.end(arn);
    expect([total('StoresFailed'), total('StoresSucceeded')]).toEqual([3, 1]);
  });
});

test.each([
  ['never answers', 'hang', {}, 'SelectionTimedOut'],
  ['never answers for one store', 'hang', { storeId: 'a' }, 'SelectionTimedOut'],
  ['blocks the event loop', 'spin', {}, 'Sandbox.Timedout'],
])('a source that %s is red within 15 minutes', async (_, how, input, error) => {
  const { world, runSlot } = scene({});
  world.listStores = (invocation) => invocation[how]();
  expect(await runSlot(input)).toMatchObject({ status: 'FAILED', error });
  expect(world.clock.now() - TODAY).toBeLessThan(15 * MINUTE + SECOND);
});

describe('a pause in the middle of a pass', () => {
  async function pauseMidway() {
    const played = scene({
      stores: storeIds(6),
      settings: { concurrency: 2 },
      run: (_, invocation) => invocation.sleep(MINUTE),
    });
    const arn = await played.machine.start({});
    await played.world.clock.run({ time: TODAY + 30 * SECOND });
    await pauseJob(played.world.direct.table, played.world.clock.now());
    return { ...played, arn };
  }

  test('lets the round go on to its end', async () => {
    const { machine, arn } = await pauseMidway();
    expect(await machine.end(arn)).toMatchObject({ status: 'SUCCEEDED' });
  });

  test('keeps a redrive of the aborted execution from running any handler until it ends', async () => {
    const { world, machine, calls, arn } = await pauseMidway();
    await machine.abort(arn);
    await world.clock.run();
    await machine.redrive(arn);
    expect(await machine.end(arn)).toMatchObject({ status: 'FAILED', error: 'JobPaused' });
    expect(calls).toHaveLength(2);
    await changeJobState(world.direct.table, { pausedAt: undefined });
    await machine.redrive(arn);
    expect(await machine.end(arn)).toMatchObject({ status: 'SUCCEEDED' });
    expect(calls).toHaveLength(6);
  });

  test('fails the remaining stores by name when Step Functions cannot be asked', async () => {
    const { world, machine, calls, arn } = await pauseMidway();
    world.states = () => Promise.reject(new Error('connect ETIMEDOUT'));
    expect((await machine.end(arn)).cause).toMatch(/"4 of 6 stores failed.*JobPaused.*ETIMEDOUT/);
    expect(calls).toHaveLength(2);
  });
});
