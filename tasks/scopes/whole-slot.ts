import { checkRetention, forgottenBefore } from '../../ledger/job/index.ts';
import {
  addToSlotRecord,
  endSlotRecord,
  noteForce,
  openSlotRecord,
  pinPlacement,
  readSlotRecord,
  takeSlotRecord,
  unfinishedForce,
} from '../../ledger/slots/index.ts';
import { termsOf } from '../../ledger/store/for-tasks.ts';
import { placingOf } from '../../workflows/job/index.ts';
import { isPlain } from '../../workflows/schedule/index.ts';
import { selectStores } from '../../workflows/sources/index.ts';
import { notifyPeriodEnd } from '../review/period-end.ts';
import { compareRoster, findDropouts } from '../select/compare-roster.ts';
import { selectAfterLeader, wantedPlacement } from '../select/follow-leader.ts';
import { roundRef } from '../shared/round-state.ts';
import type { Scope } from './scope.ts';

/** An execution for a whole slot is the slot's latest round, and is written in the slot's record. */
export const wholeSlot: Scope = {
  isHeldByTrial: true,

  async open(services, { state: { slot, redo }, execution }) {
    await openSlotRecord(services, slot, roundRef(execution));
    if (redo) return redo;
    // A force says that the slot's successes are bad. A later round that took them for good would end green
    // with the force half done, so it takes the force on, unless someone stopped it.
    const record = await readSlotRecord(services, slot);
    const force = record && unfinishedForce(record);
    const forcing = force && (await services.describeExecution(force.executionArn));
    return force && forcing?.status !== 'ABORTED' ? { before: force.before, force: true } : undefined;
  },

  async passOver(services, job, { state: { slot, redo }, execution }, why) {
    const placement = await pinPlacement(services, slot, await wantedPlacement(services, job, slot));
    // A follower's slot is started again by each round of its leader, and the earlier round has the record.
    if (services.leader) await takeSlotRecord(services, slot, roundRef(execution));
    const halted = why === 'halted' || undefined;
    await addToSlotRecord(services, slot, roundRef(execution), { paused: true, halted, placement });
    // A leader's force must outlast its follower's pause.
    if (services.leader && redo?.force) {
      await noteForce(services, slot, { before: redo.before, executionArn: execution.arn });
    }
  },

  async select(services, job, { state, execution }, jobState) {
    const { slot, redo, rosterKey } = state;
    checkRetention(state, forgottenBefore(services, jobState));
    await takeSlotRecord(services, slot, roundRef(execution));
    if (redo?.force) await noteForce(services, slot, { before: redo.before, executionArn: execution.arn });

    const placement = await pinPlacement(services, slot, await wantedPlacement(services, job, slot));
    const placing = placingOf(job, services.settings, slot, placement);
    const terms = termsOf(job, placing, services, jobState);
    const { stores, rejected } = await (services.leader
      ? selectAfterLeader(services, job, slot, placing)
      : selectStores(job, slot, placing));
    const all = rosterKey
      ? await compareRoster(services, job, { slot, rosterKey }, stores, placing)
      : [...stores, ...(await findDropouts(services, job, { slot, stores, placing, jobState }))];
    return { slot, stores: all, rejected, terms };
  },

  async noteRoster(services, { state, execution }, { slot, stores, terms: { placing } }) {
    const scheduled =
      !isPlain(placing.schedule, slot) || stores.some(({ schedule }) => schedule) || undefined;
    const { rosterKey, round } = state;
    const { placement } = placing;
    const fields = { rosterKey, stores: stores.length, placement, scheduled, each: round.each };
    await addToSlotRecord(services, slot, roundRef(execution), fields);
  },

  checkStillKept: (ledger, state) => checkRetention(state, forgottenBefore(ledger)),

  // Once a round has seen the force through, the followers have had theirs, and a redrive must not force them afresh.
  async forFollowers(services, { slot, redo }) {
    if (!redo?.force) return {};
    const record = await readSlotRecord(services, slot);
    return { forceBefore: record && !unfinishedForce(record) ? redo.before : services.clock.now() };
  },

  async end(services, event, summary) {
    const { slot, round, roundStartedAt } = event.state;
    await endSlotRecord(services, slot, summary, round.redo);
    await notifyPeriodEnd(services, event);
    services.publish({ SlotDuration: (summary.finishedAt - roundStartedAt) / 1000 });
  },
};
