import * as v from 'valibot';
import { optionalNumber, optionalText, type Stored } from '../table/check-item.ts';
import type { StoreRecord } from './record.ts';

/** Someone has stopped one store. It stays in the record until the store next runs, to tell why it did not. */
export type StorePause = Stored<typeof pauseSchema>;
export const pauseSchema = v.object({
  at: v.number(),
  /** When it ends by itself, or when it was ended. */
  until: optionalNumber,
  reason: optionalText,
});

export function isPaused({ pause }: StoreRecord, time: number): boolean {
  return pause !== undefined && time < (pause.until ?? Infinity);
}

/**
 * Whether a pause is why the slot that starts at this time did not run the store. A pass leaves no mark on a paused
 * store. So a pause that began after the slot's start explains it only if the slot has seen to all its stores.
 */
export function wasPausedInSlot(record: StoreRecord, start: number, judged: boolean = false): boolean {
  return isPaused(record, start) && (judged || record.pause!.at <= start);
}

/** Pausing a paused store keeps the first time, and takes the new reason and end. */
export function withPause(record: StoreRecord, pause: StorePause): StoreRecord {
  const at = record.pause && isPaused(record, pause.at) ? record.pause.at : pause.at;
  return { ...record, pause: { ...pause, at } };
}

/** Gives undefined if the store is not paused. */
export function withoutPause(record: StoreRecord, now: number): StoreRecord | undefined {
  return record.pause && isPaused(record, now)
    ? { ...record, pause: { at: record.pause.at, until: now } }
    : undefined;
}
