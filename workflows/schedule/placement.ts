import { bucketOf, type PlacedShare, type Placement } from './buckets.ts';
import { dateAt, startOfDate, timeOnDate, weekdayOf } from './local-time.ts';
import { periodAt } from './periods.ts';
import { followsCalendar, isPlain, type Schedule } from './schedule.ts';
import {
  DAY,
  roundUp,
  slotAt,
  slotLength,
  slotStart,
  type Cadence,
  type PeriodSpan,
  type Slot,
} from './slots.ts';

// One rule places every store. Each of its periods has a span in which it may run: the whole period, the named day, or
// the hours of `at`. Of the slots that start in that span, the store's ID picks one. If none does, it gets the next slot.
// With `onlyOn`, some periods have no slot at all.

/** All that decides a store's slots, besides the store itself. */
export interface Placing {
  readonly cadence: Cadence;
  /** The job's schedule, for the stores that have none of their own. */
  readonly schedule: Schedule;
  readonly placement: Placement;
  readonly periods: 'latest' | 'each';
}

interface PlacedStore {
  readonly id: string;
  readonly schedule?: Schedule | undefined;
}

/** A slot that selects a store, and the period that it runs. Under 'each', the store's cursor gives the periods instead. */
export interface Visit {
  readonly slot: Slot;
  readonly period: PeriodSpan;
}

/** Which of a schedule's stores a slot visits, and for which period. */
export interface DueShare extends PlacedShare {
  readonly period: PeriodSpan;
}

/** The slots over which one period's stores are spread: `count` of them in a row, of which the first starts at `first`. */
interface PeriodSlots {
  readonly period: PeriodSpan;
  readonly first: number;
  readonly count: number;
  readonly placement: Placement;
}

/** A period that has slots, and when the next such period starts. That is its own end, unless `onlyOn` leaves a gap. */
type VisitedPeriod = PeriodSlots & { readonly next: number };

/** The store's latest slot that starts no later than `time`. */
export function latestVisit(store: PlacedStore, time: number, placing: Placing): Visit {
  const { period, start } = latestStart(store, time, placing);
  return { slot: slotAt(start, placing.cadence), period };
}

/** The store's first slot that starts after `time`. */
export function nextVisit(store: PlacedStore, time: number, placing: Placing): Visit {
  return visitOfPeriod(store, latestStart(store, time, placing).next, placing);
}

/**
 * The store's slot for its period that holds `time`. It may start before or after that time. Someone may ask by name
 * for a period that `onlyOn` leaves out, so such a period gets the slot that it would otherwise have had.
 */
export function visitOfPeriod(store: PlacedStore, time: number, placing: Placing): Visit {
  const { period, start } = startFor(store, time, placing);
  if (time < period.end) return { slot: slotAt(start, placing.cadence), period };
  const { onlyOn: _, ...schedule } = store.schedule ?? placing.schedule;
  return visitOfPeriod({ id: store.id, schedule }, time, placing);
}

/** The share of a schedule's stores that the slot visits, if it visits any. */
export function dueShare(schedule: Schedule, slot: Slot, placing: Placing): DueShare | undefined {
  const time = slotStart(slot);
  let slots = slotsOfPeriodAt(schedule, time, placing);
  while (slots.first > time) slots = slotsOfPeriodAt(schedule, slots.period.start - 1, placing);
  const { period, first, count, placement } = slots;
  const bucket = (time - first) / slotLength(placing.cadence);
  return bucket < count ? { bucket, buckets: count, placement, period } : undefined;
}

/** When a store's slot for a period starts. */
type SlotStart = Pick<VisitedPeriod, 'period' | 'next'> & { readonly start: number };

/** A period's slot never comes before its start, but may come after its end, so the search goes backwards. */
function latestStart(store: PlacedStore, time: number, placing: Placing): SlotStart {
  let found = startFor(store, time, placing);
  while (found.start > time) found = startFor(store, found.period.start - 1, placing);
  return found;
}

/** Of the store's periods that have a slot, the last to have begun by `time`. */
function startFor(store: PlacedStore, time: number, placing: Placing): SlotStart {
  const schedule = store.schedule ?? placing.schedule;
  const { period, next, first, count, placement } = slotsOfPeriodAt(schedule, time, placing);
  const bucket = count === 1 ? 0 : bucketOf(store.id, count, placement);
  return { period, next, start: first + bucket * slotLength(placing.cadence) };
}

