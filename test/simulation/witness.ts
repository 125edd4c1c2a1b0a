import { storeIdOf } from '../../ledger/table/keys.ts';
import { recordFromItem } from '../../ledger/store/record-item.ts';
import type { Lease, StoreRecord } from '../../ledger/store/record.ts';
import { periodKey, type RunPeriod } from '../../ledger/kinds/run-period.ts';
import { isFinished, type Run } from '../../ledger/store/run.ts';
import type { RunContext } from '../../workflows/job/job.ts';
import { MIN_RETENTION, SELECT_CONCURRENCY } from '../../workflows/job/settings.ts';
import { DAY, slotStart } from '../../workflows/schedule/slots.ts';
import { MAX_SKEW, type Count } from './faults.ts';
import type { Invocation } from './world/invocation.ts';
import type { World } from './world/world.ts';

export const isOwed = (period: RunPeriod) => period.kind === 'owed';

/** One call of a store's handler. */
export interface Call {
  context: RunContext<{ window?: string; format?: string; code?: string }>;
  invocation: Invocation;
  log: RunLog;
  lease: Lease;
  /** When the ledger took its claim. */
  claimedAt: number;
  /** When the call which began its work last saw the record, before the handler was called. */
  begunAt: number;
  /** What it has yielded before its signal aborted. */
  cursors: { json: string; at: number }[];
  /** What it last gave `progress`. */
  pagesDone?: number;
  /** Tells the resync that it does from others. */
  resyncAt?: number;
  ending?: string;
  /** Set if it left work undone: the first such page, or Infinity if it has no pages. */
  undoneFrom?: number;
}

/** One write of a store's record, with the runs that it changed. */
export interface Write {
  record: StoreRecord;
  from: Invocation | undefined;
  changed: Run[];
  before: StoreRecord | undefined;
}

/** All that has happened to one store in one period. Unlike the ledger, it forgets nothing. */
export class RunLog {
  readonly calls: Call[] = [];
  /** `round` is the key of the round whose task wrote it, or else of the latest claim. */
  readonly writes: { time: number; run: Run; round?: string }[] = [];
  /** The ledger no longer has it, since the store was erased or the period was dropped. */
  isGone = false;
  /** When its period was dropped. It comes back if the lifetime takes it in again. */
  readonly droppedAt: number[] = [];
  success?: { at: number; since?: number; until: number; time: number; begunAt: number };

  constructor(readonly period: RunPeriod) {}

  get latest() {
    return this.writes.at(-1)?.run;
  }

  /** Whether its period had been dropped by then, and had not yet come back. */
  wasDropped(time: number) {
    const written = this.writes.findLast((write) => write.time <= time)?.time ?? 0;
    return this.droppedAt.some((dropped) => written <= dropped && dropped <= time);
  }
}

/**
 * Watches the handlers and the ledger from outside, for the promises that must hold at every moment.
 * It has the world emit `called` and `succeeded` for a handler's call, `record` for each write of a store's record, and `erased`.
 */
export class Witness {
  readonly broken: string[] = [];
  readonly logs = new Map<string, Map<string, RunLog>>();
  readonly records = new Map<string, StoreRecord>();
  readonly working = new Set<Call>();
  private readonly querying = new Set<Invocation>();
  private readonly keys = new Map<string, RunLog>();
  private readonly forced = new Set<string>();
  /** When and by which round each store's lease was taken, when its holder read the record again, and the latest resync that it saw. */
  private readonly claims = new Map<
    string,
    { at: number; readAt?: number; round: string; resync?: StoreRecord['resync'] }
  >();
  private hasSeenForce = false;

