import { planRerun, refuseIfPaused, rerun as rerunPlan } from '../../../client/actions/index.ts';
import { SOME_LOG, watchSlots } from '../outcomes.ts';
import type { Session } from '../session.ts';
import { counted, harmless, quoted, slotLabel } from '../text.ts';
import { timeOption } from '../times.ts';

/** `daywheel rerun`. */
export async function rerun(session: Session): Promise<boolean> {
  const { options, terminal } = session;
  const given = timeOption(options.forceBefore, '--force-before');
  const job = await session.job({ logs: SOME_LOG });
  await refuseIfPaused(job);
  const plan = await planRerun(job, options.code ?? '', Math.min(given ?? Infinity, job.clock.now()));
  const { code, runs, stores, batches } = plan;
  const then =
    plan.followers.length > 0 ? `, and then run ${plan.followers.join(' and ')} again for them` : '';
  const what = `force ${counted(runs, 'run')} of ${counted(stores, 'store')} that ${harmless(code)} touched${then}`;
  if (options.dryRun) {
    const lines = batches.map(
      ({ slot, period, storeIds }) =>
        `${slotLabel(slot.time)}  ${period}  ${counted(storeIds.length, 'store')}`,
    );
    return session.dryRun(job, what, plan, lines);
  }
  if (runs === 0) {
    terminal.result({ job: job.name, code, runs, slots: [] }, () => [
      `No run that ${job.name} still keeps was touched by ${harmless(code)}. A store's history shows the versions.`,
    ]);
    return false;
  }
  await session.approve(job, () => what);
  if (code === job.codeVersion) {
    terminal.note(`${code} is the version that is deployed, so the same code runs again.`, 'yellow');
  }
  const forceBefore = new Date(plan.before).toISOString();
  const goOn = session.command(`rerun ${job.name} --code ${quoted(code)} --force-before ${forceBefore}`);
  // Said now, since a command that is killed cannot say it later.
  if (batches.length > 1) terminal.note(`If this is cut off, go on with: ${goOn}`);
  return watchSlots(
    session,
    job,
    { count: batches.length, goOn, wantsEveryStore: true, extra: { code, runs, forceBefore } },
    (queueing) => rerunPlan(job, plan, queueing),
  );
}
