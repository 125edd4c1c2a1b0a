import { InvalidField, plainText } from './invalid-field.ts';
import { dateInMonth, dateText, monthOf, weekdayOf, type CalendarDate } from './local-time.ts';
import { readAt } from './read-at.ts';
import { readAnchor, readDayOfMonth, readDayOfWeek, readOnlyOn } from './read-days.ts';
import { readEvery } from './read-every.ts';
import { readTimeZone } from './read-zone.ts';
import {
  describeLength,
  followsCalendar,
  isWeekOrMonth,
  WEEK,
  WEEKDAYS,
  type PeriodLength,
  type Schedule,
} from './schedule.ts';
import { DAY } from './slots.ts';

export const SCHEDULE_FIELDS = [
  'every',
  'timeZone',
  'dayOfWeek',
  'dayOfMonth',
  'at',
  'anchor',
  'onlyOn',
] as const;

/** A schedule as a user or a database gives it, not yet checked. */
export type ScheduleFields = { readonly [Field in (typeof SCHEDULE_FIELDS)[number]]?: unknown };

export function isScheduleField(name: string): boolean {
  return SCHEDULE_FIELDS.some((field) => field === name);
}

/** Whether a field has no value, which a database may express as null or as empty text. */
export function isBlank(value: unknown): boolean {
  return value === undefined || value === null || (typeof value === 'string' && value.trim() === '');
}

type PeriodField = Exclude<keyof ScheduleFields, 'every' | 'timeZone'>;

/** The periods that can use a field, and the remedy when it is given for another. */
type Use = { readonly by: (every: Schedule['every']) => boolean; readonly remedy: string };

const USES: Record<PeriodField, Use> = {
  dayOfWeek: { by: (every) => every !== 'month' && every % WEEK === 0, remedy: "Set every: 'week'" },
  dayOfMonth: { by: (every) => every === 'month', remedy: "Set every: 'month'" },
  at: { by: followsCalendar, remedy: 'Only periods of whole days follow a local clock. Change every' },
  anchor: {
    by: (every) => every === 'month' || DAY % every !== 0,
    remedy: "Set every to the period that starts then, such as 'year' or '2 weeks'",
  },
  onlyOn: {
    by: (every) => every !== 'month' && every <= DAY,
    remedy: 'Only periods of up to a day can leave days out. Change every',
  },
};

/** Whether the field says anything. A list column cannot be null, so an empty list says nothing, as a list or as text. */
function isGiven(fields: ScheduleFields, field: keyof ScheduleFields): boolean {
  const value = fields[field];
  if (field !== 'onlyOn') return !isBlank(value);
  return Array.isArray(value)
    ? value.length > 0
    : !isBlank(value) && !/^(\{\}|\[\]|null)$/.test(plainText(value));
}

/**
 * Lays the fields that have a value over `base`, and throws `InvalidField` for a bad one. A field that does not
 * apply to the period is not read, since a table may well keep a weekday for a store that now runs daily.
 */
export function readSchedule(fields: ScheduleFields, base: Schedule): Schedule {
  const { every, months } = isGiven(fields, 'every') ? readEvery(fields.every) : base;
  const length: PeriodLength = { every, ...(months && { months }) };
  const timeZone = isGiven(fields, 'timeZone') ? readTimeZone(fields.timeZone) : base.timeZone;
  const own = <Value>(field: PeriodField, read: (value: unknown) => Value): Value | undefined =>
    USES[field].by(every) && isGiven(fields, field) ? read(fields[field]) : undefined;
  const inherited = <Field extends PeriodField>(field: Field): Schedule[Field] | undefined =>
    USES[field].by(every) ? base[field] : undefined;

  const ownDay = own('dayOfWeek', readDayOfWeek) ?? own('dayOfMonth', readDayOfMonth);
  const ownAnchor = own('anchor', (value) => readAnchor(value, timeZone));
  // The anchor of a week or a month only names its day, so a store's own day takes the place of the job's anchor.
  const anchor = ownAnchor ?? (ownDay && isWeekOrMonth(length) ? undefined : inherited('anchor'));
  const jobsDay = ownAnchor === undefined ? (inherited('dayOfWeek') ?? inherited('dayOfMonth')) : undefined;
  if (anchor === undefined && needsAnchor(length, base)) {
    const remedy =
      "That does not say when a period starts. Add anchor, a date on which one does, such as '2027-01-04'.";
    throw new InvalidField('every', fields.every, remedy);
  }
  if (anchor !== undefined && ownDay) checkAgrees(fields, every === 'month', ownDay, anchor);
  const day = ownDay ?? jobsDay ?? (anchor === undefined ? undefined : dayOf(anchor, length));

  const at = own('at', readAt) ?? inherited('at');
  const onlyOn = own('onlyOn', readOnlyOn) ?? inherited('onlyOn');
  // This runs for each store whose anchor is an instant, and Node 20 is slow with an object that begins with a spread.
  return {
    every,
    ...(months && { months }),
    timeZone,
    ...(USES.dayOfWeek.by(every) && day && { dayOfWeek: day }),
    ...(every === 'month' && { dayOfMonth: day ?? 1 }),
    ...(anchor !== undefined && { anchor }),
    ...(at && { at }),
    ...(onlyOn && onlyOn.length < WEEKDAYS.length && { onlyOn }),
  };
}

/** Refuses a field that the period cannot use. Whoever gave it expects other runs than there would be. */
export function refuseUnused(fields: ScheduleFields, length: PeriodLength): void {
  for (const [field, { by, remedy }] of Object.entries(USES) as [PeriodField, Use][]) {
    // A table that allows no null writes "no day" as 0, which asks for nothing.
    const isNone = field === 'dayOfMonth' && plainText(fields[field]) === '0';
    if (by(length.every) || !isGiven(fields, field) || isNone) continue;
    throw new InvalidField(
      field,
      fields[field],
      `${remedy}, or remove ${field}. A job that runs every ${describeLength(length)} cannot use it.`,
    );
  }
}

function dayOf(date: CalendarDate, { every }: PeriodLength): number {
  return every === 'month' ? new Date(date).getUTCDate() : weekdayOf(date);
}

/** A job whose `every` is a `Duration` is counted from a fixed Monday, and so is a store that repeats its length. */
function needsAnchor({ every, months = 1 }: PeriodLength, base: Schedule): boolean {
  return every === 'month' ? 12 % months !== 0 : DAY % every !== 0 && every !== WEEK && every !== base.every;
}

function checkAgrees(fields: ScheduleFields, isMonthly: boolean, day: number, anchor: CalendarDate): void {
  if (isMonthly ? dateInMonth(monthOf(anchor), day) === anchor : weekdayOf(anchor) === day) return;
  const field = isMonthly ? 'dayOfMonth' : 'dayOfWeek';
  const weekday = isMonthly ? '' : `, a ${WEEKDAYS[weekdayOf(anchor) - 1]}`;
  throw new InvalidField(
    field,
    fields[field],
    `But anchor says that a period starts on ${dateText(anchor)}${weekday}. Remove ${field}, or give an anchor on that day.`,
  );
}
