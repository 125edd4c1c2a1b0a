import {
  ambiguousLabel,
  isFinishedStatus,
  isUnfinished,
  periodKey,
  readHistory,
  readRecord,
  recordedStatus,
  type JobTerms,
} from '../../ledger/store/for-tasks.ts';
import { isPastLateness, WorkflowError, type Job } from '../../workflows/job/index.ts';
import {
  DAY,
  followsCalendar,
  isDateId,
  latestVisit,
  nominalSpan,
  periodAt,
  slotAt,
  slotStart,
  visitOfPeriod,
  type Placing,
  type Slot,
  type Visit,
} from '../../workflows/schedule/index.ts';
import { findStores, lookUpStores, type StoreEntry } from '../../workflows/sources/index.ts';
import type { OpenStore } from '../shared/round-state.ts';
import type { Services } from '../shared/services.ts';
import type { RosterStore } from '../shared/store-lists.ts';
import { withLeadersSchedule } from './follow-leader.ts';
import { nameOwedPeriod, timesIn, type Wanted } from './name-period.ts';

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
  const entry = await withLeadersSchedule(services, theOnly(found, typed));
  if (placing.periods === 'each') {
    const store = { ...entry, ...(await nameOwedPeriod(services, entry, wanted, terms)) };
    if (store.refusal) throw new WorkflowError('InvalidInput', store.refusal.message);
    return { slot, store };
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
  const found = await lookUpStores(job, wanted.stores, slotStart(wanted.slot), placing);
  const stores: OpenStore[] = [];
  for (const id of wanted.stores) {
    const given = found.find((entry) => entry.id === id);
    if (!given && leavesOutGone) continue;
    const entry = given ? await withLeadersSchedule(services, given) : { id, gone: true as const };
    const asked =
      placing.periods === 'each'
        ? await nameOwedPeriod(services, entry, wanted, terms)
        : { period: (await visitFor(services, entry, wanted, placing)).period };
    // A follower need not have every period that its leader was asked for.
    stores.push(leavesOutGone && 'refusal' in asked ? entry : { ...entry, ...asked });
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
  if (isFinishedStatus(recordedStatus(await readRecord(services, id, { period }), period))) return;
  throw new WorkflowError(
    'InvalidInput',
    `The store's slot for ${period.id} was at ${slot.time}, which is longer ago than maxLateness allows. Add --force to run it anyway.`,
  );
}

/** @throws StoreNotSelected unless exactly one store was found. */
export function theOnly(found: readonly StoreEntry[], typed: string): StoreEntry {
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
