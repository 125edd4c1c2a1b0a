import { packSizes } from '../../../tasks/for-client.ts';
import { sum } from '../../../workflows/collections.ts';
import type { Settings } from '../../../workflows/job/index.ts';
import { DAY, SECOND, slotLength, WEEK } from '../../../workflows/schedule/index.ts';
import { addUsage, GB, type Usage } from './bill.ts';

/** A month's usage with no failure or retry, split by what causes it. */
export interface MonthlyUsage {
  readonly runs: number;
  /** All that Daywheel adds for each slot and each store. */
  readonly orchestration: Usage;
  /** The Lambda time of the job's own `run`. */
  readonly handler: Usage;
  /** What each step of `once` would add. Only the job's code knows how many a run takes. */
  readonly eachStep: Usage;
  /** Metrics, and the alarms that a job should have, whatever the fleet's size. */
  readonly fixed: Usage;
}

/** What decides a job's bill, besides its stores. */
export interface JobKind {
  readonly settings: Settings;
  /** Whether it has `periods: 'each'`. */
  readonly each?: boolean | undefined;
  readonly inGroup?: boolean | undefined;
}

/** AWS bills a month as 730 hours. */
export const MONTH = (365 / 12) * DAY;

/** What cannot be counted from the settings. The times are assumptions about AWS, not measurements. */
export const ASSUMED = {
  /** A claim and a completion in DynamoDB. */
  ledgerSecondsPerRun: 0.015,
  /** Open slot, Select bucket and Review results together, and what each store adds to them. */
  parentSeconds: 2,
  parentSecondsPerStore: 0.0002,
  parentGb: 0.5,
  /** What AWS takes to start a Map Run and to write its results. `smoke:aws` measures it. */
  mapRunSeconds: 5,
  /** The line that a task writes for its successes. */
  logBytesPerTask: 270,
  /** Lambda's own START, END and REPORT lines. */
  logBytesPerInvocation: 350,
};

/** The bytes that DynamoDB bills for a store's record with a UUID and a label, a row of its history, and a step of `once`. */
const STORED = { record: 900, historyRow: 120, step: 300 };

/** AWS bills the start and the end of every execution, a child included, as a transition each. */
const START_AND_END = 2;

/** A run in a group takes the store's lock, and gives it back. */
export const GROUP_LOCK_WRITES = 2;

/**
 * Estimates a month.
 * @param slots The number of stores that each slot visits, over any whole number of periods.
 * @param secondsPerStore How long `run` takes.
 * @param runs How many of a month's visits are runs. Under `periods: 'each'` a monthly store is visited daily.
 */
export function monthlyUsage(
  slots: readonly number[],
  kind: JobKind,
  secondsPerStore: number,
  runs?: number,
): MonthlyUsage {
  const { settings } = kind;
  const repeats = MONTH / (slots.length * slotLength(settings));
  const visits = sum(slots) * repeats;
  const share = visits > 0 && runs !== undefined ? Math.min(1, runs / visits) : 1;
  const packsBySlot = slots.map((size) =>
    packSizes(Math.round(size * share), settings, secondsPerStore * SECOND),
  );
  const lambdaTime = (seconds: number): Usage =>
    addUsage([{ gbSeconds: gbSeconds(packsBySlot.flat(), seconds, settings) }], repeats);
  const ledgerTime = lambdaTime(ASSUMED.ledgerSecondsPerRun);
  const eachSlot = packsBySlot.map(({ length }) => slotUsage(length, settings));
  const monthsKept = (settings.retention + settings.every) / MONTH;
  const kept = (bytes: number): Usage => ({ tableGbMonths: (bytes * monthsKept) / GB });
  return {
    runs: Math.round(visits * share),
    orchestration: addUsage([
      addUsage(eachSlot, repeats),
      addUsage([visitUsage(kind)], visits),
      addUsage([runUsage(kind, settings.every / share), kept(STORED.historyRow)], visits * share),
      ledgerTime,
    ]),
    handler: lambdaTime(secondsPerStore),
    eachStep: addUsage([addUsage([stepUsage(kind), kept(STORED.step)], visits * share), ledgerTime]),
    // An alarm pays for each metric that it reads.
    fixed: { metricMonths: 5, alarmMonths: 8 },
  };
}

