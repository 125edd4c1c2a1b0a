// The tasks that `testJob` runs in its own process.

export { callHooks } from './hooks/call-hooks.ts';
export { noticeOf, type HooksInput } from './hooks/start-hooks.ts';
export { pauseStore, resumeStore, resync } from './operations/steer-store.ts';
export { stepsOf } from './run/returned-work.ts';
export { runStores } from './run/run-stores.ts';
export { storeProgress } from './run/stored-values.ts';
export { StrayErrors } from './run/stray-errors.ts';
export type { RunServices } from './run/task.ts';
export type { Files } from './shared/files.ts';
export { toPackItems, type PackItem } from './shared/pack-item.ts';
export { carriedVersionOf, type ExecutionRound } from './shared/round-state.ts';
