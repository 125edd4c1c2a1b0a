import { unlockDead } from '../../ledger/job/index.ts';
import {
  amendRecord,
  lookUpRecords,
  withCrash,
  withDetails,
  type ErrorInfo,
  type StoreRecord,
} from '../../ledger/store/for-tasks.ts';
import { toArray } from '../../workflows/collections.ts';
import { safeText } from '../../workflows/secrets/index.ts';
import { describeFailure, MAX_CAUSE_LENGTH, type StateFailure } from '../shared/child-failures.ts';
import { storesOfPack, type PackItem } from '../shared/pack-item.ts';
import type { ExecutionRound, StepEvent } from '../shared/round-state.ts';
import type { Services } from '../shared/services.ts';
import type { RosterStore } from '../shared/store-lists.ts';

/** A child's state after Run stores has failed. */
export interface FailedChild extends PackItem {
  readonly round: ExecutionRound;
  readonly failure: StateFailure;
}

/**
 * Releases the stores of a task that died. A handler's own failure is in the record already, and only passes through.
 * @returns What the child execution fails with.
 */
export async function recordFailure(
  services: Services,
  { state }: StepEvent<FailedChild>,
): Promise<{ error: string; cause: string }> {
  const failure = describeFailure(state.failure, MAX_CAUSE_LENGTH);
  const cutOff = await releaseStores(services, storesOfPack(state), failure, (record, store) =>
    withDetails(record, store, state.round),
  );
  const names = safeText(cutOff.map(({ id, label }) => label ?? id).join(', '));
  return { error: failure.name, cause: failure.message + (names ? ` (while running ${names})` : '') };
}

/** The errors with which Lambda says that the process is gone. */
const DEATH = /^(Sandbox\.|Runtime\.|Lambda\.Unknown$)/;

/**
 * Releases the leases and locks of a task that died, so that its stores need not wait for them to run out.
 * One is released only if the error names the very request that holds it: any other may be at work.
 * @param describe Adds to a record what the source said of its store.
 * @returns The stores that were cut off.
 */
export async function releaseStores(
  services: Services,
  stores: readonly RosterStore[],
  { name, message }: ErrorInfo,
  describe: (record: StoreRecord, store: RosterStore) => StoreRecord = (record) => record,
): Promise<RosterStore[]> {
  if (!DEATH.test(name)) return [];
  const { clock, settings, group } = services;
  const isDead = (requestId: string): boolean => message.includes(requestId);
  // Without the request ID, the deaths of different stores read the same and can be grouped.
  const error = { name, message: safeText(message.replace(/^RequestId: \S+ (Error: )?/, '')) };
  const release = (store: RosterStore, record: StoreRecord): StoreRecord | undefined => {
    const { lease } = record;
    if (!lease || !isDead(lease.requestId)) return undefined;
    return withCrash(describe(record, store), lease, settings.retry.maxAttempts, { at: clock.now(), error });
  };
  // After a timeout the lease has a second left, and as a lease that ran out it would lose Lambda's own error.
  const asWritten = { keepsExpiredLease: true };
  const released = lookUpRecords(services, stores, {
    question: () => asWritten,
    async visit(store, record) {
      if (!release(store, record)) return undefined;
      await amendRecord(services, store.id, asWritten, (latest) => release(store, latest));
      return store;
    },
  });
  const cutOff = await toArray(released);
  const ids = stores.map(({ id }) => id);
  if (group) await unlockDead(group, ids, isDead);
  return cutOff;
}
