import { noteOpening, storeExecutions } from '../../ledger/job/index.ts';
import { readSlotRecords } from '../../ledger/slots/index.ts';
import { WorkflowError } from '../../workflows/job/index.ts';
import { DAY, formatTime, slotAt, slotStart, type Slot } from '../../workflows/schedule/index.ts';
import { resendOverdue } from '../requests/submit-request.ts';
import { scopeOf } from '../scopes/scope.ts';
import { describeError } from '../shared/error-info.ts';
import type { Opened, StepEvent } from '../shared/round-state.ts';
import type { ControlServices } from '../shared/services.ts';
import { readExecutionInput } from './execution-input.ts';
import { recover } from './recover.ts';

/**
 * Resolves the slot from the input, pins its cadence and records that it started. A tick also catches up missed slots,
 * or in a halt over a version, tries the stores that failed under it again.
 */
export async function openSlot(
  services: ControlServices,
  { state, execution }: StepEvent<unknown>,
): Promise<Opened> {
  const { settings, logger } = services;
  const startTime = Date.parse(execution.startTime);
  const request = readExecutionInput(state, startTime, settings);
  const { at, buckets, storeId, stores, period, forceBefore, trigger, scheduled } = request;
  const slot =
    (await openedBefore(services, execution, at)) ?? slotAt(at, { every: settings.every, buckets });
  if (slotStart(slot) > startTime) {
    throw new WorkflowError(
      'InvalidInput',
      `The slot ${slot.time} is in the future, so its window has not happened yet. ` +
        `Choose a time up to ${formatTime(startTime)}.`,
    );
  }

  const isTick = trigger === 'schedule';
  const jobState = await noteOpening(services, scheduled ? slotStart(slot) : undefined);
  const opened: Opened = {
    scope: storeId === undefined ? 'wholeSlot' : 'namedStores',
    slot,
    unattended: trigger !== undefined,
    retriesTrial: trigger === 'canary' || undefined,
    storeId,
    stores,
    period,
    redo: forceBefore === undefined ? undefined : { before: forceBefore, force: true },
  };
  const redo = await scopeOf(opened).open(services, { state: opened, execution });
  // This execution's marker now stands for those stores. If it leaves one out, nothing else would clear the old marker.
  if (request.replaces) await storeExecutions.remove(services, request.replaces);

  if (isTick) services.publish({ Ticks: 1 });

  // The next tick tries both of these again, so a fault in them must not hold up this slot's own stores.
  const log = (message: string) => (error: unknown) => logger.error(message, { error: describeError(error) });
  const mayRun = jobState.pausedAt === undefined && !jobState.billingHalt;
  if ((isTick || (trigger === 'leader' && !stores)) && mayRun) {
    await recover(services, jobState, slot, execution.stateMachineArn).catch(log('Could not catch up'));
  }
  // Nothing else of a job wakes by itself, so its ticks also look for requests whose messages were lost.
  if (isTick && services.queue) {
    await resendOverdue(services).catch(log('Could not look for overdue requests'));
  }
  return { ...opened, redo };
}

/**
 * An Open slot that was cut off may have written its record, and a deploy may have changed the cadence before the redrive.
 * That record counts as green once the execution is, so the redrive must run the same slot.
 */
async function openedBefore(
  services: ControlServices,
  { arn, redriveCount }: StepEvent<unknown>['execution'],
  at: number,
): Promise<Slot | undefined> {
  if (redriveCount === 0) return undefined;
  const records = await readSlotRecords(services, at - Math.max(DAY, services.settings.every), at + 1);
  return records.find(({ executionArn }) => executionArn === arn)?.slot;
}
