import { awaitAftermath } from '../../client/actions/aftermath.ts';
import { backfill, slotsInRange } from '../../client/actions/backfill.ts';
import { eraseStore } from '../../client/actions/erase.ts';
import { follow } from '../../client/actions/follow.ts';
import { pause, resume } from '../../client/actions/pause.ts';
import { findRedriveTargets, redriveAndWait } from '../../client/actions/redrive.ts';
import { requestRun, runNow } from '../../client/actions/request-run.ts';
import { runStore } from '../../client/actions/run-store.ts';
import { pauseStore, resumeStore, resync, resyncAll } from '../../client/actions/steer.ts';
import { audit } from '../../client/views/audit.ts';
import { listFailures } from '../../client/views/failures.ts';
import { storeHistory } from '../../client/views/history.ts';
import { jobStatus } from '../../client/views/status.ts';
import { readPlacement } from '../../ledger/slots/placements.ts';
import { digestFailures } from '../../ops/console/failure-digest.ts';
import { NeedsAction, PermanentFailure, SkipStore } from '../../workflows/job/errors.ts';
import { DAY, HOUR, SECOND, slotAt } from '../../workflows/schedule/slots.ts';
import { scene, storeIds, TODAY } from './scene.ts';

const onDemand = { debounce: SECOND, concurrency: 1 };
const small = { stores: 4, failedPercent: 25 };
const refused = () => Promise.reject(new PermanentFailure('No'));
const revoked = () => Promise.reject(new NeedsAction('Reconnect'));

test('a store that installs after a resync of all is not resynced, though a request ran it first', async () => {
  const { world, tickThrough, operate, callsOf } = scene({ stores: ['b'], settings: { onDemand } });
  await tickThrough(TODAY, TODAY + DAY);
  await operate(resyncAll);
  await tickThrough(TODAY + DAY, TODAY + 3 * DAY);
  world.stores.push('a');
  await operate((job) => runNow(job, 'a'));
  await tickThrough(TODAY + 3 * DAY, TODAY + 4 * DAY);
  expect(callsOf('a').map(({ resync }) => resync)).toEqual([false, false]);
});

test.each(['latest', 'each'])(
  'a force that meets a paused store is made up after the pause, under %s',
  async (periods) => {
    const { tickThrough, operate, callsOf } = scene({
      stores: periods === 'each' ? [{ id: 'a', activeFrom: '2027-01-04' }] : ['a'],
      job: periods === 'each' ? { periods, firstPeriod: '2027-01-04' } : {},
    });
    await tickThrough(TODAY, TODAY + 2 * DAY);
    const before = callsOf('a').length;
    await operate((job) => pauseStore(job, 'a'));
    const [outcome] = await operate(async (job) =>
      backfill(job, await slotsInRange(job, TODAY + DAY, TODAY + DAY), { forceBefore: job.clock.now() }),
    );
    expect([outcome.paused, callsOf('a').length]).toEqual([1, before]);

    await operate((job) => resumeStore(job, 'a'));
    await tickThrough(TODAY + 2 * DAY, TODAY + 3 * DAY);
    expect(callsOf('a')[before].since.getTime()).toBe(TODAY);
  },
);

test("a leader's force outlasts the pause of its follower's store", async () => {
  const { world, tickThrough, operate } = scene({ stores: ['a'] });
  const follower = scene({ stores: ['a'], beside: world, settings: { jobName: 'after', after: 'sync' } });
  await tickThrough(TODAY, TODAY + 2 * DAY);
  await follower.operate((job) => pauseStore(job, 'a'));
  await operate((job) => runStore(job, 'a', { force: true }));
  await world.clock.run();
  await follower.operate((job) => resumeStore(job, 'a'));
  await follower.operate(async (job) => redriveAndWait(job, await findRedriveTargets(job)));
  await tickThrough(TODAY + 2 * DAY, TODAY + 3 * DAY);
  expect(follower.calls.slice(2).map(({ since }) => since.getTime())).toContain(TODAY);
});

