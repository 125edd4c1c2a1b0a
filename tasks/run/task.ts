import type { Logger } from '@aws-lambda-powertools/logger';
import type { Lease, Round } from '../../ledger/store/for-tasks.ts';
import { executionName, type Job } from '../../workflows/job/index.ts';
import type { Services } from '../shared/services.ts';
import { TaskCache } from './cache.ts';
import { Pace } from './pace.ts';
import type { StrayErrors } from './stray-errors.ts';
import { rateLimitsOf, type RateLimits } from './throttles.ts';

/** What the run function needs besides the services of every task. */
export interface RunServices extends Services {
  readonly strays: StrayErrors;
}

/** The part of Lambda's context that a task reads. */
export type Invocation = { readonly awsRequestId: string; getRemainingTimeInMillis(): number };

/** Gives the logger of one attempt, whose lines name the store. */
export type Log = () => Logger;

/** What the stores of one invocation share. */
export interface Task {
  readonly services: RunServices;
  readonly job: Job;
  readonly round: Round;
  /** What every lease of this invocation says. */
  readonly holder: Pick<Lease, 'until' | 'requestId' | 'child' | 'code' | 'alone'>;
  readonly pace: Pace;
  readonly cache: TaskCache;
  readonly rateLimits: RateLimits;
  /** Those of errors that will be tried again. */
  readonly loggedStacks: Set<unknown>;
  /** Set once the rate limit has had no room for a store. The task then starts no more. */
  limitIsFull?: true;
  /** Set once a handler has been called. A later one has only what is left of the task's time. */
  hasCalled?: true;
}

/** Covers the difference between two Lambdas' clocks. */
const LEASE_MARGIN = 1000;

export function createTask(
  services: RunServices,
  job: Job,
  invocation: Invocation,
  work: Pick<Task, 'round'> & {
    readonly executionArn: string;
    readonly alone: boolean;
    readonly turnEnds?: number;
  },
): Task {
  const { clock, settings, codeVersion: code } = services;
  const { round, alone } = work;
  const deadline = clock.now() + invocation.getRemainingTimeInMillis();
  const child = executionName(work.executionArn);
  return {
    services,
    job,
    round,
    holder: { until: deadline + LEASE_MARGIN, requestId: invocation.awsRequestId, child, code, alone },
    pace: new Pace(clock, deadline, settings.timeout, work.turnEnds),
    cache: new TaskCache(services),
    loggedStacks: new Set(),
    rateLimits: rateLimitsOf(services),
  };
}
