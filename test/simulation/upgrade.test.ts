import { join } from 'node:path';
import { eraseStore } from '../../client/actions/erase.ts';
import { resume } from '../../client/actions/pause.ts';
import { findRedriveTargets, redriveAndWait } from '../../client/actions/redrive.ts';
import { listFailures } from '../../client/views/failures.ts';
import { storeHistory } from '../../client/views/history.ts';
import { jobStatus } from '../../client/views/status.ts';
import * as presentErrors from '../../workflows/job/errors.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../../workflows/schedule/slots.ts';
import { RELEASES, releasedSource, type Release } from '../support/released.ts';
import { scene, storeIds, TODAY } from './scene.ts';
import { placesOf } from './traces.ts';

type Options = Parameters<typeof scene>[0];

/**
 * A job that runs in a release's own simulation, so that nothing of the present code has a part in what it stores.
 * @param optionsFor Gives the job, from the error classes of the code that is to run it.
 */
function deployed(release: Release, optionsFor: (errors: typeof presentErrors) => Options) {
  const load = (file: string) => require(join(releasedSource(release), file));
  const old = load('test/simulation/scene.ts').scene(optionsFor(load('workflows/errors.ts')));
  old.world.checkpointVersion = 'pages';

  /** Stops the job, waits for its Lambdas, and deploys the present code on the same table and bucket. */
  async function upgrade() {
    const { world, machine } = old;
    for (const suffix of release === '0.1.0' ? [''] : ['', '.on-demand']) {
      if (suffix && !world.settings.onDemand) continue;
      for (const { executionArn } of await machine.executions('RUNNING', suffix)) {
        await machine.abort(executionArn);
      }
    }
    await world.clock.run({ time: world.clock.now() + 16 * MINUTE });
    const now = new Date(world.clock.now()).toISOString();
    const stage = scene({ ...optionsFor(presentErrors), seed: 1000, now, stores: world.stores });
    for (const Item of world.dynamo.items()) stage.world.dynamo.answer('PutItem', { Item });
    for (const [key, body] of world.files) stage.world.files.set(key, body);
    Object.assign(stage.world, { codeVersion: 'upgraded', checkpointVersion: 'pages' });
    return stage;
  }
  return { old, load, upgrade };
}

const redrive = async (job) => redriveAndWait(job, await findRedriveTargets(job));

