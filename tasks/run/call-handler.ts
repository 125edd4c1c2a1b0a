import {
  NeedsAction,
  PermanentFailure,
  RetryAfter,
  SkipStore,
  type RunContext,
} from '../../workflows/job/index.ts';
import { asMissingCode } from '../shared/missing-code.ts';
import { callAround } from './call-around.ts';
import type { Checkpoints } from './checkpoints.ts';
import { resultOf, stepsOf, type Steps } from './returned-work.ts';
import { storeCheckpoint } from './stored-values.ts';
import type { StrayError } from './stray-errors.ts';
import type { Log, Task } from './task.ts';
import { Throttles } from './throttles.ts';

/** How a call of the handler ended. */
export type HandlerResult =
  | { readonly kind: 'succeeded'; readonly result: unknown }
  | { readonly kind: 'skipped'; readonly reason: string }
  | { readonly kind: 'needsAction'; readonly error: NeedsAction }
  | { readonly kind: 'threw'; readonly error: unknown; readonly permanent: boolean }
  | { readonly kind: 'retryAfter'; readonly ms: number }
  | { readonly kind: 'checkpoint' }
  /** `hadFullTime` is false if it shared its task, or if other stores kept it from the rate limit's turns. */
  | { readonly kind: 'timedOut'; readonly hadFullTime: boolean }
  /** A stray error came while it ran in a pack, or after an earlier period. That may or may not have been its own. */
  | { readonly kind: 'suspected' }
  /** The rate limit had no room for another store. */
  | { readonly kind: 'turnedAway' };

/** One call of a job's `run`. */
export interface Call {
  readonly task: Task;
  readonly turns: Throttles;
  /** Whether someone wants the run to stop at its next checkpoint. */
  readonly isToStop: () => boolean;
  readonly checkpoints: Pick<Checkpoints, 'add' | 'discard'>;
  /** Whether it has had its task to itself: no other store shares it, and no earlier period has run in it. */
  readonly alone: boolean;
  /** When the signal aborts. */
  readonly stopAt: number;
  readonly log: Log;
  readonly context: Omit<RunContext, 'signal' | 'throttle' | 'logger'>;
}

/** Never throws, and never returns while the handler is running: Lambda would thaw that work in a later invocation. */
export function callHandler(call: Call): Promise<HandlerResult> {
  return new HandlerCall(call).run();
}

class HandlerCall {
  private readonly stop = new AbortController();
  private tookSignal = false;
  private timedOut = false;
  private stray: StrayError | undefined;

  constructor(private readonly call: Call) {}

  async run(): Promise<HandlerResult> {
    const { task, context, stopAt, turns, checkpoints, log } = this.call;
    const { clock, strays, settings } = task.services;
    const cancelTimeout = clock.after(stopAt - clock.now(), () => {
      this.timedOut = true;
      this.abort(new DOMException('The store is out of time in this invocation.', 'TimeoutError'));
    });
    const stopListening = strays.listen((stray) => this.hear(stray), this.call.alone);

    const { storeId, label, period, attempt } = context;
    const about = { kind: 'run', job: settings.jobName, storeId, label, period, attempt } as const;
    const own = await callAround(task.job, about, log, () => this.drive()).catch(resultOfError);
    cancelTimeout();
    turns.close();
    // Node reports an unhandled rejection only after the current turn.
    await clock.sleep(0);
    stopListening();
    if (this.stray) await checkpoints.discard();
    return this.judge(own);
  }

  /** Whether the handler may have left work undone because it was told to stop, whatever it then returns or yields. */
  private get cutShort(): boolean {
    // A handler that never took the signal cannot have obeyed it, so what it finishes late is still finished.
    return (this.timedOut && this.tookSignal) || this.call.turns.refused || this.stray !== undefined;
  }

  private abort(reason: unknown): void {
    this.stop.abort(reason);
    this.call.turns.refuse();
  }

