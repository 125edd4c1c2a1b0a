import { plainText } from './invalid-field.ts';
import { dateInMonth, dateText } from './local-time.ts';
import { clockTime, WEEKDAYS } from './schedule.ts';

// A cron expression names moments, and a store needs periods, so none is accepted. This only words the refusal.

const NICKNAMES = new Map([
  ['@hourly', '0 * * * *'],
  ['@daily', '0 0 * * *'],
  ['@midnight', '0 0 * * *'],
  ['@weekly', '0 0 * * 0'],
  ['@monthly', '0 0 1 * *'],
  ['@yearly', '0 0 1 1 *'],
  ['@annually', '0 0 1 1 *'],
]);

const MONTH_NAMES = 'jan feb mar apr may jun jul aug sep oct nov dec'.split(' ');
const DAY_NAMES = 'sun mon tue wed thu fri sat'.split(' ');

/** Far longer than any expression that has fields to match. */
const MAX_LENGTH = 200;

/** If the value is a cron expression, says so, with the fields that mean the same where there are any. */
export function cronAdvice(value: unknown): string | undefined {
  const typed = plainText(value);
  const text = NICKNAMES.get(typed) ?? typed.replace(/^cron\((.*)\)$/, '$1');
  if (text.length > MAX_LENGTH || !/^[\d*][\d*,/-]*\s+[\d*][\d*,/-]*(\s+[\w*?,/#-]+){3,5}$/.test(text)) {
    return undefined;
  }
  const fields = sameFields(text.split(/\s+/), typed.startsWith('cron('));
  return fields
    ? `Daywheel takes no cron expressions. Use ${fields}.`
    : 'Daywheel takes no cron expressions, and knows no fields that say the same. A store runs once in each period ' +
        'of an hour or more: choose that with every, and the time in it with at, onlyOn, dayOfWeek or dayOfMonth.';
}

/** Unix has five fields. AWS adds the year, and other libraries put the second first. */
function sameFields(parts: string[], isWrapped: boolean): string | undefined {
  const isAws = parts.length === 6 && (isWrapped || parts[2] === '?' || parts[4] === '?');
  const hasSeconds = parts.length > 5 && !isAws;
  const [minute = '', hour = '', day = '', month = '', weekday = '', year = '*'] = parts.slice(+hasSeconds);
  if (year !== '*' || (hasSeconds && !/^\d+$/.test(parts[0]!))) return undefined;
  // AWS and Quartz count Sunday as 1. Spring counts it as 0, and only the year tells its form from Quartz's.
  const sunday = isAws || parts.length === 7 ? 1 : 0;
  if (parts.length === 6 && hasSeconds && day === '?' && /\d/.test(weekday)) return undefined;

  const minutes = valuesOf(minute, 0, 59);
  const hours = valuesOf(hour, 0, 23);
  const days = day === 'l' ? [31] : valuesOf(day, 1, 31);
  const months = valuesOf(month, 1, 12, MONTH_NAMES);
  const weekdays = valuesOf(weekday, sunday, 7, DAY_NAMES)?.map((each) => (each - sunday + 6) % 7);
  if (minutes?.length !== 1 || !hours || !days || !months || !weekdays) return undefined;
  const names = WEEKDAYS.filter((_, index) => weekdays.includes(index)).map((name) => name.toLowerCase());
  const at = `at: '${clockTime(hours[0]! * 60 + minutes[0]!)}'`;

  if (days.length === 31 && months.length === 12) return withinWeek(hours, names, at);
  if (hours.length > 1 || days.length > 1 || names.length < 7 || !isEven(months, 12)) return undefined;
  const every = { 12: 'month', 4: 'quarter', 1: 'year' }[months.length] ?? `${12 / months.length} months`;
  const inLeapYear = dateInMonth((2028 - 1970) * 12 + months[0]! - 1, days[0]!);
  const anchor = months[0] === 1 ? '' : `, anchor: '${dateText(inLeapYear)}'`;
  return `every: '${every}'${anchor}, dayOfMonth: ${days[0]}, ${at}`;
}

function withinWeek(hours: number[], days: string[], at: string): string | undefined {
  const list =
    days.join() === 'monday,tuesday,wednesday,thursday,friday' ? "'weekdays'" : `['${days.join("', '")}']`;
  const onlyOn = days.length === 7 ? '' : `, onlyOn: ${list}`;
  if (hours.length === 1) {
    return days.length === 1
      ? `every: 'week', dayOfWeek: '${days[0]}', ${at}`
      : `every: 'day', ${at}${onlyOn}`;
  }
  if (!isEven(hours, 24)) return undefined;
  return `every: '${hours.length === 24 ? 'hour' : `${24 / hours.length} hours`}'${onlyOn}`;
}

/** Whether the values are equally far apart, from the last round to the first too. */
function isEven(values: number[], cycle: number): boolean {
  return values.every((value, index) => value === values[0]! + (index * cycle) / values.length);
}

/** The numbers that a field lists, in order, or undefined if it is more than lists, ranges and steps. */
function valuesOf(field: string, min: number, max: number, names: string[] = []): number[] | undefined {
  const numberOf = (text: string): number =>
    names.includes(text) ? names.indexOf(text) + min : Number(text);
  const values = new Set<number>();
  for (const part of field.split(',')) {
    const [, all, first = '', last, step] = /^(?:([*?])|(\w+)(?:-(\w+))?)(?:\/([1-9]\d*))?$/.exec(part) ?? [];
    if (!all && !first) return undefined;
    const from = all ? min : numberOf(first);
    const to = last ? numberOf(last) : all || step ? max : from;
    if (!(min <= from && from <= to && to <= max)) return undefined;
    for (let value = from; value <= to; value += Number(step ?? 1)) values.add(value);
  }
  return [...values].toSorted((a, b) => a - b);
}
