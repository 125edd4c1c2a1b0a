import type { Clock } from '../../workflows/schedule/index.ts';

/** The next stretch may well be longer than any so far. */
const CAUTION = 1.5;

/** Judges whether there is time for more work, by the longest stretch between two safe places so far. */
export class Pace {
  /** When handlers are told to stop, which leaves time to write their outcomes. */
  readonly stopAt: number;
  private longest = 0;

  /** @param turnEnds From this time on the task takes no further step, though one that has begun has until `stopAt`. */
  constructor(
    private readonly clock: Clock,
    deadline: number,
    timeout: number,
    private readonly turnEnds: number = Infinity,
  ) {
    this.stopAt = deadline - Math.min(10_000, timeout / 5);
  }

  /** Starts timing a store. Call the function that it returns at each safe place, the store's end included. */
  startStretches(): () => void {
    let start = this.clock.now();
    return () => {
      this.longest = Math.max(this.longest, this.clock.now() - start);
      start = this.clock.now();
    };
  }

  hasTime(): boolean {
    return this.clock.now() < this.turnEnds && this.clock.now() + this.longest * CAUTION < this.stopAt;
  }
}
