import { LRUCache } from 'lru-cache';
import { DateTime } from 'luxon';
import { DAY, MINUTE } from './slots.ts';

/** A date on the calendar, in no zone. It is held as the epoch milliseconds at which that date starts in UTC. */
export type CalendarDate = number;

/**
 * Luxon asks `Intl` several times for each answer, which is slow, and many schedules share a zone. There is room for
 * five years of anchors in fifty zones. Unlike `max`, `maxSize` sets no memory aside at the start.
 */
const instants = new LRUCache<string, number>({ maxSize: 100_000, sizeCalculation: () => 1 });

/** Reads text such as `2027-01-02`. Anything else gives undefined. */
export function readDate(text: unknown): CalendarDate | undefined {
  const date = typeof text === 'string' && DateTime.fromFormat(text.trim(), 'yyyy-MM-dd', { zone: 'utc' });
  return date && date.isValid ? date.toMillis() : undefined;
}

/** Writes a date as `2027-01-02`. */
export function dateText(date: CalendarDate): string {
  return new Date(date).toISOString().slice(0, 10);
}

/** From 1 for Monday to 7 for Sunday. */
export function weekdayOf(date: CalendarDate): number {
  return new Date(date).getUTCDay() || 7;
}

/** Months are counted from January 1970. */
export function monthOf(date: CalendarDate): number {
  return (new Date(date).getUTCFullYear() - 1970) * 12 + new Date(date).getUTCMonth();
}

/** A month that is too short for the day gives its last. */
export function dateInMonth(month: number, day: number): CalendarDate {
  return Math.min(Date.UTC(1970, month, day), Date.UTC(1970, month + 1, 0));
}

/** Each release of Node has its own list of zones, so a name may be right and yet be missing from this one. */
export function unknownZone(): string {
  return (
    `Node ${process.versions.node} has no such zone in its time zone data (${process.versions.tz}). ` +
    'Check the spelling. If the zone is newer than that, update Node or name an older zone with the same clocks.'
  );
}

/** The first instant of a date in a zone. That is midnight, unless the clocks skip it. */
export function startOfDate(date: CalendarDate, timeZone: string): number {
  return timeZone === 'UTC' ? date : instantOf(date, timeZone);
}

/** The instant at which a zone's clocks show this many minutes after midnight on a date. */
export function timeOnDate(date: CalendarDate, minutes: number, timeZone: string): number {
  const start = startOfDate(date, timeZone);
  const clocksChange = startOfDate(date + DAY, timeZone) - start !== DAY;
  return clocksChange ? instantOf(date + minutes * MINUTE, timeZone) : start + minutes * MINUTE;
}

/** The date that a zone has reached at an instant. */
export function dateAt(time: number, timeZone: string): CalendarDate {
  let date = Math.floor(time / DAY) * DAY;
  while (startOfDate(date, timeZone) > time) date -= DAY;
  while (startOfDate(date + DAY, timeZone) <= time) date += DAY;
  return date;
}

/**
 * When a zone's clocks show what UTC's show at `clock`. Luxon moves a time that does not exist forward. For one that
 * occurs twice it would choose by today's offset, so this asks for both and takes the first.
 */
function instantOf(clock: number, timeZone: string): number {
  const key = `${timeZone} ${clock}`;
  let instant = instants.get(key);
  if (instant === undefined) {
    const local = DateTime.fromObject(DateTime.fromMillis(clock, { zone: 'utc' }).toObject(), {
      zone: timeZone,
    });
    if (!local.isValid) {
      throw new RangeError(
        `No local time in ${timeZone}. ${local.invalidReason === 'unsupported zone' ? unknownZone() : local.invalidExplanation}`,
      );
    }
    instant = Math.min(...local.getPossibleOffsets().map((each) => each.toMillis()));
    instants.set(key, instant);
  }
  return instant;
}
