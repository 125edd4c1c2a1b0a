import { eraseStore } from '../../client/actions/erase.ts';
import { findRedriveTargets, redriveAndWait } from '../../client/actions/redrive.ts';
import { pause, resume } from '../../client/actions/pause.ts';
import { planRerun, rerun } from '../../client/actions/rerun.ts';
import { runStore } from '../../client/actions/run-store.ts';
import { skipPeriod } from '../../client/actions/skip.ts';
import { pauseStore, resumeStore } from '../../client/actions/steer.ts';
import { listFailures } from '../../client/views/failures.ts';
import { storeHistory } from '../../client/views/history.ts';
import { jobStatus } from '../../client/views/status.ts';
import { checkBillingStart } from '../../ledger/job/billing-start.ts';
import { readJobState } from '../../ledger/job/job-state.ts';
import { takeUpRun, withRun } from '../../ledger/store/transitions.ts';
import { amendRecord } from '../../ledger/store/write-record.ts';
import { PermanentFailure, RetryAfter, SkipStore } from '../../workflows/job/errors.ts';
import { systemClock } from '../../workflows/schedule/clock.ts';
import { DAY, formatTime, HOUR, slotAt } from '../../workflows/schedule/slots.ts';
import { billingScene } from './billing-scene.ts';
import { scene, TODAY } from './scene.ts';
import { Machine } from './world/machine.ts';
import { deployedJob } from './world/operator.ts';
import { World } from './world/world.ts';

const each = { periods: 'each', firstPeriod: '2027-01-01' } as const;
const spanOf = ({ start, end }) =>
  [start, end].map((time) => time.toISOString().slice(5, 16).replace('T00:00', '')).join(' ');

/** One account, whose charges go through `once`. A period fails after its charge while `failing` has its ID. */
function account(fields: object, options = {}, make = billingScene) {
  const [charges, failing, heard] = [[] as string[], new Set<string>(), [] as object[]];
  const made = make({
    job: { ...each, onFailure: (event) => void heard.push(event) },
    stores: [{ id: 'a', activeFrom: '2027-01-01', ...fields }],
    async run({ period, once }) {
      await once('charge', () => charges.push(spanOf(period)));
      if (failing.has(period.id)) throw new PermanentFailure('Declined');
    },
    ...options,
  });
  const { world, tickThrough, operate } = made;
  return {
    ...made,
    charges,
    failing,
    heard,
    edit: (change: object) => Object.assign(world.stores[0], change),
    /** Plays every tick up to the end of the date, with DynamoDB deleting what has expired. */
    through: async (date: string) => {
      for (let day = world.clock.now(); day < Date.parse(date) + DAY; day += DAY) {
        await tickThrough(day, Math.min(day + DAY, Date.parse(date) + DAY));
        world.dynamo.deleteExpired();
      }
    },
    history: () => operate((job) => storeHistory(job, 'a')),
    health: async () => (await operate(jobStatus)).health,
    force: (period?: string) => operate((job) => runStore(job, 'a', { period, force: true })),
  };
}

const anHourOn = ({ world }) => world.clock.run({ time: world.clock.now() + HOUR });
const redriveAll = async (job) => redriveAndWait(job, await findRedriveTargets(job));
const idsOf = (calls) => calls.map(({ period }) => period.id);

const adjustmentsIn = ({ runs }) =>
  runs
    .filter((run) => run.adjustment)
    .map(({ adjustment, since, until }) => [adjustment, since.slice(5, 13), until.slice(5, 13)]);

