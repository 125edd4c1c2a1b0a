import type { Outcome } from '../client/actions/index.ts';
import type { HookTrouble, JobStatus, RunReport, StoreHistory } from '../client/views/index.ts';
import type { RunProgress } from '../workflows/job/index.ts';
import { FALLING_BEHIND } from '../workflows/job/settings.ts';
import { counted, number } from './words.ts';

// The command and the console say these in the same words. Errors are left out, since each face shows them its own way.

export const TOO_MANY_NEED_ACTION =
  'Most of the stores that ran in the last day need action, which points to a fault of the job itself';

/** How a job stands. */
export function jobSentence(status: Omit<JobStatus, 'periods'>): string {
  const { health, failingStores, recoveredStores, unfinishedSlots, neverRan, awaitingLeader, after } = status;
  const waiting = `${counted(awaitingLeader, 'store waits', 'stores wait')} for ${after}`;
  switch (health) {
    case 'halted':
      return `Halted, and runs no store. ${status.halt?.reason}`;
    case 'failing': {
      const troubles = [
        status.tooManyNeedAction && TOO_MANY_NEED_ACTION,
        failingStores > 0 &&
          `${status.counted ? '' : 'At least '}${counted(failingStores, 'store is', 'stores are')} failing`,
        recoveredStores > 0 &&
          `${counted(recoveredStores, 'store has', 'stores have')} an earlier run that failed`,
        unfinishedSlots > 0 && `${counted(unfinishedSlots, 'slot')} did not finish`,
      ].filter(Boolean);
      const also = [status.behind && 'the job is falling behind', awaitingLeader > 0 && waiting];
      const all = [...(troubles.length > 0 ? troubles : ['Many stores are failing']), ...also].filter(
        Boolean,
      );
      return all.length > 1 ? `${all.slice(0, -1).join(', ')}, and ${all.at(-1)}` : `${all[0]}`;
    }
    case 'behind':
      if (status.requests?.overdue) {
        return `Falling behind: ${counted(status.requests.overdue, 'request is', 'requests are')} overdue`;
      }
      return `Falling behind: the last ${FALLING_BEHIND} slots are all still running`;
    case 'recovering':
      return status.backfilling > 0 ? 'Backfilling' : 'Redriving: not all stores have finished yet';
    case 'gaps':
      return `${counted(neverRan?.count ?? 0, 'slot')} never ran`;
    case 'waiting':
      return waiting;
    case 'paused':
      return 'Paused';
    case 'idle':
      return 'No slot has run yet';
    case 'healthy':
      return 'No failures';
  }
}

/** How far a version that is on trial has come. */
export function trialSentence({ code, succeeded, failed, needed }: NonNullable<JobStatus['trial']>): string {
  const failures = failed > 0 ? `, and ${number(failed)} failed` : '';
  return `The version ${code} is on trial: ${number(succeeded)} of the ${counted(needed, 'success', 'successes')} that it needs${failures}`;
}

/** How many stores wait for a person, or undefined if none does. They are no failures. */
export function onHoldSentence(paused: number, needingAction: number): string | undefined {
  const parts = [
    needingAction > 0 && `${counted(needingAction, 'store needs', 'stores need')} action`,
    paused > 0 && `${counted(paused, 'store is', 'stores are')} paused`,
  ];
  return parts.filter(Boolean).join(', and ') || undefined;
}

/** As in "1,200 of 5,000 (24%): orders". */
export function progressWords({ done, total, note }: RunProgress): string {
  const share = done !== undefined && total && done <= total ? ` (${Math.floor((100 * done) / total)}%)` : '';
  const count =
    done === undefined
      ? total !== undefined && `${number(total)} in all`
      : `${number(done)} ${total === undefined ? 'done' : `of ${number(total)}${share}`}`;
  return [count, note].filter(Boolean).join(': ');
}

/** Where a store stands, and why. */
export function storeSentence({
  state,
  cause,
  owes,
  after,
  failedInARow,
  running,
  requestedAt,
  pausedUntil,
}: StoreHistory): string {
  const where = cause?.period === undefined ? '' : ` in ${cause.period}`;
  const behind =
    owes && owes.count > 1 ? `, with ${counted(owes.count - 1, 'later period')} waiting behind it` : '';
  switch (state) {
    case 'failing':
      if (owes) return `Stuck on ${owes.next}${behind}${running ? ', and being tried again' : ''}.`;
      if (cause?.error?.name === 'RunExpired') return `Expired${where}: it could not start in time.`;
      return `Failed${where}${failedInARow > 1 ? `, ${failedInARow} runs in a row` : ''}${running ? ', and is running again' : ''}.`;
    case 'notReached':
      if (cause?.onDemand) return 'Its request for a run is overdue, and still waits.';
      return `Not reached${where}. ${cause?.reason ?? 'The execution that was to run it ended early'}.`;
    case 'recovered':
      return `Has succeeded since, but its run${where} is still failed.`;
    case 'running':
      return 'Running now.';
    case 'paused':
      return `Paused${pausedUntil ? ` until ${pausedUntil}` : ''}${cause?.reason ? `: ${cause.reason}` : '.'}`;
    case 'needsAction':
      return `Needs action${where}: ${cause?.reason}`;
    case 'waiting':
      return `Has begun${where}, and is waiting for its next attempt.`;
    case 'waitingForLeader':
      return `Waiting for ${after} to finish it${where}.`;
    case 'queued':
      if (requestedAt) return 'Has been requested, and has not run yet.';
      return owes ? `Owes ${counted(owes.count, 'period')}, and has not run yet.` : 'Owes nothing yet.';
    case 'skipped':
      return `Skipped${where}${owes ? `, and goes on with ${owes.next} in its next slot` : ''}: ${cause?.reason}`;
    case 'notSelected':
      return "Did not run in its latest slot, since it had left the job's source or changed its schedule.";
    case 'unknown':
      return 'Has never run. Check the ID or label, and that the job selects it.';
    case 'healthy':
      return owes ? `Has no failure, and runs ${owes.next} in its next slot.` : 'Up to date.';
  }
}

/** What a run's row says beside its outcome, other than its error, reason and result. */
export function runRemarks({
  why,
  onDemand,
  codeVersions = [],
  dropped,
}: Partial<Omit<RunReport, 'outcome'>>): string[] {
  return [
    why === 'leader' && 'Waits for its leader',
    onDemand !== undefined && (onDemand > 1 ? `${counted(onDemand, 'run')} on demand` : 'On demand'),
    codeVersions.length > 1 && `Worked on by ${codeVersions.join(', ')}`,
    dropped !== undefined && `Its result was not kept: ${dropped}`,
  ].filter((remark) => typeof remark === 'string');
}

export function hookSentence({ hook, count }: HookTrouble): string {
  return count === undefined ? `${hook} could not be called` : `${hook} threw in ${counted(count, 'call')}`;
}

/** What became of the one store that an execution ran, to follow its name. */
export function fateOf({
  succeeded,
  skipped,
  failed,
  expired,
  upToDate,
  awaitingLeader,
  alreadyDone,
  paused,
  needsAction,
}: Outcome): string {
  if (paused) return 'is paused, so its run is not done';
  if (needsAction) return 'needs action, so its run is not done';
  if (upToDate) return 'owes nothing, and did not run';
  if (awaitingLeader) return 'waits for its leader';
  if (expired) return 'has expired, and runs only if it is forced';
  if (succeeded) return alreadyDone ? 'had already succeeded, and did not run' : 'succeeded';
  if (skipped) return 'was skipped';
  return failed ? 'failed' : 'did not finish';
}
