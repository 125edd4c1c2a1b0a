import { readHistory } from '../../ledger/store/read-record.ts';
import { runIn } from '../../ledger/store/record.ts';
import { roundKey, type Redo } from '../../ledger/store/round.ts';
import { runState } from '../../ledger/store/run-state.ts';
import { usageIn } from '../../ledger/store/run.ts';
import { defaultSettings } from '../../workflows/job/settings.ts';
import { DAY, MINUTE, periodOf, slotAt } from '../../workflows/schedule/slots.ts';
import type { Invocation } from '../simulation/world/invocation.ts';
import { World, type WorldOptions } from '../simulation/world/world.ts';

export const TODAY = Date.parse('2027-01-04T00:00:00Z');

/** A round of the named execution. With one bucket, its slot is the whole of a day counted from today. */
export function roundOf(
  arn: string,
  { day = 0, redriveCount = 0, redo = undefined as Redo | undefined } = {},
) {
  const slot = slotAt(TODAY + day * DAY, { every: DAY, buckets: 1 });
  return { key: roundKey(arn, redriveCount), redriveCount, slot, redo, arn };
}

export const FIRST = roundOf('first');
export const RIVAL = roundOf('rival');

/** Calls single tasks in any order a test likes, with no state machine to keep them in line. */
export class Bench extends World {
  /** What the handler was given, call by call. */
  readonly calls: Parameters<World['run']>[0][] = [];
  handler: World['run'];

  constructor({ run = () => {}, settings, ...options }: WorldOptions = {}) {
    super({ stores: ['a'], ...options, settings: { buckets: 1, timeout: MINUTE, ...settings } });
    this.handler = run;
    this.run = (context, invocation) => {
      this.calls.push(context);
      return this.handler(context, invocation);
    };
  }

  start(round = FIRST, storeIds = ['a'], timeout?: number) {
    return this.launch('run', { storeIds, details: {}, round, child: 'child' }, timeout);
  }

  /** Lets time pass until the task has ended, and returns its result or its error. */
  async end(invocation: Invocation) {
    await this.clock.run({ done: () => invocation.over });
    return JSON.parse((await invocation.reply).payload);
  }

  task(round = FIRST, storeIds = ['a']) {
    return this.end(this.start(round, storeIds));
  }

  /** The round's first Select, or with `state` a later one. */
  select(
    round = FIRST,
    state: object = { scope: 'wholeSlot', slot: round.slot, unattended: false, redo: round.redo },
  ) {
    return this.end(this.step('select', round, state));
  }

  review(round: typeof FIRST, state: object) {
    return this.end(this.step('review', round, state));
  }

  /** What the child does after Run stores has failed with `error`. */
  recordFailure(error: { errorType: string }, round = FIRST, storeIds = ['a']) {
    const failure = { Error: error.errorType, Cause: JSON.stringify(error) };
    return this.end(this.step('recordFailure', round, { storeIds, details: {}, round, failure }));
  }

  step(action: string, { arn, redriveCount }: typeof FIRST, state: object) {
    const startTime = new Date(this.clock.now()).toISOString();
    return this.launch(action === 'select' ? 'select' : 'control', {
      action,
      state,
      execution: { arn, startTime, redriveCount, stateMachineArn: 'daywheel-sync', format: 3 },
    });
  }

  wait(ms: number) {
    return this.clock.run({ time: this.clock.now() + ms });
  }

  async record(storeId = 'a') {
    return (await readHistory(this.direct, storeId)).record;
  }

  /** The store's run in the round's period, with its status as a reader sees it. */
  async item(round = FIRST, storeId = 'a') {
    const [record, period] = [await this.record(storeId), periodOf(round.slot)];
    const [run, state] = [runIn(record, period), runState(record, period)];
    return state === 'running' ? { ...run, status: state } : run;
  }

  async attempts(round = FIRST, storeId = 'a') {
    return usageIn(runIn(await this.record(storeId), periodOf(round.slot)), round).attempts;
  }

  /** Gives the next sending of an operation this fate. */
  once(operation: string, fate: ReturnType<NonNullable<World['faults']['request']>>, sortKey = '') {
    this.faults.request = (sent, input) => {
      if (sent !== operation || !((input.Item ?? input.Key)?.sk.S ?? '').startsWith(sortKey)) {
        return undefined;
      }
      this.faults.request = undefined;
      return fate;
    };
  }
}

export const MAX_ATTEMPTS = defaultSettings('sync').retry.maxAttempts;

export function throwing(error: Error) {
  return () => Promise.reject(error);
}

export function taking(ms: number, result?: unknown) {
  return (_, invocation: Invocation) => invocation.sleep(ms).then(() => result);
}

export const dying = (_, invocation: Invocation) => invocation.exit();
