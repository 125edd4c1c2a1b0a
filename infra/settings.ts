import { MAX_STORES_PER_TASK } from '../tasks/for-infra.ts';
import {
  defaultSettings,
  JOB_NAME,
  MIN_RETENTION,
  type RetryPolicy,
  type Settings,
} from '../workflows/job/index.ts';
import { DAY, HOUR, longestPeriod, MINUTE, SECOND, WEEK } from '../workflows/schedule/index.ts';
import { duration, flag, refuse, whole, within } from './checks.ts';
import type { StoreJobProps } from './props.ts';
import { hasRateLimit, rateLimitsOf } from './rate-limit-props.ts';
import { timingOf } from './schedule-props.ts';

const MAX_LATENESS = 31 * DAY;

const MAX_CANARY_STORES = 100;

/** Thirteen months, so that the same month of last year is still there. */
const LONG_RETENTION = 400 * DAY;

/** Checks the props that the tasks see, and fills in the defaults. Each error names the value and the remedy. */
export function settingsOf(props: StoreJobProps, leader?: Settings): Settings {
  const { jobName } = props;
  if (typeof jobName !== 'string' || !JOB_NAME.test(jobName)) {
    refuse(
      'jobName',
      jobName,
      "Use up to 50 letters, digits, - and _, known at synth, such as 'sync-products'.",
    );
  }
  const { every, buckets, schedule } = leader ?? timingOf(props);
  const period = longestPeriod(schedule ?? { every });
  const defaults = defaultSettings(jobName, every);
  const timeout = duration('timeout', props.timeout, SECOND, 15 * MINUTE) ?? defaults.timeout;
  const shortestRetention = Math.max(MIN_RETENTION, period);
  return {
    ...defaults,
    enabled: flag('enabled', props.enabled) ?? defaults.enabled,
    buckets,
    schedule,
    maxLateness: duration('maxLateness', props.maxLateness, MINUTE, MAX_LATENESS),
    concurrency: whole('concurrency', props.concurrency, 1, 10_000) ?? defaults.concurrency,
    parallelism: whole('parallelism', props.parallelism, 1, 100) ?? defaults.parallelism,
    storesPerTask: whole('storesPerTask', props.storesPerTask, 1, MAX_STORES_PER_TASK),
    retry: retryOf(props, defaults.retry),
    timeout,
    memorySize: whole('memorySize', props.memorySize, 128, 10_240) ?? defaults.memorySize,
    maxDuration: duration('maxDuration', props.maxDuration, SECOND, 7 * DAY) ?? defaults.maxDuration,
    ...(props.group && hasRateLimit(props.group.rateLimits)
      ? { ...props.group.rateLimits, sharesRateLimit: true }
      : rateLimitsOf(props.rateLimit)),
    catchUp: flag('catchUp', props.catchUp) ?? defaults.catchUp,
    retention:
      duration('retention', props.retention, shortestRetention, 3650 * DAY) ??
      (period > WEEK ? Math.max(LONG_RETENTION, period) : defaults.retention),
    secrets: Object.keys(props.secrets ?? {}),
    onDemand: onDemandOf(props),
    canary: canaryOf(props),
    after: leader?.jobName,
  };
}

function retryOf({ retry = {} }: StoreJobProps, defaults: RetryPolicy): RetryPolicy {
  const interval = duration('retry.interval', retry.interval, SECOND, DAY) ?? defaults.interval;
  return {
    maxAttempts: whole('retry.maxAttempts', retry.maxAttempts, 1, 100) ?? defaults.maxAttempts,
    interval,
    backoffRate: within('retry.backoffRate', retry.backoffRate ?? defaults.backoffRate, 1, 10),
    maxDelay:
      duration('retry.maxDelay', retry.maxDelay, interval, DAY) ?? Math.max(interval, defaults.maxDelay),
  };
}

function canaryOf({ canary }: StoreJobProps): Settings['canary'] {
  if (!canary) return undefined;
  const { stores, failedPercent = 25 } = canary === true ? {} : canary;
  return {
    stores: whole('canary.stores', stores, 1, MAX_CANARY_STORES) ?? 20,
    failedPercent: within('canary.failedPercent', failedPercent, 0, 99),
  };
}

function onDemandOf({ onDemand }: StoreJobProps): Settings['onDemand'] {
  if (!onDemand) return undefined;
  const { debounce, concurrency } = onDemand === true ? {} : onDemand;
  return {
    debounce: duration('onDemand.debounce', debounce, SECOND, HOUR) ?? 10 * SECOND,
    concurrency: whole('onDemand.concurrency', concurrency, 1, 10_000) ?? 2,
  };
}
