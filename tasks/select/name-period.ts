import {
  amendRecord,
  entryNoter,
  meantPeriod,
  prepareEntry,
  readHistory,
  readRecord,
  type JobTerms,
} from '../../ledger/store/for-tasks.ts';
import { WorkflowError } from '../../workflows/job/index.ts';
import {
  DAY,
  followsCalendar,
  isBridgeId,
  isDateId,
  nominalSpan,
  slotLength,
  slotStart,
  startOfDate,
  type Placing,
  type Slot,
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

/** Finds the owed period that someone means, by its bounds. */
export async function nameOwedPeriod(
  services: Services,
  entry: OpenStore,
  { period, slot, forcedSince }: Wanted,
  terms: JobTerms,
): Promise<Pick<RosterStore, 'named' | 'refusal'>> {
  if (entry.problem !== undefined || entry.gone) return {};
  const now = services.clock.now();
  const known = await readRecord(services, entry.id);
  const note = await prepareEntry(services, entryNoter(terms, now), known, entry, { each: true });
  // A period may end at the moment when a change of the lifetime is first seen. Only a write fixes that moment.
  if (note(known)) await amendRecord(services, entry.id, {}, note);
  const { record } = await readHistory(services, entry.id);
  if (record.problem) return {};
  const asked =
    period === undefined ? undefined : { id: period, ...timesIn(period, entry, slot, terms.placing) };
  const meant = meantPeriod(record, { asked, slot, forcedSince }, now);
  if (typeof meant === 'string') return { refusal: { name: 'InvalidInput', message: meant } };
  return meant ? { named: { id: meant.id, start: meant.start, end: meant.end } } : {};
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
