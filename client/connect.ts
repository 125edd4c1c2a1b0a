import { inspect, types } from 'node:util';
import { JOB_NAME } from '../workflows/job/index.ts';
import { MINUTE, parseTime, parseTimeRange, SECOND } from '../workflows/schedule/index.ts';
import type { StoreId } from '../workflows/sources/index.ts';
import { actingOn } from './actions/action-record.ts';
import { backfill, slotsInRange } from './actions/backfill.ts';
import { eraseStore, type Erased } from './actions/erase.ts';
import type { Outcome } from './actions/follow.ts';
import { pause, resume, type Paused, type Resumed, type ResumeOptions } from './actions/pause.ts';
import { findRedriveTargets, redriveAndWait } from './actions/redrive.ts';
import { requestRun, type RunRequest } from './actions/request-run.ts';
import { planRerun, rerun, type RerunPlan } from './actions/rerun.ts';
import { runStore } from './actions/run-store.ts';
import { skipPeriod, type SkipOptions, type Skipped } from './actions/skip.ts';
import {
  pauseStore,
  resumeStore,
  resync,
  resyncAll,
  type Resynced,
  type StorePaused,
} from './actions/steer.ts';
import { stop, type Stopped } from './actions/stop.ts';
import { connector, type Connection } from './aws/connection.ts';
import { openJob, type DeployedJob, type NamedJob } from './aws/deployed-job.ts';
import { askFront, isMissing } from './aws/invoke.ts';
import { checkStoreId, explain, OperationError, UsageError } from './errors.ts';
import { audit, type Audit } from './views/audit.ts';
import { listFailures, type Failures } from './views/failures.ts';
import { storeHistory, type StoreHistory } from './views/history.ts';
import { planJob, type Plan } from './views/plan.ts';
import { jobStatus, type JobStatus } from './views/status.ts';

/** Where the job is. With nothing set, the AWS SDK's standard settings decide. */
export interface ConnectOptions {
  readonly region?: string | undefined;
  readonly profile?: string | undefined;
  /** Joins the `daywheel dev` of the working directory, or of this folder, in place of AWS. @default false */
  readonly local?: boolean | string | undefined;
  /** Who the record of actions names for this client's, such as an app or an email address. @default 'daywheel/client' */
  readonly actor?: string | undefined;
}

/** Every action but `requestRun` is recorded, and shows in the console. */
export interface ActionOptions {
  /** Why it is done, for that record. */
  readonly reason?: string | undefined;
}

/** What an app shows about a store. */
export interface StoreStatus extends Pick<
  StoreHistory,
  'storeId' | 'label' | 'state' | 'cause' | 'running' | 'failedInARow' | 'owes' | 'progress'
> {
  /** Up to when its successes cover. */
  readonly coveredUntil: Date | undefined;
  /** When its pause ends by itself. */
  readonly pausedUntil: Date | undefined;
  /** Set while a resync is still to be done. With no `since`, it reads from the beginning. */
  readonly resync: { readonly since: Date | undefined } | undefined;
  /** When its latest success ended. */
  readonly lastSuccess: Date | undefined;
  /** Its latest run has failed or expired, or it was due and not reached. */
  readonly failing: boolean;
  /** When a requested run starts, or else its next slot. */
  readonly nextRunAt: Date | undefined;
}

/** A time, as a `Date` or in ISO 8601. Text with no zone is UTC. */
export type Time = Date | string;

/** One job. `grantClient` allows the first five calls, `grantErase` the sixth, and `grantOperate` all of them. */
export interface JobClient {
  /** Asks for a run of the store up to now, and resolves once that is accepted. The job needs `onDemand`. */
  requestRun(storeId: StoreId): Promise<RunRequest>;
  /** How the store with this ID or label stands. One that has never run is `unknown`, which is no error. */
  store(storeId: StoreId): Promise<StoreStatus>;
  /** Has the store read again from `since`, or from the beginning. With `onDemand` that starts now, and otherwise in its next slot. */
  resync(storeId: StoreId, options?: ActionOptions & { readonly since?: Time }): Promise<Resynced>;
  /** Calls no handler for the store until `resumeStore`, or until `until`. A run that is under way stops at a checkpoint. */
  pauseStore(storeId: StoreId, options?: ActionOptions & { readonly until?: Time }): Promise<StorePaused>;
  resumeStore(storeId: StoreId, options?: ActionOptions): Promise<StorePaused>;
  /** Removes what Daywheel keeps about the store with this ID or label. It must have left the job's source. */
  erase(storeId: StoreId, options?: ActionOptions & { readonly dryRun?: boolean }): Promise<Erased>;