test('a halt that requests caused in an outage passes at the next tick', async () => {
  let isDown = false;
  const settings = { canary: small, onDemand, buckets: 4 };
  const { world, machine, tickThrough, operate } = scene({
    stores: storeIds(10),
    settings,
    run: () => isDown && refused(),
  });
  await tickThrough(TODAY, TODAY + 2 * DAY);
  [world.codeVersion, isDown] = ['next', true];
  for (const id of storeIds(3)) await operate((job) => requestRun(job, id));
  await world.clock.run({ time: TODAY + 2 * DAY });
  isDown = false;
  for (const hours of [0, 6, 12]) {
    await world.clock.run({ time: TODAY + 2 * DAY + hours * HOUR });
    await machine.tick(TODAY + 2 * DAY + hours * HOUR);
  }
  await world.clock.run({ time: TODAY + 2 * DAY + 13 * HOUR });
  expect((await operate(jobStatus)).health).not.toBe('halted');
});

test("a halt under maxLateness keeps its stores' errors", async () => {
  const settings = { canary: small, buckets: 4, maxLateness: HOUR };
  const run = (_, { services }) => services.codeVersion === 'bad' && refused();
  const { world, tickThrough, operate } = scene({ stores: storeIds(24), settings, run });
  await tickThrough(TODAY, TODAY + DAY);
  world.codeVersion = 'bad';
  await tickThrough(TODAY + DAY, TODAY + 1.5 * DAY);
  expect((await operate(listFailures)).groups.map(({ error }) => error.name)).toEqual(['PermanentFailure']);
});

test("an erased store's ID leaves the trial", async () => {
  const run = (_, { services }) => services.codeVersion === 'bad' && refused();
  const { world, tickThrough, operate, calls } = scene({
    stores: storeIds(10),
    settings: { canary: small },
    run,
  });
  await tickThrough(TODAY, TODAY + DAY);
  world.codeVersion = 'bad';
  await tickThrough(TODAY + DAY, TODAY + 2 * DAY);
  const { storeId } = calls.at(-1);
  [world.stores, world.codeVersion] = [world.stores.filter((id) => id !== storeId), 'first'];
  await operate((job) => eraseStore(job, storeId));
  await tickThrough(TODAY + 2 * DAY, TODAY + 4 * DAY);
  expect(JSON.stringify(world.dynamo.items().filter(({ pk }) => pk.S === 'job'))).not.toContain(storeId);
});

test("a follower's run for a carried period has that period's window", async () => {
  const { world, tickThrough } = scene({
    stores: ['a'],
    async *run({ checkpoint, since }) {
      if (!since && !checkpoint) yield 1;
      if (world.clock.now() < TODAY + DAY) throw new Error('503');
    },
  });
  const follower = scene({ stores: ['a'], beside: world, settings: { jobName: 'after', after: 'sync' } });
  await tickThrough(TODAY, TODAY + 2 * DAY);
  expect(follower.calls.map(({ period, until }) => [period.id, until.getTime()])).toContainEqual([
    '2027-01-04',
    TODAY,
  ]);
});

test('failedInARow rises while slots carry a request that needs action', async () => {
  const heard = [];
  const { tickThrough, operate } = scene({
    stores: ['a'],
    settings: { onDemand },
    job: { onFailure: ({ failedInARow }) => void heard.push(failedInARow) },
    async *run({ checkpoint }) {
      if (!checkpoint) yield 1;
      await revoked();
    },
  });
  await operate((job) => runNow(job, 'a'));
  await tickThrough(TODAY + DAY, TODAY + 4 * DAY);
  expect(heard).toEqual([0, 1, 2, 3]);
});

