import { findThroughEscapes } from './escapes.ts';
import { findKnownSecrets, isPlainSecret } from './known-secrets.ts';
import { findSecretForms, isCredentialField, isLongToken, type TextKind } from './secret-forms.ts';

/** What is shown in place of a secret. */
const HIDDEN = '***';

/**
 * Hides secrets in a text, before it reaches the ledger, a log or Step Functions. All are found before any is
 * replaced, or hiding one could leave the rest of another that overlaps it.
 */
export function redact(text: string, kind: TextKind = 'message'): string {
  const spans = findThroughEscapes(text, (layer) =>
    findKnownSecrets(layer, kind).concat(findSecretForms(layer, kind)),
  );
  if (spans.length === 0) return text;
  let shown = '';
  let copiedTo = 0;
  for (const [start, end] of spans.toSorted(([a], [b]) => a - b)) {
    if (start >= copiedTo) shown += text.slice(copiedTo, start) + HIDDEN;
    copiedTo = Math.max(copiedTo, end);
  }
  return shown + text.slice(copiedTo);
}

const MAX_MESSAGE_LENGTH = 1000;

/** People and commands find a log's lines by these fields, so they are treated as data. */
const LOG_LABELS = new Set(['job', 'storeId']);

/** The copy of each object that has a secret among its keys. */
const copies = new WeakMap<object, Record<string, unknown>>();

/** A `JSON.stringify` replacer for a line of the log. */
export function redactValue(key: string, value: unknown): unknown {
  return redactField(key, value, LOG_LABELS.has(key) ? 'result' : 'message');
}

/** Hides secrets in a string, or in an object's own keys. With nothing to hide, it returns the very same value. */
export function redactField(key: string, value: unknown, kind: TextKind): unknown {
  if (value instanceof String) return redactField(key, String(value), kind);
  if (typeof value === 'string') return isCredential(key, value, kind) ? HIDDEN : redact(value, kind);
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return value;
  return Object.keys(value).every((name) => redact(name, kind) === name) ? value : redactKeys(value, kind);
}

function isCredential(key: string, value: string, kind: TextKind): boolean {
  if (value === '' || !isCredentialField(key, kind)) return false;
  return kind === 'message' || isLongToken(value) || isPlainSecret(value);
}

function redactKeys(original: object, kind: TextKind): object {
  // A cycle is detected by meeting the same object again, so each original must always give the same copy.
  const copy = copies.get(original) ?? (Object.create(null) as Record<string, unknown>);
  copies.set(original, copy);
  for (const name of Object.keys(copy)) delete copy[name];
  if (original instanceof Error) {
    const { name, message, stack, cause } = original;
    Object.assign(copy, { name, message, stack, cause });
  }
  for (const [index, [name, value]] of Object.entries(original).entries()) {
    const shown = redact(name, kind);
    // Two secret keys would otherwise become one, and lose a value.
    copy[shown !== name && shown in copy ? `${shown} (${index + 1})` : shown] = value;
  }
  return copy;
}

/** Makes text safe to store: no secrets, a bounded length, and no half characters. */
export function safeText(text: string, limit: number = MAX_MESSAGE_LENGTH): string {
  // Secrets go first, or the cut could leave the start of one that no longer matches.
  const safe = redact(text.trim());
  return (safe.length > limit ? `${safe.slice(0, limit - 1)}…` : safe).toWellFormed();
}
