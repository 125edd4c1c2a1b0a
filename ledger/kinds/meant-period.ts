import { formatTime, slotEnd, slotStart, type Slot, type TimeRange } from '../../workflows/schedule/index.ts';
import { runIn, type StoreRecord } from '../store/record.ts';
import { isFinished, isWrittenOff } from '../store/run.ts';
import { owedInOrder, owedPeriods, reopenedPeriods, unsettledPeriods } from './owed.ts';
import type { OwedPeriod } from './run-period.ts';

/** What someone has asked a store to run under `periods: 'each'`. */
interface Asking {
  /** The ID or date that they typed, and the times that it stands for. */
  readonly asked: (TimeRange & { readonly id: string }) | undefined;
  /** Holds the time that they gave. */
  readonly slot: Slot;
  /** Under a force, the time since which a period must have been settled if it is to run again. */
  readonly forcedSince: number | undefined;
}

/**
 * The owed period that someone means. With none given, a force means the last that has run.
 * @returns The period, or a message that says why it cannot run. Undefined if the store is to run what its slot would.
 */
export function meantPeriod(
  record: StoreRecord,
  { asked, slot, forcedSince }: Asking,
  now: number,
): OwedPeriod | string | undefined {
  // Someone who names no time means now, and a slot would run only what had ended by its start.
  const upTo = now < slotEnd(slot) ? now : slotStart(slot);
  const lastOwed = owedPeriods(record, upTo).at(-1);
  if (!asked && (lastOwed || forcedSince === undefined)) {
    // With no period named, a force would redo what the slot has settled, and a round would stop at its limit of periods.
    return forcedSince !== undefined || reopenedPeriods(record).length === 0 ? lastOwed : undefined;
  }

  const begun = owedInOrder(record.runs).map((run) => run.period);
  const known = [...begun];
  for (const unsettled of unsettledPeriods(record)) {
    if (unsettled.start > now) break;
    known.push(unsettled);
  }
  const parts = asked ? known.filter(({ start, end }) => start <= asked.last && asked.first < end) : [];
  const meant = asked
    ? (known.find(({ id }) => id === asked.id) ?? parts.at(-1))
    : begun.findLast((one) => !isWrittenOff(runIn(record, one)));
  if (!meant) {
    return asked
      ? `The store does not owe the period ${asked.id}, and its history has no run of it. Choose one that daywheel history shows.`
      : 'The store owes nothing, and its history has no period that could be run again.';
  }

  // A day's first part has the day's ID. If history has lost that part, a force must not run the rest in its place.
  const [first] = parts;
  const lostUntil = first ? Math.min(first.previousEnd ?? first.start, record.account?.cursor ?? 0) : 0;
  if (asked && forcedSince !== undefined && meant.id !== asked.id && lostUntil > asked.first) {
    return (
      `The first part of ${asked.id} was settled longer ago than retention, and cannot run again. ` +
      `To run the part that follows, name it as ${meant.id}.`
    );
  }

  const run = runIn(record, meant);
  if (!run && meant.end > upTo) {
    return `The store's period ${meant.id} can run only once it has ended, from ${formatTime(meant.end)}. Choose an earlier one.`;
  }
  if (run && isFinished(run) && run.at <= (forcedSince ?? 0)) {
    return (
      `The store's period ${meant.id} was settled on ${formatTime(run.at)}, which is longer ago than retention. ` +
      'Its once steps may have expired, so running it again could charge twice.'
    );
  }
  return meant;
}
