import type { JobState } from '../../ledger/job/index.ts';
import type { Summary } from '../../ledger/slots/index.ts';
import type { JobTerms, Redo } from '../../ledger/store/for-tasks.ts';
import type { Ledger } from '../../ledger/table/index.ts';
import type { Job } from '../../workflows/job/index.ts';
import type { Slot } from '../../workflows/schedule/index.ts';
import type { RejectedId } from '../../workflows/sources/index.ts';
import type { ExecutionInput } from '../open/execution-input.ts';
import type { Opened, OpenStore, RoundState, StepEvent } from '../shared/round-state.ts';
import type { ControlServices, Services } from '../shared/services.ts';
import { namedStores } from './named-stores.ts';
import { wholeSlot } from './whole-slot.ts';

/** The stores of a round, and the slot that they run in. */
export interface Selection {
  readonly slot: Slot;
  readonly stores: readonly OpenStore[];
  readonly rejected: readonly RejectedId[];
  readonly terms: JobTerms;
}

/** What Select bucket has when a round begins. A redrive has the earlier round's state too. */
export type RoundEvent = StepEvent<Opened & Partial<RoundState>>;

/** All that differs between an execution for a whole slot and one for stores that were named. Open slot chooses. */
export interface Scope {
  /** Whether its stores wait while a version of the code is on trial. */
  readonly isHeldByTrial: boolean;
  /** Records that the execution has begun, and gives what it is to redo. */
  open(services: ControlServices, event: StepEvent<Opened>): Promise<Redo | undefined>;
  /** Records that the round will run nothing, since the job is paused or halted. */
  passOver(services: Services, job: Job, event: StepEvent<Opened>, why: 'paused' | 'halted'): Promise<void>;
  select(services: Services, job: Job, event: RoundEvent, jobState: JobState): Promise<Selection>;
  /** Is called once the round's roster is in S3. */
  noteRoster(services: Services, event: StepEvent<RoundState>, selection: Selection): Promise<void>;
  /** Ends a round that may no longer run. */
  checkStillKept(ledger: Ledger, state: RoundState): void;
  /**
   * What the job's followers are to run. What they made from a run that has been forced is as bad as that run was, and
   * they may have gone on making it while the forced round ran. So their force dates from that round's end.
   */
  forFollowers(
    services: Services,
    state: RoundState,
  ): Promise<Pick<ExecutionInput, 'stores' | 'period'> & { forceBefore?: number | undefined }>;
  /** Records how the round has ended. */
  end(services: ControlServices, event: StepEvent<RoundState>, summary: Summary): Promise<void>;
}

export function scopeOf({ scope }: Pick<Opened, 'scope'>): Scope {
  return scope === 'wholeSlot' ? wholeSlot : namedStores;
}
