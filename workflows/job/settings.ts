import type { Schedule } from '../schedule/schedule.ts';
import { DAY, HOUR, MINUTE, SECOND, slotStart, type Cadence, type Slot } from '../schedule/slots.ts';

/** A store's attempts in one round. Times are in milliseconds. */
export interface RetryPolicy {
  readonly maxAttempts: number;
  readonly interval: number;
  readonly backoffRate: number;
  readonly maxDelay: number;
}

/** `StoreJob`'s props as the tasks and the command see them: checked, with defaults, and times in milliseconds. */
export interface Settings extends Cadence {
  readonly jobName: string;
  readonly enabled: boolean;
  /** Undefined when it is the plain grid of `every` in UTC. `jobSchedule` gives it either way. */
  readonly schedule?: Schedule | undefined;
  /** How long after its slot a run may still start. Undefined means no limit. */
  readonly maxLateness?: number | undefined;
  readonly concurrency: number;
  readonly parallelism: number;
  /** Undefined means automatic. */
  readonly storesPerTask?: number | undefined;
  readonly retry: RetryPolicy;
  readonly timeout: number;
  readonly memorySize: number;
  readonly maxDuration: number;
  /** Calls of `throttle()` a second. */
  readonly rateLimit?: number | undefined;
  /** Calls of `throttle(name)` a second, by name. */
  readonly namedRateLimits?: Readonly<Record<string, number>> | undefined;
  /** The limits are those of the job's group. */
  readonly sharesRateLimit?: true | undefined;
  readonly catchUp: boolean;
  readonly retention: number;
  /** The environment variables that are filled from Secrets Manager. */
  readonly secrets: readonly string[];
  /** Present if the job takes requests for runs on demand. */
  readonly onDemand?: { readonly debounce: number; readonly concurrency: number } | undefined;
  /** Present if a new version of the code must prove itself on a few stores first. */
  readonly canary?: { readonly stores: number; readonly failedPercent: number } | undefined;
  /** The name of the job that this one follows. */
  readonly after?: string | undefined;
}

/** A child execution holds one of the Map's places while it waits, so longer waits are left to the parent. */
export const CHILD_WAITS = {
  longestBackoff: 30 * SECOND,
  longestRetryAfter: 5 * SECOND,
  mostRetryAfters: 60,
} as const;

/** A job is falling behind when this many slots in a row are still running after their time. */
export const FALLING_BEHIND = 3;

/** Each state machine's definition passes this to its tasks. An execution keeps its definition through a deploy. */
export const PAYLOAD_FORMAT = 3;

export const MIN_RETENTION = 3 * DAY;

/** How many Select invocations may query the database at once. */
export const SELECT_CONCURRENCY = 2;

/** What a job gets when it sets nothing but its name and period. */
export function defaultSettings(jobName: string, every: number = DAY): Settings {
  return {
    jobName,
    enabled: true,
    every,
    buckets: every / HOUR,
    concurrency: 10,
    parallelism: 1,
    retry: { maxAttempts: 3, interval: 5 * SECOND, backoffRate: 2, maxDelay: 5 * MINUTE },
    timeout: 5 * MINUTE,
    memorySize: 512,
    maxDuration: 6 * HOUR,
    catchUp: true,
    retention: Math.max(35 * every, MIN_RETENTION),
    secrets: [],
  };
}

/** The longest wait after the given failed attempt, counted from 1. */
export function backoffAfter(attempt: number, { interval, backoffRate, maxDelay }: RetryPolicy): number {
  return Math.min(maxDelay, interval * backoffRate ** (attempt - 1));
}

/** What a job may be called. The name becomes part of its state machine's. */
export const JOB_NAME = /^[a-z0-9][\w-]{0,49}$/i;

/** The state machine is found by this name, so it never changes. */
export function stateMachineName(jobName: string): string {
  return `daywheel-${jobName}`;
}

/** Ends the name of a job's hooks machine. No job's name has a dot, so it is never taken for a job's own. */
export const HOOKS_SUFFIX = '.hooks';

/** The ARN of a state machine that is in the same account and Region as the given one. */
export function machineBeside(stateMachineArn: string, jobName: string): string {
  return stateMachineArn.replace(/[^:]+$/, stateMachineName(jobName));
}

export function executionArnOf(stateMachineArn: string, name: string): string {
  return `${stateMachineArn.replace(':stateMachine:', ':execution:')}:${name}`;
}

/** The last part of an execution's ARN. */
export function executionName(executionArn: string): string {
  return executionArn.slice(executionArn.lastIndexOf(':') + 1);
}

/** The folder of the job's bucket in which the Map writes its children's results. */
export const RESULTS_PREFIX = 'results';

/** Child executions carry this label in their ARNs. */
export const MAP_LABEL = 'stores';

/** The ARN of a child execution, of which the ledger keeps only the name. */
export function childArn(stateMachineArn: string, name: string): string {
  return executionArnOf(`${stateMachineArn}/${MAP_LABEL}`, name);
}

/** Whether a run that is due in the slot may no longer start at that time. */
export function isPastLateness({ maxLateness = Infinity }: Settings, slot: Slot, time: number): boolean {
  return time > slotStart(slot) + maxLateness;
}
