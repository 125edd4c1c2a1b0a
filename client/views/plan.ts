import { inspect } from 'node:util';
import { GetFunctionConcurrencyCommand } from '@aws-sdk/client-lambda';
import { sum } from '../../workflows/collections.ts';
import { SELECT_CONCURRENCY, type Settings } from '../../workflows/job/index.ts';
import {
  DAY,
  describeSchedule,
  formatTime,
  jobSchedule,
  longestPeriod,
  nextVisit,
  SECOND,
  slotLength,
  slotStart,
  WEEK,
  type Placement,
  type Schedule,
} from '../../workflows/schedule/index.ts';
import type { RejectedId } from '../../workflows/sources/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { surveyFleet, type FleetShare } from '../aws/survey.ts';
import { UsageError } from '../errors.ts';
import { periodStartAt } from '../health/slot-states.ts';
import { dollarsFor, PRICES } from './cost/bill.ts';
import { MONTH, monthlyUsage, slotSeconds, type JobKind, type MonthlyUsage } from './cost/estimate.ts';
import { concurrencyFor, IDLE_QUEUE, requestUsage } from './cost/requests.ts';

/** What a job would do to the database and to the bill. */
export interface Plan {
  readonly job: string;
  /** The period of the grid, in milliseconds, and the job's schedule in words. */
  readonly every: number;
  readonly schedule: string;
  readonly placement: Placement;
  readonly stores: number;
  /** How many of them have a schedule of their own. */
  readonly ownSchedules: number;
  /** How many stores each slot visits, in the period of the grid that has the fullest slot. */
  readonly storesPerBucket: number[];
  /** That slot. It is the first of its size in the longest of the stores' periods, or in this period if all periods are alike. */
  readonly fullestSlot: { readonly time: string; readonly stores: number };
  readonly rejected: RejectedId[];
  /** The first few stores with a bad field. */
  readonly invalid: { readonly storeId: string; readonly problem: string }[];
  /** The assumption behind the time and the handler's cost. */
  readonly secondsPerStore: number;
  /** Of one invocation, in milliseconds. */
  readonly timeout: number;
  readonly fullestSlotSeconds: number;
  /** If the fullest slot outlasts its time, props with which it would not. */
  readonly needs?: Pick<Settings, 'concurrency' | 'parallelism'> | undefined;
  readonly peak: {
    /** Lambdas with the job's code, each with its own database pool. */
    readonly lambdas: number;
    readonly storesAtOnce: number;
    /** Whether reserved concurrency holds these across overlapping executions. If not, they are for each. */
    readonly capped: boolean;
  };
  /** If a number of requests was given. Each is taken to get a run of its own, so those that share one make it cheaper. */
  readonly requests?:
    | {
        readonly perDay: number;
        /** The job's `onDemand.concurrency`, if it has any, and one that keeps up. */
        readonly concurrency: number | undefined;
        readonly needsConcurrency: number;
      }
    | undefined;
  /** US dollars. */
  readonly monthlyCost: {
    readonly runs: number;
    readonly orchestration: number;
    readonly handler: number;
    /** Runs on demand: their orchestration, and the time of the job's code in them. */
    readonly requests: number;
    readonly requestsHandler: number;
    readonly fixed: number;
    readonly total: number;
    /** What each step of `once` in a scheduled run would add. It is not in the total, since only the job's code knows how many there are. */
    readonly eachStep: number;
    readonly prices: { readonly asOf: string; readonly region: string };
  };
  /** The SQL that makes selection fast, where the source has any, and any other way to that. */
  readonly index?: string | undefined;
  readonly advice?: string | undefined;
}

const NAMED_INVALID = 5;

/** Leaves room for retries and growth. */
const COMFORTABLE_SHARE = 0.7;

/** Counts the job's stores in the database, and works out the rest from its settings. It runs no store. */
export async function planJob(job: DeployedJob, secondsPerStore = 1, requestsADay?: number): Promise<Plan> {
  if (requestsADay !== undefined && !(Number.isSafeInteger(requestsADay) && requestsADay >= 0)) {
    throw new UsageError(
      `requests is ${inspect(requestsADay)}. Use a whole number for one day, such as 50000.`,
    );
  }
  if (!(Number.isFinite(secondsPerStore) && secondsPerStore > 0)) {
    throw new UsageError(`seconds is ${inspect(secondsPerStore)}. Use a number above 0, such as 0.5.`);
  }
  const { settings, connection, clock } = job;
  const { concurrency, parallelism, buckets } = settings;
  const load = new Load(settings, periodStartAt(job, clock.now()));
  const rejected = new Map<string, RejectedId>();
  let source: Pick<Plan, 'placement' | 'index' | 'advice'> = { placement: 'hash' };
  for await (const share of surveyFleet(job, clock.now())) {
    load.add(share);
    for (const id of share.rejected) rejected.set(id.value, id);
    source = { placement: share.placing.placement, index: share.index, advice: share.advice };
  }
  // The construct reserves concurrency for select and run together, or for neither.
  const { ReservedConcurrentExecutions: reserved } = await connection.lambda.send(
    new GetFunctionConcurrencyCommand({ FunctionName: job.selectFunction }),
  );

  const sizes = load.sizes();
  const most = sizes.reduce((one, other) => Math.max(one, other));
  const fullest = sizes.indexOf(most);
  const kind = { settings, each: load.each, inGroup: job.groupName !== undefined };
  const usage = monthlyUsage(sizes, kind, secondsPerStore, load.runsPerMonth);
  const onDemand = settings.onDemand?.concurrency ?? 0;
  const fullestSlotSeconds = slotSeconds(most, secondsPerStore, settings);
  return {
    job: job.name,
    every: settings.every,
    schedule: describeSchedule(jobSchedule(settings)),
    ...source,
    stores: load.stores,
    ownSchedules: load.ownSchedules,
    storesPerBucket: sizes.slice(fullest - (fullest % buckets)).slice(0, buckets),
    fullestSlot: { time: formatTime(load.start + fullest * slotLength(settings)), stores: most },
    rejected: [...rejected.values()],
    invalid: load.invalid,
    secondsPerStore,
    timeout: settings.timeout,
    fullestSlotSeconds,
    needs:
      fullestSlotSeconds * SECOND > slotLength(settings)
        ? enoughFor(most, secondsPerStore, settings)
        : undefined,
    peak: {
      lambdas: concurrency + onDemand + SELECT_CONCURRENCY,
      storesAtOnce: concurrency * Math.min(parallelism, settings.storesPerTask ?? parallelism) + onDemand,
      capped: reserved !== undefined,
    },
    requests:
      requestsADay === undefined
        ? undefined
        : {
            perDay: requestsADay,
            concurrency: settings.onDemand?.concurrency,
            needsConcurrency: concurrencyFor(requestsADay, secondsPerStore),
          },
    monthlyCost: costOf(usage, kind, secondsPerStore, requestsADay),
  };
}

