import * as v from 'valibot';
import type { Slot } from '../../workflows/schedule/index.ts';
import { Markers } from '../job/markers.ts';
import { periodSchema, periodToItem } from '../kinds/period-item.ts';
import type { RunPeriod } from '../kinds/run-period.ts';
import type { Redo } from '../store/round.ts';
import { slotSchema } from '../store/run-item.ts';
import { checkItem } from '../table/check-item.ts';
import { PARTITIONS } from '../table/keys.ts';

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

const schema: v.GenericSchema<unknown, StoreExecution> = v.object({
  executionArn: v.string(),
  storeId: v.string(),
  slot: slotSchema,
  redo: v.optional(v.object({ before: v.number(), force: v.boolean() })),
  period: v.optional(periodSchema),
  startedAt: v.number(),
  otherIds: v.optional(v.array(v.string())),
  onDemand: v.optional(v.literal(true)),
});

export const storeExecutions = new Markers(
  PARTITIONS.storeExecutions,
  (item) => checkItem(schema, item),
  (marker, { retention }) => ({
    ...marker,
    period: marker.period && periodToItem(marker.period),
    expiresAt: marker.startedAt + retention,
  }),
);
