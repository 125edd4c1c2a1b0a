import { requestRun } from '../../client/actions/request-run.ts';
import { oldestKept } from '../../client/health/slot-states.ts';
import { listFailures } from '../../client/views/failures.ts';
import { storeHistory } from '../../client/views/history.ts';
import { jobStatus } from '../../client/views/status.ts';
import { readJobState } from '../../ledger/job/job-state.ts';
import { readSlotRecords } from '../../ledger/slots/slot-records.ts';
import { roundKey } from '../../ledger/store/round.ts';
import { isFinished, needsAction, type Run } from '../../ledger/store/run.ts';
import { readStores } from '../../tasks/shared/store-lists.ts';
import { DAY, periodOf, SECOND, slotStart } from '../../workflows/schedule/slots.ts';
import type { Count } from './faults.ts';
import type { Fleet } from './fleet.ts';
import type { PauseWatch } from './pause-watch.ts';
import { isOwed, type RunLog, type Witness } from './witness.ts';
import type { Machine } from './world/machine.ts';
import { deployedJob } from './world/operator.ts';

/** Longer than the simulated index lags. */
const INDEX_LAG = 3 * SECOND;

/** Checks what the client says, and what becomes of requests: promises 9 and 11. */
export class LaterPromises {
  private readonly requests: { storeId: string; time: number }[] = [];
  /** When a request for each store was last dropped. */
  private readonly dropped = new Map<string, number>();

  constructor(
    private readonly machine: Machine,
    private readonly witness: Witness,
    private readonly fleet: Fleet,
    private readonly pauses: PauseWatch,
    private readonly count: Count,
  ) {
    const { world } = machine;
    world.on('warned', (line, { storeId }) => {
      if (line !== 'Request dropped') return;
      if (fleet.constant().includes(storeId)) witness.fail(11, `A request for ${storeId} was dropped`);
      this.dropped.set(storeId, world.clock.now());
    });
    // The next slot would cover a request that a success had wrongly closed, so that is looked for at once.
    world.on('write', ({ pk, sk, request, until = 0 }, _from, before) => {
      const isClosedBySuccess = sk === 'record' && !request && until > Number(before?.until?.N ?? 0);
      if (!isClosedBySuccess || !before?.request || before.request.M.redrivenAt) return;
      const late = this.requests.find(({ storeId, time }) => `s#${storeId}` === pk && time > until);
      if (late) witness.fail(11, `A request for ${late.storeId} was closed by a run that began before it`);
    });
    world.on('ended', ({ name }, _value, { died }) => died && count(`${name} died`));
  }

