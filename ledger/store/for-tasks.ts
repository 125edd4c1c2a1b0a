// All that the job's functions and `testJob` use of a store's record. It includes the writes, so the client may not import it.
// Start with `nextRun`, `storeStanding` and `claimStore`.
export * from './index.ts';

// What a record and its runs hold.
export { hasRun, type Lease } from './record.ts';
export {
  isFinished,
  isFinishedStatus,
  isWrittenOffByOperator,
  needsAction,
  usageIn,
  type Checkpoint,
  type StoredResult,
  type WaitingRun,
  type Window,
} from './run.ts';
export { isRequestRound, type Redo } from './round.ts';

// Pure questions: what a store should do next, how it stands, and what its handler is told.
export {
  backlogOf,
  hasSettled,
  isFinalInRound,
  lastRunIn,
  MAX_PERIODS_PER_ROUND,
  nextRun,
  type StoreInRound,
} from './next-run.ts';
export { dueState, recordedStatus, type DueState } from './run-state.ts';
export { progressOf, usableCheckpoint } from './carry-over.ts';
export { storeStanding, type Reach, type StoreStanding } from './standing.ts';
export { failedRuns, hasRecovered, invalidStore, runNeedingAction } from './failures.ts';
export { isStillUnreached } from './confirm.ts';
export { idempotencyKeyOf, jobPeriodOf, planWork } from './work.ts';

// Reading records.
export { withArchivedRuns, type History } from './read-record.ts';
export { storesEverLabelled } from './labels.ts';

// Writing a record: under a lease, or from outside one.
export { Claim, claimStore } from './claim.ts';
export { amendRecord } from './write-record.ts';
export { failUnfinished, followersRun, keepForceForLater, markUnselected } from './without-handler.ts';
export { cacheHashesIn, deleteStore, keysOfStore, readErasedAccount, whileRewritingFiles } from './erase.ts';

// Pure changes, to pass to those writes.
export { afterLastAttempt, takeUpRun, withCrash, withRun, withUsage, workedOn } from './transitions.ts';
export { prepareEntry, termsOf, withDetails, type JobTerms, type NoteEntry } from './note-entry.ts';
export { wasPausedInSlot, withoutPause, withPause } from './store-pause.ts';
export { withJobResyncs, withResync, withResyncDone } from './resync.ts';

// Owed periods.
export { asOwed, isOwed, unsettledPeriods, withCursorAfter } from '../kinds/owed.ts';
export { meantPeriod } from '../kinds/meant-period.ts';
export { writeOffPeriod } from './write-off.ts';
export { leadersState } from '../kinds/leaders-periods.ts';

// Requests.
export {
  hasRequest,
  needsMessage,
  periodOfRequest,
  requestOverdueAt,
  unservedAfter,
  type PendingRequest,
} from '../kinds/requested.ts';
export {
  dropRequest,
  isOnlyRequested,
  lastDueAt,
  nextHopAt,
  roundOfRequest,
  withFailedStart,
  withNextHop,
  withRedrive,
  withRequest,
} from './requests.ts';

// What a handler keeps beside the record.
export { expireOwedSteps, keepStepsIfReopened, rewriteStepResults } from './steps.ts';
export { readCacheEntry, writeCacheEntry, type CacheKey } from './cache-entries.ts';
export { withTold } from './streak.ts';
