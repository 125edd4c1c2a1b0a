import { readJobState } from '../../ledger/job/job-state.ts';
import { forgottenBefore } from '../../ledger/job/retention.ts';
import type { RunPeriod } from '../../ledger/kinds/run-period.ts';
import { missedSlots } from '../../ledger/slots/missed-slots.ts';
import { readPlacement } from '../../ledger/slots/placements.ts';
import { readSlotRecords, type SlotRecord } from '../../ledger/slots/slot-records.ts';
import { roundKey } from '../../ledger/store/round.ts';
import { isFinished, needsAction, type Run } from '../../ledger/store/run.ts';
import { MIN_RETENTION } from '../../workflows/job/settings.ts';
import { bucketOf, type Placement } from '../../workflows/schedule/buckets.ts';
import {
  DAY,
  periodOf,
  SECOND,
  shareOf,
  slotsBetween,
  slotStart,
  type Slot,
} from '../../workflows/schedule/slots.ts';
import type { Count } from './faults.ts';
import type { Fleet } from './fleet.ts';
import type { PauseWatch } from './pause-watch.ts';
import { isOwed, type Witness } from './witness.ts';
import type { Invocation } from './world/invocation.ts';
import type { Machine } from './world/machine.ts';

/** Errors with which a round may end before it has judged its stores: refusals, and injected faults that lasted. */
const REFUSALS = ['JobPaused', 'PastRetention', 'StoreNotSelected', 'JobHalted'];
const OUTAGES = /^(DatabaseDown|TimeoutError|ServiceUnavailable|Runtime\.ExitError|Lambda\.\w+)$/;

/** Holds finished executions against what the witness saw. */
export class Audit {
  /** By round key. A Select that was tried twice gives two, of which the execution went on with either. */
  private readonly rounds = new Map<
    string,
    {
      slot: Slot;
      startedAt: number;
      redo;
      isEach: boolean;
      roster: string[];
      periods: Map<string, RunPeriod>;
    }[]
  >();
  /** Round key and store, where AWS's own faults may have used up attempts. */
  private readonly harmed = new Set<string>();
  private readonly placements = new Map<string, Placement>();

  constructor(
    private readonly machine: Machine,
    private readonly witness: Witness,
    private readonly fleet: Fleet,
    private readonly pauses: PauseWatch,
    private readonly count: Count,
  ) {
    machine.world.on('ended', (invocation, state) => this.noteRoster(invocation, state));
    machine.world.on('ledger lost', () => this.placements.clear());
    const keptUntil = new Map<string, number>();
    machine.world.on('write', ({ pk, sk, placement, ttl }) => {
      if (pk !== 'placements') return;
      // Past its retention a period is forgotten, with its placement, and only a force runs it.
      if (
        keptUntil.get(sk)! > machine.world.clock.now() &&
        (this.placements.get(sk) ?? placement) !== placement
      ) {
        witness.fail(8, `The placement of ${sk} changed`);
      }
      this.placements.set(sk, placement);
      keptUntil.set(sk, ttl * 1000);
    });
  }

  readonly harm = ({ round = { key: '' }, storeIds = [] as string[] }) => {
    for (const storeId of storeIds) this.harmed.add(`${round.key} ${storeId}`);
  };

