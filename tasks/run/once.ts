import { inspect, types } from 'node:util';
import { rewriteStepResults, type RunPeriod } from '../../ledger/store/for-tasks.ts';
import { runStep } from '../../ledger/store/run-step.ts';
import type { Ledger } from '../../ledger/table/index.ts';
import { PermanentFailure } from '../../workflows/job/index.ts';
import { redactField } from '../../workflows/secrets/index.ts';
import { describeError } from '../shared/error-info.ts';
import type { Log } from './task.ts';

const MAX_RESULT_BYTES = 65_536;

/** Stands for a part of a saved result that held a secret, while the result is read back. */
const SECRET = Symbol('secret');

/** What is saved of a step: its result, or why that could not be kept. */
interface Saved {
  readonly value?: unknown;
  readonly dropped?: string;
}

/** The `once` of one call of a handler. */
export class OnceSteps {
  private readonly begun = new Map<string, Promise<unknown>>();
  /** The text in the ledger of each step that has returned, by its name. */
  private readonly texts = new Map<string, string>();
  /** Whether the handler has called `once`. */
  used = false;

  constructor(
    private readonly ledger: Ledger,
    private readonly run: { readonly storeId: string; readonly period: RunPeriod },
    private readonly log: Log,
  ) {}

  readonly once = async <Result>(name: string, step: () => Result | PromiseLike<Result>): Promise<Result> => {
    if (typeof name !== 'string' || name.trim() === '' || typeof step !== 'function') {
      throw new PermanentFailure(
        `once got ${inspect(name, { depth: 0 })} and ${inspect(step, { depth: 0 })}. ` +
          "Give it a name and a function, as in once('charge', () => charge(account)).",
      );
    }
    this.used = true;
    // The ledger cannot tell two calls under one lease apart, so they share one step here.
    const running = this.begun.get(name) ?? this.take(name, step);
    this.begun.set(name, running);
    try {
      return (await running) as Result;
    } catch (error) {
      if (this.begun.get(name) === running) this.begun.delete(name);
      throw error;
    }
  };

  /**
   * A handler can only call `hide` on a step's result once that is saved, so this takes such secrets out of the ledger again.
   * Call it when the handler has ended, under the store's lease. It never throws.
   */
  async finish(): Promise<void> {
    try {
      const leaking = [...this.texts].filter(([, text]) => withoutSecrets(text) !== text);
      if (leaking.length === 0) return;
      // A handler that did not wait for its step may have left the write under way.
      await Promise.allSettled(leaking.flatMap(([name]) => this.begun.get(name) ?? []));
      await rewriteStepResults(this.ledger, this.run.storeId, this.run.period, withoutSecrets);
    } catch (error) {
      this.log().warn("Could not remove a secret from a step's result", { error: describeError(error) });
    }
  }

  private async take(name: string, step: () => unknown): Promise<unknown> {
    let own: PromiseSettledResult<unknown> | undefined;
    const call = async (): Promise<string> => {
      [own] = await Promise.allSettled([Promise.resolve().then(step)]);
      if (own.status === 'rejected') throw new Error('The step failed.');
      const saved = toText(own.value);
      this.texts.set(name, saved);
      return saved;
    };
    const text = await runStep(this.ledger, { ...this.run, name }, call).catch((error: unknown) => {
      if (!own) throw error;
      // Powertools wraps what is not an Error, and the handler should get the very thing that its step threw.
      if (own.status === 'rejected') throw own.reason;
      // Failing now would make the next attempt repeat the step, while going on may finish the run.
      this.log().warn('Could not save a step', { step: name, error: describeError(error) });
      return '';
    });
    if (own?.status === 'fulfilled') return own.value;
    this.texts.set(name, text);
    const { value, dropped } = JSON.parse(text, (_key, part: unknown) => revive(part, name)) as Saved;
    if (dropped) {
      this.log().warn('A step has run before, but its result was not kept', { step: name, why: dropped });
    }
    return value;
  }
}

/** Never throws: the step has had its effect, and must not run again for the sake of its result. */
function toText(value: unknown): string {
  let dropped: string;
  try {
    if (redactField('', value, 'result') !== value) {
      return JSON.stringify({ dropped: 'The result held a secret.' });
    }
    const text = JSON.stringify({ value } satisfies Saved, tagged);
    if (Buffer.byteLength(text) <= MAX_RESULT_BYTES) return text;
    dropped = `The result had more than ${MAX_RESULT_BYTES} bytes.`;
  } catch (error) {
    dropped = `The result was not JSON: ${describeError(error).message.slice(0, 200)}`;
  }
  return JSON.stringify({ dropped } satisfies Saved);
}

/** A saved text as it would be saved now, with the secrets that have become known since. */
function withoutSecrets(text: string): string {
  const { value } = JSON.parse(text) as Saved;
  return value === undefined ? text : toText(value);
}

/** A database's rows are full of dates and bigints, and a later attempt must get them back as what they were. */
function tagged(this: Record<string, unknown>, key: string, converted: unknown): unknown {
  if (types.isDate(this[key])) return { $date: converted };
  if (typeof converted === 'bigint') return { $bigint: String(converted) };
  return redactField(key, converted, 'result') === converted ? converted : { $secret: true };
}

function revive(value: unknown, step: string): unknown {
  if (typeof value !== 'object' || value === null) return value;
  for (const [key, part] of Object.entries(value)) {
    if (part === SECRET) Object.defineProperty(value, key, { get: () => refuseSecret(step, key) });
  }
  if (Object.keys(value).length !== 1) return value;
  const { $date, $bigint, $secret } = value as Record<string, unknown>;
  if ($secret === true) return SECRET;
  if (typeof $date === 'string') return new Date($date);
  return typeof $bigint === 'string' && /^-?\d+$/.test($bigint) ? BigInt($bigint) : value;
}

/** The rest of the result can be used, but a handler must not go on with a stand-in for the secret. */
function refuseSecret(step: string, key: string): never {
  throw new PermanentFailure(
    `The result of the step ${JSON.stringify(step)} had a secret in ${JSON.stringify(key)}, which the ledger does not keep. ` +
      'Use the secret inside that step, or read it again outside once.',
  );
}
