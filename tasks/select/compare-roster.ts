import { isPastLateness, type Job } from '../../workflows/job/index.ts';
import { latestVisit, slotStart, type Placing, type Slot } from '../../workflows/schedule/index.ts';
import { lookUpStores } from '../../workflows/sources/index.ts';
import { changed, type OpenStore } from '../shared/round-state.ts';
import type { Services } from '../shared/services.ts';
import { readStores, type RosterStore } from '../shared/store-lists.ts';
import { withLeadersSchedule } from './follow-leader.ts';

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
  for (const entry of await lookUpStores(job, missing, slotStart(slot), placing)) {
    entries.set(entry.id, await withLeadersSchedule(services, entry));
  }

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
