import { DateTime } from 'luxon';
import { DAY } from './slots.ts';
import { WorkflowError } from '../job/workflow-errors.ts';

/** The times from `first` to `last`, both included, in epoch milliseconds. */
export interface TimeRange {
  readonly first: number;
  readonly last: number;
}

/** No time zone is further from UTC. */
const MAX_OFFSET_MINUTES = 14 * 60;

/**
 * Reads an ISO 8601 time as epoch milliseconds. A date alone, or a time with no zone, is UTC.
 * @param label What the user calls the value, for the error message.
 */
export function parseTime(text: string, label: string): number {
  return parseTimeRange(text, label).first;
}

/** As `parseTime`, except that a date alone stands for all of that day. A time is a range of one instant. */
export function parseTimeRange(text: string, label: string): TimeRange {
  const refusal = (problem: string): Error =>
    new WorkflowError('InvalidInput', `${label} is ${JSON.stringify(text.slice(0, 80))}, ${problem}`);
  const iso = text
    .trim()
    .toUpperCase()
    .replace(/\s*(UTC|GMT)$/, 'Z')
    .replace(/^(\S{10})Z$/, '$1')
    .replace(/\s+(?=[+-])/, '')
    .replace(/\s+/, 'T')
    .replace(/T(?=\d:)/, 'T0');
  const time = DateTime.fromISO(iso, { zone: 'utc' });
  // ISO 8601 also allows "0700" and "2027", which could each be a year or a time of day.
  if (!time.isValid || !/^\d{4}-\d\d-\d\d/.test(iso)) {
    throw refusal(
      'which is not a clear time. ' +
        'Write a real date as year-month-day, such as 2027-01-02, 2027-01-02T07:00 (UTC) or 2027-01-02T07:00+01:00.',
    );
  }
  // Luxon takes any two digits for an offset's hours and minutes.
  const [, hours = 0, minutes = 0] = /T.*[+-](\d\d):?(\d\d)?/.exec(iso) ?? [];
  if (Number(minutes) > 59 || Number(hours) * 60 + Number(minutes) > MAX_OFFSET_MINUTES) {
    throw refusal(
      'but no time zone has that offset. Give one of up to 14 hours, such as +01:00 or -05:30, or none for UTC.',
    );
  }
  const first = time.toMillis();
  return { first, last: iso.includes('T') ? first : first + DAY - 1 };
}
