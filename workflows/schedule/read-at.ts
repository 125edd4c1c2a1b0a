import { types } from 'node:util';
import { cronAdvice } from './cron-advice.ts';
import { InvalidField, plainText } from './invalid-field.ts';
import type { TimeOfDay } from './schedule.ts';
import { DAY, MINUTE } from './slots.ts';

const MINUTES_IN_DAY = DAY / MINUTE;

/** PostgreSQL writes a `timetz` as 08:00:00-05, which must not pass for a span that ends at 05:00. */
const TIME_WITH_OFFSET = /^\d\d:\d\d:[\d.]+-\d\d(:\d\d)?$/;

export function readAt(value: unknown): TimeOfDay {
  const typed = plainText(value);
  if (types.isDate(value) || /^\d{4}-\d\d-\d\d/.test(typed)) {
    throw new InvalidField(
      'at',
      value,
      'That is an instant, which does not say whether its time of day is meant in UTC or on the local clock. ' +
        "Give a local time as text, such as '08:00', or name a time column (@db.Time, not Timetz) in prismaStores.",
    );
  }
  if (/^([1-9]|1[0-2])(:\d\d)?\s*[-–].*[ap]\.?m?\.?$/.test(typed)) {
    const remedy = "Its start could be before or after noon. Say which, as in '1pm-5pm' or '13:00-17:00'.";
    throw new InvalidField('at', value, remedy);
  }
  const [from = NaN, to, ...more] = typed.split(/\s*[-–]\s*/).map(minutesOf);
  if (from < MINUTES_IN_DAY && more.length === 0 && !TIME_WITH_OFFSET.test(typed)) {
    if (to === undefined) return { from };
    if (to <= MINUTES_IN_DAY && to !== from) return { from, to: to || MINUTES_IN_DAY };
  }
  const remedy = cronAdvice(value) ?? "Use a local time such as '08:00', or a span such as '22:00-04:00'.";
  throw new InvalidField('at', value, remedy);
}

/** Reads 8, 8:00, 08:00:00, 8p or 8:00 p.m. as minutes after midnight, and anything else as NaN. */
function minutesOf(text: string): number {
  const [, hours, minutes = 0, half] =
    /^(\d\d?)(?::([0-5]\d)(?::[0-5]\d(?:\.\d+)?)?)?\s*(?:([ap])\.?(?:m\.?)?)?$/.exec(text) ?? [];
  if (!half) return Number(hours) * 60 + Number(minutes);
  if (Number(hours) < 1 || Number(hours) > 12) return NaN;
  return ((Number(hours) % 12) + (half === 'p' ? 12 : 0)) * 60 + Number(minutes);
}