describe('a lifetime', () => {
  test('that ends at midnight on the first of a month does not owe that month', async () => {
    const { through, charges, health } = account({ every: 'month', activeUntil: new Date('2027-02-01') });
    await through('2027-03-03');
    expect(charges).toEqual(['01-01 02-01']);
    expect(await health()).toBe('healthy');
  });

  test("that starts in a month owes its share, under the whole month's ID and key", async () => {
    const [late, whole] = [
      account({ every: 'month', activeFrom: '2027-01-20' }),
      account({ every: 'month' }),
    ];
    for (const { through } of [late, whole]) await through('2027-02-01');
    expect(late.charges).toEqual(['01-20 02-01']);
    expect(late.calls).toMatchObject([
      {
        period: { id: '2027-01-01/P1M', share: 12 / 31, date: '2027-01-20' },
        idempotencyKey: whole.calls[0].idempotencyKey,
      },
    ]);
    expect(whole.calls[0].period.share).toBe(1);
  });

  test('that is cancelled during its trial owes nothing, and is no failure', async () => {
    const { through, calls, health } = account({
      every: 'month',
      activeFrom: '2027-01-20',
      activeUntil: '2027-01-10',
    });
    await through('2027-02-02');
    expect([calls, await health()]).toEqual([[], 'healthy']);
  });

  test('that ends in a month is due when it ends, and if it is then extended the rest has a name and key of its own', async () => {
    const { through, edit, charges, calls } = account({ every: 'month', activeUntil: '2027-01-10' });
    await through('2027-01-11');
    expect(charges).toEqual(['01-01 01-11']);
    edit({ activeUntil: null });
    await through('2027-02-01');
    expect(calls[1].period).toMatchObject({ id: '2027-01-11T00:00Z/2027-02-01T00:00Z', share: 21 / 31 });
    expect(calls[1].idempotencyKey).not.toBe(calls[0].idempotencyKey);
  });

  test('whose start moves on before it has begun owes nothing before the new date', async () => {
    const { through, edit, charges } = account({ activeFrom: '2027-01-05' });
    await through('2027-01-04');
    edit({ activeFrom: '2027-01-09' });
    await through('2027-01-10');
    expect(charges).toEqual(['01-09 01-10']);
  });

  test('whose mistaken start is corrected before anything is settled drops the failed period, and history says so', async () => {
    const { through, edit, calls, failing, history, health } = account({ activeFrom: '2026-12-01' });
    failing.add('2027-01-01');
    await through('2027-01-04');
    edit({ activeFrom: '2027-01-03' });
    await through('2027-01-05');
    expect(calls.map(({ period }) => period.id)).toEqual(['2027-01-01', '2027-01-03', '2027-01-04']);
    expect(adjustmentsIn(await history()).sort()).toEqual([
      ['dropped', '01-01T00', '01-02T00'],
      ['forgiven', '01-02T00', '01-03T00'],
    ]);
    expect(await health()).toBe('healthy');
  });

  test('that was billed and is reopened still owes its old part, up to when the move was seen', async () => {
    const { through, edit, charges } = account({ activeFrom: '2027-01-03' });
    await through('2027-01-04');
    edit({ activeFrom: '2027-01-08' });
    await through('2027-01-09');
    expect(charges.map((span) => span.slice(0, 11))).toEqual([
      '01-03 01-04',
      '01-04 01-05',
      '01-05 01-05',
      '01-08 01-09',
    ]);
  });

  test('whose end moves back shows the time that was billed in error', async () => {
    const { through, edit, history } = account({});
    await through('2027-01-04');
    edit({ activeUntil: '2027-01-01' });
    await through('2027-01-06');
    expect(adjustmentsIn(await history()).sort()).toEqual([
      ['billedInError', '01-02T00', '01-04T00'],
      ['forgiven', '01-04T00', '01-05T00'],
    ]);
  });

  test('that was billed and is reopened with its old end left in place fails by name', async () => {
    const { through, edit, operate, charges } = account({ activeUntil: '2027-01-01' });
    await through('2027-01-04');
    edit({ activeFrom: '2027-01-03' });
    await through('2027-01-05');
    expect(charges).toEqual(['01-01 01-02']);
    expect((await operate(listFailures)).groups).toMatchObject([
      { error: { message: expect.stringContaining('before activeFrom') }, stores: [{ storeId: 'a' }] },
    ]);
  });

  test.each([
    ['Asia/Tokyo', null],
    [null, 'America/Los_Angeles'],
    [null, 'Asia/Tokyo'],
  ])('that is over gains and loses nothing when its zone goes from %s to %s', async (timeZone, next) => {
    const { through, edit, charges, history } = account(
      { timeZone, activeUntil: '2027-01-02' },
      { settings: { buckets: 2 } },
    );
    await through('2027-01-04');
    edit({ timeZone: next });
    await through('2027-01-08');
    expect([charges.length, adjustmentsIn(await history())]).toEqual([2, []]);
  });

  test.each([
    [{ activeFrom: new Date(8.64e15) }, 0],
    [{ activeFrom: new Date(-8.64e15) }, 3],
    [{ activeFrom: '0001-01-01', activeUntil: '9999-12-31' }, 3],
    [{ activeUntil: new Date(8.64e15) }, 3],
    [{ activeUntil: new Date(-8.64e15) }, 0],
  ])('of %j counts as always or never', async (fields, count) => {
    const { through, charges, health } = account(
      { timeZone: 'Asia/Tokyo', ...fields },
      { settings: { buckets: 2 } },
    );
    await through('2027-01-04');
    expect([charges.slice(0, 3).length, await health()]).toEqual([count, 'healthy']);
  });
});

test('a period keeps its bounds and steps when the zone changes during a first attempt that then dies', async () => {
  const charges: string[] = [];
  const { world, machine, through, edit } = account(
    { activeFrom: '2027-01-03' },
    {
      settings: { buckets: 2 },
      async run({ period, once, attempt }, invocation) {
        await once('charge', () => charges.push(spanOf(period)));
        if (attempt === 1 && charges.length === 1) {
          await invocation.sleep(60_000).then(() => invocation.exit());
        }
      },
    },
  );
  await machine.start({ storeId: 'a' });
  await world.clock.run({ time: TODAY + 10_000 });
  edit({ timeZone: 'America/New_York' });
  await machine.start({ storeId: 'a' });
  await through('2027-01-04');
  expect(charges.slice(0, 1)).toEqual(['01-03 01-04']);
  expect(charges.filter((span) => span.startsWith('01-03'))).toHaveLength(1);
});

test('a dropped period does not lend its steps to another part of its month', async () => {
  const { through, edit, failing, charges } = account({ every: 'month', activeUntil: '2027-01-02' });
  failing.add('2027-01-01/P1M');
  await through('2027-01-04');
  edit({ activeUntil: '2026-12-30' });
  await through('2027-01-05');
  edit({ activeFrom: '2027-01-20', activeUntil: null });
  await through('2027-02-01');
  expect(charges).toEqual(['01-01 01-03', '01-20 02-01']);
});

test('a dropped period that is owed again comes back as it was, so that no part of it is charged twice', async () => {
  const { through, edit, failing, charges } = account({ activeFrom: '2027-01-03' });
  failing.add('2027-01-03');
  await through('2027-01-04');
  edit({ activeUntil: '2027-01-01' });
  await through('2027-01-05');
  failing.clear();
  edit({ activeUntil: null, activeFrom: '2027-01-02T12:00Z' });
  await through('2027-01-06');
  expect(charges).toEqual(['01-03 01-04', '01-02T12:00 01-03', '01-04 01-05', '01-05 01-06']);
});

