import { Logger } from '@aws-lambda-powertools/logger';
import type { LogLevel } from '@aws-lambda-powertools/logger/types';
import {
  amendRecord,
  dueState,
  eachOf,
  entryNoter,
  isOwed,
  isSamePeriod,
  isUnfinished,
  jobPeriodOf,
  MAX_PERIODS_PER_ROUND,
  nextRun,
  owedPeriods,
  questionFor,
  readHistory,
  readRecord,
  runIn,
  termsOf,
  type RunPeriod,
} from '../ledger/store/for-tasks.ts';
import { Table } from '../ledger/table/index.ts';
import {
  carriedVersionOf,
  runStores,
  StrayErrors,
  toPackItems,
  type ExecutionRound,
  type PackItem,
  type RunServices,
} from '../tasks/for-testing.ts';
import { placingOf, WorkflowError, type Job, type Settings } from '../workflows/job/index.ts';
import {
  jobSchedule,
  periodAt,
  slotStart,
  systemClock,
  type Clock,
  type Slot,
} from '../workflows/schedule/index.ts';
import type { StoreEntry } from '../workflows/sources/index.ts';
import { CUT_OFF, losingRecords } from './lost-record.ts';
import { memoryFiles } from './memory-files.ts';
import { memoryDynamoDb } from './memory-table.ts';
import { TestHooks } from './test-hooks.ts';
import { detailsOf, type TestRun } from './test-run.ts';
import { watchJob } from './watch-job.ts';

export type CutOff = { readonly atCheckpoint: number } | 'beforeRecord';

/** One slot's visit to a store. */
interface TestVisit {
  readonly slot: Slot;
  readonly time: number;
  /** @default - the store's period that holds `time` */
  readonly period?: RunPeriod | undefined;
  readonly force?: boolean | undefined;
  readonly cutOff?: CutOff | undefined;
  /** The most owed periods to run. */
  readonly periods?: number | undefined;
}

/** A run, with its period as the ledger knows it. */
interface Played {
  readonly period: RunPeriod;
  readonly run: TestRun;
}

/** A handler that only ever asks to wait would otherwise keep a test busy until `maxDuration`. */
const MAX_CALLS = 1000;

/** Does what a slot's passes would do for one store, on a ledger in memory and a clock that skips the waits. */
export class TestLedger {
  readonly services: RunServices;
  readonly hooks: TestHooks;
  private readonly database = memoryDynamoDb();
  private offset: number | undefined;
  private rounds = 0;

  constructor(
    private readonly job: Job,
    settings: Settings,
    logLevel: LogLevel,
  ) {
    const clock: Clock = { ...systemClock, now: () => Date.now() + (this.offset ?? 0) };
    this.services = {
      settings,
      codeVersion: 'test',
      clock,
      table: new Table(this.database, 'ledger', clock),
      files: memoryFiles(),
      logger: new Logger({ logLevel }),
      strays: new StrayErrors(),
      describeExecution: async () => ({ status: 'RUNNING' }),
    };
    this.hooks = new TestHooks(job, this.services);
  }

  /** Runs what the slot has for the store, and tells the job's hooks. */
  async visit(entry: StoreEntry, visit: TestVisit): Promise<TestRun[]> {
    const { services, job } = this;
    const { clock } = services;
    const { slot, time, force } = visit;
    this.moveTo(time);
    this.moveTo(clock.now() + 1);
    const round: ExecutionRound = {
      key: String(this.rounds++),
      executionArn: 'test',
      redriveCount: 0,
      slot,
      redo: force ? { before: clock.now(), force } : undefined,
      each: eachOf(job),
      carriedVersion: carriedVersionOf(job, services),
    };
    const played = await (round.each
      ? this.runOwed(entry, round, visit)
      : this.runLatest(entry, round, visit));

    const { period, run } = played.at(-1) ?? {};
    this.hooks.noteVisit(entry.id, slot, run?.status ?? 'upToDate');
    if (period && (run?.status === 'failed' || run?.status === 'needsAction')) {
      const failure = { storeId: entry.id, label: entry.label, period, error: run.error };
      await this.hooks.tellFailure(await readRecord(services, entry.id), failure, round);
    }
    return played.map((one) => one.run);
  }

  /** Runs the store's period, after any unfinished run that is carried over. If that one stops, this one does not begin. */
  private async runLatest(entry: StoreEntry, round: ExecutionRound, visit: TestVisit): Promise<Played[]> {
    const { services } = this;
    const own = visit.period ?? periodAt(entry.schedule ?? jobSchedule(services.settings), visit.time);
    const played: Played[] = [];
    for (;;) {
      const record = await readRecord(services, entry.id, questionFor({ period: own }, round));
      const { period = own } = nextRun(record, { period: own }, round, services.clock.now());
      const last = played.at(-1);
      if (last && isSamePeriod(last.period, period)) return played;
      const run = await this.runToOutcome(entry, period, round, visit.cutOff);
      played.push({ period, run });
      if (isSamePeriod(period, own) || run.status === 'cutOff') return played;
    }
  }

