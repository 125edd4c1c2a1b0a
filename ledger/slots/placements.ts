import * as v from 'valibot';
import { periodOf, PLACEMENTS, type Placement, type Slot } from '../../workflows/schedule/index.ts';
import { checkItem } from '../table/check-item.ts';
import { PARTITIONS, type Key } from '../table/keys.ts';
import type { Ledger } from '../table/table.ts';
import { readSlotRecords, slotExpiry } from './slot-records.ts';

const schema = v.object({ placement: v.picklist(PLACEMENTS) });

/** The placement with which the slot's period began, if it has begun. */
export async function readPlacement(ledger: Ledger, slot: Slot): Promise<Placement | undefined> {
  return (await readPinned(ledger, slot)) ?? (await readFromSlotRecords(ledger, slot));
}

/**
 * The placement of the slot's period, which is `wanted` if this is its first slot. A change in mid-period
 * would move stores into slots that have already run, so a new placement takes effect with the next period.
 */
export async function pinPlacement(ledger: Ledger, slot: Slot, wanted: Placement): Promise<Placement> {
  const pinned = await readPinned(ledger, slot);
  if (pinned) return pinned;
  const placement = (await readFromSlotRecords(ledger, slot)) ?? wanted;
  const item = await ledger.table.update(keyOf(slot), {
    set: ['#placement = if_not_exists(#placement, :placement)', '#ttl = :ttl'],
    values: { placement, ttl: slotExpiry(ledger, slot) },
  });
  return checkItem(schema, item!).placement;
}

async function readPinned({ table }: Ledger, slot: Slot): Promise<Placement | undefined> {
  const item = await table.get(keyOf(slot), true);
  return item && checkItem(schema, item).placement;
}

/** Format 1 pinned no placement, but noted in each slot's record the one that it used. */
async function readFromSlotRecords(ledger: Ledger, slot: Slot): Promise<Placement | undefined> {
  const { start, end } = periodOf(slot);
  const records = await readSlotRecords(ledger, start, end);
  return records.find((record) => record.slot.every === slot.every && record.placement)?.placement;
}

function keyOf(slot: Slot): Key {
  return { pk: PARTITIONS.placements, sk: periodOf(slot).id };
}