test('a dropped part of a day keeps its bounds when the whole day is owed again', async () => {
  const { through, edit, failing, charges } = account({ activeFrom: '2027-01-03T12:00Z' });
  failing.add('2027-01-03');
  await through('2027-01-04');
  edit({ activeUntil: '2027-01-01' });
  await through('2027-01-05');
  failing.clear();
  edit({ activeUntil: null, activeFrom: '2027-01-03' });
  await through('2027-01-06');
  expect(charges).toEqual(['01-03T12:00 01-04', '01-03 01-03T12:00', '01-04 01-05', '01-05 01-06']);
});

test('a first period that was dropped is not charged again after a change of zone', async () => {
  const { through, edit, failing, charges } = account(
    { activeFrom: '2026-12-01' },
    { settings: { buckets: 2 } },
  );
  failing.add('2027-01-01');
  await through('2027-01-04');
  edit({ activeUntil: '2026-11-01', timeZone: 'America/New_York' });
  await through('2027-01-05');
  failing.clear();
  edit({ activeUntil: null });
  await through('2027-01-06');
  expect(charges.slice(0, 2)).toEqual(['01-01 01-02', '01-02 01-02T05:00']);
});

test('a dropped period is not charged again when its store is erased and returns', async () => {
  const { world, through, edit, failing, charges, operate } = account({ activeFrom: '2027-01-03' });
  failing.add('2027-01-03');
  await through('2027-01-04');
  edit({ activeUntil: '2027-01-01' });
  await through('2027-01-05');
  const [store] = world.stores.splice(0);
  await operate((job) => eraseStore(job, 'a'));
  failing.clear();
  world.stores.push({ ...store, activeUntil: null });
  await through('2027-01-06');
  expect(charges).toEqual(['01-03 01-04', '01-04 01-05', '01-05 01-06']);
});

test('a period that erase has settled makes a later activeFrom no correction', async () => {
  const { world, through, edit, failing, charges, operate } = account({ activeFrom: '2027-01-03' });
  failing.add('2027-01-03');
  await through('2027-01-04');
  const [store] = world.stores.splice(0);
  expect(await operate((job) => eraseStore(job, 'a'))).toMatchObject({ forgiven: 1 });
  world.stores.push(store);
  await operate((job) => runStore(job, 'a'));
  edit({ activeFrom: '2027-01-05' });
  await through('2027-01-06');
  expect(charges).toEqual(['01-03 01-04', '01-04 01-05', '01-05 01-06']);
});

test("a force of a slot leaves an operator's write-off alone", async () => {
  const { world, through, failing, operate, runSlot, calls } = account({ activeFrom: '2027-01-03' });
  failing.add('2027-01-03');
  await through('2027-01-04');
  await operate((job) => skipPeriod(job, 'a', { period: '2027-01-03' }));
  await world.clock.run({ time: world.clock.now() + HOUR });
  await runSlot({ at: '2027-01-04T00:00:00Z', force: true });
  expect(calls).toHaveLength(1);
});

test('a force with no period leaves a write-off alone', async () => {
  const { through, failing, operate, force, calls } = account({});
  failing.add('2027-01-03');
  await through('2027-01-04');
  await operate((job) => skipPeriod(job, 'a', { period: '2027-01-03' }));
  await force();
  expect(calls.at(-1)!.period.id).toBe('2027-01-02');
});

test("a run that failed under 'latest' is no failure once its slot has been redriven under 'each'", async () => {
  const { through, world, failing, operate, health } = account({}, { job: {} });
  failing.add('2027-01-04');
  await through('2027-01-04');
  world.job = { ...each, firstPeriod: '2027-01-05' };
  await through('2027-01-06');
  await operate(async (job) => redriveAndWait(job, await findRedriveTargets(job)));
  expect(await health()).toBe('healthy');
});

test("an account is healthy under 'each', although a run of it had failed under 'latest'", async () => {
  const { through, world, failing, history } = account({}, { job: {} });
  failing.add('2027-01-04');
  await through('2027-01-04');
  expect((await history()).state).toBe('failing');
  world.job = { ...each, firstPeriod: '2027-01-05' };
  await through('2027-01-06');
  expect((await history()).state).toBe('healthy');
});

test('billing goes on when the last roster is gone', async () => {
  const { through, world, charges } = account({ activeFrom: '2027-01-03' });
  await through('2027-01-04');
  world.files.clear();
  await through('2027-01-05');
  expect(charges).toEqual(['01-03 01-04', '01-04 01-05']);
});

test('a store that is run by name is charged for a period that has ended since its slot began', async () => {
  const { through, world, edit, operate, charges } = account({ activeFrom: '2027-01-03' });
  await through('2027-01-04');
  await world.clock.run({ time: TODAY + 12 * HOUR });
  edit({ activeUntil: '2027-01-04T11:00Z' });
  await operate((job) => runStore(job, 'a'));
  expect(charges).toEqual(['01-03 01-04', '01-04 01-04T11:00']);
});

test('a store that is run by name is charged up to now if that run is the first to see its start move on', async () => {
  const { world, through, edit, operate, charges } = account({ activeFrom: '2027-01-03' });
  await through('2027-01-04');
  await world.clock.run({ time: TODAY + 6 * HOUR });
  edit({ activeFrom: '2027-02-01' });

  expect(await operate((job) => runStore(job, 'a'))).toMatchObject({ succeeded: 1 });
  expect(charges).toEqual(['01-03 01-04', '01-04 01-04T06:00']);
});

