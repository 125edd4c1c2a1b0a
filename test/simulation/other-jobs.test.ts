import { storeHistory } from '../../client/views/history.ts';
import { findRedriveTargets, redriveAndWait } from '../../client/actions/redrive.ts';
import { planRerun, rerun } from '../../client/actions/rerun.ts';
import { runStore } from '../../client/actions/run-store.ts';
import { jobStatus } from '../../client/views/status.ts';
import { PermanentFailure, RetryAfter, SkipStore } from '../../workflows/job/errors.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../../workflows/schedule/slots.ts';
import { billingScene as scene } from './billing-scene.ts';
import { storeIds, TODAY } from './scene.ts';
import { pause, resume } from '../../client/actions/pause.ts';
import { audit } from '../../client/views/audit.ts';
import { backfill, slotsInRange } from '../../client/actions/backfill.ts';

const redriveAll = async (job) => redriveAndWait(job, await findRedriveTargets(job));
const revoked = () => Promise.reject(new PermanentFailure('Revoked'));

describe('onFailure', () => {
  test('hears once of each failed run, crashes and timeouts too, with the streak', async () => {
    const heard = [];
    const acts = {
      throws: revoked,
      dies: (invocation) => invocation.exit(),
      hangs: (invocation) => invocation.hang(),
      fine() {},
    };
    const { tickThrough } = scene({
      stores: Object.keys(acts).map((id) => ({ id, label: id.toUpperCase() })),
      run: ({ storeId }, invocation) => acts[storeId](invocation),
      job: {
        onFailure: ({ label, period, error, failedInARow }) =>
          heard.push(`${label} ${period.id} ${error.name} ${failedInARow}`),
      },
    });
    await tickThrough(TODAY, TODAY + 2 * DAY);
    expect(heard.toSorted((a, b) => a.localeCompare(b))).toEqual([
      'DIES 2027-01-04 Runtime.ExitError 1',
      'DIES 2027-01-05 Runtime.ExitError 2',
      'HANGS 2027-01-04 Sandbox.Timedout 1',
      'HANGS 2027-01-05 Sandbox.Timedout 2',
      'THROWS 2027-01-04 PermanentFailure 1',
      'THROWS 2027-01-05 PermanentFailure 2',
    ]);
  });

  test("holds up neither the verdict nor the alarm in an outage, and keeps to the job's concurrency", async () => {
    let [heard, atOnce, most, alarmAt] = [0, 0, 0, 0];
    const onFailure = async () => {
      most = Math.max(most, ++atOnce);
      await world.clock.sleep(SECOND);
      heard++;
      atOnce--;
    };
    const { world, runSlot } = scene({
      stores: storeIds(4000),
      settings: { parallelism: 2 },
      run: revoked,
      job: { onFailure },
    });
    world.on('published', ({ StoresFailed }) => StoresFailed && (alarmAt = world.clock.now()));
    const { stopDate } = await runSlot();
    expect([heard, most]).toEqual([4000, 2]);
    expect(Math.max(alarmAt, stopDate * 1000) - TODAY).toBeLessThan(2 * MINUTE);
    expect(world.clock.now() - TODAY).toBeGreaterThan(30 * MINUTE);
  });

  test.each([
    ['throws', () => Promise.reject(new Error('Slack is down')), 'Slack is down'],
    ['hangs', () => new Promise(() => {}), 'did not return within 30 s'],
  ])(
    'that %s is shown, is still called for the other stores, and changes no outcome',
    async (_, onFailure, message) => {
      const { operate, runSlot, runOf } = scene({ stores: ['a', 'b'], run: revoked, job: { onFailure } });
      await runSlot();
      expect((await operate(jobStatus)).hookTrouble).toMatchObject({
        hook: 'onFailure',
        count: 2,
        error: { message: expect.stringContaining(message) },
      });
      expect(await runOf('a')).toMatchObject({ error: { message: 'Revoked' } });
    },
  );

  test.each([1, 4])(
    'that kills its process for some stores is still called for the others, %i at a time',
    async (parallelism) => {
      const stores = storeIds(30);
      const deadly = stores.filter((_, index) => index % 3 === 0);
      const heard = new Set();
      let current;
      const { world, operate, runSlot } = scene({
        stores,
        settings: { parallelism },
        run: revoked,
        job: { onFailure: ({ storeId }) => (deadly.includes(storeId) ? current.exit() : heard.add(storeId)) },
      });
      world.on('invoked', (invocation) => invocation.event.action === 'callHooks' && (current = invocation));
      await runSlot();
      expect(heard.size).toBe(20);
      expect((await operate(jobStatus)).hookTrouble).toMatchObject({
        count: 10,
        error: { message: 'The process died during the call.' },
      });
    },
  );
});

