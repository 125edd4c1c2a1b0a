import type { StoreRecord } from '../../ledger/store/record.ts';
import { isFinished, type UnfinishedRun } from '../../ledger/store/run.ts';
import { DAY, SECOND } from '../../workflows/schedule/slots.ts';
import { MAX_SKEW, type Count } from './faults.ts';
import { isOwed, type Call, type RunLog, type Witness, type Write } from './witness.ts';
import type { Invocation } from './world/invocation.ts';
import type { World } from './world/world.ts';

/** The shortest `retention` that a seed has. */
const SURELY_KEPT = 3 * DAY;

/** A run's work since it last started from the beginning. */
interface Import {
  readonly log: RunLog;
  readonly first: Call;
  /** The cursors that the ledger has taken, oldest first, and when the last of them was yielded. */
  trail: string[];
  reachedAt: number;
  /** The trail when the store was last claimed. A resync may clear it before the handler is called. */
  claimed?: string[];
  /** The slot that the run belongs to. Any other carries it over. */
  readonly home: string;
  /** The slot that began it, and those that have reached new cursors. */
  readonly slots: Set<string>;
  /** The first claim by another slot, and the first attempt by one that ended, since the last new cursor. */
  carriedAt?: number;
  stuckAt?: number;
  /** Something has happened after which it need not go on. */
  isExcused?: boolean;
}

/**
 * Checks promise 12 from the cursors that the handlers yield. Each must be kept, the store's next call must go on from
 * it, a new one must give the run its attempts back, and only a carried run that is stuck may be given up.
 */
export class ImportWatch {
  private readonly imports = new Map<RunLog, Import>();
  /** By store. */
  private readonly lastCalls = new Map<string, Call>();
  private readonly resyncedAt = new Map<string, number>();
  private readonly redriven = new Map<string, RunLog>();
  private readonly resumedFrom = new WeakMap<Call, string[]>();

  constructor(
    private readonly world: World,
    private readonly witness: Witness,
    private readonly count: Count,
  ) {}

  start() {
    const { world } = this;
    world.on('called', (call: Call) => this.called(call));
    world.on('record', (record, from, changed, before) => this.wrote({ record, from, changed, before }));
    world.on('erased', (storeId) => this.importsOf(storeId).forEach((one) => (one.isExcused = true)));
    world.on('ledger lost', () => this.imports.clear());
  }

  private importsOf(storeId: string) {
    return this.witness.logsOf(storeId).flatMap((log) => this.imports.get(log) ?? []);
  }

  private mustGoOn(one: Import | undefined): one is Import {
    if (!one || one.trail.length === 0 || one.isExcused || one.log.isGone) return false;
    return isOwed(one.log.period) || this.world.clock.now() < one.reachedAt + SURELY_KEPT;
  }

  private called(call: Call) {
    const { context, log, lease } = call;
    const { storeId, checkpoint } = context;
    const fail = (what: string) => this.witness.fail(12, `${storeId} in ${log.period.id} ${what}`);
    const last = this.lastCalls.get(storeId);
    this.lastCalls.set(storeId, call);
    const other = last && last.log !== log ? this.imports.get(last.log) : undefined;
    const carries = !this.world.settings.maxLateness && !isOwed(log.period);
    if (carries && this.mustGoOn(other) && !isOwed(other.log.period)) {
      fail(`began while the run of ${other.log.period.id} had a checkpoint`);
    }
    const redriven = this.redriven.get(storeId);
    this.redriven.delete(storeId);
    if (redriven && log.period.requested) {
      if (log === redriven) this.count('failed request continued');
      else fail('began afresh, though its failed request was redriven');
    }

    const own = this.imports.get(log);
    const isExcused = this.resyncedAt.get(storeId)! >= call.claimedAt;
    if (!checkpoint) {
      if (this.mustGoOn(own)) fail(`began again, though it had reached ${own.trail.at(-1)}`);
      const slot = lease.round.slot.time;
      // A checkpoint may lapse after a later slot has taken its run up. That slot starts again, and is still carrying the run.
      const home = own?.trail.length && !isOwed(log.period) ? own.home : slot;
      const carriedAt = home === slot ? undefined : call.claimedAt;
      const slots = new Set([slot]);
      this.imports.set(log, { log, first: call, trail: [], reachedAt: 0, home, slots, carriedAt, isExcused });
      return void this.resumedFrom.set(call, []);
    }
    if (!own || JSON.stringify(checkpoint) !== own.claimed?.at(-1)) {
      return fail(`resumed from ${JSON.stringify(checkpoint)}, and had reached ${own?.trail.at(-1)}`);
    }
    if (context.idempotencyKey !== own.first.context.idempotencyKey) fail('resumed under another key');
    const { redo } = lease.round;
    if (redo?.force && own.reachedAt + MAX_SKEW < redo.before) fail('was forced, and resumed older work');
    if (!own.slots.has(lease.round.slot.time)) this.count('run carried over');
    call.begunAt = own.first.begunAt;
    own.isExcused = isExcused;
    this.resumedFrom.set(call, own.claimed!);
  }

