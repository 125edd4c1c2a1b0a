// What the constructs and the Lambdas must agree on. It loads no client of AWS, so that a synth stays quick.

export type { ExecutionInput } from './open/execution-input.ts';
export { MAX_STORES_PER_TASK } from './select/packing.ts';
export { NOTES_FILE, packageAt, packageNameOf, type AssetNotes, type PackagePlace } from './shared/asset.ts';
export { ENV } from './shared/environment.ts';
export { FOLDERS } from './shared/files.ts';
export { METRICS_NAMESPACE, type MetricName } from './shared/services.ts';
