// What other folders may ask of a store's record, and do to it. Start with `nextRun`, `storeStanding` and `claimStore`.

export { storesNeedingAttention, storesOnHold } from './attention.ts';
export { readCacheEntry, writeCacheEntry, type CacheKey } from './cache-entries.ts';
export { lastWorkedOn, usableCheckpoint } from './carry-over.ts';
export { Claim, claimStore } from './claim.ts';
export { cacheHashesIn, deleteStore, keysOfStore, readErasedAccount, whileRewritingFiles } from './erase.ts';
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
export { readHistory, withParkedRuns, type History } from './history.ts';
export { ambiguousLabel, foldLabel, storesEverLabelled, storesLabelled, storesNamed } from './labels.ts';
export { lookUpRecords } from './look-up.ts';
export {
  backlogOf,
  hasSettled,
  lastRunIn,
  MAX_PERIODS_PER_ROUND,
  needsNothingMore,
  nextRun,
  ownPeriod,
  questionFor,
  type StoreInRound,
} from './next-run.ts';
export { entryNoter, prepareEntry, termsOf, type JobTerms, type NoteEntry } from './note-entry.ts';
export { LONGEST_REQUEST_WAIT, readPendingRequests } from './pending-requests.ts';
export { readRecord, withArchivedRuns } from './read-record.ts';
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
export { withJobResyncs, withResync, withResyncDone } from './resync.ts';
export { roundKey, type Redo, type Round } from './round.ts';
export {
  dueState,
  latestExpiry,
  recordedStatus,
  runState,
  type DueState,
  type RunState,
} from './run-state.ts';
export {
  awaitsLeader,
  errorOf,
  isFinished,
  isOutcome,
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
export {
  isDone,
  overdueRequest,
  REQUEST_OVERDUE,
  standingInSlot,
  storeStanding,
  type Reach,
  type SlotStanding,
  type StoreInSlot,
  type StoreStanding,
  type StoreState,
} from './standing.ts';
export { expireSteps, keepSteps, rewriteStepResults, runStep } from './steps.ts';
export { closedAccount, withDetails } from './store-details.ts';
export { isPaused, withoutPause, withPause } from './store-pause.ts';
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
export { followersRun, keepForce, markUnselected } from './without-handler.ts';
export { idempotencyKeyOf, jobPeriodOf, planWork } from './work.ts';
export { amendRecord } from './write-record.ts';
export { periodBetween } from '../kinds/cut-periods.ts';
export { leadersState } from '../kinds/leaders-periods.ts';
export {
  isOwed,
  isReopened,
  owedPeriods,
  reopenedPeriods,
  unsettledPeriods,
  withCursorAfter,
} from '../kinds/owed.ts';
export {
  isOnDemand,
  isRequestOverdue,
  REQUEST_GRACE,
  requestedAt,
  requestOverdueAt,
  unservedAfter,
  type PendingRequest,
} from '../kinds/requested.ts';
export { upgradePeriod } from '../older-formats/format-2.ts';
