// What the client sends to the Lambdas and reads back, and the reads that both of them make.

export type { FrontAction, FrontAnswer, FrontInput } from './dispatch/front.ts';
export type { SelectEvent } from './dispatch/select.ts';
export {
  MAX_LISTED_STORES,
  readExecutionInput,
  type CheckedInput,
  type ExecutionInput,
} from './open/execution-input.ts';
export type { EraseAnswer, EraseRefusal } from './operations/erase-store.ts';
export { checkResync, sinceDetail, type Steered } from './operations/steer-store.ts';
export type { Survey } from './operations/survey.ts';
export { debounceOf, type Receipt } from './requests/submit-request.ts';
export { notSelected } from './requests/turn.ts';
export { followerExecutionName } from './review/notify.ts';
export { packSizes } from './select/packing.ts';
export { describeFunctionError } from './shared/child-failures.ts';
export { clientConfig, type LocalTarget } from './shared/client-config.ts';
export { readDeployment, type Deployment } from './shared/environment.ts';
export { sfnExecutions } from './shared/executions.ts';
export { readLines, type Files } from './shared/files.ts';
export { listFailures, type FailedStore } from './shared/report.ts';
export { countIn, tallyOf, type RoundState } from './shared/round-state.ts';
export { s3Files } from './shared/s3-files.ts';
export {
  readStores,
  storesOnLinesWith,
  type NamedStore,
  type RosterStore,
  type RosterText,
} from './shared/store-lists.ts';
export { executionError, howEnded, readSlotState, type StatusServices } from './status/executions.ts';
export { notReachedByName } from './status/reach.ts';
export {
  readStoreStatus,
  resolveStoreId,
  type StoreFacts,
  type StoreStatusRead,
} from './status/store-status.ts';
