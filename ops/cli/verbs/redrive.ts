import {
  findRedriveTargets,
  redriveAndWait,
  refuseIfPaused,
  type RedriveTarget,
} from '../../../client/actions/index.ts';
import { SOME_LOG, watchSlots, expiredAdvice } from '../outcomes.ts';
import type { Session } from '../session.ts';
import { counted, number, quoted, slotLabel } from '../text.ts';
import { rangeOption, timeOption } from '../times.ts';

/** `daywheel redrive`. */
export async function redrive(session: Session): Promise<boolean> {
  const { options, terminal } = session;
  const scope = { since: timeOption(options.since, '--since'), at: rangeOption(options.at, '--at') };
  const job = await session.job({ logs: SOME_LOG });
  await refuseIfPaused(job);
  const slots = await findRedriveTargets(job, scope);
  if (options.dryRun) return session.dryRun(job, describe(slots), { slots }, slots.map(slotLine));
  if (slots.length === 0) {
    const counts = { succeeded: 0, skipped: 0, failed: 0, alreadyDone: 0 };
    terminal.result({ job: job.name, ...counts, slots }, () => [
      `${job.name} has no red slot to redrive.`,
      ...(job.settings.maxLateness === undefined ? [] : [expiredAdvice(session, job.name)]),
    ]);
    return true;
  }
  await session.approve(job, () => describe(slots));
  const narrowed = (['since', 'at'] as const).flatMap((name) =>
    options[name] === undefined ? [] : [`--${name} ${quoted(options[name])}`],
  );
  const goOn = session.command(['redrive', job.name, ...narrowed].join(' '));
  return watchSlots(session, job, { count: slots.length, goOn }, (queueing) =>
    redriveAndWait(job, slots, queueing),
  );
}

function describe(slots: readonly RedriveTarget[]): string {
  const known = slots.reduce((sum, { failed, stores }) => sum + (failed ?? stores ?? 0), 0);
  const bound = slots.some(({ failed, stores }) => failed === undefined && stores !== undefined)
    ? 'up to '
    : '';
  const unknown = slots.filter(({ failed, stores }) => (failed ?? stores) === undefined).length;
  const more = unknown > 0 ? `, and those of ${counted(unknown, 'slot')} that had yet to select any` : '';
  const expired = slots.reduce((sum, slot) => sum + (slot.expired ?? 0), 0);
  const accepts = expired > 0 ? `, and accept ${counted(expired, 'expired run')} without running` : '';
  return `redrive ${counted(slots.length, 'red slot')} (${bound}${counted(known - expired, 'store')}${more})${accepts}`;
}

function slotLine({ slot, failed, onDemand }: RedriveTarget): string {
  const trouble = failed === undefined ? 'ended with no summary' : `${number(failed)} failed`;
  return `${slotLabel(slot.time)}  ${trouble}${onDemand ? ' on demand' : ''}`;
}