test('a store that is run by name counts no success if its period is dropped meanwhile', async () => {
  let attempts = 0;
  const { world, through, edit, operate, runSlot } = account(
    { activeFrom: '2027-01-03' },
    {
      run() {
        throw ++attempts === 1 ? new PermanentFailure('Declined') : new RetryAfter(3600);
      },
    },
  );
  await through('2027-01-04');
  const named = operate(async (job) => {
    const outcome = runStore(job, 'a', { period: '2027-01-03' });
    await world.clock.sleep(HOUR / 2);
    edit({ activeFrom: '2027-02-01' });
    await runSlot();
    return outcome;
  });

  expect(await named).toMatchObject({ state: 'green', succeeded: 0, upToDate: 1 });
  expect(attempts).toBe(2);
});

test('a store that is run by name tells how its period ended, however long ago that was', async () => {
  const { through, operate } = account(
    {},
    {
      run({ period }) {
        if (period.id === '2027-01-02') throw new SkipStore('On trial');
      },
    },
  );
  await through('2027-01-30');
  const run = (period: string) => operate((job) => runStore(job, 'a', { period }));

  expect(await run('2027-01-02')).toMatchObject({ succeeded: 0, skipped: 1, alreadyDone: 1 });
  expect(await run('2027-01-03')).toMatchObject({ succeeded: 1, skipped: 0, alreadyDone: 1 });
});

describe('a force', () => {
  test('of a slot redoes only what that slot settled, and leaves a closed account alone', async () => {
    const { through, runSlot, calls, world } = account({ activeUntil: '2027-01-03' });
    world.stores.push({ id: 'b', activeFrom: '2027-02-10' });
    await through('2027-02-17');
    calls.length = 0;
    await runSlot({ force: true });
    await runSlot({ at: '2027-02-12', force: true });
    expect(calls.map(({ storeId, period }) => `${storeId} ${period.id}`)).toEqual([
      'b 2027-02-16',
      'b 2027-02-11',
    ]);
  });

  test('is refused once the steps may have expired, even after retention is raised', async () => {
    const { through, force, world, charges, operate } = account(
      { activeUntil: '2027-01-01' },
      { settings: { retention: 3 * DAY } },
    );
    await through('2027-01-10');
    world.settings = { ...world.settings, retention: 35 * DAY };
    await expect(force('2027-01-01')).rejects.toThrow('could charge twice');
    expect(await operate((job) => planRerun(job, world.codeVersion))).toMatchObject({ runs: 0 });
    expect(charges).toHaveLength(1);
  });

  test('of a period that is past retention does not run the rest of its day in its place', async () => {
    const { through, edit, force, charges } = account(
      { activeUntil: '2027-01-03T06:00:00Z' },
      { settings: { retention: 3 * DAY } },
    );
    await through('2027-01-10');
    edit({ activeUntil: '2027-01-04T00:00:00Z' });
    const rest = '2027-01-03T06:00Z/2027-01-04T00:00Z';

    await expect(force('2027-01-03')).rejects.toThrow(`name it as ${rest}`);
    expect(charges.at(-1)).toBe('01-03 01-03T06:00');
    expect(await force(rest)).toMatchObject({ state: 'green', succeeded: 1 });
    await expect(force('2027-01-03')).rejects.toThrow('longer ago than retention');
    expect(charges.slice(-2)).toEqual(['01-03 01-03T06:00', '01-03T06:00 01-04']);
  });

  test('that fails on the last day of retention and is mended days later charges once', async () => {
    const { through, force, failing, charges, health } = account({ activeUntil: '2027-01-01' });
    await through('2027-02-07');
    failing.add('2027-01-01');
    expect(await force('2027-01-01')).toMatchObject({ state: 'red' });
    await through('2027-02-11');
    failing.clear();
    await through('2027-02-12');
    expect([charges, await health()]).toEqual([['01-01 01-02'], 'healthy']);
  });

  test("keeps a period's steps, whichever write reopens it", async () => {
    const { world, through, record, charges, history } = account(
      { activeUntil: '2027-01-01' },
      { settings: { retention: 3 * DAY } },
    );
    await through('2027-01-04');
    const [{ period }] = (await record('a')).runs;
    const round = { key: 'forced', slot: slotAt(TODAY, world.settings), each: true } as const;
    await amendRecord(world.direct, 'a', {}, (stored) =>
      withRun(stored, takeUpRun(stored, period, round, world.clock.now()), round.slot),
    );
    await world.clock.run({ time: TODAY + 10 * DAY });
    world.dynamo.deleteExpired();
    await through('2027-01-14');

    expect((await history()).runs).toMatchObject([{ period: '2027-01-01', outcome: 'succeeded' }]);
    expect(charges).toEqual(['01-01 01-02']);
  });

  test('and a stuck period do not hold each other up', async () => {
    const { through, force, failing, calls, operate, world } = account({});
    failing.add('2027-01-03');
    await through('2027-01-04');
    calls.length = 0;
    expect(await force('2027-01-02')).toMatchObject({ state: 'green', alreadyDone: 0 });
    const outcomes = await operate(async (job) =>
      rerun(job, await planRerun(job, world.codeVersion, world.clock.now())),
    );
    expect(outcomes.map(({ state }) => state)).toEqual(['green', 'green', 'red']);
    failing.clear();
    failing.add('2027-01-01');
    await force('2027-01-01');
    await through('2027-01-05');
    expect(calls.map(({ period }) => period.id.slice(8)).join(' ')).toBe('02 01 02 03 01 01 03 04');
  });

  test('finds its period by name after a change of zone, with the share that it had', async () => {
    const { through, edit, force, calls } = account(
      { timeZone: 'Asia/Kolkata' },
      { settings: { buckets: 24 } },
    );
    await through('2027-01-05');
    edit({ timeZone: 'Asia/Karachi' });
    await through('2027-01-07');
    const bridge = calls.find(({ period }) => period.share !== 1)!.period;
    expect(bridge.share).toBeCloseTo(1 / 48);
    const before = calls.find(({ period }) => +period.end === +bridge.start)!.period;
    edit({ every: 'week' });
    for (const period of [before, bridge]) {
      await force(period.id);
      expect(calls.at(-1)!.period).toEqual(period);
    }
  });

  test('that has failed can be written off', async () => {
    const { through, force, failing, operate, health } = account({});
    await through('2027-01-04');
    failing.add('2027-01-02');
    await force('2027-01-02');
    await operate((job) => skipPeriod(job, 'a', { period: '2027-01-02' }));
    expect(await health()).toBe('healthy');
  });
});