/** The last few answers for each schedule, since a million stores may ask about the same periods. */
const recent = new WeakMap<Schedule, { placing: Placing; slots: VisitedPeriod }[]>();
const RECENT_PERIODS = 8;

function slotsOfPeriodAt(schedule: Schedule, time: number, placing: Placing): VisitedPeriod {
  const known = recent.get(schedule) ?? [];
  const hit = known.find(
    (each) => each.slots.period.start <= time && time < each.slots.next && placesAlike(each.placing, placing),
  );
  if (hit) return hit.slots;
  const slots = lastVisited(schedule, time, placing);
  recent.set(schedule, [{ placing, slots }, ...known].slice(0, RECENT_PERIODS));
  return slots;
}

function placesAlike(a: Placing, b: Placing): boolean {
  const sameGrid = a.cadence.every === b.cadence.every && a.cadence.buckets === b.cadence.buckets;
  return sameGrid && a.placement === b.placement && a.periods === b.periods;
}

/** The last period with slots to have begun by `time`. The loops step over the periods that `onlyOn` leaves out. */
function lastVisited(schedule: Schedule, time: number, placing: Placing): VisitedPeriod {
  let slots = workOutSlots(schedule, time, placing);
  let next = slots.period.end;
  while (slots.count === 0) slots = workOutSlots(schedule, slots.period.start - 1, placing);
  if (!schedule.onlyOn) return { ...slots, next };
  for (let later; (later = workOutSlots(schedule, next, placing)).count === 0;) next = later.period.end;
  return { ...slots, next };
}

function workOutSlots(
  schedule: Schedule,
  time: number,
  { cadence, placement, periods }: Placing,
): PeriodSlots {
  const visits = periods === 'each' ? atLeastDaily(schedule) : schedule;
  const period = periodAt(visits, time);
  const length = slotLength(cadence);
  const span = runSpanOf(visits, period);
  const first = roundUp(span?.[0] ?? period.start, length);
  // A day's slot may come just after its midnight, but a period of hours must not spill into a day that is left out.
  const fewest = visits.onlyOn && !followsCalendar(visits.every) ? 0 : 1;
  const count = span ? Math.max(fewest, Math.ceil((span[1] - first) / length)) : 0;
  const onGrid = visits === schedule && isPlain(schedule, cadence);
  return { period, first, count, placement: onGrid ? placement : 'hash' };
}

/** A store that owes a period should not wait a month for its next chance. */
function atLeastDaily(schedule: Schedule): Schedule {
  const { every, timeZone, at } = schedule;
  return every !== 'month' && every <= DAY ? schedule : { every: DAY, timeZone, ...(at && { at }) };
}

/** The times between which the period's stores run, if they do. A single time of day is a span of no length. */
function runSpanOf(schedule: Schedule, period: PeriodSpan): [number, number] | undefined {
  const { every, timeZone, dayOfWeek, anchor, at, onlyOn } = schedule;
  const namesDay = every === 'month' || (followsCalendar(every) && (dayOfWeek ?? anchor) !== undefined);
  if (!at && !namesDay && !onlyOn) return [period.start, period.end];
  const date = dateAt(period.start, timeZone);
  if (onlyOn) {
    // A period of hours may cross a local midnight, and only its part on the chosen days counts.
    const dates = [date, dateAt(period.end - 1, timeZone)].filter((each) => onlyOn.includes(weekdayOf(each)));
    if (dates.length === 0) return undefined;
    const [from, to] = [startOfDate(dates[0]!, timeZone), startOfDate(dates.at(-1)! + DAY, timeZone)];
    if (!at) return [Math.max(from, period.start), Math.min(to, period.end)];
  }
  if (!at) return [period.start, startOfDate(date + DAY, timeZone)];
  const from = timeOnDate(date, at.from, timeZone);
  if (at.to === undefined) return [from, from];
  const to = timeOnDate(at.to > at.from ? date : date + DAY, at.to, timeZone);
  // An end that the clocks skip moves forward, and must not reach into the next day's span.
  return [from, Math.min(to, timeOnDate(date + DAY, at.from, timeZone))];
}
