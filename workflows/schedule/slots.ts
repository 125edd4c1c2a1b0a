import type { Share } from './buckets.ts';

export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

/** Periods are counted from a Monday at 00:00 UTC, so that weeks are ISO weeks. */
const FIRST_MONDAY = 4 * DAY;

/** The length of a period in milliseconds, and how many buckets it has. */
export interface Cadence {
  readonly every: number;
  readonly buckets: number;
}

/** One bucket of one period. `time` is its scheduled start, in ISO 8601 UTC to the second. */
export interface Slot extends Cadence {
  readonly time: string;
}

/** The span in which each store runs once: from `start`, up to but not including `end`. */
export interface Period {
  /** `2027-01-02` for a day. Other lengths are ISO 8601 intervals: `2027-01-02T07Z/PT1H`, `2027-01-31/P1M`, `2027-03-15/P1Y`. */
  readonly id: string;
  readonly start: Date;
  readonly end: Date;
}

/** A period as plain JSON: from `start`, up to but not including `end`, in epoch milliseconds. */
export interface PeriodSpan {
  readonly id: string;
  readonly start: number;
  readonly end: number;
}

/** Writes a time as the schedule does: `2027-01-02T07:00:00Z`. */
export function formatTime(time: number): string {
  return `${new Date(time).toISOString().slice(0, 19)}Z`;
}

/** As `formatTime`, for a time that may be absent. */
export function timeOf(time: number | undefined): string | undefined {
  return time === undefined ? undefined : formatTime(time);
}

export function slotLength({ every, buckets }: Cadence): number {
  return every / buckets;
}

export function slotStart(slot: Slot): number {
  return Date.parse(slot.time);
}

export function slotEnd(slot: Slot): number {
  return slotStart(slot) + slotLength(slot);
}

/** The slot that holds `time`. */
export function slotAt(time: number, { every, buckets }: Cadence): Slot {
  return { time: formatTime(roundDown(time, every / buckets)), every, buckets };
}

/** The slots that start at or after `from` and before `to`, oldest first. */
export function slotsBetween(from: number, to: number, cadence: Cadence): Slot[] {
  const length = slotLength(cadence);
  const first = roundUp(from, length);
  const count = Math.max(0, Math.ceil((to - first) / length));
  return Array.from({ length: count }, (_, index) => slotAt(first + index * length, cadence));
}

export function shareOf(slot: Slot): Share {
  const start = slotStart(slot);
  return { bucket: (start - roundDown(start, slot.every)) / slotLength(slot), buckets: slot.buckets };
}

/** The period of the UTC grid that holds the slot. A store with a schedule has periods of its own: see `periodAt`. */
export function periodOf(slot: Slot): PeriodSpan {
  const start = roundDown(slotStart(slot), slot.every);
  return { id: periodId(start, slot.every), start, end: start + slot.every };
}

/**
 * The length is in the ID, or after a change of `every` Monday's run would pass for the whole week's.
 * @param start For a local period, the time at which its first date starts in UTC.
 * @param months How many months the period lasts, if `every` is 'month'.
 */
export function periodId(start: number, every: number | 'month', months: number = 1): string {
  const time = formatTime(start);
  if (every === 'month') return `${time.slice(0, 10)}/P${months % 12 ? `${months}M` : `${months / 12}Y`}`;
  if (every === DAY) return time.slice(0, 10);
  if (every % DAY === 0) return `${time.slice(0, 10)}/P${every / DAY}D`;
  return `${time.slice(0, 13)}Z/PT${every / HOUR}H`;
}

/** Whether cron can tick at this cadence: whole minutes that divide an hour, or whole hours that divide a day. */
export function isSchedulable(cadence: Cadence): boolean {
  const length = slotLength(cadence);
  if (!Number.isInteger(cadence.buckets) || cadence.buckets < 1) return false;
  return length < HOUR
    ? length % MINUTE === 0 && HOUR % length === 0
    : length % HOUR === 0 && DAY % length === 0;
}

/** The first time on a grid of this length that is not before `time`. */
export function roundUp(time: number, length: number): number {
  return roundDown(time + length - 1, length);
}

/** The greatest number up to `value` that is a whole count of steps before or after `origin`. */
export function roundDown(value: number, step: number, origin: number = FIRST_MONDAY): number {
  return origin + Math.floor((value - origin) / step) * step;
}