/** What a scheduled slot with this many packs uses, besides what each of its stores does, when all succeed at once. */
function slotUsage(packs: number, settings: Settings): Usage {
  const invocations = 3 + packs;
  return {
    // An empty slot skips the Map. Each child pays for the Map's iteration and for its own single state.
    transitions: (packs > 0 ? 7 : 6) + START_AND_END + (2 + START_AND_END) * packs,
    invocations,
    gbSeconds: ASSUMED.parentSeconds * ASSUMED.parentGb,
    // The slot's record is written four times, and enters and leaves the index. The tick is noted, and so is a period's end.
    writeUnits: 8,
    // Catch-up reads a period or two of slot records, and each task asks whether the job is paused.
    readUnits: 3 + packs + Math.ceil(settings.buckets / 4),
    s3Puts: packs > 0 ? 6 : 2,
    s3Gets: packs > 0 ? 3 : 1,
    logBytes: packs * ASSUMED.logBytesPerTask + invocations * ASSUMED.logBytesPerInvocation,
  };
}

/** What each store of a slot uses, whether or not it is due. Its record is kept until the next visit. */
function visitUsage({ settings, each }: JobKind): Usage {
  const follows = settings.after !== undefined;
  return {
    gbSeconds: ASSUMED.parentSecondsPerStore * ASSUMED.parentGb,
    // Select reads the record at half price. A follower of a billing job reads it again, and the leader's, in full.
    readUnits: each && follows ? 2.5 : 0.5,
    tableGbMonths: (STORED.record * settings.every) / MONTH / GB,
  };
}

/**
 * What a healthy run with a small result uses in the ledger. `npm run bench -- plan` checks these against counts.
 * @param runsEvery The milliseconds between a store's runs.
 */
function runUsage({ settings, each, inGroup }: JobKind, runsEvery: number): Usage {
  const follows = settings.after !== undefined;
  return addUsage([
    // It is claimed and released, its older rows sometimes move out, and Review reads it at half price.
    { writeUnits: 2.2, readUnits: 0.5 },
    // The store's entry in the index moves once a week, which takes two writes.
    each ? { writeUnits: 2 * Math.min(1, runsEvery / WEEK) } : {},
    // The leader's record says whether it may run. Under `each`, the leader's period is first copied to its own,
    // which moves it in the index.
    follows ? { readUnits: each ? 2 : 1, writeUnits: each ? 3 : 0 } : {},
    inGroup ? { writeUnits: GROUP_LOCK_WRITES } : {},
  ]);
}

/** A step is looked for, and written when it ends. An owed period's steps are read and written again, to get their expiry. */
function stepUsage({ each }: JobKind): Usage {
  return each ? { writeUnits: 2, readUnits: 2 } : { writeUnits: 1, readUnits: 1 };
}

/** How long a slot lasts if every store takes the same time. */
export function slotSeconds(stores: number, secondsPerStore: number, settings: Settings): number {
  const packs = packSizes(stores, settings, secondsPerStore * SECOND);
  const tasks = packs.map((size) =>
    taskSeconds(size, secondsPerStore + ASSUMED.ledgerSecondsPerRun, settings),
  );
  const work = Math.max(tasks[0] ?? 0, sum(tasks) / settings.concurrency);
  return work + ASSUMED.parentSeconds + (stores > 0 ? ASSUMED.mapRunSeconds : 0);
}

function taskSeconds(stores: number, secondsPerStore: number, { parallelism }: Settings): number {
  return Math.ceil(stores / parallelism) * secondsPerStore;
}

function gbSeconds(packs: readonly number[], secondsPerStore: number, settings: Settings): number {
  return (sum(packs, (size) => taskSeconds(size, secondsPerStore, settings)) * settings.memorySize) / 1024;
}