test("onFailure hears of an aborted slot that failed in a request's run", async () => {
  const heard = [];
  const { world, machine, tickThrough, operate } = scene({
    stores: ['a', 'slow'],
    settings: { onDemand },
    job: { onFailure: ({ failedInARow }) => void heard.push(failedInARow) },
    async *run({ storeId, checkpoint }, { sleep }) {
      if (storeId === 'slow') return sleep(60 * SECOND);
      if (!checkpoint) yield 1;
      await revoked();
    },
  });
  await operate((job) => runNow(job, 'a'));
  await world.clock.run({ time: TODAY + DAY });
  const arn = await machine.tick(TODAY + DAY);
  await world.clock.run({ time: TODAY + DAY + 30 * SECOND });
  await machine.abort(arn);
  await tickThrough(TODAY + 2 * DAY, TODAY + 3 * DAY);
  expect(heard).toEqual([0, 1, 2]);
});

test.each(['halted', 'paused'])(
  "a leader's force of one store outlasts its follower being %s",
  async (how) => {
    const stores = storeIds(8);
    const { world, tickThrough, operate } = scene({ stores });
    const run = (_, { services }) => services.codeVersion === 'bad' && refused();
    const follower = scene({
      stores,
      beside: world,
      run,
      settings: { jobName: 'after', after: 'sync', canary: small },
    });
    await tickThrough(TODAY, TODAY + 2 * DAY);
    if (how === 'halted') follower.world.codeVersion = 'bad';
    else await follower.operate(pause);
    await tickThrough(TODAY + 2 * DAY, TODAY + 3 * DAY);
    await operate((job) => runStore(job, stores[7], { force: true, period: '2027-01-05' }));
    await world.clock.run();
    follower.world.codeVersion = 'first';
    await follower.operate(resume);
    await tickThrough(TODAY + 3 * DAY, TODAY + 4 * DAY);
    await follower.operate(async (job) => redriveAndWait(job, await findRedriveTargets(job)));
    expect(
      follower
        .callsOf(stores[7])
        .slice(2)
        .map(({ since }) => since.getTime()),
    ).toContain(TODAY);
  },
);

test('a slot whose stores all skip under a new version ends green', async () => {
  const run = (_, { services }) =>
    services.codeVersion === 'next' && Promise.reject(new SkipStore('Holiday'));
  const { world, tickThrough, runSlot } = scene({
    stores: storeIds(305),
    settings: { canary: { stores: 1, failedPercent: 0 } },
    run,
  });
  await tickThrough(TODAY, TODAY + DAY);
  world.codeVersion = 'next';
  await world.clock.run({ time: TODAY + DAY });
  expect((await runSlot()).cause).toBeUndefined();
});

test("a store's own resync also does the pending one of all stores", async () => {
  const { tickThrough, operate, callsOf } = scene({ stores: ['a'], settings: { onDemand } });
  await tickThrough(TODAY, TODAY + DAY);
  await operate(resyncAll);
  await operate((job) => resync(job, 'a'));
  await tickThrough(TODAY + DAY, TODAY + 3 * DAY);
  expect(callsOf('a').filter((call) => call.resync)).toHaveLength(1);
});

test('a store that is paused until its slot has that slot as its next run', async () => {
  const { tickThrough, operate } = scene({ stores: ['a'] });
  await tickThrough(TODAY, TODAY + DAY);
  await operate((job) => pauseStore(job, 'a', { until: TODAY + 3 * DAY }));
  const { nextRunAt } = await operate((job) => storeHistory(job, 'a'));
  expect(Date.parse(nextRunAt)).toBe(TODAY + 3 * DAY);
});

