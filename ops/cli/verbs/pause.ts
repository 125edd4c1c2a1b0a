import {
  findActivity,
  pause as pauseJob,
  resume as resumeJob,
  stop as stopJob,
} from '../../../client/actions/index.ts';
import { UsageError } from '../../../client/errors.ts';
import { haltAdvice } from '../outcomes.ts';
import { READ_ONLY, type Session } from '../session.ts';
import { counted, duration, harmless, slotLabel } from '../text.ts';
import { pauseOne, resumeOne } from './pause-store.ts';

/** `daywheel pause`. */
export async function pause(session: Session): Promise<boolean> {
  const { store, until } = session.options;
  if (store !== undefined) return pauseOne(session, store);
  if (until !== undefined) {
    throw new UsageError(
      '--until is for one store. Name it with --store, or leave --until out to pause the whole job.',
    );
  }
  const paused = await pauseJob(await session.job(READ_ONLY));
  const { job, pausedAt, changed } = paused;
  session.terminal.result(paused, () => [
    changed
      ? `Paused ${job}. Slots that are running go on to their end.`
      : `${job} has been paused since ${pausedAt}.`,
    `Ticks are passed over until: ${session.command(`resume ${job}`)}`,
  ]);
  return true;
}

/** `daywheel resume`. */
export async function resume(session: Session): Promise<boolean> {
  const { billFrom, acceptCode, store } = session.options;
  if (store !== undefined) return resumeOne(session, store);
  const deployed = await session.job(billFrom === undefined && !acceptCode ? READ_ONLY : {});
  if (billFrom !== undefined) {
    await session.approve(
      deployed,
      () => `bill from ${harmless(billFrom)}, and forgive all that is owed before it`,
    );
  }
  if (acceptCode && deployed.settings.canary) {
    await session.approve(deployed, () => `take ${deployed.codeVersion} as proved, and give it every store`);
  }
  const resumed = await resumeJob(deployed, { billFrom, acceptCode });
  const { job, pausedAt, passedOver, backfillIn = job, billsFrom, acceptedCode, halt } = resumed;
  const [first, last] = [passedOver[0], passedOver.at(-1)].map((time) => time && slotLabel(time));
  const none = first ? '' : ' No slot was passed over.';
  session.terminal.result(resumed, () => [
    ...(billsFrom
      ? [
          `${job} bills from ${billsFrom}. Nothing before that date is owed. A store that has settled a later period goes on from there.`,
        ]
      : []),
    ...(acceptedCode ? [`${job} takes the version ${acceptedCode} as proved.`] : []),
    ...(pausedAt
      ? [`Resumed ${job}, which was paused at ${pausedAt}.${none}`]
      : (billsFrom ?? acceptedCode)
        ? []
        : [`${job} is not paused.`]),
    ...(halt ? [`It has halted, and still runs no store. ${halt.reason}`, haltAdvice(session, halt)] : []),
    ...(first && !halt
      ? [
          `Passed over: ${counted(passedOver.length, 'slot')}, ${first === last ? first : `from ${first} to ${last}`}. Their stores wait for their next slot.`,
          `To run them now: ${session.command(`backfill ${backfillIn} --from ${first} --to ${last}`)}`,
        ]
      : []),
  ]);
  return !halt;
}

/** `daywheel stop`. */
export async function stop(session: Session): Promise<boolean> {
  const job = await session.job(READ_ONLY);
  const activity = await findActivity(job);
  const what = `pause, and abort ${counted(activity.executions.length, 'running execution')} (${counted(activity.stores, 'store')})`;
  if (session.options.dryRun) return session.dryRun(job, what, activity, activity.executions);
  await session.approve(job, () => what);
  const stopped = await stopJob(job);
  const aftermath = [
    `Lambdas that had started cannot be stopped, and may run stores for up to ${duration(job.settings.timeout)} more.`,
    `To finish the aborted slots after resuming: ${session.command(`redrive ${job.name}`)}`,
  ];
  session.terminal.result(stopped, () => [
    `Paused ${job.name}, and aborted ${counted(stopped.aborted.length, 'execution')}.`,
    `To resume: ${session.command(`resume ${job.name}`)}`,
    ...(stopped.aborted.length > 0 ? aftermath : []),
  ]);
  return true;
}
