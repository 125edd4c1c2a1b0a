import { LRUCache } from 'lru-cache';
import { DateTime, Interval } from 'luxon';
import { dateAt, dateInMonth, monthOf, startOfDate, type CalendarDate } from './local-time.ts';
import { followsCalendar, type PeriodLength, type Schedule } from './schedule.ts';
import { DAY, HOUR, periodId, roundDown, type Period, type PeriodSpan } from './slots.ts';

/** The period as a job sees it. */
export function toPeriod({ id, start, end }: PeriodSpan): Period {
  return { id, start: new Date(start), end: new Date(end) };
}

/** The schedule's period that holds `time`. A day that `onlyOn` leaves out has periods too, though no slot runs them. */
export function periodAt(schedule: Schedule, time: number): PeriodSpan {
  const { every, months, timeZone } = schedule;
  if (every !== 'month' && !followsCalendar(every)) {
    const start = roundDown(time, every, schedule.anchor);
    return { id: periodId(start, every), start, end: start + every };
  }
  const [first, next] = datesAround(dateAt(time, timeZone), schedule);
  return {
    id: periodId(first, every, months),
    start: startOfDate(first, timeZone),
    end: startOfDate(next, timeZone),
  };
}

/** The first date of the period that holds `date`, and the first date of the period after it. */
function datesAround(date: CalendarDate, schedule: Schedule): [CalendarDate, CalendarDate] {
  const { every, months = 1, dayOfWeek = 1, dayOfMonth = 1, anchor } = schedule;
  if (every !== 'month') {
    const first = roundDown(date, every, anchor ?? roundDown(0, every) + (dayOfWeek - 1) * DAY);
    return [first, first + every];
  }
  const begun = monthOf(date) - (dateInMonth(monthOf(date), dayOfMonth) > date ? 1 : 0);
  const month = roundDown(begun, months, monthOf(anchor ?? 0));
  return [dateInMonth(month, dayOfMonth), dateInMonth(month + months, dayOfMonth)];
}

/**
 * The period that starts exactly at `start`, where a store's last one ended. After a change of schedule, `start` may
 * be no boundary, or its date may have been used. A bridge then lasts until the first boundary whose ID is unused.
 * @param lastDateId The ID of the latest period named by a date that the store has settled.
 */
export function periodFrom(schedule: Schedule, start: number, lastDateId: string | undefined): PeriodSpan {
  const isUsed = (id: string): boolean =>
    lastDateId !== undefined && isDateId(id) && id.slice(0, 10) <= lastDateId.slice(0, 10);
  let regular = periodAt(schedule, start);
  while (regular.start < start || isUsed(regular.id)) regular = periodAt(schedule, regular.end);
  if (regular.start === start) return regular;
  return { id: spanId(start, regular.start), start, end: regular.start };
}

/** The ID of a period that is named by its bounds, such as `2027-01-04T00:00Z/2027-01-04T05:00Z`. */
export function spanId(start: number, end: number): string {
  return `${shortTime(start)}/${shortTime(end)}`;
}

function shortTime(time: number): string {
  return DateTime.fromMillis(time, { zone: 'utc' }).toISO({
    suppressSeconds: true,
    suppressMilliseconds: true,
  })!;
}

/** Whether the ID names days, months or years by a local date. */
export function isDateId(id: string): boolean {
  return /^\d{4}-\d\d-\d\d(\/P\d+[DMY])?$/.test(id);
}

/** Whether the ID is a bridge's. That gives a start and an end, where a regular period's gives a length. */
export function isBridgeId(id: string): boolean {
  return /Z\/\d/.test(id);
}

/** The bounds that an ID has when it is read in UTC. Those of a local period differ by its zone's offset. */
export function nominalSpan(id: string): PeriodSpan {
  if (isBridgeId(id)) {
    const { start, end } = Interval.fromISO(id, { zone: 'utc' });
    if (!start || !end) throw notAPeriod(id);
    return { id, start: start.toMillis(), end: end.toMillis() };
  }
  const { start, every, months = 1 } = regularIds.memo(id);
  const end =
    every === 'month' ? dateInMonth(monthOf(start) + months, new Date(start).getUTCDate()) : start + every;
  return { id, start, end };
}

/**
 * Numbers a regular period within its series, so that consecutive periods can be kept as a range. The ledger stores
 * the names of series, so they never change. `24h` is days, `168h96` is weeks that start 96 hours after Monday
 * does, `m15` is months whose ID has day 15, and `3m15+1` is spans of three such months that start a month after January.
 */
export function periodOrdinal(id: string): { series: string; index: number } {
  const { start, every, months = 1 } = regularIds.memo(id);
  if (every === 'month') {
    const [day, index] = [new Date(start).getUTCDate(), Math.floor(monthOf(start) / months)];
    return {
      series: months === 1 ? `m${day}` : `${months}m${day}+${monthOf(start) - index * months}`,
      index,
    };
  }
  const shift = start - roundDown(start, every);
  return {
    series: `${every / HOUR}h${shift / HOUR || ''}`,
    index: (start - shift - roundDown(0, every)) / every,
  };
}

/** The inverse of `periodOrdinal`. */
export function periodIdAt(series: string, index: number): string {
  if (series.includes('m')) {
    const [count, day = NaN, later = 0] = series.split(/[m+]/).map(Number);
    const months = count || 1;
    return periodId(dateInMonth(index * months + later, day), 'month', months);
  }
  const [every = NaN, shift = 0] = series.split('h').map((hours) => Number(hours) * HOUR);
  return periodId(roundDown(0, every) + shift + index * every, every);
}

type RegularId = Readonly<PeriodLength & { start: number }>;

/** Every row of every store's record names a period, and they are nearly all the same few. */
const regularIds = new LRUCache<string, RegularId>({ max: 1000, memoMethod: (id) => readRegularId(id) });

function readRegularId(id: string): RegularId {
  const [, date, hour = '00', count = 1, unit] =
    /^(.{10})(?:T(\d\d)Z)?(?:\/PT?([1-9]\d{0,4})([HDMY]))?$/.exec(id) ?? [];
  const start = Date.parse(`${date}T${hour}:00Z`);
  const every = unit === 'M' || unit === 'Y' ? 'month' : Number(count) * (unit === 'H' ? HOUR : DAY);
  const months = Number(count) * (unit === 'Y' ? 12 : 1);
  if (Number.isNaN(start) || periodId(start, every, months) !== id) throw notAPeriod(id);
  return { start, every, ...(every === 'month' && { months }) };
}

function notAPeriod(id: string): Error {
  return new RangeError(
    `${JSON.stringify(id.slice(0, 80))} is not the ID of a period, such as 2027-01-02 or 2027-01-31/P1M.`,
  );
}
