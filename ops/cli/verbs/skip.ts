import { skipPeriod, type Skipped } from '../../../client/actions/index.ts';
import { SOME_LOG } from '../outcomes.ts';
import type { Session } from '../session.ts';
import { slotLabel, storeLabel } from '../text.ts';

/** `daywheel skip`. */
export async function skip(session: Session): Promise<boolean> {
  const { store = '', period = '', reason, dryRun } = session.options;
  const job = await session.job({ logs: SOME_LOG });
  const planned = await skipPeriod(job, store, { period, reason, dryRun: true });
  if (dryRun) return session.dryRun(job, `write off ${describe(planned)}`, planned);
  await session.approve(job, () => `write off ${describe(planned)}`);
  const skipped = await skipPeriod(job, planned.storeId, { period, reason });
  session.terminal.result(skipped, () => [
    `Wrote off ${describe(skipped)}.`,
    ...(skipped.closed ? [] : ["Any later periods run in the store's next slot."]),
  ]);
  return true;
}

function describe({ storeId, period, start, end, closed }: Skipped): string {
  const rest = closed ? ', which has left the source, and all that it owes after that' : '';
  return `${period} (${slotLabel(start)} to ${slotLabel(end)}) for the store ${storeLabel(storeId)}${rest}`;
}
