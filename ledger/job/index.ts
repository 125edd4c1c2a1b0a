// What the ledger keeps about the job as a whole: its pause, halts, trial, locks and record of actions.

export {
  readJobActions,
  readStoreActions,
  writeAction,
  writeErasure,
  type ActionRow,
  type Deed,
  type Signature,
  type StoreAction,
} from './actions.ts';
export { approveBilling, checkBillingStart, firstBilledDate } from './billing-start.ts';
export { bookTurns, spacingOf, type Spacing } from './book-turns.ts';
export {
  admitStores,
  advanceTrial,
  candidateOf,
  haltedError,
  haltOf,
  isHeldByHalt,
  joinTrial,
  leaveTrial,
  proveVersion,
  trialOf,
  type Version,
} from './canary.ts';
export { lockStore, unlockDead, unlockStore } from './group-locks.ts';
export {
  hookCalls,
  HOOKS,
  storeExecutions,
  type HookFailure,
  type HookName,
  type StoreExecution,
} from './markers.ts';
export {
  changeJobState,
  noteOpening,
  pauseJob,
  readJobState,
  resyncJob,
  type Halt,
  type JobState,
} from './job-state.ts';
export { checkRetention, forgottenBefore } from './retention.ts';
export { failedStores, limitsOf, type Candidate, type Trial } from './trial.ts';
