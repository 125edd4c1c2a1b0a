import { hash } from 'node:crypto';
import type { Checkpoint } from '../../ledger/store/for-tasks.ts';
import type { RunProgress } from '../../workflows/job/index.ts';
import type { Clock } from '../../workflows/schedule/index.ts';

/** Short runs cost two writes. Longer ones also save their checkpoint and progress this often, in case of a crash. */
const SAVE_INTERVAL = 10_000;

/** A cursor that equals one of the last so many is no progress. */
const CURSORS_REMEMBERED = 8;

/** How far a call of the handler has come. */
export interface Reached {
  /** Where the next call should start. */
  readonly checkpoint: Checkpoint | undefined;
  /** Whether this call has reached a cursor that is new. */
  readonly isFurther: boolean;
  readonly progress: RunProgress | undefined;
}

/** The checkpoints and the progress of one call of a handler. */
export class Checkpoints {
  reached: Reached;
  private savedAt: number;
  private saving: Promise<void> | undefined;
  private discarding: Promise<void> | undefined;
  private cancelTimer: (() => void) | undefined;
  private isClosed = false;

  /**
   * @param start Where this call started.
   * @param write Writes to the ledger. It must not throw.
   */
  constructor(
    private readonly clock: Clock,
    private readonly scope: Omit<Checkpoint, 'json' | 'at' | 'seen'>,
    private readonly start: Reached,
    private readonly write: (reached: Reached) => Promise<void>,
  ) {
    this.reached = start;
    this.savedAt = clock.now();
  }

  async add(json: string): Promise<void> {
    const { checkpoint, isFurther, progress } = this.reached;
    const recent = checkpoint?.seen?.split(' ') ?? (checkpoint ? [shortHash(checkpoint.json)] : []);
    const own = shortHash(json);
    const seen = [...recent, own].slice(-CURSORS_REMEMBERED).join(' ');
    const at = this.clock.now();
    this.reached = {
      checkpoint: { ...this.scope, json, at, seen },
      isFurther: isFurther || !recent.includes(own),
      progress,
    };
    if (at - this.savedAt >= SAVE_INTERVAL) await this.save();
  }

  /** A handler need not yield after it has told its progress, so a timer saves that. */
  report(progress: RunProgress): void {
    if (this.isClosed) return;
    this.reached = { ...this.reached, progress: { ...this.reached.progress, ...progress } };
    this.cancelTimer ??= this.clock.after(
      this.savedAt + SAVE_INTERVAL - this.clock.now(),
      () => void this.save(),
    );
  }

  /** Goes back to where the call started. A saved checkpoint is undone at once, since the task may die next. */
  async discard(): Promise<void> {
    this.reached = this.start;
    await (this.discarding ??= this.saving && this.save());
  }

  /** Waits for the last write, and makes no more. */
  async close(): Promise<void> {
    this.isClosed = true;
    this.cancelTimer?.();
    await this.saving;
  }

  /** The writes go one after another, each with what has been reached when its turn comes. */
  private save(): Promise<void> {
    this.cancelTimer?.();
    this.cancelTimer = undefined;
    this.savedAt = this.clock.now();
    return (this.saving = Promise.resolve(this.saving).then(() => this.write(this.reached)));
  }
}

function shortHash(json: string): string {
  return hash('md5', json, 'base64url').slice(0, 8);
}
