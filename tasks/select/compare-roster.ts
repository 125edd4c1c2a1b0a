import { changeJobState, type JobState } from '../../ledger/job/index.ts';
import { readSlotRecords } from '../../ledger/slots/index.ts';
import { lookUpRecords, runState, unsettledPeriods, type StoreRecord } from '../../ledger/store/for-tasks.ts';
import { toArray } from '../../workflows/collections.ts';
import { ignore, isPastLateness, type Job } from '../../workflows/job/index.ts';
import {
  DAY,
  isDateId,
  latestVisit,
  nextVisit,
  nominalSpan,
  periodOf,
  slotLength,
  slotStart,
  startOfDate,
  visitOfPeriod,
  type PeriodSpan,
  type Placing,
  type Slot,
} from '../../workflows/schedule/index.ts';
import { lookUpStores } from '../../workflows/sources/index.ts';
import { changed, type OpenStore } from '../shared/round-state.ts';
import type { Services } from '../shared/services.ts';
import { readStores, type RosterStore } from '../shared/store-lists.ts';
import { withLeadersSchedules } from './follow-leader.ts';

/** The roster's stores as the source gives them now. Each keeps its period, even if it has moved to another slot since. */
export async function compareRoster(
  services: Services,
  job: Job,
  { slot, rosterKey }: { readonly slot: Slot; readonly rosterKey: string },
  selected: readonly RosterStore[],
  placing: Placing,
): Promise<OpenStore[]> {
  const { files, clock, settings } = services;
  const roster = await readStores(files, rosterKey);
  const entries = new Map(selected.map((store) => [store.id, store]));
  const missing: string[] = [];
  for (const { id } of roster) if (!entries.has(id)) missing.push(id);
  const others = await lookUpStores(job, missing, slotStart(slot), placing);
  for (const entry of await withLeadersSchedules(services, others)) entries.set(entry.id, entry);

  return Array.from(roster, (frozen) => {
    const entry = entries.get(frozen.id);
    if (!entry) return leftOut(frozen);
    // With a bad field the store had no period of its own. Now that it has, it runs the latest that was due.
    const isMended =
      frozen.problem !== undefined && entry.problem === undefined && placing.periods === 'latest';
    const visit = isMended ? latestVisit(entry, clock.now(), placing) : undefined;
    // Its lateness counts from its own slot. If that is too long ago, it waits for its next.
    if (visit && isPastLateness(settings, visit.slot, clock.now())) return leftOut(frozen);
    const period = visit ? visit.period : frozen.period;
    const { named, refusal } = frozen;
    return period === entry.period && !named && !refusal ? entry : changed(entry, { period, named, refusal });
  });
}

function leftOut(store: RosterStore): OpenStore {
  return changed(store, { gone: true, problem: undefined });
}

/** A slot's stores, as the source gives them now. */
interface Selected {
  readonly slot: Slot;
  readonly stores: readonly RosterStore[];
  readonly placing: Placing;
  readonly jobState: JobState;
}

/**
 * A source lists only the stores that it has now, so a slot compares them with its own roster of a period ago. Of the
 * stores that have dropped out, it keeps those that no other slot would see to.
 */
export function findDropouts(services: Services, job: Job, selected: Selected): Promise<OpenStore[]> {
  const find = selected.placing.periods === 'each' ? leftWhileOwing : movedPastTheirSlot;
  return find(services, job, selected);
}