test('a slot that failed in a carried run is not mended until its own run is done', async () => {
  let isDown = true;
  const { tickThrough, operate, calls } = scene({
    stores: ['a'],
    async *run({ checkpoint, since }) {
      if (!since && !checkpoint) yield 1;
      if (isDown) throw new Error('503');
    },
  });
  await tickThrough(TODAY, TODAY + 2 * DAY);
  isDown = false;
  await operate(async (job) => redriveAndWait(job, (await findRedriveTargets(job)).slice(0, 1)));
  expect(await operate(jobStatus)).toMatchObject({ needsRedrive: true, unfinishedSlots: 1 });
  expect((await operate(listFailures)).slots).toMatchObject([{ slot: '2027-01-05T00:00:00Z' }]);
  expect((await operate((job) => storeHistory(job, 'a'))).state).toBe('notReached');

  await operate(async (job) => redriveAndWait(job, await findRedriveTargets(job)));
  expect(calls.at(-1).until.getTime()).toBe(TODAY + DAY);
  expect((await operate(jobStatus)).health).toBe('healthy');
});

test('a store that a request has imported is not imported again by the slot before that', async () => {
  const { world, operate, calls } = scene({ stores: ['a'], settings: { onDemand } });
  await world.clock.run({ time: TODAY + HOUR });
  await operate((job) => runNow(job, 'a'));
  await operate((job) => runStore(job, 'a'));
  expect(calls.map(({ since }) => since?.getTime())).toEqual([undefined, TODAY - DAY]);
});

test("failedInARow does not rise while requests carry a slot's run that fails", async () => {
  const { world, tickThrough, operate } = scene({
    stores: ['a'],
    settings: { onDemand },
    async *run({ checkpoint }) {
      if (!checkpoint) yield 1;
      throw new Error('503');
    },
  });
  await tickThrough(TODAY, TODAY + HOUR);
  for (const hours of [2, 3]) {
    await world.clock.run({ time: TODAY + hours * HOUR });
    await operate((job) => runNow(job, 'a'));
  }
  expect((await operate((job) => storeHistory(job, 'a'))).failedInARow).toBe(1);
});

test('the console links a failure to its slot only if that slot ran the store', async () => {
  const { world, operate, runSlot } = scene({ stores: ['a'], run: refused });
  const linked = async () => digestFailures(await operate(listFailures)).causes.flatMap(({ slots }) => slots);
  await world.clock.run({ time: TODAY + HOUR });
  await operate((job) => runStore(job, 'a'));
  expect(await linked()).toEqual([]);
  await runSlot();
  expect(await linked()).toEqual(['2027-01-04T00:00:00Z']);
});

test('a run of one store that is paused or needs action is held, and not green', async () => {
  const { world, operate } = scene({ stores: ['a'], settings: { onDemand }, run: revoked });
  await world.clock.run({ time: TODAY + HOUR });
  const states = async () => [
    (await operate((job) => runStore(job, 'a'))).state,
    (await operate((job) => runNow(job, 'a'))).state,
  ];
  expect(await states()).toEqual(['held', 'held']);
  await operate((job) => pauseStore(job, 'a'));
  expect(await states()).toEqual(['held', 'held']);
});

test("a period that is named by its bounds is refused under 'latest', and no other runs in its place", async () => {
  const { tickThrough, operate, calls } = scene({ stores: ['a'] });
  await tickThrough(TODAY, TODAY + 2 * DAY);
  const period = '2027-01-04T00:00Z/2027-01-04T05:00Z';
  await expect(operate((job) => runStore(job, 'a', { period, force: true }))).rejects.toThrow(
    /only under periods/,
  );
  expect(calls).toHaveLength(2);
});

test('a follower that does not select the named store does not make the command wait for its own followers', async () => {
  const { world, tickThrough } = scene({ stores: ['a'] });
  const second = scene({ stores: [], beside: world, settings: { jobName: 'second', after: 'sync' } });
  scene({ stores: [], beside: second.world, settings: { jobName: 'third', after: 'second' } });
  await tickThrough(TODAY, TODAY + DAY);
  const arn = await second.machine.start({ trigger: 'leader', stores: ['a'] });
  const aftermath = await second.operate(async (job) => {
    const outcome = await follow(job, { executionArn: arn, redriveCount: 0 }, {});
    return awaitAftermath(job, [outcome], TODAY);
  });
  expect(aftermath.followers).toEqual([]);
});

