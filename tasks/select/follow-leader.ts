import { readPlacement, readSlotRecord } from '../../ledger/slots/index.ts';
import {
  amendRecord,
  eachOf,
  followersRun,
  leadersState,
  lookUpRecords,
  nextRun,
  owedPeriods,
  ownPeriod,
  readRecord,
  withArchivedRuns,
  withDetails,
  withRun,
  type StoreRecord,
} from '../../ledger/store/for-tasks.ts';
import { leaderLedger } from '../../ledger/table/index.ts';
import { toArray } from '../../workflows/collections.ts';
import { placementOf, WorkflowError, type Job } from '../../workflows/job/index.ts';
import { slotStart, type Placement, type Placing, type Slot } from '../../workflows/schedule/index.ts';
import { lookUpStores, type Selected, type StoreEntry } from '../../workflows/sources/index.ts';
import type { OpenStore, RoundState } from '../shared/round-state.ts';
import type { Services } from '../shared/services.ts';
import { readStores, type RosterStore } from '../shared/store-lists.ts';

/**
 * Why a follower's store does not run in this pass: its leader has not finished it, has settled it with no success, or cannot say.
 * With `awaitingInPart` the leader has not finished this period, and the store has others to see to.
 */
export type HeldBack = 'awaitingLeader' | 'awaitingInPart' | 'settled' | 'lost';

/** The placement for a period that has none yet. A follower's stores run in its leader's slots. */
export async function wantedPlacement(services: Services, job: Job, slot: Slot): Promise<Placement> {
  const leader = leaderLedger(services);
  return (leader && (await readPlacement(leader, slot))) ?? placementOf(job);
}

/** Those stores of the leader's slot that the follower's own source gives, with the leader's schedules and periods. */
export async function selectAfterLeader(
  services: Services,
  job: Job,
  slot: Slot,
  placing: Placing,
): Promise<Selected<RosterStore>> {
  const { after } = services.settings;
  const record = await readSlotRecord(leaderLedger(services)!, slot);
  if (!record?.rosterKey) {
    throw new WorkflowError(
      'LeaderHasNotRun',
      `This job follows ${after}, which has not run the slot ${slot.time}. Run that slot of ${after}, and this one follows.`,
    );
  }
  if (record.each !== eachOf(placing)) {
    throw new WorkflowError(
      'InvalidJob',
      `This job follows ${after}, so both must have the same periods. Give both 'each', or neither.`,
    );
  }
  const roster = [...(await readStores(services.leader!.files, record.rosterKey))];
  const ids = roster.map(({ id }) => id);
  const found = await lookUpStores(job, ids, slotStart(slot), placing);
  const own = new Map(found.map((entry) => [entry.id, entry]));
  const stores = roster.flatMap(({ id, label, schedule, period }) => {
    const entry = own.get(id);
    return entry ? Object.assign(entry, { label: entry.label ?? label, schedule, period }) : [];
  });
  return { stores, rejected: [] };
}

/** A follower's stores have no schedules of their own. */
export async function withLeadersSchedules(services: Services, entries: StoreEntry[]): Promise<StoreEntry[]> {
  const leader = leaderLedger(services);
  if (!leader) return entries;
  return toArray(
    lookUpRecords(leader, entries, { visit: (entry, { schedule }) => ({ ...entry, schedule }) }),
  );
}

/**
 * Finds the due stores that the leader has no success for, and writes in each one's record how it stands.
 * For the others that owe several periods, `mayRunUntil` says how far the leader's successes go.
 */
export async function holdBack(
  services: Services,
  { round, unattended }: RoundState,
  due: readonly OpenStore[],
): Promise<{ held: Map<string, HeldBack>; mayRunUntil: Map<string, number> }> {
  const leader = leaderLedger(services);

  const mayRunUntil = new Map<string, number>();
  if (!leader) return { held: new Map(), mayRunUntil };

  const answers = lookUpRecords(leader, due, {
    question: (store) => ({ period: ownPeriod(store, round) }),
    async visit(store, record): Promise<[string, HeldBack] | undefined> {
      const period = ownPeriod(store, round);
      if (store.owedUntil) mayRunUntil.set(store.id, await succeededUntil(services, store, record));
      let state = leadersState(record, period);
      if (state === 'forgotten') state = leadersState(await withArchivedRuns(leader, record), period);
      if (state === 'succeeded') return undefined;
      // Only a person can say that a period should run whose outcome the leader has lost.
      if (state === 'forgotten' && period.kind === 'owed') {
        return round.redo?.force && !unattended ? undefined : [store.id, 'lost'];
      }
      const amended = await amendRecord(services, store.id, { period, redo: round.redo }, (own) => {
        const run = followersRun(services, own, period, round, state);
        return run && withRun(withDetails(own, store, round), run, round.slot);
      });
      if (state === 'skipped' || state === 'expired') return [store.id, 'settled'];
      const awaited = awaitedBy(store);
      const next = round.each && nextRun(amended, { ...store, awaited }, round, services.clock.now()).period;
      return [store.id, next && !awaited.includes(next.id) ? 'awaitingInPart' : 'awaitingLeader'];
    },
  });
  return { held: new Map(await toArray(answers)), mayRunUntil };
}

/** The store's periods that wait for the leader, with the one that this pass was to run. */
export function awaitedBy({ awaited = [], period }: OpenStore): readonly string[] {
  return period ? [...awaited, period.id] : awaited;
}

/** Where the first of the follower's owed periods starts that the leader has no success for. */
async function succeededUntil(
  services: Services,
  { id, owedUntil = 0 }: OpenStore,
  recent: StoreRecord,
): Promise<number> {
  const leaders = await withArchivedRuns(leaderLedger(services)!, recent);
  const owed = owedPeriods(await readRecord(services, id), owedUntil);
  return owed.find((period) => leadersState(leaders, period) !== 'succeeded')?.start ?? owedUntil;
}
