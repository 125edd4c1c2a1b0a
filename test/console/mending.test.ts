import { PermanentFailure } from 'daywheel';
import { backfill, slotsInRange } from '../../client/actions/backfill.ts';
import { pause } from '../../client/actions/pause.ts';
import { findRedriveTargets, redriveAndWait } from '../../client/actions/redrive.ts';
import { requestRun } from '../../client/actions/request-run.ts';
import { findExpiredRuns, planRerun, rerun, runExpired } from '../../client/actions/rerun.ts';
import { runStore } from '../../client/actions/run-store.ts';
import { skipPeriod } from '../../client/actions/skip.ts';
import { pauseStore, resync } from '../../client/actions/steer.ts';
import { jobStatus } from '../../client/views/status.ts';
import { storeDetail } from '../../client/views/store-detail.ts';
import { stateLabel, storeStory } from '../../ops/console/store-words.ts';
import { redrive } from '../../ops/console/ui/actions.ts';
import { DAY, HOUR } from '../../workflows/schedule/slots.ts';
import { billingScene } from '../simulation/billing-scene.ts';
import { scene, storeIds, TODAY } from '../simulation/scene.ts';

const refuse = () => {
  throw new PermanentFailure('declined');
};
const each = { periods: 'each', firstPeriod: '2026-11-01' } as const;

/** The first lines of a store's page, and its word in a list. */
async function pageOf(made, id = 'a') {
  const store = await made.operate((job) => storeDetail(job, id));
  return { ...storeStory(store), label: stateLabel(store) };
}

test('a redrive says that it accepts expired runs, which can then be run late without those that were on time', async () => {
  const stores = storeIds(6);
  const made = scene({ stores, settings: { maxLateness: HOUR } });
  await made.operate((job) => runStore(job, stores[0]));
  await made.world.clock.run({ time: TODAY + 3 * HOUR });
  await made.runSlot();
  const red = await made.operate(findRedriveTargets);
  expect(redrive().describe(red)).toMatchObject({
    verb: 'Accept',
    facts: { Stores: 'None will run', Expired: '5 runs, to accept' },
    alternative: { words: 'Run them late…' },
  });
  expect(await made.operate((job) => redriveAndWait(job, red))).toMatchObject([
    { state: 'green', expired: 5 },
  ]);
  expect(made.calls).toHaveLength(1);

  await made.operate(async (job) => runExpired(job, await findExpiredRuns(job)));
  expect(made.calls.map(({ storeId }) => storeId).sort()).toEqual(stores.toSorted());
  expect((await made.operate(jobStatus)).health).toBe('healthy');
  expect((await made.operate(findExpiredRuns)).stores).toBe(0);
});

test('runs that are run late with no redrive first leave their slot mended', async () => {
  const made = scene({ stores: ['a', 'b'], settings: { maxLateness: HOUR } });
  await made.world.clock.run({ time: TODAY + 3 * HOUR });
  await made.runSlot();
  await made.operate(async (job) => runExpired(job, await findExpiredRuns(job)));
  expect(await made.operate(jobStatus)).toMatchObject({ health: 'healthy', counts: { mended: 1 } });
});

test.each([
  ['succeed', false],
  ['fail again', true],
])(
  'a redrive of a failed rerun over a mended slot runs each store once, when they %s',
  async (_, failAgain) => {
    const stores = storeIds(19);
    let failing = stores.slice(0, 7);
    const made = scene({ stores, run: ({ storeId }) => failing.includes(storeId) && refuse() });
    await made.runSlot();
    failing = [];
    for (const id of stores.slice(0, 7)) await made.operate((job) => runStore(job, id));
    expect((await made.operate(jobStatus)).counts.mended).toBe(1);
    failing = stores;
    await made.world.clock.run({ time: TODAY + HOUR });
    await made.operate(async (job) => rerun(job, await planRerun(job, job.codeVersion)));

    if (!failAgain) failing = [];
    made.calls.length = 0;
    const red = await made.operate(findRedriveTargets);
    expect(redrive().describe(red).facts.Stores).toBe('19');
    await made.operate((job) => redriveAndWait(job, red));
    expect(made.calls.map(({ storeId }) => storeId).sort()).toEqual(stores.toSorted());
    expect((await made.operate(jobStatus)).failingStores).toBe(failAgain ? 19 : 0);
  },
);

