import pMap from 'p-map';
import type { Deed } from '../../ledger/job/index.ts';
import { MAX_LISTED_STORES } from '../../tasks/for-client.ts';
import { shareOf, type Slot } from '../../workflows/schedule/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { recordStart } from './action-record.ts';
import type { Following, Outcome } from './follow.ts';
import { refuseIfPaused } from './pause.ts';

/** How to work through several slots. */
export interface Queueing extends Following {
  /** How many slots run at once. @default 3 */
  readonly parallel?: number | undefined;
  /** Called as each slot ends. */
  readonly onOutcome?: ((outcome: Outcome) => void) | undefined;
}

/** The job's reserved concurrency caps the work, so more would only queue behind it and crowd out the ticks. */
const SLOTS_AT_ONCE = 3;

/** Refuses a long action on a paused job, and otherwise records that it begins. */
export async function beginAction(job: DeployedJob, deed: Deed): Promise<void> {
  await refuseIfPaused(job);
  await recordStart(job, deed);
}

/** As in "3 slots, from 2027-01-02T00:00:00Z to 2027-01-02T02:00:00Z". They are in order. */
export function slotsDetail(items: readonly { readonly slot: Slot }[]): string {
  const times = items.map(({ slot }) => slot.time);
  const { size } = new Set(times);
  return size === 1 ? `the slot ${times[0]}` : `${size} slots, from ${times[0]} to ${times.at(-1)}`;
}

/** Adds one store to the batch with this key. An execution takes only so many by name, so a full batch gets a successor. */
export function addToBatch<Batch extends { readonly storeIds: string[] }>(
  batches: Map<string, Batch>,
  key: string,
  batch: Batch,
): void {
  while (batches.get(key)?.storeIds.length === MAX_LISTED_STORES) key += '+';
  if (!batches.get(key)?.storeIds.push(...batch.storeIds)) batches.set(key, batch);
}

/** Works through slots in order, a few at a time. A pause, or the signal, keeps the rest from starting. */
export async function workThrough<Item extends { readonly slot: Slot }>(
  job: DeployedJob,
  items: readonly Item[],
  { parallel = SLOTS_AT_ONCE, signal, onOutcome }: Queueing,
  work: (item: Item) => Promise<Outcome>,
): Promise<Outcome[]> {
  const latest = new Map<number, Promise<Outcome>>();
  const afterwards = async (before: Promise<Outcome> | undefined, item: Item): Promise<Outcome> => {
    await before;
    await refuseIfPaused(job);
    signal?.throwIfAborted();
    const outcome = { ...(await work(item)), slot: item.slot.time };
    onOutcome?.(outcome);
    return outcome;
  };
  return pMap(
    items,
    (item) => {
      // A bucket's periods go one after another, so that each store's window starts where its last one ended.
      const { bucket } = shareOf(item.slot);
      const outcome = afterwards(latest.get(bucket), item);
      latest.set(bucket, outcome);
      return outcome;
    },
    { concurrency: parallel },
  );
}
