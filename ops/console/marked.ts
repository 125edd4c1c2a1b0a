import type { Visited } from '../../client/aws/execution-trace.ts';
import type { SlotState } from '../../client/health/slot-states.ts';
import type { StoreOutcome } from '../../client/views/outcomes.ts';
import type { RunReport } from '../../client/views/run-report.ts';

/** Anything whose state the console shows: a slot, a run, or a state of the machine. */
export type Marked =
  SlotState | StoreOutcome | RunReport['outcome'] | Visited['status'] | 'recovering' | 'backfilling';