test('a job whose last three slots are being backfilled is not falling behind', async () => {
  const made = scene({
    stores: storeIds(12),
    settings: { buckets: 4 },
    run: () => made.world.clock.sleep(30_000),
  });
  await made.world.clock.run({ time: TODAY + 19 * HOUR });
  const status = await made.operate(async (job) => {
    const filling = backfill(job, await slotsInRange(job, TODAY, TODAY + 12 * HOUR), { parallel: 3 });
    await job.clock.sleep(20_000);
    const during = await jobStatus(job);
    await filling;
    return during;
  });
  expect(status).toMatchObject({
    health: 'recovering',
    behind: false,
    backfilling: 3,
    counts: { running: 3 },
  });
  expect(await made.operate(jobStatus)).toMatchObject({ health: 'healthy', backfilling: 0 });
});

test("an account's page says that its period was written off, and why", async () => {
  const made = billingScene({ job: each, stores: [{ id: 'a', activeFrom: '2027-01-03' }], run: refuse });
  await made.runSlot();
  await made.operate((job) => skipPeriod(job, 'a', { period: '2027-01-03', reason: 'goodwill' }));
  expect(await pageOf(made)).toMatchObject({
    headline: expect.stringMatching(/^The period 2027-01-03 was written off on Mon 4 Jan 2027, /),
    detail: 'The reason given was “goodwill”.',
    label: 'Written off',
  });
});

test("an account's page says that it is catching up, during its slot and after it", async () => {
  const during = [];
  const made = billingScene({
    job: each,
    stores: [{ id: 'a', activeFrom: '2026-11-01' }],
    run: () => made.calls.length === 31 && made.world.clock.sleep(30_000),
  });
  await made.machine.start({});
  await made.operate(async (job) => {
    for (let looks = 0; looks < 600 && made.calls.length < 31; looks++) await job.clock.sleep(1000);
    during.push(storeStory(await storeDetail(job, 'a')));
  });
  await made.world.clock.run();
  expect(during).toMatchObject([
    {
      headline: 'It is catching up.',
      detail: '34 periods are still to run, from 2026-12-01, and it is running now.',
    },
  ]);
  expect(await pageOf(made)).toMatchObject({ headline: 'It is catching up.', label: 'Catching up' });
});

test('a page keeps the success that a failed force repeated, tells of a paused job, and plans no run for a store that has left', async () => {
  const made = scene({ stores: ['a', 'b'], run: () => made.calls.length === 3 && refuse() });
  await made.tickThrough(TODAY, TODAY + DAY);
  await made.world.clock.run({ time: TODAY + HOUR });
  await made.operate((job) => runStore(job, 'a', { force: true }));
  expect((await pageOf(made)).detail).toBe(
    'That run repeated one that had succeeded on Mon 4 Jan 2027, 00:00 UTC.',
  );
  made.world.stores = ['a'];
  await made.tickThrough(TODAY + DAY, TODAY + 2 * DAY);
  expect((await pageOf(made, 'b')).next).toBe('No further run is planned.');

  await made.operate((job) => runStore(job, 'a', { period: '2027-01-04' }));
  await made.operate(pause);
  expect(await pageOf(made)).toMatchObject({
    headline: 'Nothing has failed for it, but the job is paused.',
    next: 'The whole job is paused, and runs no store until it is resumed.',
    label: 'Job paused',
  });
});

test("a store's page tells of a pending resync, and of a pause and its end", async () => {
  const made = scene({ stores: ['a'] });
  await made.runSlot();
  await made.operate((job) => resync(job, 'a', { since: TODAY - DAY }));
  expect(await pageOf(made)).toMatchObject({
    headline: 'Nothing has failed.',
    detail: expect.stringContaining('has not finished. It reads everything from Sun 3 Jan 2027, 00:00 UTC.'),
  });
  await made.operate((job) => pauseStore(job, 'a', { reason: 'moving house', until: TODAY + 2 * DAY }));
  expect(await pageOf(made)).toMatchObject({
    headline: 'This store is paused.',
    detail: expect.stringContaining('“moving house”'),
    next: 'The pause ends on Wed 6 Jan 2027, 00:00 UTC.',
  });
});

test("a store's page says that a request is late, and that it will still be served", async () => {
  const made = scene({ stores: ['a'], settings: { onDemand: { debounce: 10 * 60_000, concurrency: 2 } } });
  await made.runSlot();
  const store = await made.operate(async (job) => {
    await requestRun(job, 'a');
    return storeDetail({ ...job, clock: { ...job.clock, now: () => TODAY + HOUR } }, 'a');
  });
  expect(storeStory(store)).toEqual({
    headline: 'A run that was asked for is late.',
    detail: 'It was due on Mon 4 Jan 2027, 00:10 UTC. That is no fault of the store.',
    next: 'It is still in line, and runs when its turn comes.',
  });
});
