import { runsEachPeriod, type StoreRecord } from '../store/record.ts';
import { UNFINISHED, type SucceededRun, type Window } from '../store/run.ts';
import type { RunKind } from './kinds.ts';

type WindowEnd = Pick<StoreRecord, 'windowEnd' | 'pulledBackFrom'>;

/** The rules that the latest period and a request share. A run normally covers all time since the last success, so it makes up for earlier failures. */
export const windowed = {
  lapses: true,
  isFinishedByNextRound: true,
  extentOf: () => ({ share: 1, isDatedByStart: false }),
  resyncWindow,
  isNextToRun: () => true,
  canStillRun: (record) => !runsEachPeriod(record),
  isMadeUpFor: ({ windowEnd = 0 }, slotStart) => slotStart <= windowEnd,
} satisfies Partial<RunKind>;

/** The end of the last window moves on only when the success leaves no gap behind it. */
export function advanceWindow(record: StoreRecord, { window }: SucceededRun): WindowEnd {
  const { windowEnd = 0, pulledBackFrom } = record;
  if ((window.since ?? 0) > windowEnd) return { windowEnd: record.windowEnd, pulledBackFrom };
  const reached = Math.max(windowEnd, window.until);
  const allRedone = record.periods.periodsThatAre(...UNFINISHED).length === 0;
  if (pulledBackFrom !== undefined && pulledBackFrom > reached && !allRedone) {
    return { windowEnd: reached, pulledBackFrom };
  }
  return { windowEnd: Math.max(reached, pulledBackFrom ?? 0), pulledBackFrom: undefined };
}

/** A forced run says that the old success was bad. Until it is redone, the next window must cover that span. */
export function pullBackWindow(
  { windowEnd, pulledBackFrom }: StoreRecord,
  replaced: Pick<Window, 'since'>,
): WindowEnd {
  return {
    windowEnd: earlier(windowEnd, replaced.since),
    pulledBackFrom: Math.max(windowEnd ?? 0, pulledBackFrom ?? 0) || undefined,
  };
}

/** A resync must reach the end of the last window, so a backfill does not do it. */
function resyncWindow(
  { resync, windowEnd = 0, pulledBackFrom = 0 }: StoreRecord,
  { since = 0, until }: Window,
): Window | undefined {
  if (resync?.since === undefined || until < Math.max(windowEnd, pulledBackFrom)) return undefined;
  return { since: Math.min(since, resync.since) || undefined, until };
}

/** Undefined stands for the beginning of time. */
export function earlier(one: number | undefined, other: number | undefined): number | undefined {
  return one === undefined || other === undefined ? undefined : Math.min(one, other);
}
