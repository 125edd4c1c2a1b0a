import { types } from 'node:util';
import { dateText, startOfDate } from '../schedule/local-time.ts';
import { periodAt } from '../schedule/periods.ts';
import { InvalidField } from '../schedule/invalid-field.ts';
import { isBlank } from '../schedule/schedule-fields.ts';
import type { Schedule } from '../schedule/schedule.ts';
import { DAY, formatTime } from '../schedule/slots.ts';
import { parseTimeRange } from '../schedule/time.ts';

const BOUNDS = ['activeFrom', 'activeUntil'] as const;

type Bound = (typeof BOUNDS)[number];

/** A store's lifetime as its source gives it, in epoch milliseconds. `activeUntil` is not part of it. */
export interface GivenLifetime {
  activeFrom?: number;
  activeUntil?: number;
  /** What each bound would be if it came from a date column. It is set for a `Date` at exactly 00:00 UTC, outside UTC. */
  asDates?: { readonly [Field in Bound]?: number };
}

/** Apps write "never" and "always" as dates that no calendar reaches, so every time is kept between these two. */
const ALWAYS = 0;
const NEVER = Date.UTC(9000, 0);

/** @throws InvalidField for a value that is no time, or a missing `activeFrom` that the job needs. */
export function readLifetime(
  fields: { readonly [Field in Bound]?: unknown },
  timeZone: string,
  periods: 'latest' | 'each',
): GivenLifetime {
  if (isBlank(fields.activeFrom) && periods === 'each') {
    const remedy =
      "With periods: 'each', give every store the time from which it owes, such as its creation.";
    throw new InvalidField('activeFrom', fields.activeFrom, remedy);
  }
  const lifetime: GivenLifetime = {};
  for (const field of BOUNDS) {
    const value = fields[field];
    if (isBlank(value)) continue;
    const time = readBound(field, value, timeZone);
    if (field === 'activeFrom' || time < NEVER) lifetime[field] = time;
    const mayBeDate = types.isDate(value) && time % DAY === 0 && ALWAYS < time && time < NEVER;
    if (mayBeDate && periods === 'each' && timeZone !== 'UTC') {
      lifetime.asDates = { ...lifetime.asDates, [field]: readBound(field, dateText(time), timeZone) };
    }
  }
  return lifetime;
}

function readBound(field: Bound, value: unknown, timeZone: string): number {
  const clamp = (time: number): number => Math.min(NEVER, Math.max(ALWAYS, time));
  if (value === 'infinity') return NEVER;
  if (value === '-infinity') return ALWAYS;
  if (types.isDate(value) && !Number.isNaN(value.getTime())) return clamp(value.getTime());
  if (typeof value !== 'string') {
    throw new InvalidField(field, value, "Use a Date, or text such as '2027-01-02' or '2027-01-02T07:00Z'.");
  }
  const { first, last } = parseTimeRange(value, field);
  if (first === last || clamp(first) !== first) return clamp(first);
  // A date alone stands for all of that day in the store's zone.
  return clamp(startOfDate(field === 'activeFrom' ? first : first + DAY, timeZone));
}

/**
 * A date column and an instant at midnight UTC give the same `Date`. This says so once the two readings would be charged differently.
 * @param settledUntil No time before this will be charged, however it is read.
 */
export function unclearBound(
  given: GivenLifetime,
  schedule: Schedule,
  settledUntil: number,
  now: number,
): string | undefined {
  for (const field of BOUNDS) {
    const [instant, date] = [given[field], given.asDates?.[field]];
    if (instant === undefined || date === undefined || instant === date) continue;
    const [first, last] = [Math.min(instant, date), Math.max(instant, date)];
    const dueAt = Math.min(periodAt(schedule, first).end, given.activeUntil ?? Infinity);
    if (last <= settledUntil || dueAt > now) continue;
    return (
      `${field} is a Date at exactly 00:00 UTC, which may be an instant or a date column. In ${schedule.timeZone} those ` +
      `are charged differently, so give it as text: '${dateText(instant)}' for that local day, or '${formatTime(instant)}' for the instant.`
    );
  }
  return undefined;
}
