// What operators are told must be so, and what they are advised to do must help.
import { eraseStore } from '../../client/actions/erase.ts';
import { pause, resume } from '../../client/actions/pause.ts';
import { findRedriveTargets, redriveAndWait } from '../../client/actions/redrive.ts';
import { runNow } from '../../client/actions/request-run.ts';
import { planRerun, rerun } from '../../client/actions/rerun.ts';
import { runStore } from '../../client/actions/run-store.ts';
import { pauseStore, resumeStore } from '../../client/actions/steer.ts';
import { stop } from '../../client/actions/stop.ts';
import { audit } from '../../client/views/audit.ts';
import { listFailures } from '../../client/views/failures.ts';
import { storeHistory } from '../../client/views/history.ts';
import { jobStatus } from '../../client/views/status.ts';
import { NeedsAction, PermanentFailure, SkipStore } from '../../workflows/job/errors.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../../workflows/schedule/slots.ts';
import { scene, storeIds, TODAY } from './scene.ts';

const onDemand = { debounce: SECOND, concurrency: 1 };
const refused = () => Promise.reject(new PermanentFailure('No'));
const revoked = () => Promise.reject(new NeedsAction('Reconnect'));
const frozen = () => Promise.reject(new SkipStore('Frozen'));
const after = { jobName: 'after', after: 'sync' };
const redriveAll = async (job) => redriveAndWait(job, await findRedriveTargets(job));
const bad = { id: 'bad', timeZone: 'Eastern Time' };

test('a store that installs after its slot is healthy once its request has run', async () => {
  const { world, tickThrough, operate } = scene({ stores: ['b'], settings: { onDemand } });
  await tickThrough(TODAY, TODAY + HOUR);
  await world.clock.run({ time: TODAY + 9 * HOUR });
  world.stores.push('a');
  await operate((job) => runNow(job, 'a'));
  expect(await operate((job) => storeHistory(job, 'a'))).toMatchObject({
    state: 'healthy',
    nextRunAt: '2027-01-05T00:00:00Z',
  });
});

test('a redrive clears a run by name that a paused follower passed over', async () => {
  const { world, tickThrough, operate } = scene({ stores: ['a', 'b'] });
  const follower = scene({ stores: ['b'], beside: world, settings: after });
  await tickThrough(TODAY, TODAY + HOUR);
  await follower.operate(pause);
  await operate((job) => runStore(job, 'a'));
  await world.clock.run();
  await follower.operate(resume);
  expect(await follower.operate(redriveAll)).toMatchObject([{ state: 'green' }]);
  expect((await follower.operate(listFailures)).failed).toBe(0);
});

test('a late run by name of a skipped store is refused', async () => {
  const { world, tickThrough, operate, runOf } = scene({
    stores: ['a'],
    settings: { maxLateness: HOUR },
    run: frozen,
  });
  await tickThrough(TODAY, TODAY + HOUR);
  await world.clock.run({ time: TODAY + 3 * HOUR });
  await expect(operate((job) => runStore(job, 'a'))).rejects.toThrow('longer ago than maxLateness');
  expect(await runOf('a')).toMatchObject({ status: 'skipped' });
});

test("a follower's audit goes by its leader's schedules", async () => {
  const { world, tickThrough } = scene({ stores: [{ id: 'a', every: 'week', dayOfWeek: 'monday' }] });
  const follower = scene({ stores: ['a'], beside: world, settings: after });
  await tickThrough(TODAY, TODAY + 3 * DAY);
  await world.clock.run({ time: TODAY + 2 * DAY + 3 * HOUR });
  expect(await follower.operate(audit)).toMatchObject({ stores: [], gaps: undefined });
});

test('an hourly job whose stores all need action is failing', async () => {
  const run = ({ until }) => +until >= TODAY + DAY && revoked();
  const { world, machine, operate } = scene({ stores: storeIds(10), settings: { every: HOUR }, run });
  for (let time = TODAY; time < TODAY + 26 * HOUR; time += HOUR) {
    await world.clock.run({ time });
    await machine.end(await machine.tick(time));
  }
  expect(await operate(jobStatus)).toMatchObject({ storesNeedingAction: 10, health: 'failing' });
});

test('a store whose bad field is mended is not failing after a run on demand', async () => {
  const { world, tickThrough, operate } = scene({ stores: [bad], settings: { onDemand } });
  await tickThrough(TODAY, TODAY + HOUR);
  world.stores = ['bad'];
  await operate((job) => runNow(job, 'bad'));
  expect((await operate((job) => storeHistory(job, 'bad'))).state).toBe('healthy');
});

test('redriving a bad field turns no other slot red', async () => {
  const { tickThrough, operate } = scene({ stores: [bad], settings: { buckets: 24 } });
  await tickThrough(TODAY, TODAY + DAY);
  await operate(redriveAll);
  expect((await operate(jobStatus)).counts.red).toBe(1);
});

