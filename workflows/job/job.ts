import { inspect } from 'node:util';
import * as v from 'valibot';
import type { Logger } from '@aws-lambda-powertools/logger';
import { PLACEMENTS, type Placement } from '../schedule/buckets.ts';
import { readDate, startOfDate } from '../schedule/local-time.ts';
import type { Placing } from '../schedule/placement.ts';
import { jobSchedule, type Schedule } from '../schedule/schedule.ts';
import type { Cadence, Period } from '../schedule/slots.ts';
import { isObject } from '../sources/store-id.ts';
import type { ListStores, StoreSource } from '../sources/store-source.ts';
import type { Settings } from './settings.ts';
import { WorkflowError } from './workflow-errors.ts';

/** How long a cached value is good for, and who may see it. */
export interface CacheOptions {
  /** Seconds until the value must be loaded again. */
  readonly ttl: number;
  /**
   * Lets every store of the job see the entry. Never share what belongs to one store.
   * @default false
   */
  readonly shared?: boolean;
}

/** Keeps slow or costly lookups between runs. Values are stored as they are, so keep tokens out. */
export interface Cache {
  /** Returns the cached value, or calls `load` and keeps its result. A fault of the cache falls back to `load`. */
  get<Value>(key: string, options: CacheOptions, load: () => Value | Promise<Value>): Promise<Value>;
}

/** How far a run has come. A field that is left out keeps its last value. */
export interface RunProgress {
  readonly done?: number | undefined;
  readonly total?: number | undefined;
  readonly note?: string | undefined;
}

/** The period of a run. */
export interface JobPeriod extends Period {
  /** The date on which it starts in the store's zone, such as `2027-01-02`. */
  readonly date: string;
  /** How many whole periods it is worth, so that a flat fee is `fee * period.share`. It is 1 unless the period was cut short, or bridges two schedules. */
  readonly share: number;
}

/** What `run` knows about the one store and period that it works on. */
export interface RunContext<Checkpoint = unknown> {
  /** The store's ID as exact text, whatever the column's type. */
  readonly storeId: string;
  /** The name that the source gives the store, if any. */
  readonly label: string | undefined;
  /** The span in which the store runs once. Periods never overlap, so count and bill by this. */
  readonly period: JobPeriod;
  /** The store's IANA zone, or else the job's. */
  readonly timeZone: string;
  /** The `until` of the store's last earlier success. Undefined when there is none: read everything. Under `each`, the period's start. */
  readonly since: Date | undefined;
  /** The slot's scheduled time, however late the run starts. Under `each`, the period's end. */
  readonly until: Date;
  /** Someone has asked for the store to be read again, so `since` has been moved back. */
  readonly resync: boolean;
  /** Counts from 1. It starts again in a redrive, and the failures before the latest new checkpoint do not count. */
  readonly attempt: number;
  /** The same in every attempt, redrive and forced run of this job, store and period. */
  readonly idempotencyKey: string;
  /** The last saved `yield` of this run, or undefined at its start. */
  readonly checkpoint: Checkpoint | undefined;
  /**
   * Aborts shortly before the Lambda times out. Pass it to `fetch` and other slow calls.
   * A handler that has taken it and ends after the abort has timed out, even if it returns.
   */
  readonly signal: AbortSignal;
  /** A Powertools logger whose lines carry the job, store, period and attempt. */
  readonly logger: Logger;
  /** Entries belong to this store unless marked `shared`. */
  readonly cache: Cache;
  /** Waits for a turn under the job's `rateLimit`, or under the one with this name. A job with no limit need not wait. */
  readonly throttle: (limit?: string) => Promise<void>;
  /** Tells the app, the command and the console how far the run is. It is saved at most every 10 seconds, and never throws. */
  readonly progress: (progress: RunProgress) => void;
  /**
   * Runs a step once for this store and period, and gives later attempts its saved result. A forced run does not
   * repeat it. A crash inside the step does, so pass `idempotencyKey` to the service that the step calls.
   */
  readonly once: <Result>(name: string, step: () => Result | PromiseLike<Result>) => Promise<Result>;
  /** Keeps a token that the job has read out of errors, results and `logger`'s lines from now on. */
  readonly hide: (value: string | null | undefined) => void;
}