  /** Each of the rest does what the command's verb of that name does, and gives what that prints with `--json`. */
  status(options?: { readonly since?: Time }): Promise<JobStatus>;
  failures(options?: { readonly since?: Time; readonly limit?: number }): Promise<Failures>;
  history(storeId: StoreId): Promise<StoreHistory>;
  audit(options?: { readonly limit?: number }): Promise<Audit>;
  plan(options?: { readonly seconds?: number; readonly requests?: number }): Promise<Plan>;
  /** These four wait for their executions, and give how each ended. */
  runStore(
    storeId: StoreId,
    options?: ActionOptions & { readonly period?: string; readonly force?: boolean },
  ): Promise<Outcome>;
  backfill(
    options: ActionOptions & { readonly from: Time; readonly to: Time; readonly force?: boolean },
  ): Promise<Outcome[]>;
  redrive(options?: ActionOptions & { readonly since?: Time }): Promise<Outcome[]>;
  rerun(
    code: string,
    options?: ActionOptions & { readonly dryRun?: boolean },
  ): Promise<RerunPlan & { readonly outcomes: Outcome[] }>;
  skip(storeId: StoreId, options: SkipOptions): Promise<Skipped>;
  resyncAll(options?: ActionOptions & { readonly since?: Time }): Promise<Pick<Resynced, 'job' | 'since'>>;
  pause(options?: ActionOptions): Promise<Paused>;
  resume(options?: ActionOptions & ResumeOptions): Promise<Resumed>;
  stop(options?: ActionOptions): Promise<Stopped>;
}

/** A deploy may change a job's settings under a server that runs for weeks. */
const SETTINGS_MAX_AGE = 5 * MINUTE;

/** Makes a client for the job. Nothing is sent until its first call, so it may be made when a module loads. */
export function connect(jobName: string, options: ConnectOptions = {}): JobClient {
  const { byName, deployed } = jobOpener(jobName, options);
  return {
    requestRun: (storeId) => byName({}, (job) => requestRun(job, storeId)),
    store: (storeId) => byName({}, (job) => readStore(job, storeId)),
    resync: (storeId, how) => byName(how, (job) => resync(job, storeId, sinceIn(how))),
    pauseStore: (storeId, how) =>
      byName(how, (job) => pauseStore(job, storeId, { ...how, until: parsed(how?.until, 'until') })),
    resumeStore: (storeId, how) => byName(how, (job) => resumeStore(job, storeId)),
    erase: (storeId, how) =>
      byName(how, (job) =>
        eraseStore(job, storeId, how).catch((error: unknown) => {
          // Until an app is granted `erase`, the job has no function for it, and an operator uses another.
          if (!isMissing(error)) throw error;
          return deployed(how, (found) => eraseStore(found, storeId, how));
        }),
      ),
    status: (how) => deployed({}, (job) => jobStatus(job, sinceIn(how))),
    failures: (how) =>
      deployed({}, (job) => listFailures(job, { ...how, ...sinceIn(how), unrecorded: true })),
    history: (storeId) => deployed({}, (job) => storeHistory(job, storeId)),
    audit: (how) => deployed({}, (job) => audit(job, how)),
    plan: (how) => deployed({}, (job) => planJob(job, how?.seconds, how?.requests)),
    runStore: (storeId, how) => deployed(how, (job) => runStore(job, storeId, how)),
    backfill: (how) =>
      deployed(how, async (job) => {
        const [from, to] = [parseTime(textOf(how.from), 'from'), parseTimeRange(textOf(how.to), 'to').last];
        const slots = await slotsInRange(job, from, to);
        return backfill(job, slots, { forceBefore: how.force ? job.clock.now() : undefined });
      }),
    redrive: (how) =>
      deployed(how, async (job) => redriveAndWait(job, await findRedriveTargets(job, sinceIn(how)))),
    rerun: (code, how) =>
      deployed(how, async (job) => {
        const plan = await planRerun(job, code);
        return { ...plan, outcomes: how?.dryRun ? [] : await rerun(job, plan) };
      }),
    skip: (storeId, how) => deployed(how, (job) => skipPeriod(job, storeId, how)),
    resyncAll: (how) => deployed(how, (job) => resyncAll(job, sinceIn(how))),
    pause: (how) => deployed(how, pause),
    resume: (how) => deployed(how, (job) => resume(job, how)),
    stop: (how) => deployed(how, stop),
  };
}