  /** Runs the periods that the store owes, up to the first that does not settle. */
  private async runOwed(
    entry: StoreEntry,
    round: ExecutionRound,
    { slot, force, cutOff, periods = MAX_PERIODS_PER_ROUND }: TestVisit,
  ): Promise<Played[]> {
    const { services, job } = this;
    const { clock, settings } = services;
    const { redo } = round;
    const placing = placingOf(job, settings);
    const noteEntry = entryNoter(termsOf(job, placing, services, {}), clock.now());
    const noted = await amendRecord(services, entry.id, { redo }, (record) => noteEntry(record, entry));
    if (noted.problem) throw new Error(noted.problem.message);
    // As with `daywheel run --store --force`, a force means the last settled period unless another is owed.
    const forced = force && owedPeriods(noted, slotStart(slot), 1).length === 0;
    const named = forced ? noted.runs.findLast(isOwed)?.period : undefined;
    const played: Played[] = [];
    while (played.length < periods) {
      const record = await readRecord(services, entry.id, { redo });
      const { period: owed } = nextRun(record, { named }, { ...round, redo: named && redo }, clock.now());
      const run = owed && (await this.runToOutcome(entry, owed, round, cutOff));
      if (owed && run) played.push({ period: owed, run });
      if (run?.status !== 'succeeded' && run?.status !== 'skipped') break;
    }
    return played;
  }

  private async runToOutcome(
    entry: StoreEntry,
    period: RunPeriod,
    round: ExecutionRound,
    cutOff: CutOff | undefined,
  ): Promise<TestRun> {
    const { clock, settings } = this.services;
    const services =
      cutOff === 'beforeRecord'
        ? { ...this.services, table: new Table(losingRecords(this.database), 'ledger', clock) }
        : this.services;
    let stopped = false;
    const watched = watchJob(this.job, (yields) => {
      if (typeof cutOff !== 'object' || yields !== cutOff.atCheckpoint) return;
      stopped = true;
      // After a step this long, the task judges that there is no time for another.
      this.moveTo(clock.now() + settings.timeout / 2);
    });
    const earlier = runIn(await readRecord(this.services, entry.id), period);
    if (earlier && isUnfinished(earlier) && earlier.checkpoint) watched.progress = earlier.progress;
    const pack = JSON.parse(toPackItems([{ ...entry, period }])[0]!) as PackItem;
    const invocation = { awsRequestId: 'test', getRemainingTimeInMillis: () => settings.timeout };

    for (let waited = 0; watched.calls < MAX_CALLS;) {
      await runStores(services, watched.job, { ...pack, round, child: 'test' }, invocation).catch(
        rethrowFaults,
      );
      const { record } = await readHistory(services, entry.id);
      const run = runIn(record, period);
      const state = dueState(record, period, round, clock.now());
      if (record.lease) this.moveTo(record.lease.until + 1);
      const ended =
        state === 'succeeded' ||
        state === 'skipped' ||
        state === 'failed' ||
        state === 'needsAction' ||
        state === 'paused';
      if (ended || stopped || state === 'locked') {
        const status = ended ? state : 'cutOff';
        return {
          status,
          period: jobPeriodOf(period, entry.schedule ?? jobSchedule(settings)),
          calls: watched.calls,
          waited: Math.round(waited),
          progress: watched.progress,
          ...detailsOf(run, round),
        };
      }
      if (run?.status !== 'waiting' || run.notBefore === undefined) continue;
      waited += Math.max(0, run.notBefore - run.at) / 1000;
      this.moveTo(run.notBefore);
    }
    throw new Error(
      `testJob: the handler was called ${MAX_CALLS} times for ${entry.id} and has not finished.`,
    );
  }

  /** The clock never goes back, since the ledger would take that for another Lambda's. */
  private moveTo(time: number): void {
    this.offset = Math.max(this.offset ?? -Infinity, time - Date.now());
  }
}

/** What a task throws to steer its child execution is in the ledger too. Anything else is a mistake in the test. */
function rethrowFaults(error: unknown): void {
  const signals = ['StoreError', 'StoreFailed', 'ShortWait'];
  if (error instanceof WorkflowError && (signals.includes(error.name) || error.message.endsWith(CUT_OFF))) {
    return;
  }
  throw error;
}
