// How the command and the console reach a deployed job.

export { connector, openConnection, type Connection } from './connection.ts';
export { findJobs, loadJob, openJob, type DeployedJob, type JobAddress } from './deployed-job.ts';
export type { Pass, Path, Visited } from './execution-trace.ts';
