import * as v from 'valibot';
import { optionalNumber, type Stored } from '../table/check-item.ts';
import type { StoreRecord } from './record.ts';
import { isRequestRound } from './round.ts';
import { isUnfinished, latestRounds, needsAction, type Run } from './run.ts';

/** The slots in a row in which the store has failed. */
export type Streak = Stored<typeof streakSchema>;
export const streakSchema = v.object({
  count: v.number(),
  /** When the latest of them started. */
  slotStart: v.number(),
  /** How many of them `onFailure` has been told of. Format 2 has none, which stands for all. */
  told: optionalNumber,
});

/**
 * A redrive of the same slot does not lengthen the streak, and a backfill of an earlier one does not end it.
 * A run on demand does not lengthen it either, or a busy store's webhooks would make an hour's outage look like days.
 */
export function streakAfter(streak: Streak | undefined, run: Run, start: number): Streak | undefined {
  if (run.status === 'succeeded') return streak && start < streak.slotStart ? streak : undefined;
  if (run.status !== 'failed' && run.status !== 'expired' && !needsAction(run)) return streak;
  // A slot may finish a request's run, and a request a slot's. What counts is which of the two made the attempt.
  const [key = ''] = (isUnfinished(run) && latestRounds(run)[0]) || [];
  if (isRequestRound(key)) return streak;
  const { count = 0, told = count } = streak ?? {};
  return streak && start <= streak.slotStart ? streak : { count: count + 1, slotStart: start, told };
}

/** The record after `onFailure` has been told of so many failures in a row, or undefined if that is nothing new. */
export function withTold(record: StoreRecord, count: number): StoreRecord | undefined {
  const { streak } = record;
  const isNew = streak?.told !== undefined && streak.told < count && count <= streak.count;
  return isNew ? { ...record, streak: { ...streak, told: count } } : undefined;
}
