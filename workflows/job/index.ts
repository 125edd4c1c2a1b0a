// What other folders know of a job: its definition, its settings and its errors.

export { NeedsAction, PermanentFailure, RetryAfter, SkipStore } from './errors.ts';
export {
  checkpointVersionOf,
  defineJob,
  firstPeriodStart,
  placementOf,
  placingOf,
  type AroundContext,
  type Cache,
  type CacheOptions,
  type Job,
  type JobPeriod,
  type PeriodEndEvent,
  type RunContext,
  type RunProgress,
} from './job.ts';
export {
  eraseFunctionName,
  FRONT_MEMORY,
  frontFunctionName,
  LONGEST_DELAY,
  MAX_RECEIVES,
  onDemandTimeout,
  RELAY_MEMORY,
  relayConcurrency,
  relaysTakeTurns,
  relayTimeout,
  turnLength,
  visibilityTimeout,
} from './requests.ts';
export {
  backoffAfter,
  CHILD_WAITS,
  childArn,
  defaultSettings,
  executionArnOf,
  executionName,
  FALLING_BEHIND,
  HOOKS_SUFFIX,
  isPastLateness,
  JOB_NAME,
  machineBeside,
  MAP_LABEL,
  MIN_RETENTION,
  PAYLOAD_FORMAT,
  RESULTS_PREFIX,
  SELECT_CONCURRENCY,
  stateMachineName,
  type RetryPolicy,
  type Settings,
} from './settings.ts';
export { FINAL_ERRORS, ignore, isRefusal, WorkflowError } from './workflow-errors.ts';
