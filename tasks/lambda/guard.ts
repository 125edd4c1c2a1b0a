import type { Logger } from '@aws-lambda-powertools/logger';
import type { Context } from 'aws-lambda';
import { WorkflowError } from '../../workflows/job/index.ts';
import { redact, safeText } from '../../workflows/secrets/index.ts';
import type { StrayErrors } from '../run/stray-errors.ts';
import { describeError } from '../shared/error-info.ts';

export type Handler<Event> = (event: Event, context: Context) => Promise<unknown>;

/** Lambda copies whatever escapes a handler into the log and the execution's history, so nothing escapes unredacted. */
export function guard<Event>(logger: Logger, handler: Handler<Event>, strays?: StrayErrors): Handler<Event> {
  let listening = false;
  return async (event, context) => {
    // Not at import: Lambda's runtime may add its own listeners after that.
    if (!listening) listenForStrayErrors(logger, strays);
    listening = true;
    // With nothing left to wait for, Node would exit, and Lambda would not say which request that ended.
    const keepAlive = setInterval(() => {}, 60_000);
    try {
      return await handler(event, context);
    } catch (thrown) {
      const { name, message } = thrown instanceof WorkflowError ? thrown : describeError(thrown);
      const error = Object.assign(new Error(redact(message)), { name });
      // Daywheel's own errors say it all, and a trace would bury that in the console.
      error.stack =
        thrown instanceof WorkflowError ? '' : safeText(String((thrown as Error | undefined)?.stack), 4000);
      throw error;
    } finally {
      clearInterval(keepAlive);
    }
  };
}

/** Lambda's own listeners end the invocation, with every store in it, for one store's forgotten `await`. */
function listenForStrayErrors(logger: Logger, strays: StrayErrors | undefined): void {
  process.removeAllListeners('unhandledRejection').removeAllListeners('uncaughtException');
  process.on('unhandledRejection', (error, promise) => {
    logger.error('Unhandled rejection', { error: describeError(error) });
    void strays?.report(error, promise);
  });
  process.on('uncaughtException', (error) => {
    logger.error('Uncaught exception', { error: describeError(error), stack: error?.stack });
    // A handler that was waiting for the code that threw may now never settle.
    void Promise.resolve(strays?.report(error)).finally(() => process.exit(1));
  });
}
