import type { Visited } from '../../client/aws/index.ts';
import type { RunReport, SlotState, StoreOutcome } from '../../client/views/index.ts';

/** Anything whose state the console shows: a slot, a run, or a state of the machine. */
export type Marked =
  SlotState | StoreOutcome | RunReport['outcome'] | Visited['status'] | 'recovering' | 'backfilling';
