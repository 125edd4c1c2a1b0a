import { promiseHooks } from 'node:v8';

/** An error that nothing awaited or caught. */
export interface StrayError {
  readonly error: unknown;
  /** True when the handler has its task to itself, and the rejected promise was made before it was called. */
  readonly leftOver: boolean;
}

type Listener = (stray: StrayError) => Promise<void>;

const MADE_DURING = Symbol('daywheel.madeDuring');

type MarkedPromise = Promise<unknown> & { [MADE_DURING]?: Listener };

/**
 * Tells every running handler of each stray error in the process. It does not try to name the culprit:
 * AsyncLocalStorage gives the context that rejected a promise on Node 24 and the one that made it on Node 20,
 * and with a client that stores share, either may be another store's.
 */
export class StrayErrors {
  /** Each running handler's listener, and whether the promises that are made meanwhile are marked with it. */
  private readonly listeners = new Map<Listener, boolean>();

  /** @param isWarm Whether the process outlives its tasks, as a Lambda does. It then resumes what earlier stores left running. */
  constructor(private readonly isWarm: boolean = false) {}

  /**
   * Call it just before a handler. It returns a function that ends the listening.
   * @param alone In a pack any error is in doubt, so its promises are spared the marking, which slows them all.
   */
  listen(listener: Listener, alone: boolean): () => void {
    const mark = (promise: MarkedPromise): void => void (promise[MADE_DURING] = listener);
    const stopMarking = this.isWarm && alone ? promiseHooks.onInit(mark) : undefined;
    this.listeners.set(listener, stopMarking !== undefined);
    return () => {
      stopMarking?.();
      this.listeners.delete(listener);
    };
  }

  /** Resolves once every running handler has taken back the checkpoints that the error puts in doubt. */
  async report(error: unknown, promise?: MarkedPromise): Promise<void> {
    const tell = ([listener, marks]: [Listener, boolean]): Promise<void> =>
      listener({ error, leftOver: marks && promise !== undefined && promise[MADE_DURING] !== listener });
    await Promise.all(Array.from(this.listeners, tell));
  }
}
