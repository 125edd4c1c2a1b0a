import { inspect } from 'node:util';
import type { StoredResult } from '../../ledger/store/for-tasks.ts';
import { PermanentFailure, type RunProgress } from '../../workflows/job/index.ts';
import { redactField, safeText } from '../../workflows/secrets/index.ts';
import { showValue } from '../../workflows/sources/index.ts';
import { describeError } from '../shared/error-info.ts';

/** A result is shown with each run, so it stays small. */
const MAX_RESULT_BYTES = 4096;
const MAX_CHECKPOINT_BYTES = 16_384;
const MAX_NOTE_LENGTH = 200;

/** Never throws: the work has succeeded, and must not run again for the sake of its return value. */
export function storeResult(value: unknown): StoredResult | undefined {
  if (value === undefined) return undefined;
  try {
    const result: string | undefined = JSON.stringify(value, (key, part: unknown) =>
      typeof part === 'bigint' ? String(part) : redactField(key, part, 'result'),
    );
    if (result === undefined) return { dropped: `The result was a ${typeof value}, which is not JSON.` };
    const bytes = Buffer.byteLength(result);
    if (bytes <= MAX_RESULT_BYTES) return { json: result };
    return { dropped: `The result had ${bytes} bytes, and the ledger keeps at most ${MAX_RESULT_BYTES}.` };
  } catch (error) {
    return { dropped: `The result was not JSON: ${describeError(error).message.slice(0, 200)}` };
  }
}

/**
 * Checked at every yield, not only when stopping, so that a wrong checkpoint shows on the smallest store.
 * It must come back exactly as it was given, so nothing in it is converted or hidden.
 */
export function storeCheckpoint(value: unknown): string {
  let json: string;
  try {
    json = JSON.stringify(value, onlyJson);
  } catch (error) {
    return refuse(
      `is not JSON: ${describeError(error).message}. Yield strings, numbers, arrays and plain objects.`,
    );
  }
  const bytes = Buffer.byteLength(json);
  if (bytes > MAX_CHECKPOINT_BYTES) {
    refuse(`has ${bytes} bytes, and the limit is ${MAX_CHECKPOINT_BYTES}. Yield a cursor, not the data.`);
  }
  JSON.parse(json, refuseSecret);
  return json;
}

/** The fields of a call of `progress` that can be kept, and what is wrong with the others. It never throws. */
export function storeProgress(given: unknown): { progress: RunProgress; mistakes: string[] } {
  const progress: { -readonly [Field in keyof RunProgress]: RunProgress[Field] } = {};
  const mistakes: string[] = [];
  try {
    const { done, total, note } = given as Record<keyof RunProgress, unknown>;
    if (typeof given !== 'object') throw new TypeError();
    for (const [field, value] of [
      ['done', done],
      ['total', total],
    ] as const) {
      const count = typeof value === 'bigint' ? Number(value) : value;
      if (typeof count === 'number' && count >= 0 && count <= Number.MAX_SAFE_INTEGER) {
        progress[field] = Math.min(Math.round(count * 1e6) / 1e6, Number.MAX_SAFE_INTEGER);
      } else if (value !== undefined && value !== null) {
        mistakes.push(`${field} is ${showValue(value)}. Give a number from 0 up.`);
      }
    }
    if (typeof note === 'string') progress.note = safeText(note, MAX_NOTE_LENGTH);
    else if (note !== undefined && note !== null) mistakes.push(`note is ${showValue(note)}. Give text.`);
  } catch {
    mistakes.push('It takes an object, as in progress({ done: 40, total: 100 }).');
  }
  return { progress, mistakes };
}

function refuseSecret(key: string, value: unknown): unknown {
  if (redactField(key, value, 'checkpoint') === value) return value;
  return refuse('holds a secret or a password. Yield the cursor without it.');
}

function onlyJson(this: Record<string, unknown>, key: string, converted: unknown): unknown {
  const value = this[key];
  if (value === undefined ? !Array.isArray(this) : survivesJson(value)) return converted;
  throw new TypeError(`${key ? `"${key}"` : 'it'} is ${inspect(value, { depth: 0 })} (${kindOf(value)})`);
}

function survivesJson(value: unknown): boolean {
  if (typeof value === 'number') return Number.isFinite(value);
  return (
    ['String', 'Boolean', 'Null', 'Array', 'Object'].includes(kindOf(value)) && !('toJSON' in Object(value))
  );
}

function kindOf(value: unknown): string {
  return Object.prototype.toString.call(value).slice(8, -1);
}

function refuse(problem: string): never {
  throw new PermanentFailure(`The checkpoint ${problem}`);
}
