import type { Outcome } from '../../client/actions/index.ts';
import type { DeployedJob } from '../../client/aws/index.ts';
import { storeHistory, storeProgress } from '../../client/views/index.ts';
import type { RunProgress } from '../../workflows/job/index.ts';
import { SECOND } from '../../workflows/schedule/index.ts';
import { progressWords } from '../sentences.ts';
import type { LogView } from './logs.ts';
import { outcomeLines, storesHeld, watchAftermath } from './outcomes.ts';
import type { Session } from './session.ts';
import type { Terminal } from './terminal.ts';
import { harmless, quoted } from './text.ts';

/** One store's log is short enough to show with its stacks. */
export const STORE_LOG: LogView = { limit: 200, stacks: true, routine: false };

/**
 * Waits for one store's run, shows its progress meanwhile, and prints the result.
 * @returns False if it failed, or did not finish because the store is paused or needs action.
 */
export async function watchStore(
  session: Session,
  job: DeployedJob,
  { storeId, extra }: { storeId: string; extra?: object },
  work: () => Promise<Outcome>,
): Promise<boolean> {
  const { terminal } = session;
  if (!session.local) session.interruption = 'Interrupted. The store is still running.';
  terminal.progress(0, 1, 'store');
  const startedAt = job.clock.now();
  const ended = new AbortController();
  const polling = pollProgress(terminal, job, storeId, ended.signal);
  const outcome = await work().finally(() => ended.abort());
  await polling;
  terminal.endProgress();

  const isHeld = storesHeld(outcome) > 0;
  const cause = isHeld ? (await storeHistory(job, outcome.storeId ?? storeId)).cause : undefined;
  const after = await watchAftermath(session, job, [outcome], startedAt);
  const resume = session.command(`resume ${job.name} --store ${quoted(outcome.storeId ?? storeId)}`);
  terminal.result({ job: job.name, ...extra, ...outcome, ...(cause && { cause }), ...after.result }, () => [
    ...outcomeLines(session, outcome),
    ...(cause?.reason ? [`  ${harmless(cause.reason, 600)}`] : []),
    ...(outcome.paused ? [`${outcome.onDemand ? 'Its request is kept. ' : ''}To resume it: ${resume}`] : []),
    ...(outcome.succeeded && outcome.alreadyDone ? ['Add --force to run it again.'] : []),
    ...after.lines,
  ]);
  return outcome.state === 'green' && !isHeld && after.allWell;
}

async function pollProgress(
  terminal: Terminal,
  job: DeployedJob,
  storeId: string,
  signal: AbortSignal,
): Promise<void> {
  const { clock, connection } = job;
  const startedAt = clock.now();
  let shown = '';
  while (!signal.aborted) {
    // The run's outcome does not depend on this, so a look that fails is only left out.
    const progress = await clock
      .sleep(connection.local ? SECOND / 2 : 2 * SECOND, signal)
      .then(() => storeProgress(job, storeId, startedAt))
      .catch(() => undefined);
    if (!progress || signal.aborted || progressWords(progress) === shown) continue;
    shown = progressWords(progress);
    show(terminal, progress);
  }
}

function show(terminal: Terminal, progress: RunProgress): void {
  const { done, total, note = '' } = progress;
  const words = harmless(progressWords(progress), 200);
  if (!terminal.showsProgress) terminal.note(`Progress: ${words}`);
  else if (done !== undefined && total) terminal.progress(done, total, harmless(note, 40));
  else terminal.progress(0, 1, `store: ${harmless(words, 40)}`);
}
