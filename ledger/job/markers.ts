import * as v from 'valibot';
import { executionName } from '../../workflows/job/index.ts';
import { DAY } from '../../workflows/schedule/index.ts';
import { periodSchema, periodToItem } from '../kinds/period-item.ts';
import { redoSchema, slotSchema } from '../store/round.ts';
import { errorSchema } from '../store/run.ts';
import { checkItem, flag, isUnexpired, optionalText, type Stored } from '../table/check-item.ts';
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
export type StoreExecution = Stored<typeof executionSchema>;
const executionSchema = v.object({
  executionArn: v.string(),
  /** As it was typed, until Select bucket has found the store. */
  storeId: v.string(),
  slot: slotSchema,
  redo: v.optional(redoSchema),
  /** Known once Select bucket has found the stores, if they share one. An owed period is here only if it was named. */
  period: v.optional(periodSchema),
  startedAt: v.number(),
  /** Its further stores, if it was given a list. */
  otherIds: v.optional(v.array(v.string())),
  /** Format 2 marked failed requests too. Their state machine is gone, so such a marker is only left to expire or be erased. */
  onDemand: flag,
});

export const storeExecutions = new Markers<StoreExecution>(
  PARTITIONS.storeExecutions,
  executionSchema,
  (marker, kept) => ({
    ...marker,
    period: marker.period && periodToItem(marker.period),
    expiresAt: marker.startedAt + kept,
  }),
);

export const HOOKS = ['onFailure', 'onPeriodEnd'] as const;

export type HookName = (typeof HOOKS)[number];

/** The calls of a hook that threw. */
export type HookFailure = Stored<typeof hookFailureSchema>;
const hookFailureSchema = v.object({
  count: v.number(),
  /** Of the first, with the store that it was about. */
  error: errorSchema,
  storeId: optionalText,
});

/** The calls that are being made, by their places in the execution's list, from `from` up to `to`. */
const inFlightSchema = v.object({
  from: v.number(),
  to: v.number(),
  /** They were in flight before, when a process died. */
  again: v.boolean(),
});

/** Marks an execution that calls a hook. It is removed once every call has returned. */
const hookCallSchema = v.object({
  executionArn: v.string(),
  hook: v.picklist(HOOKS),
  at: v.number(),
  threw: v.optional(hookFailureSchema),
  inFlight: v.optional(inFlightSchema),
});

/** Nothing mends a hook that threw, so it is shown for this long: over a weekend. */
const SHOWN_FOR = 3 * DAY;

export const hookCalls = new Markers(PARTITIONS.hooks, hookCallSchema, (call) => ({
  ...call,
  expiresAt: call.at + SHOWN_FOR,
}));
