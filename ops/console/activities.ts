import { refuseIfPaused, type Outcome, type Queueing } from '../../client/actions/index.ts';
import type { DeployedJob } from '../../client/aws/index.ts';
import { OperationError } from '../../client/errors.ts';
import { fateOf } from '../sentences.ts';
import { messageOf } from './refusal.ts';

/** Executions that someone must start a few at a time, and wait for. */
export interface Work {
  /** As in "Redrive". */
  readonly title: string;
  /** How many executions it needs. */
  readonly total: number;
  readonly run: (queueing: Queueing) => Promise<unknown>;
}

/** How some work is getting on. */
export interface Activity extends Omit<Work, 'run'> {
  readonly id: number;
  /** Who asked for it. */
  readonly actor: string;
  /** How many of its executions have ended, and how many of those ended red. */
  ended: number;
  red: number;
  /** How many runs it left as they were, since they had expired. */
  expired: number;
  state: 'running' | 'done' | 'cancelled' | 'paused' | 'failed';
  /** What became of the store, if it ran only one. */
  fate?: string | undefined;
  /** Why it could not go on, or else why the first of its red executions ended so. */
  problem?: string | undefined;
}

interface Entry {
  readonly job: string;
  readonly key: string;
  readonly activity: Activity;
  readonly cancel: AbortController;
}

const MAX_KEPT = 50;

/** Runs long actions in this process. When that ends, what has started goes on and nothing more starts. */
export class Activities {
  private entries: Entry[] = [];
  private lastId = 0;

  /**
   * @param request.key Says what work it is. While work with that key is running, no more is started.
   * @param request.onChange Is called whenever one of its executions has ended.
   */
  start(
    job: DeployedJob,
    { title, total, run }: Work,
    { key, actor, onChange }: { key: string; actor: string; onChange: () => void },
  ): Activity {
    const same = this.entries.find((entry) => entry.job === job.name && entry.key === key);
    if (same?.activity.state === 'running') return same.activity;
    const activity: Activity = {
      id: ++this.lastId,
      title,
      total,
      actor,
      ended: 0,
      red: 0,
      expired: 0,
      state: 'running',
    };
    const cancel = new AbortController();
    this.entries = [{ job: job.name, key, activity, cancel }, ...this.entries].filter(
      (entry, index) => entry !== same && (index < MAX_KEPT || entry.activity.state === 'running'),
    );
    const onOutcome = (outcome: Outcome): void => {
      const { state, error, failures, storeId } = outcome;
      activity.ended++;
      activity.expired += outcome.expired ?? 0;
      if (state === 'red') activity.red++;
      activity.problem ??= failures ?? error?.message;
      if (total === 1 && storeId !== undefined) activity.fate = fateOf(outcome);
      onChange();
    };
    void run({ signal: cancel.signal, onOutcome })
      .then<Partial<Activity>, Partial<Activity>>(
        () => ({ state: 'done' }),
        (error: unknown) => (cancel.signal.aborted ? { state: 'cancelled' } : whyCutShort(job, error)),
      )
      .then((ending) => Object.assign(activity, ending))
      .finally(onChange);
    return activity;
  }

  /** Those that are running or that nobody has dismissed, newest first. */
  of(job: string): Activity[] {
    return this.entries.filter((entry) => entry.job === job).map(({ activity }) => activity);
  }

  /** Starts none of the activity's remaining executions. */
  cancel(job: string, id: number | undefined): void {
    const entry = this.entries.find((one) => one.job === job && one.activity.id === id);
    if (!entry) throw new OperationError('That action has ended already.');
    entry.cancel.abort();
  }

  /** @param job The default is every job. */
  cancelAll(job?: string): void {
    for (const entry of this.entries) if (job === undefined || entry.job === job) entry.cancel.abort();
  }

  dismiss(job: string, id: number | undefined): void {
    this.forget(job, (activity) => activity.id === id && activity.state !== 'running');
  }

  /** Once the job has been resumed, a note that a pause cut something short would read as if it were still paused. */
  forgetPause(job: string): void {
    this.forget(job, ({ state }) => state === 'paused');
  }

  private forget(job: string, matches: (activity: Activity) => boolean): void {
    this.entries = this.entries.filter((entry) => entry.job !== job || !matches(entry.activity));
  }
}

/** A pause has no error class of its own, so the job is asked whether it refuses work in the same words. */
async function whyCutShort(job: DeployedJob, error: unknown): Promise<Partial<Activity>> {
  const problem = messageOf(error);
  const refusal = await refuseIfPaused(job).catch(messageOf);
  return error instanceof OperationError && refusal === problem
    ? { state: 'paused' }
    : { state: 'failed', problem };
}
