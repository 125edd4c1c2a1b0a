import {
  ambiguousLabel,
  amendRecord,
  entryNoter,
  isUnfinished,
  isWrittenOffByOperator,
  meantPeriod,
  periodKey,
  prepareEntry,
  readHistory,
  readRecord,
  recordedStatus,
  runIn,
  type JobTerms,
} from '../../ledger/store/for-tasks.ts';
import { isPastLateness, placingOf, WorkflowError, type Job } from '../../workflows/job/index.ts';
import {
  DAY,
  followsCalendar,
  isBridgeId,
  isDateId,
  latestVisit,
  nominalSpan,
  periodAt,
  slotAt,
  slotEnd,
  slotStart,
  startOfDate,
  visitOfPeriod,
  type Placing,
  type Slot,
  type Visit,
} from '../../workflows/schedule/index.ts';
import { findStores, lookUpStores, type StoreEntry } from '../../workflows/sources/index.ts';
import type { OpenStore } from '../shared/round-state.ts';
import type { Services } from '../shared/services.ts';
import type { RosterStore } from '../shared/store-lists.ts';
import { withLeadersSchedules } from './follow-leader.ts';

/** What a one-store execution was asked for. `slot` holds the time that it was given. */
export interface Wanted {
  readonly storeId: string;
  readonly period?: string | undefined;
  readonly slot: Slot;
  /** Under a force, the time since which an owed period must have been settled if it is to run again. */
  readonly forcedSince?: number | undefined;
}

/** Finds the store that someone named, and the slot and period in which it is to run. */
export async function findStore(
  services: Services,
  job: Job,
  wanted: Wanted,
  terms: JobTerms,
): Promise<{ slot: Slot; store: RosterStore }> {
  const { placing } = terms;
  const { storeId: typed, period, slot } = wanted;
  const time = Math.min(slotStart(slot), period ? nominalSpan(period).start + DAY / 2 : Infinity);
  const { id: askedAbout, start } = periodAt(placing.schedule, time);
  const current = await findStores(job, typed, time, placing);
  // A store's latest slot may lie in the period before, for which the source may give other stores.
  const found = current.length > 0 ? current : await findStores(job, typed, start - 1, placing);
  const entry = theOnly(await withLeadersSchedules(services, found), typed);
  if (placing.periods === 'each') {
    const { named, refusal } = await nameOwedPeriod(services, entry, wanted, terms);
    if (refusal) throw new WorkflowError('InvalidInput', refusal.message);
    return { slot, store: { ...entry, named } };
  }

  const visit = await visitFor(services, entry, wanted, placing);
  const visitTime = slotStart(visit.slot);
  const isConfirmed = (periodAt(placing.schedule, visitTime).id === askedAbout) === current.length > 0;
  const confirmed = isConfirmed
    ? entry
    : theOnly(await lookUpStores(job, [entry.id], visitTime, placing), typed);
  return { slot: visit.slot, store: { ...confirmed, schedule: entry.schedule, period: visit.period } };
}

/**
 * The listed stores, each with the period that it is to run in the slot.
 * @param leavesOutGone Whether to pass over those that the source no longer gives, instead of marking them.
 */
export async function findListedStores(
  services: Services,
  job: Job,
  wanted: Wanted & { readonly stores: readonly string[] },
  terms: JobTerms,
  leavesOutGone: boolean,
): Promise<OpenStore[]> {
  const { placing } = terms;
  const listed = await lookUpStores(job, wanted.stores, slotStart(wanted.slot), placing);
  const found = await withLeadersSchedules(services, listed);
  const stores: OpenStore[] = [];
  for (const id of wanted.stores) {
    const given = found.find((entry) => entry.id === id);
    if (!given && leavesOutGone) continue;
    const entry = given ?? { id, gone: true as const };
    if (placing.periods === 'latest') {
      stores.push({ ...entry, period: (await visitFor(services, entry, wanted, placing)).period });
      continue;
    }
    const { named, refusal, isWriteOff } = await nameOwedPeriod(services, entry, wanted, terms);
    const lacksPeriod = leavesOutGone && refusal !== undefined;
    if (!lacksPeriod && !(isWriteOff && services.leader)) {
      stores.push({ ...entry, named, refusal });
      continue;
    }
    // A follower may lack the period that its leader was asked for, or may have had it written off.
    // A force would then redo another period or charge for this one, so the store runs only what it owes.
    const owed = await nameOwedPeriod(services, entry, { storeId: id, slot: wanted.slot }, terms);
    if (owed.named || wanted.forcedSince === undefined) stores.push({ ...entry, named: owed.named });
  }
  return stores;
}

