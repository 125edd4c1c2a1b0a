import { backfill, slotsInRange } from '../../client/actions/backfill.ts';
import { eraseStore } from '../../client/actions/erase.ts';
import type { Outcome } from '../../client/actions/follow.ts';
import { pause, resume } from '../../client/actions/pause.ts';
import { findRedriveTargets, redriveAndWait } from '../../client/actions/redrive.ts';
import { planRerun, rerun } from '../../client/actions/rerun.ts';
import { runStore } from '../../client/actions/run-store.ts';
import { skipPeriod } from '../../client/actions/skip.ts';
import { stop } from '../../client/actions/stop.ts';
import { storeHistory } from '../../client/views/history.ts';
import { readJobState } from '../../ledger/job/job-state.ts';
import { needsAction } from '../../ledger/store/run.ts';
import { DAY, HOUR, MINUTE } from '../../workflows/schedule/slots.ts';
import { markOf, tracesOf } from './erasures.ts';
import { isRefusal, type Desk, type Operator } from './operator-desk.ts';
import { STEERING } from './steering.ts';
import { isOwed } from './witness.ts';

/** The operations of `connect()` that change nothing. Each of the others needs an operator below. */
export const READ_ONLY = ['store', 'status', 'failures', 'history', 'audit', 'plan'];

/**
 * For each operation of the client, someone who uses it and checks that it did what it reports: promise 13.
 * An operator returns false if it finds nothing to do. A refusal that it lets through is counted, and is no fault.
 */
export const OPERATORS: Record<string, Operator> = {
  ...STEERING,

  // What becomes of a request is promise 11, which is checked at the seed's end.
  requestRun: ({ world, later, anyStore }) => Boolean(world.settings.onDemand) && later.request(anyStore()),

  async runStore(desk) {
    const { job, chance, witness, world } = desk;
    const [id, force] = [desk.anyStore(), chance.odds(0.6)];
    const known = witness.logsOf(id).filter(({ period, writes }) => writes.length > 0 && !period.requested);
    const named = chance.odds(0.6) ? chance.pick(known)?.period : undefined;
    const period = named?.id;
    const outcome = await runStore(job, id, { period, force });
    await checkOutcomes(desk, [outcome]);
    // An edit of the lifetime may drop the owed period between two attempts. The outcome then says that nothing is owed.
    const wasDropped =
      outcome.upToDate === 1 &&
      witness
        .logsOf(id)
        .some(
          (log) =>
            log.writes.some(({ time }) => time >= desk.startedAt) ||
            (log.wasDropped(world.clock.now()) && !log.wasDropped(desk.startedAt)),
        );
    // If `periods` has changed since, the ID is only a date, and stands for whichever period holds it now.
    const isSameKind = named && isOwed(named) === (world.job.periods === 'each');
    if (force && outcome.state === 'green' && !wasDropped && !isCountedApart(desk, [outcome], id)) {
      desk.expect(
        desk.hasFinished(id, isSameKind ? period : undefined),
        `forced ${id} in ${period ?? 'its slot'}, and is green with no such run`,
      );
    }
  },

  async backfill(desk) {
    const { job, chance, startedAt } = desk;
    const from = startedAt - chance.between(0, 3 * DAY);
    const slots = await slotsInRange(job, from, from + chance.between(0, 12 * HOUR));
    const outcomes = await backfill(job, slots, { forceBefore: chance.odds(0.4) ? startedAt : undefined });
    desk.expect(
      String(outcomes.map(({ slot }) => slot)) === String(slots.map(({ time }) => time)),
      'left out a slot',
    );
    await checkOutcomes(desk, outcomes);
  },

  async redrive(desk) {
    const red = await findRedriveTargets(desk.job, { since: desk.startedAt - DAY });
    return red.length > 0 && checkOutcomes(desk, await redriveAndWait(desk.job, red));
  },

  async rerun(desk) {
    const { job, chance, fleet, world } = desk;
    const plan = await planRerun(job, chance.pick(['first', world.codeVersion]));
    // An operator may stop a rerun part of the way, and a whole one would make the seed slow.
    const batches = plan.batches.slice(chance.between(0, plan.batches.length - 1)).slice(0, 3);
    if (batches.length === 0) return false;
    const outcomes = await rerun(job, { ...plan, batches });
    await checkOutcomes(desk, outcomes);
    if (outcomes.some(({ state }) => state !== 'green')) return;
    for (const { storeIds, period, onDemandSince } of batches) {
      for (const id of storeIds.filter((storeId) => !fleet.wasRemoved(storeId))) {
        const hasRun = desk.hasFinished(id, onDemandSince === undefined ? period : undefined);
        desk.expect(
          hasRun || isCountedApart(desk, outcomes, id),
          `is green, and did not run ${id} in ${period}`,
        );
      }
    }
  },

  async skip(desk) {
    const { job, chance, witness, fleet } = desk;
    const [id, dryRun] = [chance.pick(fleet.everyone()), chance.odds(0.15)];
    const { owes } = await storeHistory(job, id);
    if (!owes) return false;
    const reason = `${markOf(id)} ${chance.uuid()}`;
    const { period, start, end } = await skipPeriod(job, id, { period: owes.next, reason, dryRun });
    const row = witness
      .logsOf(id)
      .flatMap(({ writes }) => writes.map(({ run }) => run))
      .find((run) => run.status === 'skipped' && run.reason.includes(reason) && run.period.id === period);
    if (dryRun) return desk.expect(!row, `wrote off ${period} of ${id} in a dry run`);
    const isRight =
      row && row.period.start - Date.parse(start) < 1000 && Math.abs(row.period.end - Date.parse(end)) < 1000;
    desk.expect(isRight, `says that it wrote off ${start}/${end} of ${id}, and no row says so`);
  },

  async erase(desk) {
    const { job, chance, fleet, world, billing } = desk;
    const id = chance.pick([...fleet.absent(), desk.anyStore()]);
    if (chance.odds(0.9)) fleet.leave(id);
    const isByLabel = chance.odds(0.3) && desk.witness.records.get(id)?.label !== undefined;
    // As the errors advise, the operator asks again after a fault, and when the store's slot has ended.
    for (let tries = 1; ; tries++) {
      const owed = billing.toForgive(id);
      const erased = await eraseStore(job, isByLabel ? `Shop ${markOf(id)}` : id).catch((error) => {
        if (!isRefusal(error) || tries === 3 || world.stores.includes(id)) throw error;
        if (error.message.startsWith('The job could not')) billing.erased(id, []);
      });
      if (erased) {
        const forgiven = owed.filter((span) => billing.overdue(id).some(({ start }) => start === span.start));
        desk.expect(erased.forgiven > 0 || forgiven.length === 0, `forgave nothing, though ${id} owed`);
        billing.erased(id, forgiven, erased.forgiven);
        // By label it may have found no store, since another operator was quicker or the index lags.
        if (erased.storeId !== id && erased.items === 0) return false;
        if (world.stores.includes(id)) return;
        fleet.erased.add(id);
        const traces = tracesOf(world, id);
        desk.expect(traces.length === 0, `left something of ${id} in ${traces.join(', ')}`);
        if (chance.odds(0.6)) {
          desk.after(chance.pick([MINUTE, DAY]), 'erased store returned', () => fleet.bringBack(id));
        }
        return;
      }
      await world.clock.sleep(chance.pick([MINUTE, HOUR]));
    }
  },

  async pause(desk) {
    const wasPaused = await isPaused(desk);
    const { changed } = await pause(pausing(desk));
    desk.expect((await isPaused(desk)) && (changed || wasPaused), 'did not pause the job as it says');
  },

  async resume(desk) {
    const wasPaused = await isPaused(desk);
    const { pausedAt } = await resume(desk.job);
    desk.expect(
      !(await isPaused(desk)) && wasPaused === (pausedAt !== undefined),
      'did not end the pause as it says',
    );
    return wasPaused;
  },

  async stop(desk) {
    const { machine } = desk;
    const { aborted } = await stop(pausing(desk));
    desk.expect(await isPaused(desk), 'did not pause the job');
    desk.expect((await machine.executions('RUNNING')).length === 0, 'left an execution running');
    for (const arn of aborted) {
      desk.expect((await machine.describe(arn)).status === 'ABORTED', `did not abort ${arn}`);
    }
  },
};