test('a follower is not red for a period that its leader has reopened, and a run of that is held', async () => {
  let [isRevoked, isDown] = [false, true];
  const { world, tickThrough, operate } = scene({ stores: ['a'], run: () => isRevoked && revoked() });
  const follower = scene({ stores: ['a'], beside: world, settings: after, run: () => isDown && refused() });
  await tickThrough(TODAY, TODAY + HOUR);
  isRevoked = true;
  await operate((job) => runStore(job, 'a', { force: true }));
  await world.clock.run();
  expect(await follower.operate((job) => runStore(job, 'a'))).toMatchObject({ state: 'held' });
  [isRevoked, isDown] = [false, false];
  await tickThrough(TODAY + DAY, TODAY + 2 * DAY);
  await follower.operate(redriveAll);
  expect((await follower.operate(jobStatus)).needsRedrive).toBe(false);
});

test('the Slack recipe fires when slots carry a request for three days', async () => {
  const told = [];
  const { tickThrough, operate } = scene({
    stores: ['a'],
    settings: { onDemand },
    job: { onFailure: (event) => !event.onDemand && event.failedInARow === 3 && told.push(event.storeId) },
    async *run({ checkpoint }) {
      if (!checkpoint) yield 1;
      await revoked();
    },
  });
  await operate((job) => runNow(job, 'a'));
  await tickThrough(TODAY + DAY, TODAY + 5 * DAY);
  expect(told).toEqual(['a']);
});

test("a redrive keeps the force for a follower's paused store", async () => {
  const { world, tickThrough, operate } = scene({ stores: ['a', 'b'] });
  const follower = scene({ stores: ['a', 'b'], beside: world, settings: after });
  await tickThrough(TODAY, TODAY + HOUR);
  await world.clock.run({ time: TODAY + HOUR });
  await follower.operate(pause);
  await operate(async (job) => rerun(job, await planRerun(job, 'first')));
  await world.clock.run();
  await follower.operate(resume);
  await follower.operate((job) => pauseStore(job, 'b'));
  await follower.operate(redriveAll);
  await follower.operate((job) => resumeStore(job, 'b'));
  await follower.operate((job) => runStore(job, 'b'));
  expect(follower.callsOf('b')).toHaveLength(2);
});

test('an erased store is unknown although its slot was red', async () => {
  const run = ({ storeId }) => storeId === 'b' && refused();
  const { world, tickThrough, operate } = scene({ stores: ['a', 'b'], run });
  await tickThrough(TODAY, TODAY + HOUR);
  world.stores = ['b'];
  await operate((job) => eraseStore(job, 'a'));
  expect((await operate((job) => storeHistory(job, 'a'))).state).toBe('unknown');
});

describe('a pause of a store that has ended', () => {
  const oneAtATime = { concurrency: 1, parallelism: 1 };
  const pauseBriefly = async ({ world, operate }) => {
    await operate((job) => pauseStore(job, 'a'));
    await world.clock.run({ time: world.clock.now() + HOUR });
    await operate((job) => resumeStore(job, 'a'));
  };
  const seenBy = async ({ operate }) => [
    (await operate((job) => storeHistory(job, 'a'))).state,
    (await operate(audit)).stores.map(({ finding }) => finding),
  ];

  test('does not hide a slot that was missed before it', async () => {
    const played = scene({ stores: ['a'] });
    await played.tickThrough(TODAY, TODAY + HOUR);
    await played.world.clock.run({ time: TODAY + DAY + HOUR });
    await pauseBriefly(played);
    expect(await seenBy(played)).toEqual(['notReached', ['neverStarted']]);
  });

  test('does not mend a slot that was stopped before it got to the store', async () => {
    const played = scene({ stores: ['b', 'a'], settings: oneAtATime, run: () => world.clock.sleep(MINUTE) });
    const { world, machine, tickThrough, operate, callsOf } = played;
    await tickThrough(TODAY, TODAY + HOUR);
    await world.clock.run({ time: TODAY + DAY });
    await machine.tick(TODAY + DAY);
    await world.clock.run({ time: TODAY + DAY + MINUTE / 2 });
    await operate(stop);
    await operate(resume);
    await world.clock.run({ time: TODAY + DAY + HOUR });
    await operate((job) => runStore(job, 'b'));
    await pauseBriefly(played);
    expect(callsOf('a')).toHaveLength(1);
    expect((await operate(jobStatus)).needsRedrive).toBe(true);
    await operate(redriveAll);
    expect(callsOf('a')).toHaveLength(2);
  });

  test('still explains a slot that was running when it began', async () => {
    const played = scene({ stores: ['b', 'a'], settings: oneAtATime, run: () => world.clock.sleep(MINUTE) });
    const { world, machine, tickThrough, callsOf } = played;
    await tickThrough(TODAY, TODAY + HOUR);
    await world.clock.run({ time: TODAY + DAY });
    await machine.tick(TODAY + DAY);
    await world.clock.run({ time: TODAY + DAY + MINUTE / 2 });
    await pauseBriefly(played);
    expect(callsOf('a')).toHaveLength(1);
    expect(await seenBy(played)).toEqual(['healthy', ['paused']]);
  });
});
