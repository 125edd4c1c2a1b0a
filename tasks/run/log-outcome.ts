import { errorOf, needsAction, type Run } from '../../ledger/store/for-tasks.ts';
import type { HandlerResult } from './call-handler.ts';
import type { Log, Task } from './task.ts';

/** Writes the one line that says how an attempt ended. A pack's plain successes share one line instead. */
export function logOutcome(
  log: Log,
  run: Run,
  result: HandlerResult | undefined,
  { holder: { alone }, loggedStacks }: Pick<Task, 'holder' | 'loggedStacks'>,
): void {
  const stack = result?.kind === 'threw' ? stackOf(result.error) : undefined;
  if (run.status === 'succeeded') {
    if (run.result && 'dropped' in run.result) {
      log().warn('Store succeeded, but its result was not kept', { why: run.result.dropped });
    } else if (alone) log().info('Store succeeded');
  } else if (run.status === 'skipped') log().info('Store skipped', { reason: run.reason });
  else if (run.status === 'expired') log().error('Store expired');
  else if (run.status === 'failed') log().error('Store failed', { error: run.error, stack });
  else if (needsAction(run)) log().warn('Store needs action', { error: errorOf(run) });
  else if (result?.kind === 'threw') {
    // In an outage every store throws from the same place, and the stacks would be a third of that day's bill.
    log().warn('Store will be tried again', {
      error: errorOf(run),
      ...(!loggedStacks.has(stack) && { stack }),
    });
    loggedStacks.add(stack);
  } else if (run.status === 'waiting') log().info('Store will go on later', { why: run.why });
}

function stackOf(error: unknown): unknown {
  try {
    return (error as Error).stack;
  } catch {
    return undefined;
  }
}
