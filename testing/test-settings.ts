import { inspect } from 'node:util';
import type { LogLevel } from '@aws-lambda-powertools/logger/types';
import { DAY, HOUR, readJobTiming, type SCHEDULE_FIELDS } from '../workflows/schedule/index.ts';
import { defaultSettings, type Settings } from '../workflows/job/index.ts';
import type { Store } from '../workflows/sources/index.ts';

/** The few of `StoreJob`'s props that change what a handler sees. */
export interface TestJobOptions extends Pick<Store, (typeof SCHEDULE_FIELDS)[number]> {
  /**
   * The period in hours, where `StoreJob`'s `every` is a `Duration`.
   * @default 24
   */
  readonly everyHours?: number;
  /** @default - as `StoreJob`'s */
  readonly buckets?: number;
  /** @default 3 */
  readonly maxAttempts?: number;
  /**
   * The names in `StoreJob`'s `rateLimit`, which `throttle(name)` then accepts. It never waits.
   * @default - none, so only `throttle()` is accepted
   */
  readonly rateLimits?: readonly string[];
  /** @default 'SILENT' */
  readonly logLevel?: LogLevel;
}

export function settingsFor(options: TestJobOptions): Settings {
  const { everyHours = DAY / HOUR, maxAttempts, rateLimits = [] } = options;
  if (!(Number.isInteger(everyHours) && everyHours >= 1)) {
    throw new Error(`testJob: everyHours is ${everyHours}. Use the whole hours of your StoreJob's every.`);
  }
  if (!Array.isArray(rateLimits) || rateLimits.some((name) => typeof name !== 'string')) {
    throw new Error(`testJob: rateLimits is ${inspect(rateLimits)}. Give the names, as in ['hubspot'].`);
  }
  // A limit that has a name and no rate gives every turn at once.
  const unlimited = Object.fromEntries(rateLimits.map((name) => [name, undefined]));
  const timing = readJobTiming(options, everyHours * HOUR);
  const defaults = defaultSettings('test', timing.every);
  return {
    ...defaults,
    ...timing,
    namedRateLimits: rateLimits.length > 0 ? unlimited : undefined,
    retry: { ...defaults.retry, ...(maxAttempts && { maxAttempts }) },
  };
}
