import { needsHistory } from '../kinds/latest.ts';
import { storeKey } from '../table/keys.ts';
import type { Item, Ledger } from '../table/table.ts';
import { openRecord, questionOf, readRecord, withArchivedRuns } from './read-record.ts';
import { leaseToItem } from './record-item.ts';
import type { Lease, StoreRecord } from './record.ts';
import { dueState, type DueState } from './run-state.ts';
import { takeUpRun, withoutLease } from './transitions.ts';
import { CONFLICT, retryOnConflict, saveRecord } from './write-record.ts';

const NOT_LEASED = 'attribute_not_exists(#lease)';

/** Without this, a claim that was delayed in the network would lock the store again after its own release. */
const RELEASED_BEFORE_START = 'NOT #released >= :startedAt';

/** The update stamps its own format, after which the item would pass for one that this release can read. */
const NOT_OF_LATER_FORMAT = 'NOT #v > :v';

/** The lock on a store whose run is due. Every write that the attempt makes goes through it. */
export class Claim {
  constructor(
    private readonly ledger: Ledger,
    readonly lease: Lease,
    private latest: StoreRecord,
  ) {}

  /** The record as the claim last saw it. */
  get record(): StoreRecord {
    return this.latest;
  }

  /**
   * Applies a change and keeps the lease. If Select or Review has written meanwhile, the change is applied to what they left.
   * @returns False if the lease is gone, in which case nothing was changed.
   */
  save(change: (record: StoreRecord) => StoreRecord): Promise<boolean> {
    const { ledger, lease } = this;
    const { storeId } = this.latest;
    return retryOnConflict(storeId, async () => {
      if (this.latest.lease?.token !== lease.token) return false;
      const saved = await saveRecord(ledger, change(this.latest));
      this.latest = saved ?? (await readRecord(ledger, storeId, questionOf(lease)));
      return saved ? true : CONFLICT;
    });
  }

  /** Applies a change and ends the lease, in one write. */
  release(change: (record: StoreRecord) => StoreRecord): Promise<boolean> {
    return this.save((record) => withoutLease(change(record), this.ledger.clock.now()));
  }
}

/**
 * Locks the store, and then decides from its record whether the run is due.
 * @returns The claim, or why the run is not due. In that case the store is not left locked.
 */
export async function claimStore(
  ledger: Ledger,
  storeId: string,
  lease: Lease,
): Promise<Claim | Exclude<DueState, 'due'>> {
  const item = await ledger.table.update(storeKey(storeId, 'record'), {
    set: ['#lease = :lease', '#rev = if_not_exists(#rev, :zero) + :one'],
    condition: [NOT_LEASED, RELEASED_BEFORE_START, NOT_OF_LATER_FORMAT].join(' AND '),
    values: { lease: leaseToItem(lease), startedAt: lease.startedAt, zero: 0, one: 1 },
  });
  try {
    return await decide(ledger, storeId, lease, item);
  } catch (error) {
    // No handler has run, so the lease must not be left to count as a crash.
    if (item) await dropLease(ledger, storeId, lease).catch(() => undefined);
    throw error;
  }
}

/** @param item The record as the claim's update returned it, or undefined if that was refused. */
async function decide(
  ledger: Ledger,
  storeId: string,
  lease: Lease,
  item: Item | undefined,
): Promise<Claim | Exclude<DueState, 'due'>> {
  const { token, startedAt, period, round } = lease;
  const question = questionOf(lease);
  let record = await (item
    ? openRecord(ledger, storeId, item, question)
    : readRecord(ledger, storeId, question));

  return retryOnConflict(storeId, async () => {
    // A refused claim holds the lease too if it was sent twice, and only its first reply was lost.
    const isOurs = record.lease?.token === token;
    const state = dueState(isOurs ? { ...record, lease: undefined } : record, period, round, startedAt);
    if (state !== 'due') {
      if (isOurs) await dropLease(ledger, storeId, lease);
      return state;
    }
    if (isOurs) {
      const behind = needsHistory(record, takeUpRun(record, period, round, startedAt));
      return new Claim(ledger, lease, behind ? await withArchivedRuns(ledger, record) : record);
    }
    // The lease that refused the claim has run out, or was released a moment ago by a clock that is ahead.
    record =
      (await saveRecord(ledger, { ...record, lease })) ?? (await readRecord(ledger, storeId, question));
    return CONFLICT;
  });
}

/** Ends a lease under which nothing was done. It writes nothing else, so format 1 items are still to be taken in. */
async function dropLease(
  { table, clock }: Ledger,
  storeId: string,
  { token, startedAt }: Lease,
): Promise<void> {
  await table.update(storeKey(storeId, 'record'), {
    set: ['#released = :released', '#rev = #rev + :one'],
    remove: ['#lease'],
    condition: '#lease[0] = :token',
    values: { released: Math.max(clock.now(), startedAt), token, one: 1 },
  });
}