/** An account that has left the source goes on owing, and its slot reports it until it returns or is written off. */
async function leftWhileOwing(services: Services, job: Job, selected: Selected): Promise<OpenStore[]> {
  const { slot, placing } = selected;
  const { firstSlot = 0 } = selected.jobState;
  // Every account is visited daily, but the job may not have run yesterday.
  const mostDays = Math.min(slotStart(slot) - firstSlot, services.settings.retention) / DAY + 1;
  let missing: RosterStore[] | undefined;
  for (let days = 1; !missing && days <= mostDays; days++) {
    missing = await missingSince(services, selected, days);
  }
  const ids = new Set(missing?.map(({ id }) => id));
  for (const { id } of await lookUpStores(job, [...ids], slotStart(slot), placing)) ids.delete(id);
  const left = Array.from(ids, (id) => ({ id }));
  const stillOwing = ({ id }: RosterStore, record: StoreRecord): OpenStore | undefined =>
    unsettledPeriods(record).next().done ? undefined : { id, label: record.label, gone: true };
  return toArray(lookUpRecords(services, left, { visit: stillOwing }));
}

/** After a change of zone or time, a store's new slot in this period may have passed. It then runs here, at its old one. */
async function movedPastTheirSlot(services: Services, job: Job, selected: Selected): Promise<OpenStore[]> {
  const { slot, placing } = selected;
  // A follower has its leader's roster.
  if (services.leader) return [];
  const lastPeriods = new Map<string, string>();
  for (const days of await notePeriodDays(services, selected)) {
    for (const { id, period } of (await missingSince(services, selected, days)) ?? []) {
      if (period && daysIn(period) === days) lastPeriods.set(id, period.id);
    }
  }
  const entries = await lookUpStores(job, [...lastPeriods.keys()], slotStart(slot), placing);
  const moved = entries.flatMap((entry) => {
    const last = lastPeriods.get(entry.id)!;
    const { timeZone } = entry.schedule ?? placing.schedule;
    const before = visitOfPeriod(entry, startOfDate(nominalSpan(last).start, timeZone), placing);
    const next = nextVisit(entry, slotStart(before.slot), placing);
    const hasPassed = before.period.id === last && slotStart(next.slot) < slotStart(slot);
    return hasPassed && entry.problem === undefined ? { ...entry, period: next.period } : [];
  });
  const unrun = lookUpRecords(services, moved, {
    question: ({ period }) => ({ period }),
    visit: (store, record) => (runState(record, store.period) === 'notStarted' ? store : undefined),
  });
  return toArray(unrun);
}

/** The stores that the rosters of this time of day had so many days ago, and that this one lacks. Undefined if there was none. */
async function missingSince(
  services: Services,
  { slot, stores }: Selected,
  days: number,
): Promise<RosterStore[] | undefined> {
  const from = slotStart(slot) - days * DAY;
  const slots = await readSlotRecords(services, from, from + slotLength(slot));
  const records = slots.filter(({ rosterKey }) => rosterKey);
  if (records.length === 0) return undefined;
  const present = new Set(stores.map(({ id }) => id));
  const missing: RosterStore[] = [];
  for (const { rosterKey = '', slot: earlier } of records) {
    // A roster expires with `retention`, and a job that has moved may have left its bucket behind.
    const roster = await readStores(services.files, rosterKey).catch(ignore('NoSuchKey'));
    for (const { id, period } of roster ?? []) {
      if (!present.has(id)) missing.push({ id, period: period ?? periodOf(earlier) });
    }
  }
  return missing;
}

/** How many days ago a store of this slot may have been on its roster. The job keeps each length of period that it has seen. */
async function notePeriodDays({ table, settings }: Services, selected: Selected): Promise<number[]> {
  const { slot, stores, jobState } = selected;
  const own = daysIn(periodOf(slot));
  const known = new Set([own, ...(jobState.periodDays ?? [])]);
  const size = known.size;
  for (const { period } of stores) if (period) known.add(daysIn(period));
  if (known.size > size) {
    await changeJobState(table, { periodDays: [...known].filter((days) => days !== own) });
  }
  return [...known].filter((days) => days > 0 && days * DAY <= settings.retention + settings.every);
}

/** A local day may have 23 or 25 hours. A period of hours has no zone, and gives 0. */
function daysIn({ id, start, end }: PeriodSpan): number {
  return isDateId(id) ? Math.round((end - start) / DAY) : 0;
}