describe('a halt', () => {
  test('comes before any charge when firstPeriod is earlier than the ledger, and resume alone does not lift it', async () => {
    const { through, operate, charges, runSlot, health } = account({}, {}, scene);
    await through('2027-01-05');
    await operate(pause);
    expect(await operate(resume)).toMatchObject({ halt: { remedy: expect.stringContaining('--bill-from') } });
    expect(await runSlot()).toMatchObject({
      error: 'JobHalted',
      cause: expect.stringContaining('--bill-from'),
    });
    expect(await operate((job) => runStore(job, 'a'))).toMatchObject({
      state: 'red',
      error: { name: 'JobHalted' },
    });
    expect([charges, await health()]).toEqual([[], 'halted']);
    expect(await operate(listFailures)).toMatchObject({
      halt: { reason: expect.stringContaining('2027-01-04') },
    });

    const resumed = await operate((job) => resume(job, { billFrom: ' 2027-01-03' }));
    expect(resumed).toMatchObject({
      billsFrom: '2027-01-03',
      passedOver: [formatTime(TODAY), formatTime(TODAY + DAY)],
    });
    await through('2027-01-06');
    expect(charges).toEqual(['01-03 01-04', '01-04 01-05', '01-05 01-06']);
  });

  test('comes at midnight although the clock is behind, and a task from just before does not lift it', async () => {
    const { world } = account({}, {}, scene);
    const job = { periods: 'each', firstPeriod: '2027-01-03' } as const;
    const known = await readJobState(world.direct.table);
    const checkAt = (startedAt: number) =>
      checkBillingStart(
        { ...world.direct, clock: { ...systemClock, now: () => TODAY - 50 } },
        job,
        known,
        startedAt,
      );

    expect((await checkAt(TODAY)).billingHalt).toBeDefined();
    expect(await checkAt(TODAY - 100)).toMatchObject({
      billingSince: '2027-01-04',
      billingHalt: { at: TODAY - 50 },
    });
  });

  test('is lifted by a deploy with a late enough firstPeriod', async () => {
    const { through, world, charges, operate } = account({}, {}, scene);
    await through('2027-01-04');
    world.job = { ...each, firstPeriod: '2027-01-04' };
    await through('2027-01-05');
    expect([charges, (await operate(jobStatus)).halt]).toEqual([['01-04 01-05'], undefined]);
  });

  test("follows days under 'latest', which are then not charged again", async () => {
    const { through, world, charges, operate, health } = account({});
    await through('2027-01-04');
    world.job = {};
    await through('2027-01-07');
    world.job = each;
    charges.length = 0;
    await through('2027-01-08');
    expect([charges, await health()]).toEqual([[], 'halted']);
    await operate((job) => resume(job, { billFrom: '2027-01-08' }));
    await through('2027-01-09');
    expect(charges).toEqual(['01-08 01-09']);
  });

  test.each([
    [each, '04/01/2027', 'year-month-day'],
    [each, '2072-01-04', 'no later than'],
    [{}, '2027-01-04', 'bills nothing'],
  ])('a bad date to bill from changes nothing: %j, %s', async (job, billFrom, why) => {
    const { operate } = scene({ job });
    await operate(pause);
    await expect(operate((deployed) => resume(deployed, { billFrom }))).rejects.toThrow(why);
    expect((await operate(jobStatus)).pausedAt).toBeDefined();
  });
});

test('a store that leaves the source while it owes fails in its next slot, and onFailure hears', async () => {
  const { through, world, heard } = account({ label: 'Acme' });
  await through('2027-01-04');
  const failed: number[] = [];
  world.on('published', ({ StoresFailed }) => StoresFailed && failed.push(StoresFailed));
  world.stores = [];
  await through('2027-01-06');
  expect(failed).toEqual([1, 1]);
  expect(heard).toMatchObject(
    [1, 2].map((failedInARow) => ({ label: 'Acme', failedInARow, error: { name: 'StoreLeftWhileOwing' } })),
  );
});

test("a period that had failed can be written off after the job has moved to 'latest'", async () => {
  const { through, world, failing, operate, health } = account({});
  failing.add('2027-01-02');
  await through('2027-01-04');
  world.job = {};
  await through('2027-01-05');
  await operate((job) => skipPeriod(job, 'a', { period: '2027-01-02' }));
  expect(await health()).toBe('healthy');
});

test('onFailure hears each length of a streak, although one pass is aborted', async () => {
  const heard: number[] = [];
  const { world, machine, tickThrough, callsOf } = scene({
    stores: ['bad', 'slow'],
    job: { onFailure: ({ failedInARow }) => void heard.push(failedInARow) },
    run: ({ storeId }, { sleep }) =>
      storeId === 'bad' ? Promise.reject(new PermanentFailure('No')) : sleep(60_000),
  });
  await tickThrough(TODAY, TODAY + 2 * DAY);
  await world.clock.run({ time: TODAY + 2 * DAY });
  const arn = await machine.tick(TODAY + 2 * DAY);
  await world.clock.run({ time: TODAY + 2 * DAY + 30_000 });
  await machine.abort(arn);
  await tickThrough(TODAY + 3 * DAY, TODAY + 4 * DAY);
  expect([callsOf('bad').length, heard]).toEqual([4, [1, 2, 3, 4]]);
});

