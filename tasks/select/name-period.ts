import {
  entryNoter,
  isFinished,
  isOwed,
  isWrittenOff,
  owedPeriods,
  prepareEntry,
  readHistory,
  reopenedPeriods,
  runIn,
  unsettledPeriods,
  type JobTerms,
  type OwedPeriod,
} from '../../ledger/store/index.ts';
import { WorkflowError } from '../../workflows/job/index.ts';
import {
  DAY,
  followsCalendar,
  formatTime,
  isBridgeId,
  isDateId,
  nominalSpan,
  slotLength,
  slotStart,
  startOfDate,
  type PeriodSpan,
  type Placing,
  type Slot,
  type TimeRange,
} from '../../workflows/schedule/index.ts';
import type { StoreEntry } from '../../workflows/sources/index.ts';
import type { OpenStore } from '../shared/round-state.ts';
import type { Services } from '../shared/services.ts';
import type { RosterStore } from '../shared/store-lists.ts';

/** What a one-store execution was asked for. `slot` holds the time that it was given. */
export interface Wanted {
  readonly storeId: string;
  readonly period?: string | undefined;
  readonly slot: Slot;
  /** Under a force, the time since which an owed period must have been settled if it is to run again. */
  readonly forcedSince?: number | undefined;
}

/** Finds the owed period that someone means, by its bounds. With no period given, a force means the last that has run. */
export async function nameOwedPeriod(
  services: Services,
  entry: OpenStore,
  { period, slot, forcedSince }: Wanted,
  terms: JobTerms,
): Promise<Pick<RosterStore, 'named' | 'refusal'>> {
  if (entry.problem !== undefined || entry.gone) return {};
  const refuse = (message: string): Pick<RosterStore, 'refusal'> => ({
    refusal: { name: 'InvalidInput', message },
  });
  const now = services.clock.now();
  const { record: read } = await readHistory(services, entry.id);
  const note = await prepareEntry(services, entryNoter(terms, now), read, entry, { each: true });
  const record = note(read) ?? read;
  if (record.problem) return {};
  // Someone who names no time means now, and a slot would run only what had ended by its start.
  const upTo = now < slotStart(slot) + slotLength(slot) ? now : slotStart(slot);
  const lastOwed = owedPeriods(record, upTo).at(-1);
  if (period === undefined && (lastOwed || forcedSince === undefined)) {
    return lastOwed && lastOwed.end > slotStart(slot) && reopenedPeriods(record).length === 0
      ? namedAs(lastOwed)
      : {};
  }

  const begun = record.runs
    .filter(isOwed)
    .map((run) => run.period)
    .sort((a, b) => a.start - b.start);
  const known = [...begun];
  for (const unsettled of unsettledPeriods(record)) {
    if (unsettled.start > now) break;
    known.push(unsettled);
  }
  const meant =
    period === undefined
      ? begun.findLast((one) => !isWrittenOff(runIn(record, one)))
      : periodNamed(period, known, timesIn(period, entry, slot, terms.placing));
  if (!meant) {
    return refuse(
      period === undefined
        ? 'The store owes nothing, and its history has no period that could be run again.'
        : `The store does not owe the period ${period}, and its history has no run of it. Choose one that daywheel history shows.`,
    );
  }
  const run = runIn(record, meant);
  if (!run && meant.end > upTo) {
    const first = formatTime(meant.end);
    return refuse(
      `The store's period ${meant.id} can run only once it has ended, from ${first}. Choose an earlier one.`,
    );
  }
  if (run && isFinished(run) && run.at <= (forcedSince ?? 0)) {
    return refuse(
      `The store's period ${meant.id} was settled on ${formatTime(run.at)}, which is longer ago than retention. ` +
        'Its once steps may have expired, so running it again could charge twice.',
    );
  }
  return namedAs(meant);
}

function namedAs({ id, start, end }: PeriodSpan): Pick<RosterStore, 'named'> {
  return { named: { id, start, end } };
}

/** The period with this ID, or else the last that has a part in those times. */
function periodNamed(
  id: string,
  periods: readonly OwedPeriod[],
  { first, last }: TimeRange,
): OwedPeriod | undefined {
  return (
    periods.find((period) => period.id === id) ??
    periods.findLast(({ start, end }) => start <= last && first < end)
  );
}

/** The span that a period's ID or a date stands for in the store's zone, up to the slot. Of a date ID, only its first day. */
export function timesIn(
  period: string,
  entry: StoreEntry,
  slot: Slot,
  placing: Placing,
): { first: number; last: number } {
  // Only an owed period is named by its bounds. Any other period that holds those times would run in its place.
  if (placing.periods !== 'each' && isBridgeId(period)) {
    throw new WorkflowError(
      'InvalidInput',
      `The period ${period} can run only under periods: 'each', which the job does not have now. Name a date instead.`,
    );
  }
  const { every, timeZone } = entry.schedule ?? placing.schedule;
  const zone = followsCalendar(every) ? timeZone : 'UTC';
  const { start, end } = nominalSpan(period);
  const [first, next] = isDateId(period)
    ? [startOfDate(start, zone), startOfDate(start + DAY, zone)]
    : [start, end];
  if (first < slotStart(slot) + slotLength(slot)) {
    return { first, last: Math.max(first, Math.min(next - 1, slotStart(slot))) };
  }
  throw new WorkflowError(
    'InvalidInput',
    `The period ${period} has not begun for this store, whose zone is ${zone}. Choose an earlier one.`,
  );
}
