import {
  awaitAftermath,
  type Aftermath,
  type HaltNotice,
  type Outcome,
  type Queueing,
} from '../../client/actions/index.ts';
import type { DeployedJob } from '../../client/aws/index.ts';
import type { Gaps, HookTrouble } from '../../client/views/index.ts';
import { fateOf, hookSentence } from '../sentences.ts';
import type { LogView } from './logs.ts';
import type { Session } from './session.ts';
import { counted, duration, errorLabel, harmless, number, slotLabel, storeLabel } from './text.ts';

/** Enough to see what a job is doing, and too little to bury the result. */
export const SOME_LOG: LogView = { limit: 15, stacks: false, routine: false };

/**
 * Runs slots with a progress bar and a line for each, and prints the result.
 * @param goOn The command that takes the work up again if it is cut off.
 * @param wantsEveryStore Set when the stores were picked one by one, so that the work is not done if any is left out.
 * @returns Whether every slot ended green, and paused stores or those that need action did not leave the work undone.
 */
export async function watchSlots(
  session: Session,
  job: DeployedJob,
  {
    count,
    goOn,
    extra,
    wantsEveryStore,
  }: { count: number; goOn: string; extra?: object; wantsEveryStore?: boolean },
  work: (queueing: Queueing) => Promise<Outcome[]>,
): Promise<boolean> {
  const { terminal, options, io } = session;
  session.interruption = session.local
    ? `Interrupted. Finished stores stay finished. To go on: ${goOn}`
    : `Interrupted. The executions that had started are still running, and no more will start. To go on: ${goOn}`;
  const startedAt = job.clock.now();
  let ended = 0;
  const onAdvance: Queueing['onAdvance'] = ({ done, stores, pass }) =>
    terminal.progress(done, stores, pass > 1 ? `stores, pass ${pass}` : 'stores');
  terminal.progress(0, count, count > 1 ? 'slots' : 'slot');
  const slots = await work({
    signal: io.signal,
    parallel: options.parallel,
    onAdvance: count === 1 && terminal.showsProgress ? onAdvance : undefined,
    onOutcome(outcome) {
      terminal.progress(++ended, count, 'slots');
      if (count === 1 || !isEmptySlot(outcome)) terminal.print(outcomeLines(session, outcome));
    },
  });
  terminal.endProgress();

  const after = await watchAftermath(session, job, slots, startedAt);
  const red = slots.filter(({ state }) => state === 'red').length;
  const total = (name: Counted | 'alreadyDone'): number =>
    slots.reduce((sum, outcome) => sum + (outcome[name] ?? 0), 0);
  const counts = {
    ...Object.fromEntries(COUNTED.filter((name) => total(name) > 0).map((name) => [name, total(name)])),
    succeeded: total('succeeded'),
    skipped: total('skipped'),
    failed: total('failed'),
    alreadyDone: slots.some((one) => one.failed !== undefined && one.alreadyDone === undefined)
      ? undefined
      : total('alreadyDone'),
  };
  const isEmpty = slots.every(isEmptySlot);
  const held = storesHeld(counts);
  const isUndone = held > 0 && (wantsEveryStore === true || ranNow(counts) <= 0);
  terminal.result({ job: job.name, ...extra, ...counts, slots, ...after.result }, () => [
    ...(count > 1
      ? [`${counted(count, 'slot')}, ${red > 0 ? `${red} red` : 'all green'}: ${tally(counts)}.`]
      : []),
    ...(isEmpty && count === 1
      ? [`To run a store whatever its slot: ${session.command(`run ${job.name} --store ID`)}`]
      : []),
    ...(isUndone
      ? [terminal.paint('yellow', 'The work is not done, since stores are paused or need action.')]
      : []),
    ...(held > 0 ? [onHoldAdvice(session, job.name)] : []),
    ...(slots.some(({ error }) => error && error.name !== 'JobHalted') ? nextSteps(session, job.name) : []),
    ...(slots.some(({ failures }) => failures?.includes('RunExpired'))
      ? [expiredAdvice(session, job.name)]
      : []),
    ...after.lines,
  ]);
  return red === 0 && !isUndone && after.allWell;
}

