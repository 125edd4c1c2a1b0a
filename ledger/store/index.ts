// What other folders may ask of a store's record, and do to it. Start with `nextRun`, `storeStanding` and `claimStore`.

// What a record and its runs hold.
export {
  allRuns,
  hasRun,
  hasUnsavedRuns,
  isKnown,
  runIn,
  type Adjustment,
  type Lease,
  type StoreRecord,
} from './record.ts';
export {
  awaitsLeader,
  errorOf,
  isFinished,
  isFinishedStatus,
  isSamePeriod,
  isUnfinished,
  isWrittenOff,
  latestUsage,
  needsAction,
  periodKey,
  usageIn,
  type Checkpoint,
  type ErrorInfo,
  type Interruption,
  type OwedPeriod,
  type Run,
  type RunPeriod,
  type SkippedRun,
  type StoredResult,
  type WaitingRun,
  type Window,
} from './run.ts';
export { roundKey, type Redo, type Round } from './round.ts';

// Pure questions: what a store should do next, how it stands, and what its handler is told.
export {
  backlogOf,
  hasSettled,
  isDoneInSlot,
  isFinalInRound,
  lastRunIn,
  MAX_PERIODS_PER_ROUND,
  needsNothingMore,
  nextRun,
  ownPeriod,
  questionFor,
  type StoreInRound,
} from './next-run.ts';
export {
  dueState,
  latestExpiry,
  recordedStatus,
  runState,
  type DueState,
  type RunState,
} from './run-state.ts';
export { lastWorkedOn, usableCheckpoint } from './carry-over.ts';
export {
  overdueRequest,
  REQUEST_OVERDUE,
  standingInSlot,
  storeStanding,
  type Reach,
  type StoreStateInSlot,
  type StoreInSlot,
  type StoreStanding,
  type StoreState,
} from './standing.ts';
export {
  failedRuns,
  failuresIn,
  hasRecovered,
  invalidStore,
  runNeedingAction,
  whyFailed,
  whyOnHold,
  type Failure,
  type StoreOnHold,
} from './failures.ts';
export { idempotencyKeyOf, jobPeriodOf, planWork } from './work.ts';

// Reading records.
export { readRecord, withArchivedRuns } from './read-record.ts';
export { lookUpRecords } from './look-up.ts';
export { readHistory, withDisplacedRuns, type History } from './history.ts';
export { storesNeedingAttention, storesOnHold } from './attention.ts';
export { ambiguousLabel, foldLabel, storesEverLabelled, storesLabelled, storesNamed } from './labels.ts';
export { upgradePeriod } from '../older-formats/format-2.ts';

// Writing a record: under a lease, or from outside one.
export { Claim, claimStore } from './claim.ts';
export { amendRecord } from './write-record.ts';
export { followersRun, keepForce, markUnselected } from './without-handler.ts';
export { cacheHashesIn, deleteStore, keysOfStore, readErasedAccount, whileRewritingFiles } from './erase.ts';

// Pure changes, to pass to those writes.
export {
  afterLastAttempt,
  CUT_OFF,
  failRun,
  takeUpRun,
  withCrash,
  withRun,
  withUsage,
  workedOn,
} from './transitions.ts';
export { entryNoter, prepareEntry, termsOf, type JobTerms, type NoteEntry } from './note-entry.ts';
export { closedAccount, withDetails } from './store-details.ts';
export { isPaused, withoutPause, withPause } from './store-pause.ts';
export { withJobResyncs, withResync, withResyncDone } from './resync.ts';

// Owed periods.
export {
  isOwed,
  isReopened,
  owedPeriods,
  reopenedPeriods,
  unsettledPeriods,
  withCursorAfter,
} from '../kinds/owed.ts';
export { periodBetween } from '../kinds/cut-periods.ts';
export { leadersState } from '../kinds/leaders-periods.ts';

// Requests.
export {
  isOnDemand,
  isRequestOverdue,
  REQUEST_GRACE,
  requestedAt,
  requestOverdueAt,
  unservedAfter,
  type PendingRequest,
} from '../kinds/requested.ts';
export {
  hasRequest,
  lastDueAt,
  nextHopAt,
  periodOfRequest,
  roundOfRequest,
  withNextHop,
  withRedrive,
  withRequest,
  type RequestedRecord,
} from './request-changes.ts';
export { dropRequest, isOnlyRequested, withFailedStart } from './request-endings.ts';
export { LONGEST_REQUEST_WAIT, readPendingRequests } from './pending-requests.ts';

// What a handler keeps beside the record.
export { expireSteps, keepSteps, rewriteStepResults } from './steps.ts';
export { readCacheEntry, writeCacheEntry, type CacheKey } from './cache-entries.ts';
