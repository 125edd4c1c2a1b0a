import { pauseStore, resumeStore } from '../../../client/actions/index.ts';
import { storeHistory } from '../../../client/views/index.ts';
import { READ_ONLY, type Session } from '../session.ts';
import { quoted, slotLabel, storeLabel } from '../text.ts';
import { timeOption } from '../times.ts';

/** `daywheel pause --store`. */
export async function pauseOne(session: Session, typed: string): Promise<boolean> {
  const how = { reason: session.options.reason, until: timeOption(session.options.until, '--until') };
  const paused = await pauseStore(await session.job(READ_ONLY), typed, how);
  const { job, storeId, until } = paused;
  session.terminal.result(paused, () => [
    `Paused ${storeLabel(storeId)} in ${job}${until ? ` until ${until}` : ''}. A run that is under way stops at a checkpoint.`,
    `To resume it${until ? ' sooner' : ''}: ${session.command(`resume ${job} --store ${quoted(storeId)}`)}`,
  ]);
  return true;
}

/** `daywheel resume --store`. */
export async function resumeOne(session: Session, typed: string): Promise<boolean> {
  const deployed = await session.job(READ_ONLY);
  const resumed = await resumeStore(deployed, typed);
  const { job, storeId, changed } = resumed;
  const { nextRunAt, requestedAt, jobState, state } = await storeHistory(deployed, storeId);
  // A store that has finished its period would not run again.
  const isDue = state !== 'healthy' && state !== 'recovered';
  const runNow = isDue ? [`To run it now: ${session.command(`run ${job} --store ${quoted(storeId)}`)}`] : [];
  const next = jobState
    ? [`The whole job is ${jobState}, so the store does not run yet.`]
    : requestedAt
      ? ['Its pending request goes on.']
      : [...(nextRunAt ? [`Its next run is at ${slotLabel(nextRunAt)}.`] : []), ...runNow];
  session.terminal.result(resumed, () =>
    changed
      ? [`Resumed ${storeLabel(storeId)} in ${job}.`, ...next]
      : [`${storeLabel(storeId)} is not paused.`],
  );
  return true;
}