test('onPeriodEnd waits for the backfill of a slot that a pause passed over', async () => {
  const heard = [];
  const { operate, tickThrough } = scene({
    stores: storeIds(20),
    settings: { buckets: 4 },
    job: { onPeriodEnd: ({ succeeded }) => heard.push(succeeded) },
  });
  await tickThrough(TODAY, TODAY + HOUR);
  await operate(pause);
  await tickThrough(TODAY + HOUR, TODAY + 7 * HOUR);
  await operate(resume);
  await tickThrough(TODAY + 7 * HOUR, TODAY + DAY);
  expect(heard).toEqual([]);
  await operate(async (job) => backfill(job, await slotsInRange(job, TODAY + 6 * HOUR, TODAY + 6 * HOUR)));
  await tickThrough(TODAY + DAY, TODAY + DAY + HOUR);
  expect(heard).toEqual([20]);
});

test('onPeriodEnd runs when the last slot has ended, and again only when a redrive changes the counts', async () => {
  const heard = [];
  const stores = storeIds(20);
  let broken = stores[0];
  const { operate, tickThrough } = scene({
    stores,
    settings: { buckets: 4 },
    run: ({ storeId }) =>
      storeId === broken ? revoked() : storeId === stores[1] && Promise.reject(new SkipStore('Frozen')),
    job: { onPeriodEnd: ({ period, ...counts }) => heard.push({ id: period.id, ...counts }) },
  });
  await tickThrough(TODAY, TODAY + 13 * HOUR);
  expect(heard).toEqual([]);
  await tickThrough(TODAY + 13 * HOUR, TODAY + DAY);
  await operate(redriveAll);
  broken = '';
  await operate(redriveAll);
  await tickThrough(TODAY + DAY, TODAY + DAY + HOUR);
  expect(heard).toEqual([
    { id: '2027-01-04', succeeded: 18, skipped: 1, failed: 1, paused: 0, needsAction: 0 },
    { id: '2027-01-04', succeeded: 19, skipped: 1, failed: 0, paused: 0, needsAction: 0 },
  ]);
});

