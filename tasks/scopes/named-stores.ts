import { checkRetention, forgottenBefore, storeExecutions } from '../../ledger/job/index.ts';
import { readPlacement } from '../../ledger/slots/index.ts';
import { asOwed, termsOf, type JobTerms, type RunPeriod } from '../../ledger/store/for-tasks.ts';
import { isRefusal, placingOf, type Job } from '../../workflows/job/index.ts';
import { nominalSpan } from '../../workflows/schedule/index.ts';
import { compareRoster } from '../select/compare-roster.ts';
import { findListedStores, findStore, refuseIfLate } from '../select/find-store.ts';
import { wantedPlacement } from '../select/follow-leader.ts';
import type { Services } from '../shared/services.ts';
import { readStores, type RosterStore } from '../shared/store-lists.ts';
import type { RoundEvent, Scope, Selection } from './scope.ts';

/** An execution for named stores belongs to no slot's record, so a marker stands for it until they have outcomes. */
export const namedStores: Scope = {
  isHeldByTrial: false,

  async open(services, { state, execution }) {
    const { storeId = '', stores, slot } = state;
    const startedAt = Date.parse(execution.startTime);
    // A store that was skipped as uninstalled this morning may be installed now. Its followers then hear of it as a list.
    const redoesSkips = !stores || (state.unattended && !state.retriesTrial);
    const redo = state.redo ?? (redoesSkips ? { before: startedAt, force: false } : undefined);
    // A leader nearly always gives a period's ID. What a person typed may be any date in one, which Select bucket looks up.
    const period = state.unattended && state.period !== undefined ? nominalSpan(state.period) : undefined;
    const named = { storeId, otherIds: stores?.slice(1), period };
    await storeExecutions.put(services, { ...named, executionArn: execution.arn, slot, redo, startedAt });
    return redo;
  },

  // The marker stays, and shows that the stores were not reached.
  async passOver() {},

  async select(services, job, event, jobState) {
    const { slot: wanted, redo } = event.state;
    const placement =
      (await readPlacement(services, wanted)) ?? (await wantedPlacement(services, job, wanted));
    const terms = termsOf(job, placingOf(job, services.settings, wanted, placement), services, jobState);
    const keptFrom = forgottenBefore(services, jobState);
    try {
      const { slot, stores } = await find(services, job, event, terms, keptFrom);
      // What a store owes is never forgotten, so its cursor is all the guard that it needs.
      if (terms.placing.periods === 'latest') checkRetention({ slot, redo }, keptFrom, stores[0]?.period);
      return { slot, stores, rejected: [], terms };
    } catch (error) {
      // A request that was refused leaves no store waiting for it.
      if (isRefusal(error)) await storeExecutions.remove(services, event.execution.arn);
      throw error;
    }
  },

  async noteRoster(services, { state: { redo }, execution }, { slot, stores }) {
    const [first, ...others] = stores;
    if (!first) return;
    const period = sharedPeriod(stores);
    const named = { storeId: first.id, otherIds: others.map(({ id }) => id), period };
    const startedAt = services.clock.now();
    await storeExecutions.put(services, { ...named, executionArn: execution.arn, slot, redo, startedAt });
  },

  // Each store is guarded by its own record.
  checkStillKept() {},

  async forFollowers({ files, clock }, { rosterKey, period, redo }) {
    const stores = [...(await readStores(files, rosterKey))];
    return {
      stores: stores.map(({ id }) => id),
      // Where the periods differ, a follower is asked what its leader was, and finds each store's in the same way.
      period: sharedPeriod(stores)?.id ?? period,
      forceBefore: redo?.force ? clock.now() : undefined,
    };
  },

  end: (services, { execution }) => storeExecutions.remove(services, execution.arn),
};

/** The period that all the stores are to run. In different zones, or on different schedules, they may have none in common. */
function sharedPeriod(stores: readonly RosterStore[]): RunPeriod | undefined {
  const periods = stores.map(({ named, period }) => (named ? asOwed(named) : period));
  return periods.every((period) => period?.id === periods[0]?.id) ? periods[0] : undefined;
}

async function find(
  services: Services,
  job: Job,
  { state }: RoundEvent,
  terms: JobTerms,
  keptFrom: number,
): Promise<Pick<Selection, 'slot' | 'stores'>> {
  const { storeId = '', stores, period, slot, rosterKey, redo, unattended } = state;
  if (rosterKey) {
    return { slot, stores: await compareRoster(services, job, { slot, rosterKey }, [], terms.placing) };
  }
  const wanted = { storeId, period, slot, forcedSince: redo?.force ? keptFrom : undefined };
  if (stores) {
    return { slot, stores: await findListedStores(services, job, { ...wanted, stores }, terms, unattended) };
  }
  const found = await findStore(services, job, wanted, terms);
  if (!redo?.force && !unattended) await refuseIfLate(services, found.slot, found.store);
  return { slot: found.slot, stores: [found.store] };
}
