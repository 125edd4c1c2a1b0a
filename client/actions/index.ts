// The operations that change a job, for the command and the console.

export { actingOn } from './action-record.ts';
export { awaitAftermath, type Aftermath } from './aftermath.ts';
export { awaitRequest, runNow } from './request-run.ts';
export { backfill, estimateStores, neverRanInRange, slotsInRange } from './backfill.ts';
export { eraseStore, type Erased } from './erase.ts';
export type { Outcome } from './follow.ts';
export { pause, refuseIfPaused, resume, type HaltNotice } from './pause.ts';
export { findRedriveTargets, redriveAndWait, type RedriveTarget } from './redrive.ts';
export { findExpiredRuns, planRerun, rerun, runExpired } from './rerun.ts';
export { runStore } from './run-store.ts';
export { skipPeriod, type Skipped } from './skip.ts';
export type { Queueing } from './slot-queue.ts';
export { checkResync, pauseStore, resumeStore, resync, resyncAll } from './steer.ts';
export { findActivity, stop, type Activity } from './stop.ts';