describe('a follower', () => {
  function pair(options, followerOptions = {}) {
    const leader = scene(options);
    const follower = scene({
      ...options,
      run: undefined,
      ...followerOptions,
      beside: leader.world,
      settings: { ...options.settings, jobName: 'report', after: 'sync' },
    });
    return { leader, follower };
  }

  test.each([
    ['redrive', redriveAll],
    ['run of that store alone', (job) => runStore(job, 'late')],
  ])("waits for a store's leader, and runs it after the leader's %s", async (_, mend) => {
    let broken = true;
    const acts = {
      fine() {},
      frozen: () => Promise.reject(new SkipStore('Frozen')),
      late: () => broken && revoked(),
    };
    const { leader, follower } = pair({ stores: Object.keys(acts), run: ({ storeId }) => acts[storeId]() });
    await leader.tickThrough(TODAY, TODAY + DAY);
    expect(follower.calls.map(({ storeId }) => storeId)).toEqual(['fine']);
    expect(await follower.runOf('frozen')).toMatchObject({ status: 'skipped' });
    expect((await follower.operate((job) => storeHistory(job, 'late'))).state).toBe('waitingForLeader');
    expect(await follower.operate(jobStatus)).toMatchObject({ health: 'waiting', awaitingLeader: 1 });
    expect((await follower.operate(audit)).stores).toContainEqual(
      expect.objectContaining({ storeId: 'late', finding: 'waitingForLeader' }),
    );
    broken = false;
    await leader.operate(mend);
    await leader.world.clock.run();
    expect(follower.calls.map(({ storeId }) => storeId)).toEqual(['fine', 'late']);
    expect((await follower.operate(jobStatus)).health).toBe('healthy');
  });

  test("runs after the leader's catch-up, in the leader's periods, and only the stores that it selects itself", async () => {
    const stores = [{ id: 'ny', timeZone: 'America/New_York', at: '22:00' }, 'other'];
    const { leader, follower } = pair({ stores, settings: { buckets: 24 } }, { stores: ['ny'] });
    await leader.tickThrough(TODAY, TODAY + 2 * HOUR);
    await leader.tickThrough(TODAY + 4 * HOUR, TODAY + DAY);
    expect(follower.calls).toMatchObject([
      { storeId: 'ny', period: { id: '2027-01-03' }, until: new Date('2027-01-04T03:00Z') },
    ]);
  });

  test("does not wait for the leader's slowest store", async () => {
    const { leader, follower } = pair({
      stores: ['quick', 'slow'],
      run: ({ storeId }) =>
        storeId === 'slow' && leader.world.clock.now() < TODAY + HOUR && Promise.reject(new RetryAfter(7200)),
    });
    await leader.tickThrough(TODAY, TODAY + DAY);
    expect(follower.calls.map(({ storeId, time }) => [storeId, time < TODAY + MINUTE])).toEqual([
      ['quick', true],
      ['slow', false],
    ]);
  });

  test("that is paused during its leader's redrive names the slot when it is resumed", async () => {
    let broken = true;
    const { leader, follower } = pair({ stores: ['a'], run: () => broken && revoked() });
    await leader.tickThrough(TODAY, TODAY + DAY);
    await follower.operate(pause);
    broken = false;
    await leader.operate(redriveAll);
    await leader.world.clock.run();
    expect((await follower.operate(resume)).passedOver).toEqual(['2027-01-04T00:00:00Z']);
    await follower.runSlot();
    expect(follower.calls).toHaveLength(1);
  });

  test('has its onPeriodEnd called in a period that it joined late', async () => {
    const heard = [];
    const { leader } = pair(
      { stores: storeIds(20), settings: { buckets: 4 } },
      { job: { onPeriodEnd: ({ period }) => heard.push(period.id) } },
    );
    await leader.tickThrough(TODAY + 7 * HOUR, TODAY + DAY);
    expect(heard).toEqual(['2027-01-04']);
  });

  test("has gaps in its audit if its leader's slots never ran", async () => {
    const { follower } = pair({ now: '2027-01-04T05:30Z', stores: storeIds(48), settings: { buckets: 24 } });
    const { counts } = await follower.operate(audit);
    expect(counts.neverStarted).toBeGreaterThan(40);
  });

  test('is not healthy while its leader has slots that never ran, and names the leader for their backfill', async () => {
    const { leader, follower } = pair({ stores: storeIds(48), settings: { buckets: 24 } });
    await leader.tickThrough(TODAY, TODAY + 2 * HOUR);
    await leader.operate(pause);
    await leader.tickThrough(TODAY + 2 * HOUR, TODAY + 5 * HOUR);
    await leader.operate(resume);
    await leader.tickThrough(TODAY + 5 * HOUR, TODAY + 7 * HOUR);
    const gaps = { from: '2027-01-04T02:00:00Z', to: '2027-01-04T04:00:00Z', job: 'sync' };
    expect(await follower.operate(jobStatus)).toMatchObject({
      health: 'gaps',
      neverRan: { count: 3, ...gaps },
    });
    expect((await follower.operate(audit)).gaps).toMatchObject({ job: 'sync' });
    await leader.operate(async (job) =>
      backfill(job, await slotsInRange(job, TODAY + 2 * HOUR, TODAY + 4 * HOUR)),
    );
    await leader.world.clock.run();
    expect((await follower.operate(jobStatus)).health).toBe('healthy');
  });

  test('misses no slot if its leader has only ever been run by hand', async () => {
    const { leader, follower } = pair({ stores: storeIds(48), settings: { buckets: 24 } });
    await leader.runSlot();
    await leader.world.clock.run({ time: TODAY + DAY });
    expect(await follower.operate(jobStatus)).toMatchObject({ health: 'healthy', counts: { green: 1 } });
  });

  test('expires with its leader', async () => {
    const leader = scene({ now: '2027-01-04T03:00Z', stores: ['a'], settings: { maxLateness: HOUR } });
    const follower = scene({
      stores: ['a'],
      beside: leader.world,
      settings: { jobName: 'report', after: 'sync' },
    });
    await leader.runSlot();
    expect([follower.calls, (await follower.runOf('a'))?.status]).toEqual([[], 'expired']);
  });

  test("under periods: 'each' goes as far as its leader has", async () => {
    const acts = { '2027-01-02': () => Promise.reject(new SkipStore('Free day')), '2027-01-04': revoked };
    const job = { periods: 'each', firstPeriod: '2027-01-01' };
    const { leader, follower } = pair({
      job,
      stores: [{ id: 'a', activeFrom: '2027-01-01' }],
      run: ({ period }) => acts[period.id]?.(),
    });
    await leader.tickThrough(TODAY, TODAY + 3 * DAY);
    expect(follower.calls.map(({ period }) => period.id)).toEqual(['2027-01-01', '2027-01-03']);
    expect(await follower.operate((one) => storeHistory(one, 'a'))).toMatchObject({
      state: 'waitingForLeader',
      owes: { next: '2027-01-04' },
    });
  });
});

