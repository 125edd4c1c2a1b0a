import { DAY, shareOf, slotLength } from '../../workflows/schedule/index.ts';
import { storesNeedingAction } from '../store/attention.ts';
import type { Ledger } from '../table/table.ts';
import { readSlotRecords, sumOf } from './slot-records.ts';

/** Among fewer stores than this, most may need action by chance. */
const FEWEST = 5;

/**
 * A job that throws `NeedsAction` for a fault of its own, such as its app's revoked key, would look healthy.
 * So it counts as failing while most of the stores that ran in the last day need action.
 * @param justSeen How many stores the caller has just seen need action, since the index lags.
 */
export async function readTooManyNeedingAction(ledger: Ledger, justSeen: number = 0): Promise<boolean> {
  const now = ledger.clock.now();
  // An hourly store is in many summaries, so the index says how many different stores there are.
  const stores = Math.max(justSeen, (await storesNeedingAction(ledger, now - DAY, FEWEST)).length);
  if (stores < FEWEST) return false;
  const records = await readSlotRecords(ledger, now - DAY - slotLength(ledger.settings), now + 1);
  const ended = records.filter(({ summary }) => summary && summary.finishedAt > now - DAY);
  // Each bucket counts once, or an hourly job's earlier successes would outweigh its stores for half a day.
  const latest = [...new Map(ended.map((record) => [shareOf(record.slot).bucket, record])).values()];
  return sumOf(latest, 'needsAction') > sumOf(latest, 'succeeded', 'skipped', 'failed');
}