/** What `onFailure` is told. */
export interface FailureEvent {
  readonly storeId: string;
  readonly label: string | undefined;
  readonly period: Period;
  /** It has the name and message that the ledger keeps, with secrets hidden. The stack is in the log. */
  readonly error: Error;
  /** How many of the store's scheduled runs have failed since its last success. A redrive adds none, and nor does a run on demand. */
  readonly failedInARow: number;
  /** Whether the run threw `NeedsAction`. */
  readonly needsAction: boolean;
  /** Whether a request made the attempt, and not a slot. Either may be finishing a run that the other began. */
  readonly onDemand: boolean;
}

/** What `onPeriodEnd` is told. The counts are of stores, over all of the period's slots. */
export interface PeriodEndEvent {
  readonly period: Period;
  readonly succeeded: number;
  readonly skipped: number;
  /** Includes runs that expired. */
  readonly failed: number;
  readonly paused: number;
  readonly needsAction: number;
}

/** The call that `around` wraps. */
export interface AroundContext {
  readonly kind: 'run' | 'onFailure' | 'onPeriodEnd';
  /** The job's name. */
  readonly job: string;
  /** `onPeriodEnd` is about no store. */
  readonly storeId?: string | undefined;
  readonly label?: string | undefined;
  readonly period: Period;
  /** Only `run` has one. */
  readonly attempt?: number | undefined;
}

/** What runs for each store, and which stores. */
export interface Job<Checkpoint = unknown> {
  /** `prismaStores(...)`, or a function that returns all stores, as IDs or as entries such as `{ id, label }`. */
  readonly stores: StoreSource | ListStores;
  /**
   * How stores are spread over the buckets. Changing it moves stores to other hours.
   * @default 'hash'
   */
  readonly placement?: Placement;
  /**
   * What a store owes. With `latest` it runs for the period in progress, and its next window covers any gap.
   * With `each` it runs for every period that has ended, once and in order, as billing needs.
   * @default 'latest'
   */
  readonly periods?: 'latest' | 'each';
  /** The date from which `each` counts, such as `'2027-01-01'`. It starts at midnight in each store's zone. */
  readonly firstPeriod?: string;
  /**
   * While this stays the same, a checkpoint outlives a deploy. Change it when a cursor's meaning changes.
   * @default - new code starts each unfinished run afresh
   */
  readonly checkpointVersion?: string | number;
  /**
   * Does one store's work. A small JSON return value is kept in the ledger.
   * In an async generator, each `yield` of a JSON value is a place where the run may stop and later resume.
   */
  run(context: RunContext<Checkpoint>): unknown;
  /** Hears, at least once, of each run that has used up its attempts, expired or thrown `NeedsAction`. If it throws, no outcome changes. */
  onFailure?(event: FailureEvent): unknown;
  /** Runs, at least once, when all slots of the job's period have ended, and again when their counts change. */
  onPeriodEnd?(event: PeriodEndEvent): unknown;
  /**
   * Wraps each call of `run`, a generator's steps included, and each hook. It is where a trace's span or an error
   * tracker's scope goes. `next` rejects with what the call threw, and catching that changes no outcome.
   */
  around?(context: AroundContext, next: () => Promise<void>): unknown;
}

/** The version is stored with every checkpoint. */
const MAX_VERSION_LENGTH = 100;
const VERSION_TEXT = v.pipe(v.string(), v.nonEmpty(), v.maxLength(MAX_VERSION_LENGTH));
const HOOK = v.optional(v.function('Give a function, or leave it out.'));

/** The options that may be left out. Each message is the remedy for a wrong value. */
const OPTIONS = {
  onFailure: HOOK,
  onPeriodEnd: HOOK,
  around: HOOK,
  placement: v.optional(v.picklist(PLACEMENTS, "Use 'hash' or 'uuid-modulo'.")),
  periods: v.optional(v.picklist(['latest', 'each'], "Use 'latest' or 'each'.")),
  checkpointVersion: v.message(
    v.optional(v.union([v.pipe(v.number(), v.finite()), VERSION_TEXT])),
    `Use a number, or text of 1 to ${MAX_VERSION_LENGTH} characters, such as 1 or 'pages-of-50'.`,
  ),
};

