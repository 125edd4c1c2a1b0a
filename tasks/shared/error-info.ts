import type { Logger } from '@aws-lambda-powertools/logger';
import { inspect, types } from 'node:util';
import type { ErrorInfo } from '../../ledger/store/index.ts';
import { safeText } from '../../workflows/secrets/index.ts';

const MAX_CAUSES = 3;

/** Describes anything that can be thrown, with its causes: "fetch failed" alone helps nobody. */
export function describeError(thrown: unknown): ErrorInfo {
  try {
    return {
      name: isError(thrown) ? safeText(String(thrown.name), 100) : 'Error',
      message: safeText(explain(thrown, 0)),
    };
  } catch {
    return { name: 'Error', message: 'The job threw a value that cannot be read.' };
  }
}

/** A `catch` handler for a fault that must not stop the work. */
export function warnOf(
  log: () => Logger,
  message: string,
  fields: object = {},
): (error: unknown) => undefined {
  return (error) => {
    log().warn(message, { ...fields, error: describeError(error) });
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

export function isError(value: unknown): value is Error {
  return value instanceof Error || types.isNativeError(value);
}