  private wrote(write: Write) {
    const { record, from, changed, before } = write;
    const { storeId, lease } = record;
    const now = this.world.clock.now();
    for (const one of this.importsOf(storeId)) {
      if (record.resync?.at !== before?.resync?.at || (from && mayDrop(from, one))) one.isExcused = true;
    }
    const leased = lease && this.imports.get(this.witness.log(storeId, lease.period));
    if (leased && leased.home !== lease.round.slot.time) leased.carriedAt ??= now;
    if (record.resync?.at !== before?.resync?.at) this.resyncedAt.set(storeId, now);
    this.noteRedrive(write);

    for (const run of changed) {
      const log = this.witness.log(storeId, run.period);
      const one = this.imports.get(log);
      if (!one) continue;
      if (isFinished(run)) {
        if (run.status === 'succeeded' && one.carriedAt) this.count('carried run finished');
        this.imports.delete(log);
        continue;
      }
      // A slot that fails a store for a reason of its own takes the run up too, with no claim.
      const slot = from?.event.state?.slot?.time;
      if (slot && slot !== one.home) one.carriedAt ??= now;
      // So does a later request that fails before its run can begin.
      const isLaterRequest = (before?.request?.after ?? 0) > run.period.requested;
      if (from?.name === 'relay' && isLaterRequest) one.carriedAt ??= now;
      const call = log.calls.at(-1);
      if (call && call.invocation === from && call.lease.token === before?.lease?.token) {
        this.saved(one, call, run, record);
      } else if (!run.checkpoint) this.lost(one, false);
    }
    if (leased && lease.token !== before?.lease?.token) leased.claimed = leased.trail;
  }

  private noteRedrive({ record, from }: Write) {
    const open = record.runs.find((run) => run.period.requested && !isFinished(run));
    if (!open || !record.request) this.redriven.delete(record.storeId);
    else if (open.status === 'failed' && from?.event.action === 'redriveRequest' && !record.lease) {
      this.redriven.set(record.storeId, this.witness.log(record.storeId, open.period));
    }
  }

  /** The call has written its run, on the way or at its end. */
  private saved(one: Import, call: Call, run: UnfinishedRun, record: StoreRecord) {
    const { context, cursors, lease, ending, invocation } = call;
    const now = this.world.clock.now();
    const fail = (what: string) => this.witness.fail(12, `${context.storeId} in ${run.period.id} ${what}`);
    const resumed = this.resumedFrom.get(call) ?? [];
    const isEnd = record.lease?.token !== lease.token;
    const json = run.checkpoint?.json;
    const isWhole = isEnd && !invocation.hadStray;
    const taken = isWhole
      ? cursors
      : cursors.slice(0, cursors.findLastIndex((cursor) => cursor.json === json) + 1);
    const trail = [...resumed, ...taken.map((cursor) => cursor.json)];
    const isNew = trail.some(
      (cursor, index) =>
        index >= resumed.length && !trail.slice(Math.max(0, index - 8), index).includes(cursor),
    );
    const slot = lease.round.slot.time;
    const isCarried = !one.slots.has(slot);
    Object.assign(one, { trail, reachedAt: taken.at(-1)?.at ?? one.reachedAt });
    if (isNew && !invocation.hadStray) {
      one.slots.add(slot);
      one.carriedAt &&= call.claimedAt;
      one.stuckAt = undefined;
    }
    if (json === undefined && trail.length > 0) return this.lost(one, ending === 'PermanentFailure');
    if (json !== trail.at(-1)) fail(`keeps ${json}, and had reached ${trail.at(-1)}`);
    if (!isWhole) return void (one.stuckAt = isEnd ? undefined : one.stuckAt);

    if (call.pagesDone !== undefined) {
      if (run.progress?.done === call.pagesDone) this.count('progress kept');
      else fail(`reported ${call.pagesDone} pages, and keeps ${run.progress?.done}`);
    }
    if (ending === 'NeedsAction') one.stuckAt = undefined;
    else if (isCarried && !isNew && json !== undefined) one.stuckAt ??= now;
    if (context.signal.aborted || ('error' in run && run.error?.name === 'MaxDurationExceeded')) return;
    const isStuck = ending === 'PermanentFailure' || now - one.stuckAt! > DAY + 60 * SECOND;
    if (run.status === 'failed' && isCarried && !isNew && json !== undefined && isStuck) {
      fail('is stuck, and was not given up');
    }
    if (ending !== 'Error') return;

    const attempts = isNew ? 1 : context.attempt;
    const counted = run.rounds[lease.round.key]?.attempts;
    if (
      counted !== attempts ||
      (run.status === 'failed') !== attempts >= invocation.services.settings.retry.maxAttempts
    ) {
      fail(
        `is ${run.status} after ${counted} attempts, and has failed ${attempts} times since its last new cursor`,
      );
    }
    if (isNew && context.attempt > 1) this.count('attempts given back');
    if (!isNew && cursors.length > 0) this.count('cursor went round in a circle');
  }

  /** The ledger has dropped the run's checkpoint. */
  private lost(one: Import, isPermanent: boolean) {
    const { context, log } = one.first;
    const waited = this.world.clock.now() + 2 * MAX_SKEW - (one.carriedAt ?? NaN);
    if (this.mustGoOn(one)) {
      if (waited > (isPermanent ? 0 : DAY)) {
        this.count(`run given up ${isPermanent ? 'at once' : 'after a day'}`);
      } else this.witness.fail(12, `${context.storeId} in ${log.period.id} lost its checkpoint`);
    }
    one.trail = [];
  }
}

/** Whether the task has other code than the import, or belongs to a round that other code began or that forces. */
function mayDrop({ name, event, cursorFormat }: Invocation, { first, reachedAt }: Import) {
  const { redo, carriedVersion: carries = cursorFormat } =
    event.round ?? event.state?.round ?? event.state ?? {};
  const own = first.invocation.cursorFormat;
  const isOtherCode = name !== 'front' && name !== 'relay' && (cursorFormat !== own || carries !== own);
  return isOtherCode || Boolean(redo?.force && reachedAt - MAX_SKEW < redo.before);
}
