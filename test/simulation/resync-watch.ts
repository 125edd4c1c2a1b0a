import type { Count } from './faults.ts';
import type { Fleet } from './fleet.ts';
import { isOwed, type Call, type Witness, type Write } from './witness.ts';
import type { Invocation } from './world/invocation.ts';
import type { World } from './world/world.ts';

/** A resync that an operator has been told is noted. The ledger took it at some time from `askedAt` to `notedAt`. */
interface Asked {
  readonly askedAt: number;
  readonly notedAt: number;
  /** The runs that began after it have covered its `since` up to here. */
  reached: number;
}

/** Checks that each resync is done, by runs that began after it, and that none is done unasked. */
export class ResyncWatch {
  private readonly pending = new Map<string, Asked[]>();
  /** The resyncs of all stores, with the stores whose slots have come since. */
  private ofJob: (Asked & { stores: Set<string> })[] = [];
  /** When each store's record last took a resync in, until a run has done it. */
  private readonly takenAt = new Map<string, number>();

  constructor(
    private readonly world: World,
    private readonly witness: Witness,
    private readonly count: Count,
    fleet: Fleet,
  ) {
    world.on('called', (call: Call) => this.called(call));
    world.on('succeeded', (call: Call) => this.succeeded(call));
    world.on('record', (record, from, changed, before) => this.wrote({ record, from, changed, before }));
    world.on('erased', (storeId) => this.pending.delete(storeId));
    world.on('ledger lost', () => {
      this.pending.clear();
      this.ofJob = [];
    });
    world.on('roster', (roster: string[], from: Invocation) => {
      const { startedAt, event } = from;
      // A redrive keeps its first roster. It is no slot for a store that the source has stopped giving, whose resync waits.
      const given = fleet.answers.get(from)?.flat() ?? [];
      const ids = event.state.rosterKey ? roster.filter((id) => given.includes(id)) : roster;
      for (const { stores, notedAt, askedAt, reached } of this.ofJob) {
        for (const id of ids) {
          if (notedAt >= startedAt || stores.has(id)) continue;
          stores.add(id);
          this.asked(id, reached, askedAt);
        }
      }
    });
  }

  asked(storeId: string, since: number, askedAt: number) {
    const asked = { askedAt, notedAt: this.world.clock.now(), reached: since };
    for (const { success } of this.successesOf(storeId).toSorted(
      (a, b) => a.success!.time - b.success!.time,
    )) {
      cover(asked, success!);
    }
    if (asked.reached > since && asked.reached >= this.coveredUntil(storeId)) return;
    this.pending.set(storeId, [...(this.pending.get(storeId) ?? []), asked]);
  }

  askedOfAll(since: number, askedAt: number) {
    this.ofJob.push({ askedAt, notedAt: this.world.clock.now(), reached: since, stores: new Set() });
  }

  private successesOf(storeId: string) {
    return this.witness.logsOf(storeId).filter(({ period, success }) => success && !isOwed(period));
  }

  private coveredUntil(storeId: string) {
    return Math.max(0, ...this.successesOf(storeId).map(({ success }) => success!.until));
  }

  private wrote({ record: { storeId, resync }, from, before }: Write) {
    if (!resync?.at || resync.at === before?.resync?.at) return;
    this.takenAt.set(storeId, this.world.clock.now());
    if (from?.event.action === 'resync' || resync.jobAt !== before?.resync?.jobAt) return;
    this.witness.fail(13, `${storeId} has a resync that nobody asked for`);
  }

  private called({ context, log, claimedAt, begunAt }: Call) {
    const { storeId, since, until, resync, checkpoint } = context;
    const fail = (what: string) => this.witness.fail(13, `${storeId} in ${log.period.id} ${what}`);
    if (resync && !checkpoint && !this.takenAt.has(storeId)) fail('was resynced, with no resync to do');
    if (isOwed(log.period)) return;
    for (const { askedAt, notedAt, reached } of this.pending.get(storeId) ?? []) {
      if (claimedAt <= notedAt) continue;
      if (begunAt < askedAt) fail('went on with a run from before its resync');
      // A backfill leaves the resync to the next run that reaches the end.
      if (+until >= this.coveredUntil(storeId) && +(since ?? 0) > reached) {
        fail(
          `starts at ${since!.toISOString()}, and its resync has reached ${new Date(reached).toISOString()}`,
        );
      }
    }
  }

  private succeeded({ context: { storeId, resync }, log, begunAt }: Call) {
    if (isOwed(log.period)) return;
    if (resync && begunAt > this.takenAt.get(storeId)!) this.takenAt.delete(storeId);
    const left = (this.pending.get(storeId) ?? []).filter(
      (asked) => !cover(asked, log.success!) || asked.reached < this.coveredUntil(storeId),
    );
    if (resync && left.length === 0) this.count('resync done');
    this.pending.set(storeId, left);
  }
}

/** Returns whether the success counts towards the resync. */
function cover(
  asked: Asked,
  { since = 0, until, begunAt }: { since?: number; until: number; begunAt: number },
) {
  if (begunAt < asked.askedAt || since > asked.reached) return false;
  asked.reached = Math.max(asked.reached, until);
  return true;
}