async function isPaused({ job }: Desk) {
  return (await readJobState(job.table)).pausedAt !== undefined;
}

/** Whoever pauses the job comes back to resume it. */
function pausing({ job, fleet, chance, operate }: Desk) {
  fleet.wasPaused = true;
  operate('resume', chance.pick([MINUTE, 13 * HOUR]));
  return job;
}

/** Whether the operation has said that a store was paused or needs action, and this one was or does. */
function isCountedApart({ witness, pauses, startedAt }: Desk, outcomes: Outcome[], id: string) {
  const hasAsked = witness
    .logsOf(id)
    .some(({ writes }) => writes.some(({ time, run }) => time >= startedAt && needsAction(run)));
  return outcomes.some(
    (outcome) => (outcome.needsAction && hasAsked) || (outcome.paused && pauses.wasPaused(id, startedAt)),
  );
}

/** An outcome is green only if its execution is, and counts no more runs than there were. */
async function checkOutcomes(desk: Desk, outcomes: Outcome[]) {
  const { machine, witness, expect } = desk;
  for (const { executionArn, state, failed, succeeded = 0, alreadyDone, onDemand } of outcomes) {
    if (onDemand || state !== 'green') continue;
    const { status } = await machine.describe(executionArn);
    expect(
      status === 'SUCCEEDED' && !failed,
      `is green, and ${executionArn} is ${status} with ${failed} failed`,
    );
    if (alreadyDone === undefined) continue;
    // A redrive joins a round that is under way, so the round's own start counts.
    const { startDate, redriveDate = startDate } = await machine.describe(executionArn);
    const ran = [...witness.logs.keys()].filter((id) => desk.hasFinished(id, undefined, redriveDate * 1000));
    expect(
      succeeded - alreadyDone <= ran.length,
      `counts ${succeeded - alreadyDone} runs in ${executionArn}, which had ${ran.length}`,
    );
  }
}
