// A force, a rerun or a resync must leave no bad work in place, and repeat no step.
import { backfill, slotsInRange } from '../../client/actions/backfill.ts';
import { pause, resume } from '../../client/actions/pause.ts';
import { findRedriveTargets, redriveAndWait } from '../../client/actions/redrive.ts';
import { runNow } from '../../client/actions/request-run.ts';
import { planRerun, rerun } from '../../client/actions/rerun.ts';
import { runStore } from '../../client/actions/run-store.ts';
import { pauseStore, resumeStore, resyncAll } from '../../client/actions/steer.ts';
import { NeedsAction, PermanentFailure, SkipStore } from '../../workflows/job/errors.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../../workflows/schedule/slots.ts';
import { scene, TODAY } from './scene.ts';

const onDemand = { debounce: SECOND, concurrency: 1 };
const refused = () => Promise.reject(new PermanentFailure('No'));
const frozen = () => Promise.reject(new SkipStore('Frozen'));

test('the next window covers a success that a force turned into a skip', async () => {
  let isFrozen = false;
  const { tickThrough, operate, calls } = scene({ stores: ['a'], run: () => isFrozen && frozen() });
  await tickThrough(TODAY, TODAY + 2 * DAY);
  isFrozen = true;
  await operate((job) => runStore(job, 'a', { force: true }));
  isFrozen = false;
  await tickThrough(TODAY + 2 * DAY, TODAY + 3 * DAY);
  expect(calls.at(-1).since.getTime()).toBe(TODAY);
});

test('a force keeps the key and steps of the resync that it redoes', async () => {
  let sent = 0;
  const { tickThrough, operate, calls } = scene({
    stores: ['a'],
    run: ({ once }) => once('send', () => ++sent),
  });
  await tickThrough(TODAY, TODAY + DAY);
  await operate(resyncAll);
  await tickThrough(TODAY + DAY, TODAY + 2 * DAY);
  for (const _ of [1, 2]) await operate((job) => runStore(job, 'a', { force: true }));
  expect([sent, calls[3].idempotencyKey]).toEqual([2, calls[1].idempotencyKey]);
});

test('a force that meets a paused import drops its checkpoint', async () => {
  let isDown = true;
  const { tickThrough, operate, calls } = scene({
    stores: ['a'],
    async *run({ checkpoint }) {
      if (!checkpoint) yield 1;
      if (isDown) throw new Error('503');
    },
  });
  await tickThrough(TODAY, TODAY + DAY);
  await operate((job) => pauseStore(job, 'a'));
  await operate((job) => runStore(job, 'a', { force: true }));
  await operate((job) => resumeStore(job, 'a'));
  isDown = false;
  const before = calls.length;
  await tickThrough(TODAY + DAY, TODAY + 2 * DAY);
  expect(calls[before]).toMatchObject({ checkpoint: undefined, since: undefined });
});

test('the next window covers a rerun on demand that failed', async () => {
  let isDown = false;
  const { world, tickThrough, operate, calls } = scene({
    stores: ['a'],
    settings: { onDemand },
    run: () => isDown && refused(),
  });
  await tickThrough(TODAY, TODAY + DAY);
  await world.clock.run({ time: TODAY + HOUR });
  world.codeVersion = 'bad';
  await operate((job) => runNow(job, 'a'));
  [world.codeVersion, isDown] = ['mended', true];
  await operate(async (job) => rerun(job, await planRerun(job, 'bad')));
  isDown = false;
  await tickThrough(TODAY + DAY, TODAY + 2 * DAY);
  expect(calls.at(-1).since.getTime()).toBe(TODAY);
});

test('a rerun reads again what an unfinished import on demand has read under the version', async () => {
  const { world, operate, calls } = scene({
    stores: ['a'],
    settings: { onDemand },
    async *run({ checkpoint }, { services }) {
      if (!checkpoint) yield 1;
      if (services.codeVersion === 'bad') throw new Error('Bug');
    },
  });
  [world.codeVersion, world.checkpointVersion] = ['bad', 'pages'];
  await operate((job) => runNow(job, 'a'));
  world.codeVersion = 'mended';
  await operate(async (job) => rerun(job, await planRerun(job, 'bad')));
  expect(calls.at(-1)).toMatchObject({ checkpoint: undefined, since: undefined });
  expect((await operate((job) => planRerun(job, 'bad'))).runs).toBe(0);
});