/** Does some work on the job, and turns whatever goes wrong into one of the client's two errors. */
type Doing<Job> = <Result>(
  how: ActionOptions | undefined,
  work: (job: Job) => Promise<Result>,
) => Promise<Result>;

/** `byName` needs only the job's name. `deployed` looks the job up first, once for many calls. */
function jobOpener(
  jobName: string,
  { region, profile, local, actor = 'daywheel/client' }: ConnectOptions,
): { byName: Doing<NamedJob>; deployed: Doing<DeployedJob> } {
  if (typeof jobName !== 'string') {
    throw new UsageError("connect needs the job's name, as in connect('sync-products').");
  }
  if (typeof actor !== 'string' || actor.trim() === '') {
    throw new UsageError(
      `actor is ${inspect(actor, { depth: 0 })}. Give a name for whoever acts, or leave it out.`,
    );
  }
  const reach = connector(local, { region, profile });
  const named = async (): Promise<NamedJob> => {
    const name = jobName.trim();
    if (!JOB_NAME.test(name)) {
      throw new UsageError(`No job can be called ${JSON.stringify(name)}. Give the jobName of its StoreJob.`);
    }
    const connection = await reach();
    return { name, connection, clock: connection.clock };
  };
  let known: { connection: Connection; job: Promise<DeployedJob>; at: number } | undefined;
  const open = async (): Promise<DeployedJob> => {
    const connection = await reach();
    // `daywheel dev` takes new settings whenever a file is saved.
    if (known?.connection !== connection || Date.now() - known.at > (local ? SECOND : SETTINGS_MAX_AGE)) {
      known = { connection, job: openJob(connection, jobName), at: Date.now() };
      known.job.catch(() => (known = undefined));
    }
    return known.job;
  };
  const doing =
    <Job extends NamedJob>(find: () => Promise<Job>): Doing<Job> =>
    (how, work) =>
      find()
        .then((job) => work(actingOn(job, { actor, reason: how?.reason })))
        .catch(explained);
  return { byName: doing(named), deployed: doing(open) };
}

function explained(cause: unknown): never {
  if (cause instanceof UsageError || cause instanceof OperationError) throw cause;
  const { message, usage } = explain(cause);
  throw new (usage ? UsageError : OperationError)(message, { cause });
}

async function readStore(job: NamedJob, given: StoreId): Promise<StoreStatus> {
  const facts = await askFront(job, 'store', { storeId: checkStoreId(given) }, 'read the store');
  const { storeId, label, state, cause, running, failedInARow, owes, progress } = facts;
  const dateOf = (text: string | undefined): Date | undefined =>
    text === undefined ? undefined : new Date(text);
  const isHeld = running || state === 'notReached' || state === 'paused' || facts.jobState !== undefined;
  return {
    storeId,
    label,
    state,
    cause,
    running,
    failedInARow,
    owes,
    failing: state === 'failing' || state === 'notReached',
    progress,
    coveredUntil: dateOf(facts.coveredUntil),
    pausedUntil: dateOf(facts.pausedUntil),
    resync: facts.resync && { since: dateOf(facts.resync.since) },
    lastSuccess: dateOf(facts.lastSuccessAt),
    nextRunAt: dateOf(isHeld ? facts.nextRunAt : (facts.requestedAt ?? facts.nextRunAt)),
  };
}

function sinceIn(options: { readonly since?: Time } | undefined): { since: number | undefined } {
  return { since: parsed(options?.since, 'since') };
}

function parsed(time: Time | undefined, name: string): number | undefined {
  return time === undefined ? undefined : parseTime(textOf(time), name);
}

function textOf(time: Time): string {
  return (types.isDate(time) && time.toJSON()) || String(time);
}