  /** The client names every run that the witness knows to be failed, and no other, and sees every slot that was cut off. */
  async checkGreenIsTrue() {
    const { machine, witness } = this;
    const { clock, direct } = machine.world;
    const job = { ...deployedJob(machine), clock: direct.clock as never };
    const [{ health }, { groups, needsAction: asking }] = [await jobStatus(job), await listFailures(job)];
    // A halt leads the status, whatever else is wrong.
    const isRed = health === 'failing' || health === 'halted';
    const troubled = groups.flatMap(({ stores }) => stores);
    const listed = troubled.filter(({ kind }) => kind === 'failed');
    const oldest = oldestKept(job, await readJobState(direct.table));
    const isKept = (run: Run) =>
      isOwed(run.period) || ('slot' in run && slotStart(run.slot) >= oldest && run.period.end > oldest + DAY);

    for (const storeId of witness.logs.keys()) {
      const logs = witness.logsOf(storeId);
      const own = listed.filter((failure) => failure.storeId === storeId);
      let page: ReturnType<typeof storeHistory> | undefined;
      // Nothing counts against a store while it is paused.
      if (this.pauses.wasPaused(storeId, clock.now() - INDEX_LAG)) continue;
      const last = logs
        .flatMap(({ writes }) => writes)
        .reduce((a, b) => (b.time >= (a?.time ?? 0) ? b : a), undefined);
      const record = witness.records.get(storeId);
      if (
        last &&
        needsAction(last.run) &&
        isKept(last.run) &&
        last.time < clock.now() - INDEX_LAG &&
        !witness.log(storeId, last.run.period).isGone &&
        record &&
        !record.lease &&
        !(last.run.period.requested && this.dropped.get(storeId)! >= last.time) &&
        isOwed(last.run.period) === Boolean(record.account?.given)
      ) {
        if (asking.stores.some((store) => store.storeId === storeId)) {
          this.count('store shown as needing action');
        } else witness.fail(9, `${storeId} needs action, and is not listed`);
      }
      for (const log of logs) {
        // Once a store is billed, nothing can finish a run from its time under 'latest', so that no longer counts.
        const isLeftBehind = !isOwed(log.period) && witness.records.get(storeId)?.account?.given;
        if (log.isGone || isLeftBehind) continue;
        const { time = 0, run } = log.writes.at(-1) ?? {};
        const isListed = own.some(
          ({ period, onDemand }) => period === log.period.id && !!onDemand === !!log.period.requested,
        );
        // After a change of `periods`, an owed period and a latest one may have the same ID.
        const hasOpenNamesake = logs.some(
          (other) =>
            other.period.id === log.period.id && !other.isGone && other.latest && !isFinished(other.latest),
        );
        if (
          run &&
          isFinished(run) &&
          isListed &&
          !hasOpenNamesake &&
          !run.period.requested &&
          !witness.records.get(storeId)?.lease
        ) {
          witness.fail(9, `${storeId} has finished ${run.period.id}, and is listed as failed`);
        }
        if (
          run?.status !== 'failed' ||
          time > clock.now() - INDEX_LAG ||
          !isKept(run) ||
          isSuperseded(log, logs) ||
          (run.period.requested && this.dropped.get(storeId)! >= time)
        ) {
          continue;
        }
        this.count('failed run shown');
        // A later run on demand takes the window over with its claim. If it is then cut off, that is what is shown.
        const claimed = witness.records.get(storeId)?.lease?.period.requested ?? 0;
        const isTakenOver =
          claimed > (run.period.requested ?? Infinity) &&
          troubled.some((failure) => failure.storeId === storeId && failure.onDemand);
        if (!(isListed || isTakenOver) || !isRed) {
          witness.fail(9, `${storeId} has failed in ${run.period.id}, and the job is ${health}`);
        }
        const { state } = await (page ??= storeHistory(job, storeId));
        if (state === 'healthy') {
          witness.fail(9, `${storeId} has failed in ${run.period.id}, and its page says healthy`);
        }
      }
    }

    for (const { slot, executionArn, rosterKey, each, paused, summary } of await readSlotRecords(
      direct,
      oldestKept(job),
      clock.now() + 1,
    )) {
      const { status } = await machine.describe(executionArn);
      if (status === 'RUNNING' || status === 'SUCCEEDED' || each) continue;
      // It was aborted while it was being passed over.
      if (paused && health !== 'healthy') continue;
      const roster = rosterKey ? [...(await readStores(direct.files, rosterKey))] : undefined;
      // A slot that failed or needed action in another run is mended once that has finished, and a later success has covered the slot.
      const key = summary && roundKey(summary.executionArn, summary.redriveCount);
      const isMadeUp = (logs: RunLog[], own: RunLog) =>
        logs.some(
          (log) =>
            log !== own &&
            log.writes.some(
              ({ run }) =>
                'rounds' in run && key && (run.rounds[key]?.failed ?? run.rounds[key]?.needsAction),
            ),
        ) && logs.some(({ success }) => success && success.until >= slotStart(slot));
      const isLeft = ({ id, period = periodOf(slot) }) =>
        !this.fleet.wasRemoved(id) &&
        !isMadeUp(witness.logsOf(id), witness.log(id, period)) &&
        !this.pauses.wasPaused(id, slotStart(slot)) &&
        !witness.logsOf(id).some(({ latest }) => needsAction(latest)) &&
        !witness.log(id, period).writes.some(({ run }) => isFinished(run));
      if (roster && !roster.some(isLeft)) continue;
      this.count('slot that was cut off shown');
      if (!isRed) {
        witness.fail(9, `${slot.time} ended with stores left, and the job is ${health}`);
      }
    }
  }

  /** Asks through the client, on a machine whose clock is off. */
  async request(storeId: string) {
    const { chance, clock } = this.machine.world;
    const time = clock.now();
    await requestRun(deployedJob(this.machine, chance.pick([0, 0, -40 * SECOND, 5 * SECOND])), storeId);
    this.requests.push({ storeId, time });
  }

  async checkRequests() {
    const { world } = this.machine;
    if (!world.settings.onDemand) return;
    if (world.queue.backlog() > 0) {
      this.witness.fail('Every execution ends', 'Messages are left in the queue');
    }
    for (const { pk, request } of world.dynamo.items()) {
      if (request) this.witness.fail(11, `${pk.S} is left with a request`);
    }
    for (const { storeId, time } of this.requests) {
      if (this.fleet.erased.has(storeId)) continue;
      const isServed = this.witness
        .logsOf(storeId)
        .some(({ success, latest, period }) =>
          success ? success.until >= time : latest?.status === 'skipped' && (period.requested ?? 0) >= time,
        );
      if (isServed) this.count('request served');
      else if ((this.dropped.get(storeId) ?? 0) >= time) this.count('request dropped');
      else if (
        this.witness.logsOf(storeId).some(({ writes }) =>
          writes.some(
            // A request also ends with the failure of a run that it had to finish first.
            (write) =>
              (write.run.status === 'failed' || needsAction(write.run)) &&
              (write.run.period.requested || /^(now|again)/.test(write.round ?? '')) &&
              write.time >= time,
          ),
        )
      ) {
        this.count('request failed visibly');
      } else this.witness.fail(11, `The request for ${storeId} at ${new Date(time).toISOString()} was lost`);
    }
  }
}

/** A failed run on demand is no failure any more once a later run has taken its window over. */
function isSuperseded({ period: { requested } }: RunLog, logs: RunLog[]) {
  return (
    requested !== undefined &&
    logs.some(
      ({ period, success, writes }) =>
        ((period.requested ?? 0) > requested && writes.length > 0) || (success?.until ?? 0) >= requested,
    )
  );
}