test("an owner's request finishes the slot's run despite one error", async () => {
  const errors = [new NeedsAction('Reconnect'), new Error('502')];
  const run = () => errors.length > 0 && Promise.reject(errors.shift());
  const { world, runSlot, operate, runOf } = scene({ stores: ['a'], settings: { onDemand }, run });
  await runSlot();
  await world.clock.run({ time: TODAY + HOUR });
  await operate((job) => runNow(job, 'a'));
  expect(await runOf('a')).toMatchObject({ status: 'succeeded', window: { until: TODAY } });
});

test('a new store whose first request could not start is not resynced for an earlier resync of all', async () => {
  const { world, tickThrough, operate, callsOf } = scene({ stores: ['b'], settings: { onDemand } });
  await tickThrough(TODAY, TODAY + DAY);
  await operate(resyncAll);
  await world.clock.run({ time: TODAY + HOUR });
  world.stores.push({ id: 'a', timeZone: 'Eastern Time' });
  expect(await operate((job) => runNow(job, 'a'))).toMatchObject({ state: 'red' });
  world.stores[1] = 'a';
  await operate((job) => runNow(job, 'a'));
  await tickThrough(TODAY + DAY, TODAY + 2 * DAY);
  expect(callsOf('a').map(({ resync }) => resync)).toEqual([false, false]);
});

test("a follower redoes what it has run since its leader's rerun was planned", async () => {
  const { world, tickThrough, operate } = scene({ stores: ['a'] });
  const follower = scene({ stores: ['a'], beside: world, settings: { jobName: 'after', after: 'sync' } });
  await follower.operate(pause);
  await tickThrough(TODAY, TODAY + HOUR);
  await world.clock.run({ time: TODAY + HOUR });
  const plan = await operate((job) => planRerun(job, 'first'));
  await follower.operate(resume);
  await follower.operate((job) => runStore(job, 'a'));
  await world.clock.run({ time: TODAY + 2 * HOUR });
  await operate((job) => rerun(job, plan));
  await world.clock.run();
  expect(follower.calls).toHaveLength(2);
});

describe("a follower that was still at work when its leader's slot was forced", () => {
  /** The follower gets through both stores before the forced round ends. */
  async function forceSlowly(forcedRun) {
    let isForced = false;
    const stores = ['a', 'b'];
    const leader = scene({ stores, run: (context) => isForced && forcedRun(context, world.clock) });
    const { world, machine, operate } = leader;
    const settings = { jobName: 'after', after: 'sync' };
    const follower = scene({ stores, beside: world, settings, run: () => world.clock.sleep(MINUTE) });
    await machine.tick(TODAY);
    await world.clock.run({ time: TODAY + MINUTE / 2 });
    isForced = true;
    await operate(async (job) =>
      backfill(job, await slotsInRange(job, TODAY, TODAY), { forceBefore: job.clock.now() }),
    );
    await world.clock.run();
    return { leader, counts: () => stores.map((id) => follower.callsOf(id).length) };
  }

  test('redoes what it ran during the forced round', async () => {
    const { counts } = await forceSlowly((_context, clock) => clock.sleep(3 * MINUTE));
    expect(counts()).toEqual([2, 2]);
  });

  test('is not forced again by a redrive of that round', async () => {
    let isDown = true;
    const { leader, counts } = await forceSlowly(({ storeId }, clock) =>
      storeId === 'b' && isDown ? refused() : clock.sleep(3 * MINUTE),
    );
    expect(counts()).toEqual([2, 1]);
    isDown = false;
    await leader.operate(async (job) => redriveAndWait(job, await findRedriveTargets(job)));
    await leader.world.clock.run();
    expect(counts()).toEqual([2, 2]);
  });
});