  constructor(
    private readonly world: World,
    private readonly count: Count,
  ) {
    world.on('write', (item, from) => item.sk === 'record' && this.wrote(recordFromItem(item), from));
    world.on('write', ({ pk, sk, executionArn, redriveCount }, _from, before) => {
      if (
        pk === 'slots' &&
        executionArn &&
        before?.executionArn.S === executionArn &&
        redriveCount < Number(before.redriveCount.N)
      ) {
        this.fail(3, `A late writer took the record of ${sk} back to an earlier round`);
      }
      if (/^(history|run)#/.test(sk)) this.count(sk.startsWith('run') ? 'run parked' : 'history moved out');
    });
    world.on(
      'invoked',
      ({ event }) => (this.hasSeenForce ||= Boolean(event.round?.redo?.force ?? event.state?.redo?.force)),
    );
    world.on('request', ({ operation, input, from, error }) => {
      if (operation === 'GetItem' && input.TableName === 'ledger' && input.Key.sk.S === 'record' && !error) {
        this.read(storeIdOf({ pk: input.Key.pk.S, sk: '' }), from);
      }
      if (operation === 'DeleteItem' && input.Key.sk.S === 'record' && !error) {
        this.erased(storeIdOf({ pk: input.Key.pk.S, sk: '' }));
      }
      if (error && error.name !== 'ConditionalCheckFailedException') this.fail('DynamoDB', error.message);
    });
    world.on('ended', (invocation, _value, { died }) => {
      this.querying.delete(invocation);
      for (const call of this.working) {
        if (call.invocation !== invocation) continue;
        if (!died) this.fail(7, `A task returned while ${call.context.storeId} was running`);
        this.stop(call, 'cut off');
      }
    });
  }

  fail(promise: number | string, message: string) {
    const label = typeof promise === 'number' ? `Promise ${promise}` : promise;
    this.broken.push(`${label}: ${message} (at ${new Date(this.world.clock.now()).toISOString()})`);
  }

  /** The ledger has been lost, and with it all that Daywheel could know. */
  forget() {
    for (const known of [this.logs, this.records, this.keys]) known.clear();
  }

  log(storeId: string, period: RunPeriod) {
    const periods = this.logs.get(storeId) ?? this.logs.set(storeId, new Map()).get(storeId)!;
    // An owed period that was dropped may come back with the same ID and other bounds.
    const key = isOwed(period) ? `${periodKey(period)} ${period.start} ${period.end}` : periodKey(period);
    return periods.get(key) ?? periods.set(key, new RunLog(period)).get(key)!;
  }

  logsOf(storeId: string) {
    return [...(this.logs.get(storeId)?.values() ?? [])];
  }

  query(invocation: Invocation) {
    if (invocation.name !== 'select') return;
    if (this.querying.add(invocation).size > SELECT_CONCURRENCY) this.fail(7, 'Too many selections at once');
  }

  start(context: Call['context'], invocation: Invocation) {
    const { storeId, period, idempotencyKey, attempt } = context;
    const { concurrency, parallelism, retry, onDemand } = this.world.settings;
    const { redo } = invocation.event.round ?? {};
    const each = this.world.job.periods === 'each';
    // A slot may be finishing a run on demand, and a request a slot's, so only the lease says which kind this is.
    const lease = this.records.get(storeId)?.lease;
    if (lease?.requestId !== invocation.awsRequestId) this.fail(3, `${storeId} was called without its lease`);
    const { requested } = lease!.period;
    const kind = requested ? 'requested' : each ? 'owed' : 'latest';
    const span = { id: period.id, start: +period.start, end: +period.end };
    const log = this.log(storeId, { ...span, kind, requested } as RunPeriod);
    const name = `${storeId} in ${periodKey(log.period)}`;

    // A forced run that has not finished leaves the period open for any round.
    const isReopened = this.hasSeenForce && log.latest && !isFinished(log.latest);
    if (log.success && !isReopened && !(redo?.force && log.success.at < redo.before)) {
      this.fail(2, `${name} ran after its success`);
    }
    if (log.success) this.count('success run again by force');
    if (redo?.force) this.forced.add(storeId);
    const owner = this.keys.get(idempotencyKey) ?? log;
    if (owner !== log && !(each && owner.isGone && !owner.success)) this.fail(2, `${name} shares its key`);
    const { at: claimedAt, readAt = claimedAt, resync } = this.claims.get(storeId)!;
    // A run that has done a resync keeps that key when it is forced or redriven, for as long as the ledger keeps the run.
    const sameKey = log.calls.find((earlier) => earlier.context.idempotencyKey === idempotencyKey);
    const kept = this.world.clock.now() < span.end + MIN_RETENTION ? log.latest : sameKey;
    const resyncAt = context.resync ? resync?.at : kept?.['resyncAt'];
    for (const earlier of log.calls) {
      // Each resync has a key of its own.
      const isSameWork = earlier.resyncAt === resyncAt;
      if ((earlier.context.idempotencyKey === idempotencyKey) !== isSameWork) {
        this.fail(2, `${name} ${isSameWork ? 'changed its key' : "has another run's key"}`);
      }
    }
    this.keys.set(idempotencyKey, log);
    if (attempt > retry.maxAttempts) this.fail('Attempts', `${name} got attempt ${attempt}`);
    for (const other of this.working) {
      if (other.context.storeId === storeId) this.fail(3, `${name} overlaps ${other.context.period.id}`);
    }
    this.checkCheckpoint(context, invocation, log);
    if (each) this.checkOrder(context, log);
    else this.checkWidth(context, invocation, log);
    this.checkLateness(context, invocation, log);
    const call: Call = {
      context,
      invocation,
      log,
      lease: lease!,
      claimedAt,
      begunAt: readAt,
      cursors: [],
      resyncAt,
    };
    this.world.emit('called', call);
    log.calls.push(call);
    const load = this.working.add(call).size;
    const cap = concurrency * parallelism + (onDemand?.concurrency ?? 0);
    if (load > cap) this.fail(7, `${load} handlers at once`);
    if (load === cap) this.count('handlers at the cap');
    return call;
  }

  stop(call: Call, ending: string) {
    if (this.working.delete(call)) call.ending = ending;
  }

  private checkCheckpoint(
    { storeId, since, until, checkpoint }: Call['context'],
    invocation,
    { latest }: RunLog,
  ) {
    if (checkpoint) {
      this.count('resumed from a checkpoint');
      if (checkpoint.window !== `${since?.getTime()}-${until.getTime()}`) {
        this.fail(6, `${storeId} resumed a cursor in another window`);
      }
      if (checkpoint.format !== invocation.cursorFormat) {
        this.fail(6, `${storeId} resumed a cursor that other code made`);
      }
      if (checkpoint.code !== invocation.services.codeVersion) this.count('checkpoint outlived a deploy');
      return;
    }
    const saved = latest && 'checkpoint' in latest && latest.checkpoint;
    if (saved && JSON.parse(saved.json).format !== invocation.cursorFormat) {
      this.count('started afresh after a deploy');
    }
  }

  /** Starting from nothing leaves no gap either, so the window must also be no wider than it need be. A force or a resync widens it on purpose. */
  private checkWidth(
    { storeId, since, until, checkpoint, resync }: Call['context'],
    invocation,
    log: RunLog,
  ) {
    if (since && since > until) this.fail(6, `${storeId} has a window that ends before it starts`);
    if (checkpoint || resync || this.forced.has(storeId) || log.calls.length > 0) return;
    // A store that was erased starts afresh if it returns.
    const gone = new Set(this.logsOf(storeId).flatMap(({ isGone, success }) => (isGone && success) || []));
    const successes = this.windowsOf(storeId).filter((success) => !gone.has(success));
    const isBehind = successes.some((success) => success.until >= until.getTime());
    for (const success of successes) {
      if (success.time >= invocation.startedAt || success.until >= until.getTime()) continue;
      const isOld = success.time + 3 * DAY < this.world.clock.now();
      if (isOld) this.count('earlier success past its retention');
      // A run that comes behind later ones finds its start in history, where runs on demand are merged and old ones are gone.
      if (isBehind && (isOld || this.world.settings.onDemand)) continue;
      if (!(since && since.getTime() >= success.until)) this.fail(6, `${storeId} ignores a success`);
    }
  }

  private windowsOf(storeId: string) {
    return this.logsOf(storeId).flatMap(({ period, success }) => (isOwed(period) ? [] : (success ?? [])));
  }

  /** Only a force, or work that has reached a checkpoint, may run past `maxLateness`. */
  private checkLateness(
    { storeId }: Call['context'],
    { event: { round }, services }: Invocation,
    { latest }: RunLog,
  ) {
    const { maxLateness = Infinity } = services.settings;
    if (!round || round.redo?.force || (latest && 'checkpoint' in latest && latest.checkpoint)) return;
    const late = this.world.clock.now() - slotStart(round.slot);
    if (late > maxLateness + MAX_SKEW) this.fail('Lateness', `${storeId} began ${late} ms after its slot`);
  }

  /** A period that runs for the first time has ended, and lies after all that are settled. */
  private checkOrder({ storeId, period, since, until }: Call['context'], log: RunLog) {
    const name = `${storeId} in ${period.id}`;
    if (+since! !== +period.start || +until !== +period.end) {
      this.fail(10, `${name} has a window that is not its period`);
    }
    if (+period.end > this.world.clock.now() + 1000) this.fail(10, `${name} has not ended`);
    if (period.id.includes('Z/2')) this.count('bridge period run');
    const settled = this.logsOf(storeId).filter(
      (other) => other !== log && other.writes.some(({ run }) => isFinished(run)),
    );
    const ends = settled.flatMap((other) =>
      isOwed(other.period) && other.calls.length > 0 ? other.period.end : [],
    );
    if (log.writes.some(({ run }) => isFinished(run)) || ends.length === 0) return;
    if (Math.max(...ends) > +period.start) this.fail(10, `${name} starts before the last period ended`);
  }

  /** A claim whose reply was lost reads the record again, so its work begins after any resync that has come meanwhile. */
  private read(storeId: string, from: Invocation | undefined) {
    const { lease, resync } = this.records.get(storeId) ?? {};
    if (!from || lease?.requestId !== from.awsRequestId) return;
    Object.assign(this.claims.get(storeId)!, { readAt: this.world.clock.now(), resync });
  }

  private wrote(record: StoreRecord, from: Invocation | undefined) {
    const { storeId, lease } = record;
    const before = this.records.get(storeId);
    this.records.set(storeId, record);
    if (lease && lease.token !== before?.lease?.token) {
      this.claims.set(storeId, {
        at: this.world.clock.now(),
        round: lease.round.key,
        resync: record.resync,
      });
    }
    // A rerun of a run on demand widens the window, as a force does.
    if (record.request?.since !== undefined) this.forced.add(storeId);
    if (from?.over) this.count('write landed after its task ended');
    const holder = [...this.working].find((call) => call.context.storeId === storeId)?.invocation
      .awsRequestId;
    if (holder && lease?.requestId !== holder) {
      this.fail(3, `${storeId} lost its lease while its handler was running`);
    }
    if (
      before?.lease &&
      !lease &&
      before.lease.requestId === from?.awsRequestId &&
      !from.over &&
      JSON.stringify(record.runs) === JSON.stringify(before.runs)
    ) {
      this.count('claim given back');
    }
    const changed = record.runs.filter((run) => !isSame(run, this.log(storeId, run.period).latest));
    for (const run of changed) {
      this.changed(storeId, this.log(storeId, run.period), run, from, lease === undefined);
    }
    for (const run of before?.runs ?? []) {
      if (!isOwed(run.period) || isFinished(run)) continue;
      const log = this.log(storeId, run.period);
      log.isGone = !record.runs.some(({ period }) => this.log(storeId, period) === log);
      if (log.isGone) log.droppedAt.push(this.world.clock.now());
    }
    this.world.emit('record', record, from, changed, before);
  }

  private erased(storeId: string) {
    this.records.delete(storeId);
    this.world.emit('erased', storeId);
    for (const log of this.logsOf(storeId)) log.isGone = true;
  }

  private changed(storeId: string, log: RunLog, run: Run, from: Invocation | undefined, isReleased: boolean) {
    const name = `${storeId} in ${periodKey(run.period)}`;
    const time = this.world.clock.now();
    log.writes.push({ time, run, round: from?.event.round?.key ?? this.claims.get(storeId)?.round });
    log.isGone = false;
    if (run.status === 'expired') this.count('run expired');
    // A forced run may die before its handler is called.
    if ('replaces' in run && run.replaces && this.hasSeenForce) this.forced.add(storeId);
    if (isReleased && 'checkpoint' in run && run.checkpoint) {
      const { undoneFrom = Infinity } = log.calls.findLast((call) => call.invocation === from) ?? {};
      if (JSON.parse(run.checkpoint.json).page >= undoneFrom) {
        this.fail(6, `${name} keeps a checkpoint past a lost page`);
      }
    }
    if (run.status === 'waiting' && run.why === 'suspected') {
      this.count('store suspected of a stray rejection');
    }

    if (run.status !== 'succeeded' || run.at === log.success?.at) return;
    if (log.success && run.at < log.success.at) this.fail(2, `An old success of ${name} came back`);
    const earned = log.calls.findLast(
      (call) => call.invocation === from && call.ending === 'returned' && call.undoneFrom === undefined,
    );
    if (!earned) return this.fail(5, `${name} has a success that its handler did not earn`);
    const { context, begunAt } = earned;
    log.success = {
      since: context.since?.getTime(),
      until: context.until.getTime(),
      at: run.at,
      time,
      begunAt,
    };
    this.world.emit('succeeded', earned);
    if (!isOwed(run.period)) this.checkCoverage(storeId);
  }

  /** Goes by the windows that the handlers were given, not by those that the ledger says they were. */
  private checkCoverage(storeId: string) {
    const windows = this.windowsOf(storeId);
    let covered = 0;
    for (const { since = 0, until } of windows.toSorted((a, b) => (a.since ?? 0) - (b.since ?? 0))) {
      if (since > covered) this.fail(6, `${storeId} has a gap before ${new Date(since).toISOString()}`);
      covered = Math.max(covered, until);
    }
  }
}

const isSame = (run: Run, other: Run | undefined) =>
  run.at === other?.at && JSON.stringify(run) === JSON.stringify(other);