test('a force outlasts a pause of the store that comes during its round', async () => {
  const run = (_, { sleep }) => sleep(20_000);
  const { world, machine, through, operate, calls } = account({}, { run });
  await through('2027-01-04');
  await world.clock.run({ time: world.clock.now() + HOUR });
  const arn = await machine.start({ at: '2027-01-04T00:00:00Z', force: true });
  await world.clock.run({ time: world.clock.now() + 10_000 });
  await operate((job) => pauseStore(job, 'a'));
  await machine.end(arn);
  await operate((job) => resumeStore(job, 'a'));
  await through('2027-01-06');
  expect(calls.filter(({ period }) => period.id === '2027-01-03')).toHaveLength(2);
});

test('a date to bill from holds for a round that has begun', async () => {
  let tries = 0;
  const run = () => ++tries === 1 && Promise.reject(new RetryAfter(3600));
  const { world, machine, operate, calls } = account({}, { run });
  const arn = await machine.tick(TODAY);
  await world.clock.run({ time: TODAY + HOUR / 6 });
  await operate((job) => resume(job, { billFrom: '2027-01-03' }));
  expect(await machine.end(arn)).toMatchObject({ status: 'SUCCEEDED' });
  expect(idsOf(calls.slice(1))).toEqual(['2027-01-03']);
});

test('a date to bill from holds for the redrive of a round that was stopped before it', async () => {
  const run = ({ period }, { sleep }) =>
    period.id === '2027-01-01' && sleep(20_000).then(() => Promise.reject(new Error('503')));
  const { world, machine, operate, calls } = account({}, { run });
  const arn = await machine.tick(TODAY);
  await world.clock.run({ time: TODAY + 10_000 });
  await machine.abort(arn);
  await anHourOn({ world });
  await operate((job) => resume(job, { billFrom: '2027-01-03' }));
  expect(await operate(redriveAll)).toMatchObject([{ state: 'green' }]);
  expect(idsOf(calls.slice(1))).toEqual(['2027-01-03']);
});

test('an earlier firstPeriod that is deployed in mid-round bills nothing unasked', async () => {
  let tries = 0;
  const { world, machine, tickThrough, callsOf } = scene({
    job: { ...each, firstPeriod: '2027-01-04' },
    stores: [
      { id: 'a', activeFrom: '2026-12-01' },
      { id: 'b', activeFrom: '2026-12-01', every: 'month' },
    ],
    run: () => ++tries === 1 && Promise.reject(new RetryAfter(3600)),
  });
  await tickThrough(TODAY, TODAY + HOUR);
  await world.clock.run({ time: TODAY + DAY });
  const arn = await machine.tick(TODAY + DAY);
  await world.clock.run({ time: TODAY + DAY + HOUR / 6 });
  world.job = { ...each, firstPeriod: '2026-12-01' };
  expect(await machine.end(arn)).toMatchObject({ error: 'JobHalted' });
  expect(callsOf('b')).toEqual([]);
});

test('a force with no period runs only what is owed', async () => {
  const one = account({});
  one.failing.add('2027-01-03');
  await one.through('2027-01-04');
  one.failing.clear();
  await anHourOn(one);
  await one.force();
  expect(idsOf(one.calls.slice(3))).toEqual(['2027-01-03']);
});

test('a force outlasts the pause of a store with a bad field', async () => {
  const one = account({});
  await one.through('2027-01-04');
  await one.operate((job) => pauseStore(job, 'a'));
  one.edit({ timeZone: 'Pacific Time' });
  await anHourOn(one);
  await one.runSlot({ at: '2027-01-04T00:00:00Z', force: true });
  one.edit({ timeZone: null });
  await one.operate((job) => resumeStore(job, 'a'));
  await one.through('2027-01-06');
  expect(idsOf(one.calls).filter((id) => id === '2027-01-03')).toHaveLength(2);
});

test('a force that met a bad field is done by the redrive', async () => {
  const one = account({});
  await one.through('2027-01-06');
  await anHourOn(one);
  one.edit({ timeZone: 'Pacific Time' });
  expect(await one.force('2027-01-02')).toMatchObject({ state: 'red' });
  one.edit({ timeZone: null });
  await one.operate(redriveAll);
  expect(idsOf(one.calls.slice(5))).toEqual(['2027-01-02']);
});

test('a redrive runs a failed period that ended after its slot began', async () => {
  const one = account({ activeFrom: '2027-01-03' }, { settings: { buckets: 24 } });
  await one.through('2027-01-04');
  await one.world.clock.run({ time: TODAY + DAY + 11.5 * HOUR });
  one.edit({ activeUntil: '2027-01-05T11:20Z' });
  one.failing.add('2027-01-05');
  expect(await one.operate((job) => runStore(job, 'a'))).toMatchObject({ state: 'red' });
  one.failing.clear();
  await anHourOn(one);
  await one.operate(redriveAll);
  expect(await one.operate(findRedriveTargets)).toEqual([]);
});

