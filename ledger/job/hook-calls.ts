import * as v from 'valibot';
import { DAY } from '../../workflows/schedule/index.ts';
import { errorSchema } from '../store/run-item.ts';
import type { ErrorInfo } from '../store/run.ts';
import { checkItem } from '../table/check-item.ts';
import { PARTITIONS } from '../table/keys.ts';
import { Markers } from './markers.ts';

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

const schema: v.GenericSchema<unknown, HookCall> = v.object({
  executionArn: v.string(),
  hook: v.picklist(HOOKS),
  at: v.number(),
  threw: v.optional(v.object({ count: v.number(), error: errorSchema, storeId: v.optional(v.string()) })),
  inFlight: v.optional(v.object({ from: v.number(), to: v.number(), again: v.boolean() })),
});

export const hookCalls = new Markers(
  PARTITIONS.hooks,
  (item) => checkItem(schema, item),
  (call) => ({ ...call, expiresAt: call.at + SHOWN_FOR }),
);
