import { RedriveExecutionCommand } from '@aws-sdk/client-sfn';
import {
  endedState,
  isSummarized,
  slotId,
  type RoundRef,
  type SlotRecord,
} from '../../ledger/slots/index.ts';
import { isSamePeriod, ownPeriod, type Failure } from '../../ledger/store/index.ts';
import { readStores } from '../../tasks/for-client.ts';
import { groupBy } from '../../workflows/collections.ts';
import { slotAt, slotEnd, slotStart, type Slot, type TimeRange } from '../../workflows/schedule/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { describeExecution, startExecution, type Execution } from '../aws/executions.ts';
import { OperationError } from '../errors.ts';
import { readTrouble } from '../health/trouble.ts';
import { failedBeforeRecording } from '../health/unrecorded-slots.ts';
import { follow, type Outcome } from './follow.ts';
import { redriveRequest } from './request-run.ts';
import { addToBatch, beginAction, slotsDetail, workThrough, type Queueing } from './slot-queue.ts';

/** Something that a redrive runs again: a red slot, or stores that failed outside any red slot's execution. */
export interface RedriveTarget {
  /** Stays the same for as long as the trouble does, so that a confirmation can name it. */
  readonly id: string;
  readonly slot: Slot;
  /** The execution to redrive. Without one, `storeIds` get a new execution. */
  readonly executionArn?: string | undefined;
  readonly storeIds?: readonly string[] | undefined;
  readonly period?: string | undefined;
  /** The store's failed run on demand goes on, or its overdue request is sent again. */
  readonly onDemand?: boolean | undefined;
  /** How many stores failed. Undefined when the execution ended before it could tell. */
  readonly failed?: number | undefined;
  /** How many of those are runs that have expired. A redrive accepts them, and does not run them. */
  readonly expired?: number | undefined;
  /** The size of its roster, if one was selected. */
  readonly stores?: number | undefined;
}

/** Which slots to look at. The default is all that the ledger keeps. */
interface RedriveScope {
  /** From the slot that holds this time, in epoch milliseconds. */
  readonly since?: number | undefined;
  /** Only the slots that hold any of these times. One instant has one slot, unless the bucket count changed. */
  readonly at?: TimeRange | undefined;
}

/** What a redrive would run, oldest first. It changes nothing. */
export async function findRedriveTargets(
  job: DeployedJob,
  { since, at }: RedriveScope = {},
): Promise<RedriveTarget[]> {
  const { span, slots, failures, outsideSlots } = await readTrouble(job, {
    since: at === undefined ? since : at.first - job.settings.every,
  });
  const expired = groupBy(
    failures.filter(({ kind }) => kind === 'expired'),
    ({ slot }) => slotId(slot),
  );
  const red = new Map<string, RedriveTarget>();
  const byName = new Set(outsideSlots);
  for (const { slot, state, record, failing } of slots) {
    // A store can also be run by name, outside its slot. If such a run failed, the slot shows red although its own
    // execution succeeded, and there is nothing in that execution to redrive.
    if (state !== 'red' || !record || endedState(record) === 'green') continue;
    const id = slotId(slot);
    const over = outsideSlots.filter(
      (failure) => failure.kind === 'failed' && !failure.onDemand && slotId(failure.slot) === id,
    );
    for (const failure of await runByRedrive(job, record, over)) byName.delete(failure);
    const elsewhere = over.filter((failure) => byName.has(failure)).length;
    const { executionArn, stores } = record;
    const judged = isSummarized(record) ? failing : undefined;
    const accepted = Math.min(judged ?? 0, expired.get(id)?.length ?? 0) || undefined;
    red.set(id, { id, slot, executionArn, failed: judged && judged - elsewhere, expired: accepted, stores });
  }
  for (const { slot, executionArn, stores } of await failedBeforeRecording(job, span, slots)) {
    red.set(slotId(slot), { id: slotId(slot), slot, executionArn, stores });
  }
  return [...red.values(), ...groupByExecution(job, [...byName])]
    .filter(({ slot }) => !at || (slotStart(slot) <= at.last && slotEnd(slot) > at.first))
    .sort((a, b) => slotStart(a.slot) - slotStart(b.slot));
}

/**
 * A slot's redrive runs every unfinished store on its roster, also one that succeeded there and has failed a rerun since.
 * This picks those from failures that the slot's report does not name, so that they get no second execution.
 */