/** Waits for the followers and hooks that the rounds have started. A hook that threw is told, and is no failure. */
export async function watchAftermath(
  session: Session,
  job: DeployedJob,
  outcomes: readonly Outcome[],
  startedAt: number,
): Promise<{ result: Partial<Aftermath>; lines: string[]; allWell: boolean }> {
  const { followers, hooks } = await awaitAftermath(job, outcomes, startedAt, session.io.signal);
  const lines = [
    ...followers.flatMap(({ job: name, slots, problem }) => [
      `Then ${name}:${problem ? ` ${harmless(problem)}` : ''}`,
      ...slots.flatMap((one) => (slots.length > 1 && isEmptySlot(one) ? [] : outcomeLines(session, one))),
    ]),
    ...hooks.map((hook) => hookLine(session, hook)),
  ];
  return {
    result: { ...(followers.length > 0 && { followers }), ...(hooks.length > 0 && { hooks }) },
    lines,
    allWell: followers.every(({ slots }) => slots.every(({ state }) => state === 'green')),
  };
}

export function hookLine({ terminal }: Session, hook: HookTrouble): string {
  return `${terminal.paint('yellow', hookSentence(hook))} at ${slotLabel(hook.at)}: ${errorLabel(hook.error, 300)}`;
}

/** What lifts a halt. */
export function haltAdvice(session: Session, { remedy }: HaltNotice): string {
  return aimed(session, remedy);
}

/** The job cannot know how it is reached, so a command that it suggests is aimed at the same place as this one. */
export function aimed(session: Session, text: string): string {
  return text.replace(/daywheel (resume [\w -]+\w)/, (_, words: string) => session.command(words));
}

/** What to do about red slots. */
export function nextSteps(session: Session, job: string): string[] {
  return [
    `See why: ${session.command(`failures ${job}`)}`,
    `Run them again: ${session.command(`redrive ${job}`)}`,
  ];
}

/** Where to find the stores that are paused or need action. */
export function onHoldAdvice(session: Session, job: string): string {
  return `See which stores wait for a person: ${session.command(`failures ${job}`)}`;
}

/** What to do about slots that have not run. */
export function gapsAdvice(session: Session, { job, from, to }: Gaps): string {
  const backfill = session.command(`backfill ${job} --from ${slotLabel(from)} --to ${slotLabel(to)}`);
  return `Run what did not: ${backfill}`;
}

/** What to do about runs that have expired. */
export function expiredAdvice(session: Session, job: string): string {
  const force = session.command(`run ${job} --store ID --force`);
  return `A redrive does not run a store whose run has expired. It goes on in its next period, or now with: ${force}`;
}

/** One round's end: a line, and under a red one its cause. */
export function outcomeLines(session: Session, outcome: Outcome): string[] {
  const { terminal } = session;
  const { slot, storeId, state, error, url, failed, durationMs } = outcome;
  const columns = [
    slot && slotLabel(slot),
    state !== 'held' && terminal.paint(state, state.padEnd(5)),
    storeId === undefined
      ? failed !== undefined && tally(outcome)
      : `${storeLabel(storeId)} ${fateOf(outcome)}`,
    terminal.paint('dim', duration(durationMs)),
  ];
  const cause =
    error && (outcome.failures ? harmless(outcome.failures, 600) : aimed(session, errorLabel(error, 600)));
  return [
    columns.filter(Boolean).join('  '),
    ...(cause ? [`  ${cause}`] : []),
    ...(cause && url ? [`  ${url}`] : []),
  ];
}

const NO_STORES = 'no stores';

const COUNT_WORDS = {
  succeeded: 'succeeded',
  skipped: 'skipped',
  failed: 'failed',
  expired: 'expired',
  upToDate: 'owed nothing',
  awaitingLeader: 'waiting for the leader',
  paused: 'paused',
  needsAction: 'needing action',
} as const;

type Counted = keyof typeof COUNT_WORDS;

const COUNTED = Object.keys(COUNT_WORDS) as Counted[];

/** How many stores did not finish because they are paused or need action. */
export function storesHeld({ paused = 0, needsAction = 0 }: Partial<Outcome>): number {
  return paused + needsAction;
}

/** How many stores ran to an outcome in these rounds, and not before them. */
function ranNow({ succeeded = 0, skipped = 0, failed = 0, alreadyDone = 0 }: Partial<Outcome>): number {
  return succeeded + skipped + failed - alreadyDone;
}

/** A small fleet leaves most slots empty, and a line for each would bury the others. */
function isEmptySlot(outcome: Outcome): boolean {
  return outcome.state === 'green' && tally(outcome) === NO_STORES;
}

function tally(outcome: Partial<Outcome>): string {
  const parts = COUNTED.flatMap((name) =>
    outcome[name] ? `${number(outcome[name])} ${COUNT_WORDS[name]}` : [],
  );
  if (parts.length === 0) return NO_STORES;
  return (
    parts.join(', ') +
    (outcome.alreadyDone ? ` (${number(ranNow(outcome) + (outcome.needsAction ?? 0))} ran now)` : '')
  );
}