function costOf(usage: MonthlyUsage, kind: JobKind, seconds: number, requestsADay = 0): Plan['monthlyCost'] {
  const perRequest = requestUsage(kind, seconds);
  const requestsAMonth = (requestsADay * MONTH) / DAY;
  const parts = {
    orchestration: dollarsFor(usage.orchestration),
    handler: dollarsFor(usage.handler),
    requests: dollarsFor(perRequest.orchestration) * requestsAMonth,
    requestsHandler: dollarsFor(perRequest.handler) * requestsAMonth,
    fixed: dollarsFor(usage.fixed) + ((kind.settings.onDemand ?? requestsADay) ? dollarsFor(IDLE_QUEUE) : 0),
  };
  return {
    runs: usage.runs,
    ...parts,
    total: sum(Object.values(parts)),
    eachStep: dollarsFor(usage.eachStep),
    prices: { ...PRICES },
  };
}

/** Parallelism is raised first, since waiting side by side costs less than more Lambdas do. */
function enoughFor(stores: number, secondsPerStore: number, settings: Settings): Plan['needs'] {
  const atOnce = Math.ceil((stores * secondsPerStore * SECOND) / (slotLength(settings) * COMFORTABLE_SHARE));
  const parallelism = Math.max(settings.parallelism, Math.min(20, Math.ceil(atOnce / settings.concurrency)));
  return { parallelism, concurrency: Math.max(settings.concurrency, Math.ceil(atOnce / parallelism)) };
}

/** Counts the stores that each slot visits. A store's visits repeat with its period, so each kind of period is counted over one. */
class Load {
  stores = 0;
  ownSchedules = 0;
  runsPerMonth = 0;
  each = false;
  readonly invalid: Plan['invalid'] = [];
  /** By the count of slots after which the visits repeat. */
  private readonly cycles = new Map<number, number[]>();

  constructor(
    private readonly settings: Settings,
    readonly start: number,
  ) {}

  add({ entries, placing }: FleetShare): void {
    const length = slotLength(this.settings);
    this.each = placing.periods === 'each';
    for (const entry of entries) {
      this.stores++;
      if (entry.schedule) this.ownSchedules++;
      if (entry.problem && this.invalid.length < NAMED_INVALID) {
        this.invalid.push({ storeId: entry.id, problem: entry.problem });
      }
      const schedule = entry.schedule ?? placing.schedule;
      const { every, months = 1, onlyOn } = schedule;
      this.runsPerMonth += every === 'month' ? 1 / months : ((MONTH / every) * (onlyOn?.length ?? 7)) / 7;
      const slots = Math.ceil(visitsRepeatAfter(schedule, placing.periods) / length);
      const cycle = this.cycles.get(slots) ?? Array.from({ length: slots }, () => 0);
      this.cycles.set(slots, cycle);
      const visitAfter = (time: number): number => slotStart(nextVisit(entry, time, placing).slot);
      // A store with `onlyOn` has several visits in its cycle, and any other has one.
      let time = visitAfter(this.start - 1);
      do cycle[((time - this.start) / length) % slots]!++;
      while (onlyOn && (time = visitAfter(time)) < this.start + WEEK);
    }
  }

  /** For whole periods of the grid, as many as the longest cycle needs. */
  sizes(): number[] {
    const { buckets } = this.settings;
    const length = Math.ceil(Math.max(buckets, ...this.cycles.keys()) / buckets) * buckets;
    const cycles = [...this.cycles.values()];
    return Array.from({ length }, (_, slot) => sum(cycles, (cycle) => cycle[slot % cycle.length]));
  }
}

function visitsRepeatAfter(schedule: Schedule, periods: 'latest' | 'each'): number {
  const length = schedule.onlyOn ? WEEK : longestPeriod(schedule);
  return periods === 'each' ? Math.min(length, DAY) : length;
}
