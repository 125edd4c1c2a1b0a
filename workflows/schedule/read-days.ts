import { types } from 'node:util';
import { WorkflowError } from '../job/workflow-errors.ts';
import { InvalidField, plainText } from './invalid-field.ts';
import { dateAt, dateText, type CalendarDate } from './local-time.ts';
import { WEEKDAYS } from './schedule.ts';
import { DAY } from './slots.ts';
import { parseTimeRange, type TimeRange } from './time.ts';

export function readDayOfWeek(value: unknown): number {
  const day = weekdayNamed(plainText(value));
  if (day) return day;
  const remedy =
    /[,-]|^week/.test(plainText(value)) || Array.isArray(value)
      ? "It takes one day. For several, use every: 'day' with onlyOn."
      : "Use an English name, such as 'monday', or 1 for Monday to 7 for Sunday.";
  throw new InvalidField('dayOfWeek', value, remedy);
}

/** From 1 for Monday to 7, or 0 for text that names no day. */
function weekdayNamed(text: string): number {
  // ISO 8601 calls Sunday 7, and JavaScript and PostgreSQL call it 0. They agree on the other days.
  if (/^[0-7]$/.test(text)) return Number(text) || 7;
  return WEEKDAYS.findIndex((name) => text.length >= 3 && `${name.toLowerCase()}s`.startsWith(text)) + 1;
}

export function readDayOfMonth(value: unknown): number {
  const day = /^\d+(\.0*)?$/.test(plainText(value)) ? Number(value) : 0;
  if (day >= 1 && day <= 31) return day;
  const remedy = 'Use a whole number from 1 to 31. A shorter month uses its last day.';
  throw new InvalidField('dayOfMonth', value, remedy);
}

/** Reads a list of days, or text such as `weekdays`, `mon-fri` or `mon, thu`, and gives their numbers in order. */
export function readOnlyOn(value: unknown): number[] {
  const parts = (Array.isArray(value) ? value.map((part) => plainText(part) || '?').join() : plainText(value))
    .replace(/\bweekdays?\b/g, 'mon-fri')
    .replace(/\bweekends?\b/g, 'sat-sun')
    .replace(/ ?[-–] ?/g, '-')
    // As text, an array of PostgreSQL's or of JSON's has brackets and quotes.
    .match(/[^\s,"{}[\]]+/g);
  const days = (parts ?? ['']).flatMap((part) => {
    const [first = 0, last = first, ...more] = part.split('-').map(weekdayNamed);
    if (!first || !last || more.length > 0) {
      const remedy = "Use 'weekdays', or a list of English names such as ['monday', 'thursday'].";
      throw new InvalidField('onlyOn', Array.isArray(value) ? part : value, remedy);
    }
    // From 0 to 7 is Sunday to Sunday, which is the whole week.
    const count = part === '0-7' ? 7 : ((last - first + 7) % 7) + 1;
    return Array.from({ length: count }, (_, index) => ((first + index - 1) % 7) + 1);
  });
  return [...new Set(days)].toSorted((a, b) => a - b);
}

/** Reads a date. An instant stands for the date that the zone has reached by then. */
export function readAnchor(value: unknown, timeZone: string): CalendarDate {
  const { first, last } = timesOf(value);
  // Tables write "none" as a date that no calendar reaches, and that says nothing of the store's plan.
  if (!(first > Date.UTC(1900, 0) && first < Date.UTC(9000, 0))) {
    throw new InvalidField('anchor', value, "Use a date on which a period starts, such as '2027-01-04'.");
  }
  if (first !== last) return first;
  const date = dateAt(first, timeZone);
  // Drivers give a date column as midnight UTC. West of Greenwich, that instant is on the day before.
  if (types.isDate(value) && first % DAY === 0 && date !== first) {
    throw new InvalidField(
      'anchor',
      value,
      `That may be a date or an instant, which in ${timeZone} is on the day before. ` +
        `Give it as text: '${dateText(first)}' for the date, or '${value.toJSON()}' for the instant.`,
    );
  }
  return date;
}

function timesOf(value: unknown): TimeRange {
  if (types.isDate(value)) return { first: value.getTime(), last: value.getTime() };
  try {
    return parseTimeRange(plainText(value), 'anchor');
  } catch (error) {
    if (error instanceof WorkflowError) return { first: NaN, last: NaN };
    throw error;
  }
}
