import { paginateGetExecutionHistory, type HistoryEvent, type SFNClient } from '@aws-sdk/client-sfn';
import type { RoundState } from '../../tasks/for-client.ts';

/** How the latest visit to a state went. `caught` failed, and a Catch took over. */
export interface Visited {
  readonly status: 'running' | 'succeeded' | 'caught' | 'failed';
  readonly visits: number;
}

/** The way that an execution took through its state machine. */
export interface Path {
  /** By name. A state that was never entered is absent. */
  readonly states: Record<string, Visited>;
  readonly transitions: (readonly [from: string, to: string])[];
}

/** One pass, as the history tells it. Times are epoch milliseconds. */
export interface Pass {
  /** From 1, and one more with each redrive. */
  readonly round: number;
  /** This and the counts are absent if the round ended outside any pass, in the state `endedIn`. */
  readonly number?: number | undefined;
  readonly endedIn?: string | undefined;
  /** It is the rest of a pass that an abort cut off. */
  readonly resumed?: true | undefined;
  readonly startedAt: number;
  /** How many stores had finished before it, and how many it runs. */
  readonly done?: number | undefined;
  readonly due?: number | undefined;
  readonly children?: number | undefined;
  /** Whether any store failed for good in it. Of a round's last pass only the slot's summary tells. */
  readonly failedStores?: boolean | undefined;
  readonly mapRunArn?: string | undefined;
  readonly end?: { readonly at: number; readonly waitSeconds?: number; readonly error?: string } | undefined;
}

const BAD_ENDINGS = /^Execution(Failed|Aborted|TimedOut)$/;

/** Follows one execution. Each read fetches only the events that are new, since a history may hold 25,000. */
export class Trace {
  readonly passes: Pass[] = [];
  /** The ID of the latest event that was read. */
  position = 0;
  /** The output of the latest task that succeeded. */
  latest: Partial<RoundState> = {};
  private round = 1;
  private readonly states = new Map<string, Visited>();
  private readonly transitions = new Map<string, readonly [string, string]>();
  private current = { name: '', enteredAt: 0, threw: false };

  constructor(
    private readonly sfn: SFNClient,
    readonly executionArn: string,
  ) {}

  get path(): Path {
    return { states: Object.fromEntries(this.states), transitions: [...this.transitions.values()] };
  }

  async read(): Promise<this> {
    const known = this.position;
    const pages = paginateGetExecutionHistory(
      { client: this.sfn, pageSize: known === 0 ? 1000 : 100 },
      { executionArn: this.executionArn, reverseOrder: true },
    );
    const newestFirst: HistoryEvent[] = [];
    for await (const { events = [] } of pages) {
      newestFirst.push(...events);
      if (events.some(({ id = 0 }) => id <= known)) break;
    }
    for (const event of newestFirst.reverse()) if ((event.id ?? 0) > this.position) this.add(event);
    return this;
  }

  private add(event: HistoryEvent): void {
    const { id = 0, type = '', stateEnteredEventDetails: entered, stateExitedEventDetails: exited } = event;
    const at = event.timestamp?.getTime() ?? 0;
    this.position = id;
    if (entered?.name) {
      const transition = [this.current.name, entered.name] as const;
      if (this.current.name) this.transitions.set(JSON.stringify(transition), transition);
      this.current = { name: entered.name, enteredAt: at, threw: false };
      this.mark('running', 1);
    } else if (exited) {
      this.mark(this.current.threw ? 'caught' : 'succeeded');
      if (type === 'TaskStateExited') {
        this.noteProgress(JSON.parse(exited.output ?? '{}') as RoundState | null, at);
      }
    } else if (/^Task\w*(Failed|TimedOut|Succeeded)$/.test(type)) {
      this.current.threw = type !== 'TaskSucceeded';
    } else if (type === 'MapRunStarted') {
      this.amendPass({ mapRunArn: event.mapRunStartedEventDetails?.mapRunArn });
    } else if (BAD_ENDINGS.test(type)) {
      this.mark('failed');
      this.noteBadEnd(at, event.executionFailedEventDetails?.error ?? type.replace('Execution', ''));
    } else if (type === 'ExecutionRedriven') {
      // The state that failed runs again with no event for entering it.
      this.mark('running', 1);
      this.current = { ...this.current, enteredAt: at, threw: false };
      this.round++;
    } else if (type === 'MapRunRedriven') {
      const cutOff = this.passes.at(-1);
      this.passes.push({ ...cutOff, round: this.round, resumed: true, startedAt: at, end: undefined });
    }
  }

  private mark(status: Visited['status'], entries = 0): void {
    const { name } = this.current;
    if (name) this.states.set(name, { status, visits: (this.states.get(name)?.visits ?? 0) + entries });
  }

  /** Select bucket's output begins a pass, and that of Review results ends it. */
  private noteProgress(output: Partial<RoundState> | null, at: number): void {
    const failedBefore = this.latest.published?.failed ?? 0;
    const { next, pass, waitSeconds, succeeded = 0, skipped = 0, published } = (this.latest = output ?? {});
    if (!pass) return;
    if (next !== 'run' && next !== 'review') {
      return this.amendPass({
        end: { at, waitSeconds },
        failedStores: (published?.failed ?? 0) > failedBefore,
      });
    }
    const { number, due, children } = pass;
    this.passes.push({
      round: this.round,
      number,
      startedAt: this.current.enteredAt,
      done: succeeded + skipped,
      due,
      children,
    });
  }

  private noteBadEnd(at: number, error: string): void {
    const { name: endedIn, enteredAt: startedAt } = this.current;
    if (this.passes.at(-1)?.end || this.passes.length === 0) {
      this.passes.push({ round: this.round, endedIn, startedAt });
    }
    this.amendPass({ end: { at, error } });
  }

  private amendPass(change: Partial<Pass>): void {
    const pass = this.passes.at(-1);
    if (pass && !pass.end) this.passes[this.passes.length - 1] = { ...pass, ...change };
  }
}
