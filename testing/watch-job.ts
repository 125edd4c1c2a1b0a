import { stepsOf, storeProgress } from '../tasks/for-testing.ts';
import type { Job, RunContext, RunProgress } from '../workflows/job/index.ts';

/** A job, and what its handler has done so far. */
export interface Watched {
  readonly job: Job;
  calls: number;
  /** The ledger drops a run's progress when it finishes, and a test may still want to see it. */
  progress?: RunProgress | undefined;
}

/** The same job, counting the calls of its handler and telling of each checkpoint before the task sees it. */
export function watchJob(job: Job, onCheckpoint: (count: number) => void): Watched {
  let checkpoints = 0;
  const watch = (returned: unknown): unknown => {
    const steps = stepsOf(returned);
    if (!steps) return returned;
    const next = async (): Promise<IteratorResult<unknown>> => {
      const step = await steps.next();
      if (step.done) return { done: true, value: watch(await step.value) };
      if (step.value !== undefined && step.value !== null) onCheckpoint(++checkpoints);
      return step;
    };
    return { next, return: () => steps.return?.(undefined) };
  };
  const run = async (context: RunContext): Promise<unknown> => {
    watched.calls++;
    const progress = (given: RunProgress): void => {
      watched.progress = { ...watched.progress, ...storeProgress(given).progress };
      context.progress(given);
    };
    // A copy would read `signal`, which the task takes for the handler's own doing.
    const get = (target: RunContext, key: string | symbol): unknown =>
      key === 'progress' ? progress : Reflect.get(target, key);
    return watch(await job.run(new Proxy(context, { get })));
  };
  const watched: Watched = { job: { ...job, run }, calls: 0 };
  return watched;
}
