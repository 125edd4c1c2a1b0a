import {
  awaitRequest,
  checkResync,
  resync as resyncStore,
  resyncAll,
} from '../../../client/actions/index.ts';
import { UsageError } from '../../../client/errors.ts';
import { storeHistory } from '../../../client/views/index.ts';
import { formatTime, timeOf } from '../../../workflows/schedule/index.ts';
import { READ_ONLY, type Session } from '../session.ts';
import { quoted, slotLabel, storeLabel } from '../text.ts';
import { timeOption } from '../times.ts';
import { STORE_LOG, watchStore } from '../watch-store.ts';

/** `daywheel resync`. */
export async function resync(session: Session): Promise<boolean> {
  const { store, all } = session.options;
  const since = timeOption(session.options.since, '--since');
  if (store !== undefined) return resyncOne(session, store, since);
  if (!all) throw new UsageError('Say what to read again: --store ID for one store, or --all for every one.');

  const job = await session.job(READ_ONLY);
  await checkResync(job, since ?? 0);
  const what = `have EVERY store read again from ${startOf(since)}`;
  if (session.options.dryRun) return session.dryRun(job, what, { since: timeOf(since) });
  await session.approve(job, () => what);
  session.terminal.result(await resyncAll(job, { since }), () => [
    `Every store of ${job.name} will be read again from ${startOf(since)}, each in its own next slot.`,
  ]);
  return true;
}

async function resyncOne(session: Session, typed: string, since: number | undefined): Promise<boolean> {
  const { terminal, options, io } = session;
  const job = await session.job({ logs: STORE_LOG });
  if (options.dryRun) {
    await checkResync(job, since ?? 0);
    const { storeId, state } = await storeHistory(job, typed);
    if (state === 'unknown') {
      throw new UsageError(`${job.name} knows no store ${JSON.stringify(typed)}. Check the ID or label.`);
    }
    const what = `have the store ${storeLabel(storeId)} read again from ${startOf(since)}`;
    return session.dryRun(job, what, { storeId, since: timeOf(since) });
  }

  const { receipt, ...resynced } = await resyncStore(job, typed, { since });
  const { storeId } = resynced;
  const noted = `${storeLabel(storeId)} will be read again from ${startOf(since)}`;
  if (receipt) {
    terminal.print([`${noted}.`]);
    return watchStore(session, job, { storeId, extra: resynced }, () =>
      awaitRequest(job, receipt, { signal: io.signal }),
    );
  }
  const { nextRunAt } = await storeHistory(job, storeId);
  terminal.result({ ...resynced, nextRunAt }, () => [
    `${noted}, in its next run${nextRunAt ? ` at ${slotLabel(nextRunAt)}` : ', of which none is planned'}.`,
    `To do it now: ${session.command(`run ${job.name} --store ${quoted(storeId)} --force`)}`,
  ]);
  return true;
}

function startOf(since: number | undefined): string {
  return since === undefined ? 'the beginning' : formatTime(since);
}
