import * as v from 'valibot';
import { executionName } from '../../workflows/job/index.ts';
import { DAY, type Slot } from '../../workflows/schedule/index.ts';
import { periodSchema, periodToItem } from '../kinds/period-item.ts';
import type { RunPeriod } from '../kinds/run-period.ts';
import type { Redo } from '../store/round.ts';
import { errorSchema, redoSchema, slotSchema } from '../store/run-item.ts';
import type { ErrorInfo } from '../store/run.ts';
import { checkItem, isUnexpired } from '../table/check-item.ts';
import { PARTITIONS, ttlAt, type Key } from '../table/keys.ts';
import type { Ledger } from '../table/table.ts';

/**
 * An execution may be aborted or die at any point, and then cannot say so. One for a whole slot shows in that slot's record.
 * Any other puts a marker in the ledger when it begins, and removes it when it has ended well.
 * Step Functions says which are still running.
 */
class Markers<Marker extends { readonly executionArn: string }> {
  constructor(
    private readonly partition: string,
    private readonly schema: v.GenericSchema<unknown, Marker>,
    /** Gives the marker's attributes, and when it expires in epoch milliseconds. */
    private readonly toItem: (marker: Marker, retention: number) => { readonly expiresAt: number },
  ) {}

  async put({ table, settings }: Ledger, marker: Marker): Promise<void> {
    const { expiresAt, ...attributes } = this.toItem(marker, settings.retention);
    await table.put({ ...this.keyOf(marker.executionArn), ...attributes, ttl: ttlAt(expiresAt) });
  }

  async remove({ table }: Ledger, executionArn: string): Promise<void> {
    await table.delete(this.keyOf(executionArn));
  }

  async get({ table }: Ledger, executionArn: string): Promise<Marker | undefined> {
    const item = await table.get(this.keyOf(executionArn), true);
    return item && checkItem(this.schema, item);
  }

  async all({ table, clock }: Ledger): Promise<Marker[]> {
    const items = await table.partition(this.partition);
    return items.filter((item) => isUnexpired(item, clock.now())).map((item) => checkItem(this.schema, item));
  }

  private keyOf(executionArn: string): Key {
    return { pk: this.partition, sk: executionName(executionArn) };
  }
}

/**
 * Marks an execution that runs stores by name, from when it opens until they have outcomes. It belongs to no
 * slot's record, so if it is stopped or cannot select, nothing else would show that the store was not reached.
 */
export interface StoreExecution {
  readonly executionArn: string;
  /** As it was typed, until Select bucket has found the store. */
  readonly storeId: string;
  readonly slot: Slot;
  readonly redo?: Redo | undefined;
  /** Known once Select bucket has found the store. Under `periods: 'each'` there is none. */
  readonly period?: RunPeriod | undefined;
  readonly startedAt: number;
  /** Its further stores, if it was given a list. */
  readonly otherIds?: readonly string[] | undefined;
  /** Format 2 marked failed requests too. Their state machine is gone, so such a marker is only left to expire or be erased. */
  readonly onDemand?: true | undefined;
}

const executionSchema: v.GenericSchema<unknown, StoreExecution> = v.object({
  executionArn: v.string(),
  storeId: v.string(),
  slot: slotSchema,
  redo: v.optional(redoSchema),
  period: v.optional(periodSchema),
  startedAt: v.number(),
  otherIds: v.optional(v.array(v.string())),
  onDemand: v.optional(v.literal(true)),
});

export const storeExecutions = new Markers(PARTITIONS.storeExecutions, executionSchema, (marker, kept) => ({
  ...marker,
  period: marker.period && periodToItem(marker.period),
  expiresAt: marker.startedAt + kept,
}));

export const HOOKS = ['onFailure', 'onPeriodEnd'] as const;

export type HookName = (typeof HOOKS)[number];

/** The calls of a hook that threw. */
export interface HookFailure {
  readonly count: number;
  /** Of the first, with the store that it was about. */
  readonly error: ErrorInfo;
  readonly storeId?: string | undefined;
}

/** The calls that are being made, by their places in the execution's list, from `from` up to `to`. */
interface CallsInFlight {
  readonly from: number;
  readonly to: number;
  /** They were in flight before, when a process died. */
  readonly again: boolean;
}

/** Marks an execution that calls a hook. It is removed once every call has returned. */
interface HookCall {
  readonly executionArn: string;
  readonly hook: HookName;
  readonly at: number;
  readonly threw?: HookFailure | undefined;
  readonly inFlight?: CallsInFlight | undefined;
}

/** Nothing mends a hook that threw, so it is shown for this long: over a weekend. */
const SHOWN_FOR = 3 * DAY;

const hookCallSchema: v.GenericSchema<unknown, HookCall> = v.object({
  executionArn: v.string(),
  hook: v.picklist(HOOKS),
  at: v.number(),
  threw: v.optional(v.object({ count: v.number(), error: errorSchema, storeId: v.optional(v.string()) })),
  inFlight: v.optional(v.object({ from: v.number(), to: v.number(), again: v.boolean() })),
});

export const hookCalls = new Markers(PARTITIONS.hooks, hookCallSchema, (call) => ({
  ...call,
  expiresAt: call.at + SHOWN_FOR,
}));