describe.each(RELEASES)('what %s has stored', (release) => {
  const KINDS = ['succeeds', 'slow', 'pages', 'fails', 'skips', 'dies'] as const;

  test.each([1, 2, 3, 4, 5, 6, 7, 8])(
    'opens whole after a stop in mid-slot: no success repeats and no window breaks (seed %i)',
    async (seed) => {
      const ids = storeIds(12);
      const successes: { storeId: string; period: string; since?: number; until: number }[] = [];
      let healed = false;
      const { old, upgrade } = deployed(release, ({ PermanentFailure, SkipStore }) => ({
        seed,
        stores: ids,
        settings: { timeout: 20 * SECOND, concurrency: 3, storesPerTask: [undefined, 3][seed % 2] },
        async *run({ storeId, period, since, until, checkpoint = 0, signal }, invocation) {
          const kind = healed ? 'succeeds' : KINDS[ids.indexOf(storeId) % KINDS.length];
          await invocation.sleep(kind === 'slow' ? 9000 : 500, signal);
          for (let page = Number(checkpoint); kind === 'pages' && page < 6; yield ++page) {
            await invocation.sleep(5000, signal);
          }
          if (kind === 'fails') throw new PermanentFailure('Revoked');
          if (kind === 'skips') throw new SkipStore('Frozen');
          if (kind === 'dies') await invocation.exit();
          successes.push({ storeId, period: period.id, since: since?.getTime(), until: until.getTime() });
          return { day: period.id };
        },
      }));
      await old.tickThrough(TODAY, TODAY + DAY);
      await old.world.clock.run({ time: TODAY + DAY });
      await old.machine.tick(TODAY + DAY);
      await old.world.clock.run({ time: TODAY + DAY + seed * 4 * SECOND });
      const { operate, tickThrough } = await upgrade();

      const failing = (await operate(listFailures)).groups
        .flatMap(({ stores }) => stores)
        .flatMap(({ period, storeId }) => (period === '2027-01-04' ? storeId : []));
      expect(failing.toSorted()).toEqual([3, 5, 9, 11].map((index) => ids[index]).toSorted());

      healed = true;
      expect((await operate(redrive)).map(({ state }) => state)).toEqual(['green', 'green']);
      await tickThrough(TODAY + 2 * DAY, TODAY + 3 * DAY);
      expect((await operate(jobStatus)).health).toBe('healthy');
      for (const id of ids) {
        const { runs } = await operate((job) => storeHistory(job, id));
        expect(runs.map(({ period }) => period)).toEqual(['2027-01-06', '2027-01-05', '2027-01-04']);
        const own = successes.filter(({ storeId }) => storeId === id).toSorted((a, b) => a.until - b.until);
        expect(own.map(({ period }) => ({ day: period }))).toEqual(
          runs.flatMap(({ outcome, result }) => (outcome === 'succeeded' ? [result] : [])).toReversed(),
        );
        // A window may go back further than it must, but never leaves a gap.
        expect(own.filter(({ since = 0 }, index) => since > (own[index - 1]?.until ?? 0))).toEqual([]);
        expect(own.at(-1)!.since).toBe(own.at(-2)?.until);
      }
    },
  );

  test('can be erased, from its rosters and reports too', async () => {
    const { old, upgrade } = deployed(release, ({ PermanentFailure }) => ({
      stores: release === '0.1.0' ? ['a', 'b'] : [{ id: 'a', label: 'Private Ltd' }, 'b'],
      run({ storeId, period }) {
        const word = storeId === 'a' ? 'private' : 'public';
        if (period.id === '2027-01-05') throw new PermanentFailure(`A ${word} error`);
        return `A ${word} result`;
      },
    }));
    await old.tickThrough(TODAY, TODAY + 2 * DAY);
    const { world, operate } = await upgrade();
    expect(placesOf(world, 'private')).toContainEqual(expect.stringMatching(/\.gz$/));
    world.stores = ['b'];
    await operate((job) => eraseStore(job, 'a'));
    expect(placesOf(world, 'private')).toEqual([]);
    expect(placesOf(world, 'public error')).toContainEqual(expect.stringMatching(/\.gz$/));
  });
});

test('a run of 0.2.0 goes on from its checkpoint, with its window, its key and its steps', async () => {
  const [pages, exports]: unknown[][] = [[], []];
  let down = true;
  const { old, upgrade } = deployed('0.2.0', ({ PermanentFailure }) => ({
    stores: ['a'],
    async *run({ checkpoint = 0, once }) {
      const { at } = await once('export', () => ({ at: new Date(TODAY + exports.push('begun')) }));
      for (let page = Number(checkpoint); page < 4; yield ++page) {
        if (down && page === 2) throw new PermanentFailure('Down');
        pages.push([page, at.getTime()]);
      }
    },
  }));
  await old.tickThrough(TODAY, TODAY + DAY);
  const { operate, calls } = await upgrade();
  down = false;
  await operate(redrive);
  expect(pages).toEqual([0, 1, 2, 3].map((page) => [page, TODAY + 1]));
  const { idempotencyKey, since, until } = old.calls[0];
  expect(calls).toMatchObject([{ idempotencyKey, since, until, checkpoint: 2 }]);
});

test('a request that was pending under 0.2.0 is still shown, and is served once', async () => {
  const { old, load, upgrade } = deployed('0.2.0', () => ({
    stores: ['a'],
    settings: { onDemand: { debounce: SECOND, concurrency: 1 } },
  }));
  await old.tickThrough(TODAY, TODAY + DAY);
  await old.operate(load('client/pause.ts').pause);
  await old.operate((job) => load('client/request-run.ts').requestRun(job, 'a'));
  await old.world.clock.run({ time: TODAY + HOUR });
  const { operate, tickThrough, calls, record } = await upgrade();
  expect((await operate((job) => storeHistory(job, 'a'))).requestedAt).toBeDefined();
  await operate(resume);
  await tickThrough(TODAY + DAY, TODAY + 2 * DAY);
  expect((await record('a')).request).toBeUndefined();
  const windows = [...old.calls, ...calls];
  expect(calls.length).toBeGreaterThan(0);
  expect(calls.map(({ since }) => since)).toEqual(windows.slice(0, -1).map(({ until }) => until));
  expect((await operate(jobStatus)).health).toBe('healthy');
});