async function runByRedrive(
  job: DeployedJob,
  record: SlotRecord,
  failures: readonly Failure[],
): Promise<Failure[]> {
  if (failures.length === 0) return [];
  const roster = new Map(
    Array.from(await readStores(job.files, record.rosterKey), (store) => [store.id, store]),
  );
  return failures.filter(({ storeId, period }) => {
    const store = roster.get(storeId);
    return store && period && (period.kind === 'owed' || isSamePeriod(period, ownPeriod(store, record)));
  });
}

/** Stores of one slot and period share an execution. */
function groupByExecution({ settings }: DeployedJob, outsideSlots: readonly Failure[]): RedriveTarget[] {
  const batches = new Map<string, Omit<RedriveTarget, 'id'> & { storeIds: string[] }>();
  for (const { storeId, kind, slot, period, onDemand, executionArn } of outsideSlots) {
    if (kind === 'rejected' || kind === 'expired' || (onDemand && !settings.onDemand)) continue;
    const storeIds = [storeId];
    if (onDemand) {
      addToBatch(batches, `now ${storeId}`, { slot: slotAt(slotStart(slot), settings), onDemand, storeIds });
    } else if (kind === 'notReached') {
      addToBatch(batches, `${executionArn}`, { slot, executionArn, storeIds });
    } else {
      const key = `${kind === 'overdue' ? kind : slotId(slot)} ${period?.id}`;
      // With no period named, a store runs all that it owed at the slot's start.
      const isOwedBySlot = period?.kind === 'owed' && period.end <= slotStart(slot);
      addToBatch(batches, key, { slot, period: isOwedBySlot ? undefined : period?.id, storeIds });
    }
  }
  return [...batches].map(([id, batch]) => ({ id, ...batch, failed: batch.storeIds.length }));
}

/** Redrives what `findRedriveTargets` found, a few at a time, and waits for it. */
export async function redriveAndWait(
  job: DeployedJob,
  slots: readonly RedriveTarget[],
  queueing: Queueing = {},
): Promise<Outcome[]> {
  if (slots.length > 0) await beginAction(job, { action: 'redrive', detail: slotsDetail(slots) });
  return workThrough(job, slots, queueing, async (red) => {
    if (red.onDemand) return redriveRequest(job, red.storeIds![0]!, queueing);
    const outcome = await follow(job, await redriveOne(job, red), queueing);
    // An execution finds out that its history is nearly full only when it is redriven.
    if (outcome.error?.name !== 'NewExecutionNeeded') return outcome;
    return follow(job, await redriveOne(job, { ...red, executionArn: outcome.executionArn }), queueing);
  });
}

/** Redrives the execution, joins it if it is going already, or starts a new one where AWS will not redrive. */
async function redriveOne(job: DeployedJob, red: RedriveTarget): Promise<RoundRef> {
  const { executionArn } = red;
  const execution = executionArn === undefined ? undefined : await describeExecution(job, executionArn);
  if (execution?.status === 'RUNNING') return execution;
  if (execution?.redrivable && execution.error?.name !== 'NewExecutionNeeded') {
    try {
      await job.connection.sfn.send(new RedriveExecutionCommand({ executionArn }));
      return { ...execution, redriveCount: execution.redriveCount + 1 };
    } catch (error) {
      if ((error as Error).name !== 'ExecutionNotRedrivable') throw error;
      // Someone else may have been quicker.
      const now = await describeExecution(job, execution.executionArn);
      if (now && !now.error) return now;
    }
  }
  return restart(job, red, execution);
}

/** Starts a new execution in place of one that cannot go on. What that one forced and finished stays finished. */
async function restart(job: DeployedJob, red: RedriveTarget, old: Execution | undefined): Promise<RoundRef> {
  const { slot, storeIds, period = old?.request?.period } = red;
  // It takes over all of the old one's stores, since one that is paused now must not lose its force.
  const stores = old?.request?.stores ?? storeIds;
  const isCurrent = slot.every === job.settings.every;
  if (!isCurrent && !stores) {
    throw new OperationError(
      `The slot ${slot.time} cannot be redriven any more, nor started again: the job's period has changed since.`,
    );
  }
  const forceBefore = old?.request?.forceBefore;
  const force = forceBefore === undefined ? undefined : new Date(forceBefore).toISOString();
  const buckets = isCurrent ? slot.buckets : undefined;
  const input = { at: slot.time, buckets, force, stores, period };
  if (!stores) return startExecution(job, 'redrive', input);
  // What a leader has asked for may hold stores and periods that its follower lacks.
  const trigger = old?.request?.trigger === 'leader' ? 'leader' : undefined;
  return startExecution(job, 'redrive', { ...input, trigger, replaces: red.executionArn });
}
