import type { Settings } from '../workflows/settings.ts';
import { slotStart, type Slot } from '../workflows/slots.ts';

/** Whether a run that is due in the slot may no longer start at that time. */
export function isPastLateness({ maxLateness = Infinity }: Settings, slot: Slot, time: number): boolean {
  return time > slotStart(slot) + maxLateness;
}
