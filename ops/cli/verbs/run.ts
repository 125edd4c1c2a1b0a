import {
  backfill as runSlots,
  estimateStores,
  refuseIfPaused,
  runNow,
  runStore,
  slotsInRange,
} from '../../../client/actions/index.ts';
import type { DeployedJob } from '../../../client/aws/index.ts';
import { checkStoreId, throwIfRefusal, UsageError } from '../../../client/errors.ts';
import {
  formatTime,
  parseTime,
  parseTimeRange,
  type Slot,
  type TimeRange,
} from '../../../workflows/schedule/index.ts';
import { SOME_LOG, watchSlots } from '../outcomes.ts';
import type { Session } from '../session.ts';
import { counted, slotLabel, storeLabel } from '../text.ts';
import { rangeOption, timeOption } from '../times.ts';
import { STORE_LOG, watchStore } from '../watch-store.ts';

/** `daywheel run`. */
export async function run(session: Session): Promise<boolean> {
  const { options } = session;
  const at = rangeOption(options.at, '--at');
  if (options.store !== undefined) return runOne(session, checkStoreId(options.store), at);
  if (options.now || options.period !== undefined) {
    throw new UsageError(`--${options.now ? 'now' : 'period'} is for one store. Name it with --store.`);
  }
  const job = await session.job({ logs: SOME_LOG });
  const time = at?.first ?? job.clock.now();
  return runRange(session, job, await slotsInRange(job, time, time), undefined);
}

/** `daywheel backfill`. */
export async function backfill(session: Session): Promise<boolean> {
  const { from = '', to = '', forceBefore } = session.options;
  const range = [parseTime(from, '--from'), parseTimeRange(to, '--to').last] as const;
  const before = timeOption(forceBefore, '--force-before');
  const job = await session.job({ logs: SOME_LOG });
  return runRange(session, job, await slotsInRange(job, ...range), before);
}

async function runRange(
  session: Session,
  job: DeployedJob,
  slots: Slot[],
  before: number | undefined,
): Promise<boolean> {
  const { options, terminal } = session;
  const forced = options.force === true || before !== undefined;
  const [first, last] = [slots[0], slots.at(-1)].map((slot) => slotLabel(slot?.time ?? ''));
  const describe = (stores: number): string =>
    `run ${slots.length > 1 ? `${counted(slots.length, 'slot')} from ${first} to ${last}` : `the slot ${first}`} ` +
    `(about ${counted(stores, 'store')}, ${forced ? 'INCLUDING' : 'less'} those that have succeeded)`;

  await refuseIfPaused(job);
  if (options.dryRun) {
    const stores = await estimateStores(job, slots);
    return session.dryRun(job, describe(stores), { forced, stores, slots: slots.map(({ time }) => time) });
  }
  await session.approve(job, async () => describe(await estimateStores(job, slots)));

  const forceBefore = forced ? Math.min(before ?? Infinity, job.clock.now()) : undefined;
  const forceTime = forceBefore === undefined ? undefined : new Date(forceBefore).toISOString();
  const goOn = session.command(
    `backfill ${job.name} --from ${first} --to ${last}${forceTime ? ` --force-before ${forceTime}` : ''}`,
  );
  // Said now, since a command that is killed cannot say it later.
  if (forced && slots.length > 1) terminal.note(`If this is cut off, go on with: ${goOn}`);
  return watchSlots(
    session,
    job,
    { count: slots.length, goOn, extra: { forceBefore: forceTime } },
    (queueing) => runSlots(job, slots, { ...queueing, forceBefore }),
  );
}

async function runOne(session: Session, storeId: string, range: TimeRange | undefined): Promise<boolean> {
  const { options, io } = session;
  const job = await session.job({ logs: STORE_LOG });
  // A date alone is that day in the store's own zone, which only the job's code knows.
  const isDate = range !== undefined && range.first < range.last;
  const when = isDate
    ? { period: formatTime(range.first).slice(0, 10) }
    : { at: range?.first, period: options.period };
  if (options.dryRun) return session.dryRun(job, `run the store ${storeLabel(storeId)}`, { storeId });
  if (options.now) await refuseIfPaused(job);
  return watchStore(session, job, { storeId }, async () => {
    if (!options.now) return runStore(job, storeId, { ...when, force: options.force, signal: io.signal });
    const outcome = await runNow(job, storeId, { signal: io.signal });
    throwIfRefusal(outcome.error);
    return outcome;
  });
}