  /** Every execution has ended, and every round's colour is true to its stores. */
  async checkRounds() {
    for (const { executionArn, status } of await this.machine.executions()) {
      if (status === 'RUNNING') this.witness.fail('Every execution ends', executionArn);
      let redriveCount = 0;
      for (const event of await this.machine.history(executionArn)) {
        const { type, timestamp, executionFailedEventDetails: failure } = event;
        // Such a round has no roster, though a Select whose reply was lost may have made one before the pause.
        if (event.stateEnteredEventDetails?.name.startsWith('Passed over')) {
          if (!this.fleet.wasPaused) this.witness.fail(8, `${executionArn} was passed over with no pause`);
          break;
        }
        if (type === 'ExecutionRedriven') redriveCount++;
        if (type !== 'ExecutionSucceeded' && type !== 'ExecutionFailed') continue;
        this.count(`round ended: ${OUTAGES.test(failure?.error) ? 'outage' : (failure?.error ?? 'green')}`);
        if (!failure || failure.error === 'StoresFailed') {
          this.checkRound(roundKey(executionArn, redriveCount), failure, Math.round(timestamp * 1000));
        } else if (
          !REFUSALS.includes(failure.error) &&
          !OUTAGES.test(failure.error) &&
          !(await this.isRefused(executionArn, failure.error))
        ) {
          this.witness.fail(1, `${executionArn} ended with ${failure.error}: ${failure.cause}`);
        }
      }
    }
  }

  /** With every store and AWS well again, a redrive has left nothing red but what can no longer run. */
  async checkRedriven(executionArn: string) {
    const { status, error, cause } = await this.machine.describe(executionArn);
    if (status === 'SUCCEEDED') return this.count('redriven to green');
    if (namesLostPeriod(cause)) return;
    if (
      !/PastRetention|StoreNotSelected/.test(`${error} ${cause}`) &&
      !(await this.isRefused(executionArn, error))
    ) {
      this.witness.fail(5, `${executionArn} is ${status} after a redrive: ${cause}`);
    }
  }

  /**
   * Goes by stores, not slots, so that it holds across a change of bucket count: a store with no outcome in
   * a period must be in a slot that shows as missed, passed over or not green.
   * @param caughtUpFrom No slot from then on may still be missed.
   */
  async checkSlots(to: number, caughtUpFrom: number) {
    const { direct, settings, placement } = this.machine.world;
    if (this.fleet.hasSchedules) return;
    const state = await readJobState(direct.table);
    const { firstSlot = Infinity } = state;
    const from = Math.ceil(Math.max(firstSlot, forgottenBefore(direct, state)) / DAY) * DAY;
    if (from >= to) return;
    const records = await readSlotRecords(direct, from, to);
    const slots = slotsBetween(from, to, settings);
    const missed = missedSlots(slots, records, firstSlot);
    const shown = [...missed];
    for (const { slot, paused, executionArn } of records) {
      if (paused || (await this.machine.describe(executionArn)).status !== 'SUCCEEDED') shown.push(slot);
    }
    for (const slot of missed) {
      this.count('slot shown as missed');
      if (settings.catchUp && slotStart(slot) >= caughtUpFrom) {
        this.witness.fail(8, `${slot.time} was not caught up`);
      }
    }
    for (const slot of slots) {
      const period = periodOf(slot).id;
      const pinned = (await readPlacement(direct, slot)) ?? placement;
      const holds = (one: Slot, id: string) => bucketOf(id, one.buckets, pinned) === shareOf(one).bucket;
      for (const id of this.fleet.constant().filter((storeId) => holds(slot, storeId))) {
        if (this.witness.log(id, periodOf(slot)).writes.some(({ run }) => isFinished(run))) continue;
        const isApart = records.some(
          (record) =>
            periodOf(record.slot).id === period && holds(record.slot, id) && this.isCountedApart(id, record),
        );
        if (!isApart && !shown.some((other) => periodOf(other).id === period && holds(other, id))) {
          this.witness.fail(8, `${id} did not run in ${period}, and no slot shows it`);
        }
      }
    }
  }

  /** Whether the slot's counts show a store that is paused or needs action, and this store may be it. */
  private isCountedApart(id: string, { slot, summary }: SlotRecord) {
    const from = slotStart(slot);
    const hasAsked = this.witness
      .logsOf(id)
      .some(({ writes }) => writes.some(({ time, run }) => time >= from && needsAction(run)));
    return Boolean(
      (summary?.paused && this.pauses.wasPaused(id, from)) || (summary?.needsAction && hasAsked),
    );
  }