describe('a group', () => {
  test('shares one rate limit', async () => {
    const turns = [];
    const options = {
      inGroup: true,
      run: ({ throttle }) => throttle().then(() => turns.push(first.world.clock.now())),
    };
    const settings = { rateLimit: 2, sharesRateLimit: true };
    const first = scene({ ...options, stores: storeIds(10), settings });
    const second = scene({
      ...options,
      stores: storeIds(20).slice(10),
      beside: first.world,
      settings: { ...settings, jobName: 'second' },
    });
    await second.machine.start({});
    await first.runSlot();
    expect(turns).toHaveLength(20);
    expect(turns.at(-1) - turns[0]).toBeGreaterThan(9 * SECOND);
  });

  test('frees a store at once when the task that held it dies', async () => {
    const first = scene({
      inGroup: true,
      stores: ['a'],
      settings: { retry: { maxAttempts: 1, interval: SECOND, backoffRate: 1, maxDelay: SECOND } },
      run: (_, invocation) => invocation.exit(),
    });
    const second = scene({
      inGroup: true,
      stores: ['a'],
      beside: first.world,
      settings: { jobName: 'second' },
    });
    await first.operate((job) => runStore(job, 'a'));
    await second.runSlot();
    expect(second.calls[0].time - TODAY).toBeLessThan(10 * SECOND);
  });

  test('is not locked again by a request that was delayed past its release', async () => {
    const first = scene({ inGroup: true, stores: ['a'] });
    const second = scene({
      inGroup: true,
      stores: ['a'],
      beside: first.world,
      settings: { jobName: 'second' },
    });
    first.world.faults.request = (_, { TableName }) => {
      if (TableName !== 'group') return undefined;
      first.world.faults = {};
      return { lands: 5 * SECOND, givesUp: 50 };
    };
    await first.runSlot();
    await second.runSlot();
    expect(second.calls[0].time - TODAY).toBeLessThan(10 * SECOND);
  });
});

describe('a rerun of a version', () => {
  test('forces exactly the runs that it touched, oldest first, and can be resumed', async () => {
    const stores = storeIds(8);
    const { world, calls, operate, tickThrough } = scene({ stores, settings: { buckets: 4 } });
    await tickThrough(TODAY, TODAY + 13 * HOUR);
    const good = calls.length;
    world.codeVersion = 'bad';
    await tickThrough(TODAY + 13 * HOUR, TODAY + 3 * DAY);
    const nameOf = ({ storeId, period, since, until }) =>
      `${period.id} ${storeId} ${since?.getTime()} ${+until}`;
    const touched = calls.slice(good).map(nameOf);
    world.codeVersion = 'mended';
    await tickThrough(TODAY + 3 * DAY, TODAY + 4 * DAY);
    calls.length = 0;

    const plan = await operate((job) => planRerun(job, 'bad'));
    await operate((job) => rerun(job, { ...plan, batches: plan.batches.slice(0, 2) }));
    await operate(async (job) => rerun(job, await planRerun(job, 'bad')));
    expect(calls.map(nameOf).toSorted()).toEqual(touched.toSorted());
    expect(calls.map(({ period }) => period.id)).toEqual(calls.map(({ period }) => period.id).toSorted());
  });

  test('leaves nothing to rerun once it has redone the runs that the version failed', async () => {
    const { world, operate, runSlot } = scene({
      stores: ['a'],
      run: () => world.codeVersion === 'bad' && revoked(),
    });
    world.codeVersion = 'bad';
    await runSlot();
    world.codeVersion = 'mended';
    await world.clock.run({ time: TODAY + HOUR });
    expect(await operate(async (job) => rerun(job, await planRerun(job, 'bad')))).toMatchObject([
      { succeeded: 1 },
    ]);
    await world.clock.run({ time: TODAY + 2 * HOUR });
    expect((await operate((job) => planRerun(job, 'bad'))).runs).toBe(0);
  });

  test("under periods: 'each' redoes the owed periods that it ran", async () => {
    const { world, calls, operate, tickThrough } = scene({
      job: { periods: 'each', firstPeriod: '2027-01-01' },
      stores: [{ id: 'a', activeFrom: '2027-01-02' }],
    });
    world.codeVersion = 'bad';
    await tickThrough(TODAY, TODAY + DAY);
    world.codeVersion = 'mended';
    await tickThrough(TODAY + DAY, TODAY + 2 * DAY);
    await operate(async (job) => rerun(job, await planRerun(job, 'bad')));
    expect(calls.map(({ period }) => period.id.slice(8))).toEqual(['02', '03', '04', '02', '03']);
  });
});
