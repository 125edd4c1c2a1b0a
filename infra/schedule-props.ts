import { Token } from 'aws-cdk-lib';
import {
  cronAdvice,
  DAY,
  HOUR,
  isBlank,
  isPlain,
  readJobTiming,
  SCHEDULE_FIELDS,
  WEEK,
} from '../workflows/schedule/index.ts';
import type { Settings } from '../workflows/job/index.ts';
import { duration, isRecord, refuse } from './checks.ts';
import type { StoreJobProps } from './props.ts';

/** Checks the props that say when the job runs, and gives its grid of slots and its schedule. */
export function timingOf(props: StoreJobProps): Pick<Settings, 'every' | 'buckets' | 'schedule'> {
  for (const field of [...SCHEDULE_FIELDS, 'buckets'] as const) {
    const value = props[field];
    // In a store's row an empty value means the job's. Here it is more likely a variable that was not set.
    const isEmpty = field !== 'buckets' && value !== undefined && isBlank(value);
    if (isEmpty || [value, ...(Array.isArray(value) ? value : [])].some((each) => Token.isUnresolved(each))) {
      refuse(field, value, 'Give a value that is known at synth, or leave it out.');
    }
  }
  const [name, length] =
    typeof props.every === 'string' ? [props.every, undefined] : [undefined, props.every];
  const { schedule, ...cadence } = readJobTiming(
    { ...props, every: name },
    duration('every', length, HOUR, WEEK, HOUR) ?? DAY,
  );
  // A job on the plain grid has the same settings as it had before there were schedules.
  return { ...cadence, schedule: isPlain(schedule, cadence) ? undefined : schedule };
}

/** Other schedulers take a cron expression under these names, as text or as one of CDK's schedules. */
export function refuseCron(props: object): void {
  for (const name of ['cron', 'schedule', 'every']) {
    const value: unknown = Reflect.get(props, name);
    const expression = isRecord(value) ? value.expressionString : value;
    const advice = cronAdvice(expression);
    if (advice) refuse(name, expression, advice);
  }
}