  /** An execution cannot go on under another value of `periods`, and a store may be asked for a period that cannot run. */
  private async isRefused(executionArn: string, error: string | undefined) {
    if (error === 'InvalidInput') {
      return /"(storeId|stores)"/.test((await this.machine.describe(executionArn)).input);
    }
    return this.fleet.changedPeriods && error === 'NewExecutionNeeded';
  }

  private noteRoster(invocation: Invocation, state) {
    if (state?.breaker && state.breaker !== 'closed') this.count(`breaker ${state.breaker}`);
    if (invocation.name !== 'select' || state?.pass?.number !== 1) return;
    const { world } = this.machine;
    const { round, slot, redo, rosterKey, storeId } = state;
    const lines = world
      .file(rosterKey)
      .toString()
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
    const roster = lines.map((line) => line.id ?? line);
    const periods = new Map(lines.map((line) => [line.id ?? line, line.period ?? periodOf(slot)]));
    const isEach = world.job.periods === 'each';
    this.rounds.set(round.key, [
      ...(this.rounds.get(round.key) ?? []),
      { slot, startedAt: invocation.startedAt, redo, isEach, roster, periods },
    ]);
    world.emit('roster', roster, invocation);
    if (storeId !== undefined || invocation.event.state.rosterKey || this.fleet.hasSchedules) return;
    const inBucket = (id) =>
      bucketOf(id, slot.buckets, this.placements.get(periodOf(slot).id)!) === shareOf(slot).bucket;
    // A store whose slot has moved to one that has passed runs at its old time, if it has not begun the period.
    const isMoved = (id: string) =>
      !inBucket(id) &&
      this.fleet.wasMoved &&
      !this.witness.log(id, periods.get(id)).writes.some(({ time }) => time < invocation.startedAt);
    const answers = this.fleet.answers.get(invocation) ?? [];
    const own = roster.filter((id) => !(isMoved(id) && answers.flat().includes(id)));
    if (!answers.some((ids) => String(own) === String(ids.filter(inBucket)))) {
      this.witness.fail(1, `The roster of ${slot.time} is not what the database answered`);
    }
  }

