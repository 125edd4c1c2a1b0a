import { inspect, types } from 'node:util';
import { UUID, type Placement } from '../schedule/buckets.ts';
import { redact } from '../secrets/redact.ts';

/** A store's key as a source may give it. From then on it travels as exact text. */
export type StoreId = string | number | bigint;

const MAX_ID_BYTES = 1024;
const MAX_SHOWN_LENGTH = 120;
const MAX_SHOWN_TEXT = 60;

/** A value that a source gave and that cannot be run. */
export interface RejectedId {
  /** The value as `showValue` writes it. */
  readonly value: string;
  readonly reason: string;
}

/** Returns the ID's exact text, or why it has none. */
export function readStoreId(value: unknown, placement: Placement): string | RejectedId {
  const problem = problemWith(value, placement);
  if (!problem) return String(value);
  const shown = showValue(value);
  return { value: shown, reason: `The store ID ${shown} ${problem}` };
}

/**
 * Writes what a source gave in place of an ID, briefly and with no secret in it.
 * A row may hold a token that nothing marks as one, so of its values only `id` is shown.
 */
export function showValue(value: unknown): string {
  if (!isObject(value) || types.isDate(value)) return showPlainValue(value);
  if (Array.isArray(value)) return `[ an array of ${value.length} ]`;
  if (ArrayBuffer.isView(value)) return `[ ${value.byteLength} bytes ]`;
  const { id } = value as { id?: unknown };
  const fields = Object.keys(value);
  if (id !== undefined && !isObject(id)) {
    return shorten(
      `{ ${[`id: ${showPlainValue(id)}`, ...fields.filter((name) => name !== 'id')].join(', ')} }`,
    );
  }
  return shorten(
    fields.length > 0 ? `{ ${fields.join(', ')} }` : inspect(value, { depth: -1, customInspect: false }),
  );
}

function showPlainValue(value: unknown): string {
  // Secrets go first, or the cut could leave the start of one that no longer matches.
  const safe = typeof value === 'string' ? redact(value) : value;
  return shorten(inspect(safe, { maxStringLength: MAX_SHOWN_TEXT, depth: -1, breakLength: Infinity }));
}

function shorten(text: string): string {
  return redact(text).slice(0, MAX_SHOWN_LENGTH).toWellFormed();
}

/** Whether the value is text or a number, as an ID or a label is. */
export function isScalar(value: unknown): value is string | number | bigint {
  return typeof value === 'string' || typeof value === 'number' || typeof value === 'bigint';
}

export function isObject(value: unknown): value is object {
  return typeof value === 'object' && value !== null;
}

function problemWith(value: unknown, placement: Placement): string | undefined {
  if (value === null || value === undefined || value === '') {
    return 'is empty. Give the store an ID, or leave it out of the selection.';
  }
  if (typeof value === 'number' && !Number.isSafeInteger(value)) {
    return 'is not a safe integer, so digits may be lost. Return it as a string or a bigint.';
  }
  if (!isScalar(value)) {
    return 'is not a string, integer or bigint. Return the IDs themselves, or entries such as { id: row.id }.';
  }
  const text = String(value);
  // A UTF-16 unit takes at most three bytes, and counting them for every ID would take longer than the query.
  const bytes = text.length * 3 > MAX_ID_BYTES ? Buffer.byteLength(text) : 0;
  if (bytes > MAX_ID_BYTES) return `has ${bytes} bytes, and the limit is ${MAX_ID_BYTES}. Use a shorter key.`;
  if (!text.isWellFormed()) return 'holds half of a Unicode character. Use well-formed text.';
  if (placement === 'uuid-modulo' && !UUID.test(text)) {
    return "is not a UUID, which placement 'uuid-modulo' needs. Remove placement to use the default.";
  }
  return undefined;
}

/** The IDs that someone who typed `text` may mean, the most literal first. */
export function spellingsOf(text: string): string[] {
  const trimmed = text.trim();
  const cases = UUID.test(trimmed) ? [trimmed.toLowerCase(), trimmed.toUpperCase()] : [];
  return [...new Set([text, trimmed, ...cases])].filter((spelling) => spelling !== '');
}
