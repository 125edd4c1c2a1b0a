import { cronAdvice } from './cron-advice.ts';
import { InvalidField, plainText } from './invalid-field.ts';
import { longestPeriod, WEEK, type PeriodLength } from './schedule.ts';
import { DAY, HOUR } from './slots.ts';

const FIXED_UNITS = new Map([
  ['hour', HOUR],
  ['day', DAY],
  ['week', WEEK],
  ['fortnight', 2 * WEEK],
]);

/** In months. PostgreSQL writes an `interval` of months as `3 mons`. */
const CALENDAR_UNITS = new Map([
  ['mon', 1],
  ['month', 1],
  ['quarter', 3],
  ['year', 12],
  ['annual', 12],
]);

const LONGEST = longestPeriod({ every: 'month', months: 60 });

/** Reads `week`, `Quarterly`, `6 hours` or `EVERY_30_DAYS`. */
export function readEvery(value: unknown): PeriodLength {
  const words = plainText(value)
    .replace(/^daily$/, 'day')
    // PostgreSQL writes an `interval` of hours as a time.
    .replace(/^(\d+):00:00$/, '$1 hours');
  if (/^(bi|semi)[\s_-]?(week|month|annual|year)/.test(words)) {
    const remedy =
      "That word means different things to different people. Give a count, such as '2 weeks' or '6 months'.";
    throw new InvalidField('every', value, remedy);
  }
  const [, digits = 1, unit = ''] = /^(?:every[\s_]+)?(?:(\d+)[\s_-]*)?([a-z]+?)(?:s|ly)?$/.exec(words) ?? [];
  const count = Number(digits);
  const months = count * (CALENDAR_UNITS.get(unit) ?? 0);
  const every = months > 0 ? 'month' : count * (FIXED_UNITS.get(unit) ?? 0);
  if (!every) {
    const usual =
      "Use 'hour', 'day', 'week', 'month', 'quarter' or 'year', or a whole count such as '6 hours' or '2 weeks'.";
    throw new InvalidField('every', value, cronAdvice(value) ?? usual);
  }
  const length: PeriodLength = { every, ...(months > 1 && { months }) };
  if (longestPeriod(length) <= LONGEST) return length;
  throw new InvalidField('every', value, 'Use a period of up to five years.');
}