  private checkRound(key: string, red: { cause?: string } | undefined, time: number) {
    const green = !red;
    const candidates = this.rounds.get(key);
    if (!candidates) return this.witness.fail(1, `${key} had no roster`);
    const { slot, startedAt, redo, roster, isEach } = candidates[0];
    let failures = 0;
    for (const id of new Set(candidates.flatMap((candidate) => candidate.roster))) {
      const periods = candidates.flatMap((candidate) => candidate.periods.get(id) ?? []);
      const logs = isEach
        ? this.witness.logsOf(id).filter(({ period }) => isOwed(period))
        : periods.map((period) => this.witness.log(id, period));
      const runs = logs.flatMap(({ writes }) =>
        writes.filter((write) => write.time <= time).map(({ run }) => run),
      );
      const finished = runs.findLast((run) => stands(run, redo));
      // The round may have stopped in an earlier run, which it had to finish first.
      const everyRun = this.witness
        .logsOf(id)
        .flatMap(({ writes }) => writes.flatMap((write) => (write.time <= time ? write.run : [])));
      const failedIn = (some: Run[]) =>
        some.find(
          (run): run is Extract<Run, { status: 'failed' }> =>
            run.status === 'failed' && !!run.rounds[key]?.failed,
        );
      const failure = failedIn(runs) ?? (finished ? undefined : failedIn(everyRun));
      const asksOwner = everyRun.some((run) => 'rounds' in run && run.rounds[key]?.needsAction);
      if (
        asksOwner &&
        !this.witness
          .logsOf(id)
          .some(({ calls }) =>
            calls.some(({ ending, lease }) => ending === 'NeedsAction' && lease.round.key === key),
          )
      ) {
        this.witness.fail(1, `${id} needs action in round ${key} for no reason`);
      }
      const isApart = asksOwner || this.pauses.wasPaused(id, startedAt, time);
      if (isApart && green && !finished) {
        this.count(`green with a store that ${asksOwner ? 'needs action' : 'is paused'}`);
      }
      const name = `${id} in ${slot.time}, round ${key},`;
      // A force may have reopened the store's own run since it finished. The round then has work, and can fail in another run first.
      const isReopened = finished && !isFinished(runs.at(-1)!);
      if (failure || finished?.status === 'expired' || (isReopened && failedIn(everyRun))) failures++;
      const hasExpired = logs.some(({ writes }) =>
        writes.some(({ run, round }) => run.status === 'expired' && round === key),
      );
      if (green && hasExpired && finished?.status === 'expired') {
        this.witness.fail(5, `${name} expired, and the execution is green`);
      }
      // No seed has work enough for the cap, so a store that meets it was going round in circles.
      if (failure?.error.name === 'PassLimitReached') this.witness.fail(4, `${name} met the pass cap`);
      if (!candidates.every((candidate) => candidate.roster.includes(id))) continue;

      if (isEach) {
        const ends = runs.flatMap((run) => (isFinished(run) ? run.period.end : []));
        const isDue = (run: Run) =>
          !this.witness.log(id, run.period).isGone &&
          // A period outside the lifetime was not owed when the round ended, even if a later edit has brought it back.
          !this.witness.log(id, run.period).wasDropped(time) &&
          run.at < time - SECOND &&
          run.period.end <= slotStart(slot) &&
          run.period.end > Math.max(...ends);
        if (green && !isApart && runs.some((run) => isDue(run) && 'rounds' in run && key in run.rounds)) {
          this.witness.fail(5, `${name} owes a period, and the execution is green`);
        }
      } else {
        // A store that left before it ever ran has no record to say so.
        const isLetGo =
          this.fleet.wasRemoved(id) &&
          (runs.length === 0 ||
            logs.some(({ isGone }) => isGone) ||
            runs.some((run) => run.status === 'unselected' || isFinished(run)));
        if (!finished && !isLetGo && !isApart && green) {
          this.witness.fail(5, `${name} is unfinished, and the execution is green`);
        }
        if (!finished && !isLetGo && !isApart && !failure) this.witness.fail(1, `${name} has no outcome`);
      }
      if (
        finished?.status === 'skipped' &&
        !isEach &&
        !logs.some(({ calls }) => calls.some(({ ending }) => ending === 'SkipStore'))
      ) {
        this.witness.fail(1, `${name} was skipped for no reason`);
      }
      if (failure?.error.name === 'StoreLeftWhileOwing' && this.fleet.wasRemoved(id)) continue;
      // A force that has grown older than `retention` is refused, even part of the way through.
      if (
        failure?.error.name === 'PastRetention' &&
        redo?.force &&
        redo.before + MIN_RETENTION < failure.at
      ) {
        continue;
      }
      if (!this.fleet.isSound(id) || this.harmed.has(`${key} ${id}`)) continue;
      if (roster.some((other) => !this.fleet.isSound(other))) this.count('sound store beside a broken one');
      if (failure) {
        this.witness.fail(
          4,
          `${name} is sound, but failed with ${failure.error.name}: ${failure.error.message}`,
        );
      }
    }
    if (red && failures === 0 && !namesLostPeriod(red.cause)) {
      this.witness.fail(5, `Round ${key} is red, and no store failed`);
    }
  }
}

/** A rerun is red, and stays so, if a period that it planned has since been dropped, or has passed out of retention. */
function namesLostPeriod(cause = '') {
  return /\(InvalidInput: (The store does not owe|.* longer ago than retention)/.test(cause);
}

/** Whether the run is an outcome that the round was not asked to redo. */
function stands(run: Run, redo?: { force: boolean; before: number }) {
  if (run.status === 'succeeded' || run.status === 'expired') return !(redo?.force && run.at < redo.before);
  return run.status === 'skipped' && !(redo && run.at < redo.before);
}
