// What other folders know of time: slots, periods, and the slot in which a store runs.

export { PLACEMENTS, positionOf, UUID, type Placement, type Share } from './buckets.ts';
export { backOff, newToken, systemClock, withDeadline, type Clock } from './clock.ts';
export { cronAdvice } from './cron-advice.ts';
export { readJobTiming } from './job-timing.ts';
export { dateAt, dateText, readDate, startOfDate } from './local-time.ts';
export {
  isBridgeId,
  isDateId,
  nominalSpan,
  periodAt,
  periodFrom,
  periodIdAt,
  periodOrdinal,
  spanId,
  toPeriod,
} from './periods.ts';
export { latestVisit, nextVisit, visitOfPeriod, type Placing, type Visit } from './placement.ts';
export { isBlank, SCHEDULE_FIELDS } from './schedule-fields.ts';
export {
  describeSchedule,
  followsCalendar,
  gridLength,
  isPlain,
  jobSchedule,
  longestPeriod,
  scheduleFromText,
  scheduleToText,
  WEEK,
  type Schedule,
} from './schedule.ts';
export {
  DAY,
  formatTime,
  HOUR,
  isSchedulable,
  MINUTE,
  periodOf,
  SECOND,
  shareOf,
  slotAt,
  slotEnd,
  slotLength,
  slotsBetween,
  slotStart,
  timeOf,
  type Cadence,
  type PeriodSpan,
  type Slot,
} from './slots.ts';
export { parseTime, parseTimeRange, type TimeRange } from './time.ts';