describe("accounts that 0.2.0 has billed under periods: 'each'", () => {
  const monthly = { every: 'month', activeFrom: '2026-11-15' };
  const accounts = [
    { id: 'daily', activeFrom: '2027-01-02' },
    { id: 'zoned', activeFrom: '2027-01-02', timeZone: 'Asia/Tokyo' },
    { id: 'stuck', activeFrom: '2027-01-02' },
    { id: 'closed', activeFrom: '2027-01-02', activeUntil: '2027-01-03' },
    { id: 'closing', activeFrom: '2027-01-02', activeUntil: '2027-01-07' },
    { id: 'erased', activeFrom: '2027-01-02' },
    { id: 'monthly', ...monthly },
    { id: 'monthly-closed', ...monthly, activeUntil: '2026-12-10' },
  ];
  const charges: { storeId: string; id: string; start: number; end: number; key: string }[] = [];
  const chargesOf = (id: string) => charges.filter(({ storeId }) => storeId === id);
  const days = (first: number, last: number) =>
    Array.from({ length: last - first + 1 }, (_, day) =>
      new Date(Date.UTC(2027, 0, first + day)).toISOString().slice(0, 10),
    );
  let stage, failures, before: typeof charges;

  beforeAll(async () => {
    let down = true;
    const job = deployed('0.2.0', ({ PermanentFailure }) => ({
      stores: accounts as never,
      settings: { buckets: 2 },
      job: { periods: 'each', firstPeriod: '2026-11-01' },
      async run({ storeId, period: { id, start, end }, idempotencyKey: key, once }) {
        await once('charge', () => charges.push({ storeId, id, start: +start, end: +end, key }));
        if (down && storeId === 'stuck' && id === '2027-01-03') throw new PermanentFailure('No receipt');
      },
    }));
    const { old } = job;
    await old.tickThrough(TODAY, TODAY + 2 * DAY);
    old.world.stores = accounts.filter(({ id }) => id !== 'erased');
    await old.operate((client) => job.load('client/erase.ts').eraseStore(client, 'erased'));
    before = [...charges];

    stage = await job.upgrade();
    failures = await stage.operate(listFailures);
    down = false;
    stage.world.stores = accounts;
    await stage.tickThrough(TODAY + 2 * DAY, TODAY + 3 * DAY);
    await stage.operate(redrive);
    await stage.tickThrough(TODAY + 3 * DAY, Date.parse('2027-02-02T13:00:00Z'));
  });

  test('show the period that is stuck', () => {
    expect(failures.groups).toMatchObject([
      { error: { message: 'No receipt' }, stores: [{ storeId: 'stuck', period: '2027-01-03' }] },
    ]);
  });

  test('do not halt the job, though firstPeriod is long past', async () => {
    expect(await stage.machine.executions('FAILED')).toEqual([]);
    expect((await stage.operate(jobStatus)).health).toBe('healthy');
  });

  test.each([
    ['daily', days(2, 32)],
    ['zoned', days(2, 32)],
    ['stuck', days(2, 32)],
    ['erased', days(2, 32)],
    ['closed', days(2, 3)],
    ['closing', days(2, 7)],
    ['monthly', ['2026-11-01/P1M', '2026-12-01/P1M', '2027-01-01/P1M']],
    ['monthly-closed', ['2026-11-01/P1M', '2026-12-01/P1M']],
  ])('go on with no period lost or charged twice: %s', (id, periods) => {
    const own = chargesOf(id);
    expect(before.filter(({ storeId }) => storeId === id).length).toBeGreaterThan(1);
    expect(own.map((charge) => charge.id)).toEqual(periods);
    expect(own.slice(1).map(({ start }) => start)).toEqual(own.slice(0, -1).map(({ end }) => end));
    expect(new Set(own.map(({ key }) => key)).size).toBe(own.length);
  });

  test('run no settled period again, and finish the stuck one with its key', () => {
    const again = stage.calls.filter(({ storeId, period }) =>
      before.some((charge) => charge.storeId === storeId && charge.end > +period.start),
    );
    expect(again).toMatchObject([{ storeId: 'stuck', idempotencyKey: chargesOf('stuck')[1].key }]);
  });

  test('include all of the last day that a date alone names', () => {
    expect(chargesOf('closing').at(-1)!.end).toBe(Date.parse('2027-01-08T00:00:00Z'));
  });
});