/** Declares a job. Make it the default export of the file that `StoreJob`'s `entry` names. */
export function defineJob<Checkpoint = unknown>(job: Job<Checkpoint>): Job<Checkpoint> {
  const { run, stores, firstPeriod, ...others } = job as Partial<Record<keyof Job, unknown>>;
  if (typeof run !== 'function') refuse(`run must be a function, but is ${inspect(run)}.`);
  if (typeof stores !== 'function' && !(isObject(stores) && 'query' in stores)) {
    refuse(
      `stores is ${inspect(stores, { depth: 0, maxArrayLength: 3 })}. ` +
        `Use prismaStores(prisma.shop), or a function that returns the IDs, such as () => ['a', 'b'].`,
    );
  }
  for (const [name, schema] of Object.entries(OPTIONS)) {
    const [issue] = v.safeParse(schema, Reflect.get(job, name)).issues ?? [];
    if (issue) {
      refuse(`${name} is ${inspect(issue.input, { depth: 0, maxStringLength: 60 })}. ${issue.message}`);
    }
  }
  if (job.periods === 'each') firstDate(firstPeriod);
  else if (firstPeriod !== undefined) {
    refuse(
      `firstPeriod is ${inspect(firstPeriod)}, which only periods: 'each' reads. Set that, or remove firstPeriod.`,
    );
  }
  if (job.periods === 'each' && 'readsPeriod' in stores && stores.readsPeriod) {
    refuse(
      "where is a function of the period, but with periods: 'each' a store may owe several at once. " +
        'Give prismaStores activeFrom and activeUntil instead.',
    );
  }
  const unknown = Object.keys(others).find((name) => !Object.hasOwn(OPTIONS, name));
  if (unknown) refuse(`${unknown} is not an option. Scheduling, retries and limits are props of StoreJob.`);
  return job;
}

/** Names the code that can read this job's checkpoints. A cursor such as "page 3" may mean other rows to other code. */
export function checkpointVersionOf({ checkpointVersion }: Job, codeVersion: string): string {
  return checkpointVersion === undefined ? `code:${codeVersion}` : `job:${checkpointVersion}`;
}

/** The job's placement, or the default. */
export function placementOf({ placement = 'hash' }: Pick<Job, 'placement'>): Placement {
  return placement;
}

/** All that decides the job's slots. A slot that has begun keeps its own cadence and placement, so those can be given. */
export function placingOf(
  job: Pick<Job, 'placement' | 'periods'>,
  settings: Pick<Settings, 'every' | 'buckets' | 'schedule' | 'maxLateness' | 'onDemand'>,
  { every, buckets }: Cadence = settings,
  placement: Placement = placementOf(job),
): Placing {
  const { periods = 'latest' } = job;
  // The construct cannot see the job's code, so this is the first place that knows both.
  if (periods === 'each' && settings.maxLateness !== undefined) {
    refuse("periods is 'each', which runs every period however late. Remove maxLateness from StoreJob.");
  }
  if (periods === 'each' && settings.onDemand) {
    refuse("periods is 'each', which runs only periods that have ended. Remove onDemand from StoreJob.");
  }
  const schedule = jobSchedule({ every, buckets, schedule: settings.schedule });
  return { cadence: { every, buckets }, schedule, placement, periods };
}

/** When `firstPeriod` starts for a store with this schedule. Only a job whose `periods` is 'each' has one. */
export function firstPeriodStart({ firstPeriod }: Pick<Job, 'firstPeriod'>, { timeZone }: Schedule): number {
  return startOfDate(firstDate(firstPeriod), timeZone);
}

function firstDate(firstPeriod: unknown): number {
  return (
    readDate(firstPeriod) ??
    refuse(
      `firstPeriod is ${inspect(firstPeriod)}. With periods: 'each', give the first date that any store owes, ` +
        "as text such as '2027-01-01'.",
    )
  );
}

function refuse(message: string): never {
  throw new WorkflowError('InvalidJob', `defineJob: ${message}`);
}
