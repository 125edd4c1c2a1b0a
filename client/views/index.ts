// The operations that read a job, for the command and the console.

export { jobActions, type ActionName, type ActionReport } from './actions.ts';
export { audit, type Audit, type AuditedStore } from './audit.ts';
export {
  listFailures,
  type FailureGroup,
  type Failures,
  type SlotFailure,
  type StoreFailure,
  type StoresOnHold,
} from './failures.ts';
export { storeHistory, storeProgress, type StoreHistory, type StoreState } from './history.ts';
export { listJobs, type JobOverview } from './list-jobs.ts';
export { OUTCOMES, type StoreOutcome } from './outcomes.ts';
export { planJob, type Plan } from './plan.ts';
export { readRunLog, type RunLog } from './run-logs.ts';
export type { RunReport } from './run-report.ts';
export { byName, StoreSearch, type FoundStore } from './search.ts';
export { SlotDetails, type SlotDetail } from './slot-detail.ts';
export { SlotStores, type StorePage } from './slot-stores.ts';
export { jobStatus, type JobStatus, type PeriodStatus, type SlotStatus } from './status.ts';
export { storeDetail, type StoreDetail } from './store-detail.ts';
export { jobTrends, type RankedStore, type Trends, type VersionTrend } from './trends.ts';
export type { Health } from './verdict.ts';
export type { HookTrouble } from '../health/hooks.ts';
export { findSlot, type FoundSlot, type Gaps } from '../health/slot-states.ts';
export type { SlotState } from '../../ledger/slots/index.ts';
