import { inspect } from 'node:util';
import { placingOf, type Job } from '../workflows/job/index.ts';
import {
  latestVisit,
  nextVisit,
  parseTimeRange,
  periodAt,
  slotAt,
  slotLength,
  slotStart,
  type Placing,
  type TimeRange,
} from '../workflows/schedule/index.ts';
import {
  listStores,
  readEntry,
  readStoreId,
  scheduleReader,
  type Store,
  type StoreEntry,
  type StoreId,
} from '../workflows/sources/index.ts';
import { TestLedger, type CutOff } from './test-ledger.ts';
import type { TestRun } from './test-run.ts';
import { settingsFor, type TestJobOptions } from './test-settings.ts';
import { steeringOf, timeText, type TestSteering } from './test-steering.ts';

/** When a store runs, and what goes wrong. */
export interface TestRunOptions {
  /**
   * Runs the store in the slot that holds this time, whichever bucket it is in. A time with no zone is UTC.
   * @default - the time of the previous run, or now
   */
  readonly at?: string | Date;
  /** Runs it even if it has succeeded or been skipped in this period. */
  readonly force?: boolean;
  /**
   * Ends the run early, as a Lambda's limits would: at this `yield`, counted from 1, or when the handler has
   * finished but its record is not yet written. The next `run` in the same period takes it from there.
   */
  readonly cutOff?: CutOff;
}

/** A job with a ledger and a cache of its own, in memory. A store is an ID, or an entry as a source would give it. */
export interface JobTest extends TestSteering {
  /**
   * Runs one store to its outcome, through every retry and checkpoint. Running a failed one again is a redrive.
   * An unfinished run of an earlier period goes first, and is the result if this period's run never begins.
   * Under `periods: 'each'` it runs the oldest period that the store owes.
   */
  run(store: StoreId | Store, options?: TestRunOptions): Promise<TestRun>;
  /**
   * Plays the store's own slots from one time to another, and gives the runs in order. A date alone means all of that day in UTC.
   * `onPeriodEnd` is called for each of the job's periods whose last slot is in that range.
   */
  play(
    store: StoreId | Store,
    range: { readonly from: string | Date; readonly to: string | Date },
  ): Promise<TestRun[]>;
  /** All of the IDs that the job selects in the period that holds `at`, sorted. It throws on a store that cannot run. */
  stores(at?: string | Date): Promise<string[]>;
  /** What `onFailure` and `onPeriodEnd` have thrown so far, which changes no outcome. */
  readonly hookErrors: readonly string[];
}

/** Tests a job with the real task code and ledger rules. It needs no synth, server or clean-up. */
export function testJob<Checkpoint>(job: Job<Checkpoint>, options: TestJobOptions = {}): JobTest {
  if (typeof (job as Partial<Job> | undefined)?.run !== 'function') {
    throw new Error(
      `testJob was given ${inspect(job, { depth: 0 })}. Give it what defineJob returns, which is the default export of the job's file.`,
    );
  }
  const settings = settingsFor(options);
  const placing = placingOf(job, settings);
  const ledger = new TestLedger(job as Job, settings, options.logLevel ?? 'SILENT');
  let lastTime: number | undefined;
  const timeOf = (at?: string | Date): number =>
    at === undefined ? (lastTime ?? Date.now()) : rangeOf(at, 'at').first;

  return {
    ...steeringOf(job as Job, ledger.services),
    hookErrors: ledger.hooks.errors,

    async stores(at): Promise<string[]> {
      const { stores, rejected } = await listStores(job, { bucket: 0, buckets: 1 }, timeOf(at), placing);
      const problem = rejected[0]?.reason ?? stores.find((store) => store.problem)?.problem;
      if (problem) throw new Error(problem);
      return stores.map(({ id }) => id).toSorted();
    },

    async run(store, { at, force, cutOff } = {}): Promise<TestRun> {
      if (cutOff !== undefined) checkCutOff(cutOff);
      const time = (lastTime = timeOf(at));
      const runs = await ledger.visit(entryOf(store, placing), {
        slot: slotAt(time, settings),
        time,
        force,
        cutOff,
        periods: 1,
      });
      const [run, carried] = runs.toReversed();
      if (run && carried) return { ...run, carried };
      return run ?? { status: 'upToDate', calls: 0, attempts: 0, waited: 0 };
    },

    async play(store, { from, to }): Promise<TestRun[]> {
      const entry = entryOf(store, placing);
      const { last } = rangeOf(to, 'to');
      const runs: TestRun[] = [];
      const { first } = rangeOf(from, 'from');
      let open = periodAt(placing.schedule, first);
      const endPeriodsUpTo = async (time: number): Promise<void> => {
        while (job.onPeriodEnd && open.end - slotLength(settings) <= time) {
          await ledger.hooks.tellPeriodEnd(open);
          open = periodAt(placing.schedule, open.end);
        }
      };
      for (let time = first - 1; (time = slotStart(nextVisit(entry, time, placing).slot)) <= last;) {
        await endPeriodsUpTo(time - 1);
        const { slot, period } = latestVisit(entry, (lastTime = time), placing);
        const visited = await ledger.visit(entry, { slot, period, time });
        runs.push(...visited.filter(({ calls, status }) => calls > 0 || status === 'paused'));
      }
      await endPeriodsUpTo(last);
      return runs;
    },
  };
}

/** Test runners often check no types, and a cut-off that is misspelt would let a test of a crash pass with no crash. */
function checkCutOff(cutOff: CutOff): void {
  if (cutOff === 'beforeRecord' || (Number.isInteger(cutOff.atCheckpoint) && cutOff.atCheckpoint > 0)) return;
  throw new Error(`cutOff is ${inspect(cutOff)}. Give 'beforeRecord', or { atCheckpoint: n } with n from 1.`);
}

function rangeOf(time: string | Date, name: string): TimeRange {
  return parseTimeRange(timeText(time), name);
}

function entryOf(store: StoreId | Store, placing: Placing): StoreEntry {
  const fields = typeof store === 'object' && store !== null && 'id' in store ? store : { id: store };
  const id = readStoreId(fields.id, 'hash');
  if (typeof id !== 'string') throw new Error(id.reason);
  const entry = readEntry(id, fields, scheduleReader(placing)(fields), placing);
  if (entry.problem) throw new Error(entry.problem);
  return entry;
}
