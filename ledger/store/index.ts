// What anyone may ask of a store's record. Nothing here writes one. Start with `standingInSlot` and `failuresIn`.

// What a record and its runs hold.
export { allRuns, isKnown, runIn, type Adjustment, type StoreRecord } from './record.ts';
export {
  awaitsLeader,
  errorOf,
  isUnfinished,
  latestUsage,
  type ErrorInfo,
  type Interruption,
  type Run,
} from './run.ts';
export { isSamePeriod, periodKey, type RunPeriod } from '../kinds/run-period.ts';
export { eachOf, roundKey, type Round, type SlotRounds } from './round.ts';

// Pure questions about how a store stands.
export { isDoneInSlot, needsNothingMore, ownPeriod, questionFor } from './next-run.ts';
export { latestExpiry, runState, type RunState } from './run-state.ts';
export { lastWorkedOn, progressOf } from './carry-over.ts';
export {
  overdueRequest,
  REQUEST_OVERDUE,
  standingInSlot,
  type StoreInSlot,
  type StoreState,
  type StoreStateInSlot,
} from './standing.ts';
export { failuresIn, hasLapsed, whyFailed, whyOnHold, type Failure, type StoreOnHold } from './failures.ts';
export { confirmFailure, leftOwnRunUndone } from './confirm.ts';
export { CUT_OFF } from './transitions.ts';
export { entryNoter } from './note-entry.ts';
export { isPaused } from './store-pause.ts';
export { rerunOf } from '../kinds/kinds.ts';

// Reading records.
export { readHistory, readRecord, withDisplacedRuns } from './read-record.ts';
export { lookUpRecords, readRecords } from './look-up.ts';
export {
  LONGEST_REQUEST_WAIT,
  readPendingRequests,
  storesNeedingAttention,
  storesOnHold,
} from './attention.ts';
export { ambiguousLabel, storesLabelled, storesNamed } from './labels.ts';
export { upgradePeriod } from '../older-formats/format-2.ts';

// Owed periods.
export { owedPeriods } from '../kinds/owed.ts';
export type { SkipAnswer } from './write-off.ts';

// Requests.
export { isOnDemand, isRequestOverdue, type RequestedRecord } from '../kinds/requested.ts';
export { howRequestEnded } from './requests.ts';