  private async hear(stray: StrayError): Promise<void> {
    if (stray.leftOver) return;
    // An error that follows the timeout is most likely the abort itself, and the timeout says more.
    this.stray ??= this.timedOut ? { ...stray, error: this.stop.signal.reason } : stray;
    this.abort(stray.error);
    // The write that failed may have begun before any of this call's checkpoints.
    await this.call.checkpoints.discard();
  }

  /** Weighs what the handler says of itself against what happened around it. */
  private judge(own: HandlerResult): HandlerResult {
    const { alone, turns } = this.call;
    const timedOut = { kind: 'timedOut', hadFullTime: alone && !turns.wasHeldUp } as const;
    if (this.stray && !alone) return { kind: 'suspected' };
    if (this.stray && !this.isTimeout(this.stray.error)) return resultOfError(this.stray.error);
    if (turns.mistake) return resultOfError(turns.mistake);
    if (turns.turnedAway) return { kind: 'turnedAway' };
    if (turns.refused || this.stray) return timedOut;
    if (own.kind === 'threw') return this.timedOut && !own.permanent ? timedOut : own;
    return this.cutShort && own.kind !== 'retryAfter' && own.kind !== 'needsAction' ? timedOut : own;
  }

  private isTimeout(error: unknown): boolean {
    return this.timedOut && error === this.stop.signal.reason;
  }

  private async drive(): Promise<HandlerResult> {
    const { task, turns } = this.call;
    const endStretch = task.pace.startStretches();
    try {
      let returned: unknown = await task.job.run(this.context());
      // A generator may end by returning another, whose work is then still to do.
      for (let steps = stepsOf(returned); steps; steps = stepsOf(returned)) {
        const last = await this.takeSteps(steps, endStretch);
        if (!last.done) return { kind: 'checkpoint' };
        returned = await last.value;
      }
      const result = await resultOf(returned);
      if (!turns.isWaiting) return { kind: 'succeeded', result };
      await this.call.checkpoints.discard();
      throw new Error('run returned while a throttle() was still waiting. Await everything that it starts.');
    } finally {
      endStretch();
    }
  }

  /** Returns the last step, which is not `done` if the work stopped at a checkpoint. */
  private async takeSteps(steps: Steps, endStretch: () => void): Promise<IteratorResult<unknown, unknown>> {
    const { checkpoints, task } = this.call;
    try {
      for (;;) {
        const step = await steps.next();
        if (step.done || this.cutShort) return step;
        // Resuming from no cursor would start the store again from the top.
        if (step.value === undefined || step.value === null) continue;
        await checkpoints.add(storeCheckpoint(step.value));
        endStretch();
        if (this.stop.signal.aborted || !task.pace.hasTime() || this.call.isToStop()) return step;
      }
    } finally {
      await this.close(steps);
    }
  }

  /** Runs the generator's `finally`. If that fails to flush or commit, any step of this call may be lost. */
  private async close(steps: Steps): Promise<void> {
    try {
      await steps.return?.(undefined);
    } catch (error) {
      await this.call.checkpoints.discard();
      throw error;
    }
  }

  private context(): RunContext {
    const takeSignal = (): AbortSignal => {
      this.tookSignal = true;
      return this.stop.signal;
    };
    const { context, turns, log } = this.call;
    return {
      ...context,
      throttle: turns.take,
      get logger(): RunContext['logger'] {
        return log();
      },
      get signal(): AbortSignal {
        return takeSignal();
      },
    };
  }
}

function resultOfError(error: unknown): HandlerResult {
  if (error instanceof SkipStore) return { kind: 'skipped', reason: error.message };
  if (error instanceof RetryAfter) return { kind: 'retryAfter', ms: Math.ceil(error.seconds * 1000) };
  if (error instanceof NeedsAction) return { kind: 'needsAction', error };
  const missing = asMissingCode(error);
  if (missing) return { kind: 'threw', error: missing, permanent: true };
  return { kind: 'threw', error, permanent: error instanceof PermanentFailure };
}
