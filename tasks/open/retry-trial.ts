import { failedStores, type Trial } from '../../ledger/job/index.ts';
import {
  isOnDemand,
  lastWorkedOn,
  readRecord,
  withRedrive,
  withRequest,
  type StoreRecord,
} from '../../ledger/store/for-tasks.ts';
import { isPastLateness } from '../../workflows/job/index.ts';
import { formatTime, SECOND, slotAt, slotStart, type Slot } from '../../workflows/schedule/index.ts';
import { remember } from '../../workflows/sources/index.ts';
import { submitRequest } from '../requests/submit-request.ts';
import type { ControlServices } from '../shared/services.ts';
import { MAX_LISTED_STORES, type ExecutionInput } from './execution-input.ts';

/** While a version has halted the job, runs the stores that failed under it again. An outage that fell on a deploy then passes by itself. */
export async function retryTrial(
  services: ControlServices,
  trial: Trial,
  tick: Slot,
  stateMachineArn: string,
): Promise<void> {
  const { clock, executions, queue, settings } = services;
  const bySlot = new Map<number, string[]>();
  for (const { id, slot } of failedStores(trial)) {
    const last = queue && lastWorkedOn(await readRecord(services, id));
    // A store that failed on demand may have finished its period, and then no slot would call its handler.
    if (last && isOnDemand(last)) {
      const again = (record: StoreRecord): StoreRecord | undefined =>
        withRedrive(record, clock.now()) ?? withRequest(record, { debounce: 0 }, clock.now());
      await submitRequest(services, id, again);
      continue;
    }
    // Each goes into its own latest slot, so that its streak counts as it would there.
    const latest = slot + Math.max(0, Math.floor((slotStart(tick) - slot) / settings.every)) * settings.every;
    // A run that is too late would only expire, which would hide the error that halted the job.
    if (isPastLateness(settings, slotAt(latest, settings), clock.now())) continue;
    remember(bySlot, latest, () => []).push(id);
  }
  for (const [slot, ids] of bySlot) {
    const stores = ids.slice(0, MAX_LISTED_STORES);
    const input: ExecutionInput = { at: formatTime(slot), stores, trigger: 'canary' };
    await executions.start(stateMachineArn, `canary-${slot / SECOND}-at-${slotStart(tick) / SECOND}`, input);
  }
}