/** Someone who names a store is told that it is too late, since an expiry would only make the store look failed. */
export async function refuseIfLate(
  services: Services,
  slot: Slot,
  { id, period, problem }: RosterStore,
): Promise<void> {
  if (!period || problem !== undefined || !isPastLateness(services.settings, slot, services.clock.now())) {
    return;
  }
  if (recordedStatus(await readRecord(services, id, { period }), period) === 'succeeded') return;
  throw new WorkflowError(
    'InvalidInput',
    `The store's slot for ${period.id} was at ${slot.time}, which is longer ago than maxLateness allows. Add --force to run it anyway.`,
  );
}

/** The ID of the store with this ID or label. @throws StoreNotSelected */
export async function identify(
  { clock, settings }: Services,
  job: Job,
  { storeId }: { readonly storeId: string },
): Promise<string> {
  return theOnly(await findStores(job, storeId, clock.now(), placingOf(job, settings)), storeId).id;
}

/** @throws StoreNotSelected unless exactly one store was found. */
function theOnly(found: readonly StoreEntry[], typed: string): StoreEntry {
  const [entry] = found;
  if (entry && found.length === 1) return entry;
  const ids = found.map(({ id }) => id);
  const unknown = `The job's stores do not include ${JSON.stringify(typed)}. Check the ID or label, and that the store meets the job's where.`;
  throw new WorkflowError('StoreNotSelected', entry ? ambiguousLabel(typed, ids) : unknown);
}

async function visitFor(
  services: Services,
  entry: StoreEntry,
  { period, slot }: Wanted,
  placing: Placing,
): Promise<Visit> {
  if (period === undefined) return latestVisit(entry, slotStart(slot), placing);
  // A run that has begun keeps its period, whatever the store's schedule has become.
  const { record } = await readHistory(services, entry.id);
  const begun = record.runs.find((run) => periodKey(run.period) === period);
  if (begun && isUnfinished(begun)) return begun;
  if (begun?.status === 'succeeded') return { period: begun.period, slot: slotAt(begun.window.until, slot) };

  const { first, last } = timesIn(period, entry, slot, placing);
  const { every } = entry.schedule ?? placing.schedule;
  if (!followsCalendar(every) && isDateId(period)) return latestVisit(entry, last, placing);
  const visit = visitOfPeriod(entry, first, placing);
  // Today's period may be asked for before its slot has come, and its window cannot end in the future.
  return slotStart(visit.slot) > slotStart(slot) ? { ...visit, slot } : visit;
}

/** Finds the owed period that someone means, by its bounds. */
async function nameOwedPeriod(
  services: Services,
  entry: OpenStore,
  { period, slot, forcedSince }: Wanted,
  terms: JobTerms,
): Promise<Pick<RosterStore, 'named' | 'refusal'> & { isWriteOff?: boolean }> {
  if (entry.gone || (entry.problem !== undefined && forcedSince === undefined)) return {};
  const now = services.clock.now();
  const known = await readRecord(services, entry.id);
  const note = await prepareEntry(services, entryNoter(terms, now), known, entry, { each: true });
  // A period may end at the moment when a change of the lifetime is first seen. Only a write fixes that moment.
  if (note(known)) await amendRecord(services, entry.id, {}, note);
  const { record } = await readHistory(services, entry.id);
  // A store with a bad field runs nothing now, but a force must know which period to keep for later.
  if (record.problem && (forcedSince === undefined || !record.account)) return {};
  const asked =
    period === undefined ? undefined : { id: period, ...timesIn(period, record, slot, terms.placing) };
  const meant = meantPeriod(record, { asked, slot, forcedSince }, now);
  if (typeof meant === 'string') return { refusal: { name: 'InvalidInput', message: meant } };
  if (!meant) return {};
  const { id, start, end } = meant;
  return { named: { id, start, end }, isWriteOff: isWrittenOffByOperator(runIn(record, meant)) };
}

/** The span that a period's ID or a date stands for in the store's zone, up to the slot. Of a date ID, only its first day. */
function timesIn(
  period: string,
  entry: Pick<StoreEntry, 'schedule'>,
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
  if (first < slotEnd(slot)) {
    return { first, last: Math.max(first, Math.min(next - 1, slotStart(slot))) };
  }
  throw new WorkflowError(
    'InvalidInput',
    `The period ${period} has not begun for this store, whose zone is ${zone}. Choose an earlier one.`,
  );
}