test('a run on demand that a halt lets through is waited for', async () => {
  const stores = storeIds(8);
  let isDown = false;
  const { world, tickThrough, operate, calls } = scene({
    stores,
    settings: { onDemand, canary: small },
    run: () => isDown && refused(),
  });
  await tickThrough(TODAY, TODAY + DAY);
  [world.codeVersion, isDown] = ['next', true];
  await tickThrough(TODAY + DAY, TODAY + 2 * DAY);
  expect((await operate(jobStatus)).health).toBe('halted');
  isDown = false;
  expect(await operate((job) => runNow(job, calls.at(-1).storeId))).toMatchObject({ state: 'green' });
});

test('audit advises no redrive for a run whose expiry has been accepted', async () => {
  const { world, runSlot, operate } = scene({ stores: ['a'], settings: { maxLateness: HOUR } });
  await world.clock.run({ time: TODAY + 2 * HOUR });
  await runSlot({ at: new Date(TODAY).toISOString() });
  expect(await operate(audit)).toMatchObject({ counts: { failed: 1 }, needsRedrive: true });
  await operate(async (job) => redriveAndWait(job, await findRedriveTargets(job)));
  expect(await operate(findRedriveTargets)).toEqual([]);
  expect(await operate(audit)).toMatchObject({ counts: { failed: 1 }, needsRedrive: false, gaps: undefined });
});

test('a label that is part of a word in the error does not give its store a group of its own', async () => {
  const run = () => Promise.reject(new PermanentFailure('shopify is down'));
  const { runSlot, operate } = scene({ stores: [{ id: 'one', label: 'shop' }, 'two'], run });
  await runSlot();
  expect((await operate(listFailures)).groups).toMatchObject([{ count: 2 }]);
});

test('listed stores whose periods differ are each followed in their own', async () => {
  const stores = [
    { id: 'east', timeZone: 'Pacific/Auckland', at: '00:00' },
    { id: 'west', timeZone: 'Pacific/Honolulu', at: '00:00' },
  ];
  const { world, runSlot, calls } = scene({ stores, settings: { buckets: 24 } });
  const follower = scene({
    stores: ['east', 'west'],
    beside: world,
    settings: { buckets: 24, jobName: 'after', after: 'sync' },
  });
  await world.clock.run({ time: TODAY + 12 * HOUR });
  await runSlot({ stores: ['east', 'west'] });
  await world.clock.run();
  const periodsIn = (made) => Object.fromEntries(made.map(({ storeId, period }) => [storeId, period.id]));
  expect(periodsIn(calls)).toEqual({ east: '2027-01-05', west: '2027-01-04' });
  expect(periodsIn(follower.calls)).toEqual(periodsIn(calls));
});

test("a follower that is paused as a period begins takes its leader's placement for it", async () => {
  const stores = storeIds(2);
  const { world, tickThrough } = scene({ stores });
  world.placement = 'uuid-modulo';
  const follower = scene({ stores, beside: world, settings: { jobName: 'after', after: 'sync' } });
  await follower.operate(pause);
  await tickThrough(TODAY, TODAY + DAY);
  expect(await readPlacement(follower.world.direct, slotAt(TODAY, world.settings))).toBe('uuid-modulo');
});

test("a follower runs once a run by name has undone its leader's skip", async () => {
  let isFrozen = true;
  const run = () => isFrozen && Promise.reject(new SkipStore('Frozen'));
  const { world, tickThrough, operate } = scene({ stores: ['a'], run });
  const follower = scene({ stores: ['a'], beside: world, settings: { jobName: 'after', after: 'sync' } });
  await tickThrough(TODAY, TODAY + HOUR);
  isFrozen = false;
  await world.clock.run({ time: TODAY + 2 * HOUR });
  await operate((job) => runStore(job, 'a'));
  await world.clock.run();
  expect(follower.calls).toHaveLength(1);
});