describe('a follower', () => {
  function withFollower(leader, job: object = each) {
    const { world: first } = leader;
    const runs: string[] = [];
    const world = new World({
      beside: first,
      settings: { ...first.settings, jobName: 'second', after: 'sync' },
      job,
      run: ({ period }) => void runs.push(spanOf(period)),
    });
    Object.defineProperty(world, 'stores', { get: () => first.stores });
    const machine = new Machine(world);
    const operate = (operation) => leader.operate(() => operation(deployedJob(machine)));
    return { world, runs, operate };
  }

  function declining({ world }, id: string) {
    const { run } = world;
    world.run = (context, invocation) =>
      context.period.id === id ? Promise.reject(new PermanentFailure('No')) : run(context, invocation);
    return () => (world.run = run);
  }

  test('forgives its stuck period before the date to bill from', async () => {
    const leader = account({});
    const follower = withFollower(leader);
    const mend = declining(follower, '2027-01-02');
    await leader.through('2027-01-04');
    await follower.operate((job) => resume(job, { billFrom: '2027-01-04' }));
    mend();
    await leader.through('2027-01-05');
    expect(follower.runs).toEqual(['01-01 01-02', '01-04 01-05']);
  });

  test('writes off all that a store which has left owes', async () => {
    const leader = account({});
    const follower = withFollower(leader);
    const { world, runs, operate } = follower;
    const { listStores } = world;
    declining(follower, '2027-01-03');
    await leader.through('2027-01-04');
    world.listStores = async () => [];
    await leader.through('2027-01-08');
    expect(await operate((job) => skipPeriod(job, 'a', { period: '2027-01-03' }))).toMatchObject({
      closed: true,
    });
    world.listStores = listStores;
    await leader.through('2027-01-09');
    expect(runs.slice(2)).toEqual(['01-08 01-09']);
  });

  test('writes off a period that its leader dropped, for a store that has left', async () => {
    const leader = account({ activeFrom: '2027-01-03' });
    const { world, operate } = withFollower(leader);
    leader.failing.add('2027-01-03');
    await leader.through('2027-01-04');
    leader.edit({ activeUntil: '2027-01-01' });
    world.listStores = async () => [];
    await leader.through('2027-01-05');
    await operate((job) => skipPeriod(job, 'a', { period: '2027-01-03' }));
    expect((await operate(listFailures)).failed).toBe(0);
  });

  test('follows a forced backlog as far as its leader got', async () => {
    const leader = account({});
    const { runs } = withFollower(leader);
    leader.failing.add('2027-01-01');
    await leader.through('2027-01-04');
    leader.failing.clear();
    leader.failing.add('2027-01-02');
    await anHourOn(leader);
    await leader.force();
    await leader.world.clock.run();
    expect(runs).toEqual(['01-01 01-02']);
  });

  test('forces no other period in place of one that it wrote off', async () => {
    const leader = account({ activeUntil: '2027-01-03' });
    const { runs, operate } = withFollower(leader);
    leader.failing.add('2027-01-03');
    await leader.through('2027-01-05');
    await operate((job) => skipPeriod(job, 'a', { period: '2027-01-03' }));
    leader.failing.clear();
    await anHourOn(leader);
    await leader.force();
    await leader.world.clock.run();
    expect(runs).toEqual(['01-01 01-02', '01-02 01-03']);
  });

  test('is mended after a rerun, in its pause, of a period that it wrote off', async () => {
    const leader = account({ activeFrom: '2027-01-03' });
    const { runs, operate } = withFollower(leader);
    await operate(pause);
    await leader.through('2027-01-04');
    await operate((job) => skipPeriod(job, 'a', { period: '2027-01-03' }));
    await anHourOn(leader);
    await leader.operate(async (job) => rerun(job, await planRerun(job, 'first')));
    await leader.world.clock.run();
    await operate(resume);
    await operate(redriveAll);
    expect([runs, await operate(findRedriveTargets)]).toEqual([[], []]);
  });

  test("keeps its write-off through its leader's rerun", async () => {
    const leader = account({ activeFrom: '2027-01-03' });
    const { runs, operate } = withFollower(leader);
    await operate(pause);
    await leader.through('2027-01-04');
    await operate((job) => skipPeriod(job, 'a', { period: '2027-01-03' }));
    await operate(resume);
    await anHourOn(leader);
    expect(await leader.operate(async (job) => rerun(job, await planRerun(job, 'first')))).toHaveLength(1);
    await leader.world.clock.run();
    expect(runs).toEqual([]);
  });

  test('goes on while a forced period of its leader is stuck, and runs that once it has succeeded', async () => {
    const leader = account({});
    const { runs } = withFollower(leader);
    await leader.through('2027-01-04');
    leader.failing.add('2027-01-02');
    await anHourOn(leader);
    await leader.force('2027-01-02');
    await leader.through('2027-01-08');
    expect(runs).toEqual(leader.charges);
    leader.failing.clear();
    await leader.through('2027-01-09');
    expect(runs.slice(-2)).toEqual(['01-02 01-03', '01-08 01-09']);
  });

  test("redoes all of a forced slot's periods, though its leader is stuck in the first", async () => {
    const leader = account({});
    const { runs } = withFollower(leader);
    await leader.through('2027-01-04');
    leader.failing.add('2027-01-01');
    await anHourOn(leader);
    await leader.runSlot({ at: '2027-01-04T00:00:00Z', force: true });
    await leader.world.clock.run();
    expect(runs.slice(3)).toEqual(['01-02 01-03', '01-03 01-04']);
  });

  test('forces nothing for a period that it never had', async () => {
    const leader = account({});
    const { runs } = withFollower(leader, { ...each, firstPeriod: '2027-01-04' });
    await leader.through('2027-01-05');
    await anHourOn(leader);
    await leader.force('2027-01-02');
    await leader.world.clock.run();
    expect(runs).toEqual(['01-04 01-05']);
  });

  test.each(['2027-01-04', '2027-01-05'])(
    "redoes a period that it settled late when the leader's slot of %s is forced",
    async (date) => {
      const leader = account({ activeFrom: '2027-01-03' });
      const { runs, operate } = withFollower(leader);
      // In the second case the follower has been waiting for the leader since the day before.
      if (date === '2027-01-05') {
        leader.failing.add('2027-01-03');
        await leader.through('2027-01-04');
        leader.failing.clear();
      }
      await operate(pause);
      await leader.through(date);
      await operate(resume);
      await leader.through('2027-01-06');
      await anHourOn(leader);
      await leader.runSlot({ at: date, force: true });
      await leader.world.clock.run();
      expect(runs.filter((span) => span === '01-03 01-04')).toHaveLength(2);
    },
  );

  test('runs nothing that its leader wrote off for a store that had left', async () => {
    const leader = account({});
    const { runs, operate } = withFollower(leader);
    await leader.through('2027-01-04');
    const { stores } = leader.world;
    leader.world.stores = [];
    await leader.through('2027-01-09');
    await leader.operate((job) => skipPeriod(job, 'a', { period: '2027-01-04' }));
    leader.world.stores = stores;
    await leader.through('2027-01-11');
    expect(runs).toEqual(['01-01 01-02', '01-02 01-03', '01-03 01-04', '01-09 01-10', '01-10 01-11']);
    expect(runs).toEqual(leader.charges);
    expect((await operate(jobStatus)).health).toBe('healthy');
  });

  test('runs a period that its leader had skipped, once a force of the slot has made that succeed', async () => {
    let isFrozen = true;
    const run = () => isFrozen && Promise.reject(new SkipStore('Frozen'));
    const leader = account({ activeFrom: '2027-01-03' }, { run });
    const { runs } = withFollower(leader);
    await leader.through('2027-01-04');
    expect(runs).toEqual([]);
    isFrozen = false;
    await leader.world.clock.run({ time: leader.world.clock.now() + HOUR });
    await leader.runSlot({ at: '2027-01-04T00:00:00Z', force: true });
    expect(runs).toEqual(['01-03 01-04']);
  });

  test('that is behind catches up in one invocation, and passes over what its leader skipped', async () => {
    const run = ({ period }) => period.id === '2027-01-06' && Promise.reject(new SkipStore('Frozen'));
    const leader = account({}, { run });
    const { world, runs, operate } = withFollower(leader);
    await leader.through('2027-01-04');
    await operate(pause);
    await leader.through('2027-01-09');
    await operate(resume);
    let invocations = 0;
    world.on('invoked', ({ name }) => (invocations += Number(name === 'run')));
    await leader.through('2027-01-10');
    expect(runs.slice(3)).toEqual([
      '01-04 01-05',
      '01-05 01-06',
      '01-07 01-08',
      '01-08 01-09',
      '01-09 01-10',
    ]);
    expect(invocations).toBe(2);
  });

  test('does not start before a leader whose firstPeriod is later', async () => {
    const leader = account({}, { job: { ...each, firstPeriod: '2027-01-03' } });
    const { runs } = withFollower(leader);
    await leader.through('2027-01-05');
    expect(runs).toEqual(['01-03 01-04', '01-04 01-05']);
  });

  test("that lags while the zone changes has its leader's bounds", async () => {
    const leader = account({ timeZone: 'Asia/Kolkata' }, { settings: { buckets: 2 } });
    const { runs, operate } = withFollower(leader);
    await leader.through('2027-01-04');
    await operate(pause);
    await leader.through('2027-01-06');
    leader.edit({ timeZone: 'America/New_York' });
    await leader.through('2027-01-09');
    await operate(resume);
    await leader.through('2027-01-10');
    expect(runs).toEqual(leader.charges);
  });

  test("fails by name where its leader's rows have expired, until that is written off", async () => {
    const leader = account({}, { settings: { retention: 3 * DAY } });
    const { runs, operate } = withFollower(leader);
    await operate(pause);
    await leader.through('2027-01-25');
    await operate(resume);
    await leader.through('2027-01-26');
    const [{ error, stores }] = (await operate(listFailures)).groups;
    expect([runs, error.name]).toEqual([[], 'LeaderOutcomeUnknown']);
    await operate((job) => skipPeriod(job, 'a', { period: stores[0].period }));
    await operate((job) => runStore(job, 'a'));
    expect(runs.length).toBeGreaterThan(2);
    expect(runs).toEqual(leader.charges.slice(-runs.length));
  });

  test('that is paused during a rerun shows it, and a redrive does it', async () => {
    const leader = account({ activeFrom: '2027-01-03' });
    const { runs, operate } = withFollower(leader);
    await leader.through('2027-01-04');
    await operate(pause);
    await leader.operate(async (job) => rerun(job, await planRerun(job, 'first')));
    await leader.world.clock.run();
    await operate(resume);
    await leader.through('2027-01-05');
    expect((await operate(jobStatus)).health).toBe('failing');
    await operate(async (job) => redriveAndWait(job, await findRedriveTargets(job)));
    expect([runs, (await operate(jobStatus)).health]).toEqual([
      ['01-03 01-04', '01-04 01-05', '01-03 01-04'],
      'healthy',
    ]);
  });

  test.each([each, {}])('runs again for the stores and periods of a rerun, under %j', async (job) => {
    const leader = account({ activeFrom: '2027-01-03' }, { job });
    const { runs } = withFollower(leader, job);
    await leader.through('2027-01-05');
    await leader.world.clock.run({ time: leader.world.clock.now() + HOUR });
    const plan = await leader.operate((deployed) => planRerun(deployed, 'first'));
    await leader.operate((deployed) => rerun(deployed, plan));
    await leader.world.clock.run();
    expect(plan.followers).toEqual(['second']);
    expect(runs.slice(2).sort()).toEqual(runs.slice(0, 2));
  });
});
