import * as v from 'valibot';
import { inBatches } from '../../workflows/collections.ts';
import { DAY } from '../../workflows/schedule/index.ts';
import type { Lease } from '../store/record.ts';
import { checkItem, optionalText } from '../table/check-item.ts';
import { digest, PARTITIONS, ttlAt, type Key } from '../table/keys.ts';
import { assignments, MAX_BATCH_GET, type Table } from '../table/table.ts';

/** Whose a lock is. It lasts as long as the lease that is taken under it. */
type LockHolder = Pick<Lease, 'token' | 'startedAt' | 'until' | 'requestId'>;

/** As much of the holder as a release needs. */
type Releaser = Pick<LockHolder, 'token' | 'startedAt'>;

const FREE = '(attribute_not_exists(#token) OR #until < :startedAt OR #token = :token)';

/** Without this, a request that was delayed in the network would lock the store again after its own release. */
const RELEASED_BEFORE_START = 'NOT #released >= :startedAt';

const schema = v.object({
  token: optionalText,
  startedAt: v.optional(v.number(), 0),
  requestId: optionalText,
});

/** Locks the store against all jobs of the group. False means that another holds it. */
export async function lockStore(group: Table, storeId: string, holder: LockHolder): Promise<boolean> {
  const { token, startedAt, until, requestId } = holder;
  const values = { token, startedAt, until, requestId, ttl: ttlAt(until + DAY) };
  const condition = `${FREE} AND ${RELEASED_BEFORE_START}`;
  return (await group.update(keyOf(storeId), { set: assignments(values), condition, values })) !== undefined;
}

/** Does nothing unless the lock is still this holder's. */
export async function unlockStore(group: Table, storeId: string, holder: Releaser): Promise<void> {
  const values = { token: holder.token, startedAt: holder.startedAt };
  const change = { set: ['#released = :startedAt'], remove: ['#token'], values };
  await group.update(keyOf(storeId), { ...change, condition: '#token = :token' });
}

/** Releases those of the stores' locks whose Lambda request has died. */
export async function unlockDead(
  group: Table,
  storeIds: readonly string[],
  isDead: (requestId: string) => boolean,
): Promise<void> {
  for (const batch of inBatches(storeIds, MAX_BATCH_GET)) {
    for (const item of await group.getMany(batch.map(keyOf), true)) {
      const { token, startedAt, requestId } = checkItem(schema, item);
      if (!token || !requestId || !isDead(requestId)) continue;
      const storeId = batch.find((id) => keyOf(id).pk === item.pk)!;
      await unlockStore(group, storeId, { token, startedAt });
    }
  }
}

/** The key is a hash, so that the group's table holds nothing to erase. */
function keyOf(storeId: string): Key {
  return { pk: PARTITIONS.locks + digest(storeId), sk: 'lock' };
}
