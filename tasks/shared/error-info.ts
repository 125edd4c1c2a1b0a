import { inspect, types } from 'node:util';
import type { ErrorInfo } from '../../ledger/store/run.ts';
import { redact } from './redact.ts';

export type { ErrorInfo };

const MAX_MESSAGE_LENGTH = 1000;

const MAX_CAUSES = 3;

/** Describes anything that can be thrown, with its causes: "fetch failed" alone helps nobody. */
export function describeError(thrown: unknown): ErrorInfo {
  try {
    return {
      name: isError(thrown) ? tidy(String(thrown.name), 100) : 'Error',
      message: tidy(explain(thrown, 0)),
    };
  } catch {
    return { name: 'Error', message: 'The job threw a value that cannot be read.' };
  }
}

/** Makes text safe to store: no secrets, a bounded length, and no half characters. */
export function tidy(text: string, limit: number = MAX_MESSAGE_LENGTH): string {
  // Secrets go first, or the cut could leave the start of one that no longer matches.
  const safe = redact(text.trim());
  return Buffer.from(safe.length > limit ? `${safe.slice(0, limit - 1)}…` : safe).toString();
}

/** A `catch` handler that turns the error of this name into undefined, and throws any other. */
export function ignore(name: string): (error: Error) => undefined {
  return (error) => {
    if (error.name !== name) throw error;
  };
}

function explain(thrown: unknown, depth: number): string {
  if (typeof thrown === 'string') return thrown;
  if (!isError(thrown)) {
    return inspect(thrown, { depth: 2, breakLength: Infinity, maxStringLength: Infinity });
  }
  const message = String(thrown.message);
  const cause: unknown = thrown.cause ?? (thrown as Partial<AggregateError>).errors?.[0];
  const reason = cause === undefined || depth === MAX_CAUSES ? '' : explain(cause, depth + 1);
  return [message, message.includes(reason) ? '' : reason].filter(Boolean).join(': ');
}

function isError(value: unknown): value is Error {
  return value instanceof Error || types.isNativeError(value);
}
