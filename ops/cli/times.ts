import { parseTime, parseTimeRange, type TimeRange } from '../../workflows/schedule/index.ts';

/** Reads an option that holds a time, as epoch milliseconds. */
export function timeOption(text: string | undefined, option: string): number | undefined {
  return text === undefined ? undefined : parseTime(text, option);
}

/** Reads an option in which a date alone means all of that day. */
export function rangeOption(text: string | undefined, option: string): TimeRange | undefined {
  return text === undefined ? undefined : parseTimeRange(text, option);
}
