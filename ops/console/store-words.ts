import type { StoreDetail, StoreHistory, StoreState } from '../../client/views/index.ts';
import { DAY, HOUR, MINUTE, SECOND } from '../../workflows/schedule/slots.ts';
import { counted } from '../words.ts';
import type { Marked } from './marked.ts';

// These words are for someone in support, who knows the store and not the job. So they name no prop, error class
// or slot, and every time is on the store's own clock. The pages use them, so this file must run in a browser.

/** How the console shows a store in one state. */
interface StateWords {
  /** Its shape and colour. */
  readonly mark: Marked;
  /** A word or two, for a list. */
  readonly label: string;
  /** What happened. The first sentence is the page's headline. */
  readonly tell: (store: StoreDetail) => readonly (string | false | undefined)[];
}

export const STORE_STATES: Readonly<Record<StoreState, StateWords>> = {
  healthy: { mark: 'succeeded', label: 'Up to date', tell: tellHealthy },
  recovered: { mark: 'missed', label: 'An earlier run failed', tell: tellRecovered },
  failing: { mark: 'failed', label: 'Failing', tell: tellFailing },
  notReached: { mark: 'notReached', label: 'Did not run', tell: tellNotReached },
  running: { mark: 'running', label: 'Running', tell: () => ['It is running now.'] },
  waiting: { mark: 'waiting', label: 'Waiting', tell: () => ['Its run has begun, and is waiting to go on.'] },
  waitingForLeader: { mark: 'waiting', label: 'Waits for another job', tell: tellWaitingForLeader },
  queued: { mark: 'waiting', label: 'Not run yet', tell: tellQueued },
  skipped: { mark: 'skipped', label: 'Skipped', tell: tellSkipped },
  notSelected: { mark: 'never-started', label: 'Left out', tell: tellNotSelected },
  paused: { mark: 'paused', label: 'Paused', tell: tellPaused },
  needsAction: { mark: 'needs-action', label: 'Needs action', tell: tellNeedsAction },
  unknown: { mark: 'never-started', label: 'Never ran', tell: () => ['This job has never run for it.'] },
};

/** A store's state in a word or two, for a list. */
export function stateLabel(store: StoreHistory): string {
  if (isCatchingUp(store)) return 'Catching up';
  if (store.state === 'healthy' && store.jobState) return `Job ${store.jobState}`;
  return writeOffNote(store) === undefined ? STORE_STATES[store.state].label : 'Written off';
}

/** Whether it is working through periods that it owes, with nothing wrong. */
export function isCatchingUp({ state, owes, jobState }: StoreHistory): boolean {
  return (
    (owes?.count ?? 0) > 1 && !jobState && (state === 'healthy' || state === 'running' || state === 'waiting')
  );
}

/** What the operator gave as the reason, which may be empty, if the store's latest period was written off. */
function writeOffNote({ state, cause }: StoreHistory): string | undefined {
  return state === 'skipped'
    ? /^Written off by an operator(?:: )?(.*)/s.exec(cause?.reason ?? '')?.[1]
    : undefined;
}

/** The first lines of a store's page. */
export function storeStory(store: StoreDetail): { headline: string; detail: string; next: string } {
  const [headline = '', ...rest] = [
    ...(isCatchingUp(store) ? tellCatchingUp(store) : STORE_STATES[store.state].tell(store)),
    tellResync(store),
  ].filter((part) => typeof part === 'string');
  return { headline, detail: rest.join(' '), next: tellNext(store) };
}

/** As in "Mon 4 Jan 2027, 08:00". */
export function localTime(time: string, timeZone: string): string {
  const fields = { weekday: 'short', day: 'numeric', month: 'short', year: 'numeric' } as const;
  const clock = { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' } as const;
  const parts = new Intl.DateTimeFormat('en-US', { ...fields, ...clock, timeZone }).formatToParts(
    new Date(time),
  );
  const { weekday, day, month, year, hour, minute } = Object.fromEntries(
    parts.map(({ type, value }) => [type, value]),
  );
  return `${weekday} ${day} ${month} ${year}, ${hour}:${minute}`;
}

/** As in "Brisbane time". A zone that is not named for a place keeps its name. */
export function zoneName(timeZone: string): string {
  const isPlace = timeZone.includes('/') && !timeZone.startsWith('Etc/');
  return isPlace ? `${timeZone.split('/').at(-1)!.replaceAll('_', ' ')} time` : timeZone;
}

/** Starts with a space, and is empty if the time is not known. */
function on({ timeZone }: StoreDetail, time: string | undefined): string {
  return time === undefined ? '' : ` on ${localTime(time, timeZone)} ${zoneName(timeZone)}`;
}

/** In the largest two units, as in "1 hour 30 minutes". */
function lengthOf(ms: number): string {
  const units = Object.entries({ day: DAY, hour: HOUR, minute: MINUTE, second: SECOND });
  const first = units.findIndex(([, size]) => ms >= size || size === SECOND);
  const [[unit, size], smaller] = [units[first]!, units[first + 1]];
  const rest = smaller ? Math.floor((ms % size) / smaller[1]) : 0;
  return counted(Math.floor(ms / size), unit) + (smaller && rest > 0 ? ` ${counted(rest, smaller[0])}` : '');
}

/** The run that the store's state is about. */
function runOf({ runs, cause }: StoreDetail): StoreDetail['runs'][number] | undefined {
  return runs.find(
    ({ period, onDemand, outcome }) =>
      period === cause?.period && outcome !== 'succeeded' && (!cause.onDemand || onDemand !== undefined),
  );
}

function tellHealthy(store: StoreDetail): string[] {
  const last =
    store.lastSuccessAt === undefined ? [] : [`It last succeeded${on(store, store.lastSuccessAt)}.`];
  if (store.jobState) return [`Nothing has failed for it, but the job is ${store.jobState}.`, ...last];
  if (store.owes) return [`Nothing has failed, and ${store.owes.next} is still to run.`, ...last];
  return [store.resync ? 'Nothing has failed.' : 'Up to date.', ...last];
}

function tellCatchingUp({ owes, running }: StoreDetail): string[] {
  return [
    'It is catching up.',
    `${counted(owes!.count, 'period is', 'periods are')} still to run, from ${owes!.next}${running ? ', and it is running now' : ''}.`,
  ];
}

function tellPaused({ cause, owes }: StoreDetail): ReturnType<StateWords['tell']> {
  return [
    'This store is paused.',
    reasonGiven(cause?.reason),
    owes && `It still owes ${counted(owes.count, 'period')}, from ${owes.next}.`,
  ];
}

function tellNeedsAction(store: StoreDetail): string[] {
  const message = store.cause?.reason ? `, with the message “${store.cause.reason}”` : '';
  return [
    "The store's owner has to act before it can go on.",
    `Its run stopped${on(store, runOf(store)?.at)}${message}.`,
  ];
}

function tellResync(store: StoreDetail): string | undefined {
  const since = store.resync?.since;
  return (
    store.resync &&
    `A resync has been asked for and has not finished. It reads everything ${since ? `from${on(store, since).slice(' on'.length)}` : 'from the beginning'}.`
  );
}

function reasonGiven(reason: string | undefined): string | undefined {
  return reason ? `The reason given was “${reason}”.` : undefined;
}

function tellFailing(store: StoreDetail): ReturnType<StateWords['tell']> {
  const { lateness, owes, failedInARow } = store;
  if (lateness) {
    const limit =
      lateness.allowed && `, and this job drops a run that is more than ${lengthOf(lateness.allowed)} late`;
    return [
      `The run that was due${on(store, lateness.dueAt)} did not happen.`,
      `It was ${lengthOf(lateness.lateBy)} late when its turn came${limit || ''}.`,
    ];
  }
  const at = runOf(store)?.at;
  if (!owes) {
    return [
      at === undefined ? 'It could not be run.' : `Its run failed${on(store, at)}.`,
      failedInARow > 1 && `${failedInARow} runs in a row have failed.`,
      runOf(store)?.earlierSuccessAt !== undefined &&
        `That run repeated one that had succeeded${on(store, runOf(store)?.earlierSuccessAt)}.`,
    ];
  }
  return [
    `It is stuck on ${owes.next}.`,
    at !== undefined && `The last try failed${on(store, at)}.`,
    owes.count > 1 && `${counted(owes.count - 1, 'later period waits', 'later periods wait')} for that one.`,
  ];
}

function tellRecovered(store: StoreDetail): string[] {
  return [
    'It works now, but an earlier run failed.',
    `The run for ${store.cause?.period} failed${on(store, runOf(store)?.at)}, and it last succeeded${on(store, store.lastSuccessAt)}.`,
  ];
}

function tellNotReached(store: StoreDetail): string[] {
  if (store.cause?.error?.name === 'RequestOverdue') {
    return [
      'A run that was asked for is late.',
      `It was due${on(store, store.requestedAt)}. That is no fault of the store.`,
    ];
  }
  const dueAt = runOf(store)?.slot;
  return [
    dueAt === undefined
      ? 'Its run did not happen.'
      : `The run that was due${on(store, dueAt)} did not happen.`,
    'The job did not get to it, which is no fault of the store.',
  ];
}

function tellWaitingForLeader({ after }: StoreDetail): string[] {
  return [`It is waiting for another job, ${after}.`];
}

function tellQueued({ owes, requestedAt }: StoreDetail): string[] {
  if (requestedAt) return ['It is waiting for its turn.'];
  return owes
    ? ['It has not run yet.', `${counted(owes.count, 'period is', 'periods are')} due, from ${owes.next}.`]
    : ['Nothing is due for it yet.'];
}

function tellSkipped(store: StoreDetail): ReturnType<StateWords['tell']> {
  const { cause, owes } = store;
  const note = writeOffNote(store);
  const when = on(store, runOf(store)?.at);
  return [
    note === undefined
      ? `Its run for ${cause?.period} was skipped${when}.`
      : `The period ${cause?.period} was written off${when}.`,
    reasonGiven(note ?? cause?.reason),
    owes && `It goes on with ${owes.next}.`,
  ];
}

function tellNotSelected(): string[] {
  return [
    'It was left out of the last run.',
    "It was not among the job's stores then, or its schedule had changed.",
  ];
}

function tellNext(store: StoreDetail): string {
  const { state, running, requestedAt, nextRunAt, after, runs, jobState, pausedUntil } = store;
  const goesOnAt = state === 'waiting' ? runs[0]?.notBefore : undefined;
  if (jobState === 'halted') {
    return 'The whole job has halted, and runs no store until an engineer has seen to it.';
  }
  if (jobState === 'paused' && !running) {
    return 'The whole job is paused, and runs no store until it is resumed.';
  }
  if (state === 'unknown') return 'Check the ID or name, and that this job is meant to run for it.';
  if (state === 'paused') {
    const stopping = running ? 'The run that is under way stops at its next checkpoint. ' : '';
    return (
      stopping +
      (pausedUntil ? `The pause ends${on(store, pausedUntil)}.` : 'It does not run until someone resumes it.')
    );
  }
  if (running) return state === 'running' ? '' : 'It is being tried again now.';
  if (state === 'waitingForLeader') return `It runs here as soon as it has succeeded in ${after}.`;
  if (goesOnAt) return `It is due to go on${on(store, goesOnAt)}.`;
  if (store.cause?.error?.name === 'RequestOverdue') {
    return 'It is still in line, and runs when its turn comes.';
  }
  if (requestedAt) return `A run has been asked for, and is due${on(store, requestedAt)}.`;
  if (nextRunAt === undefined) return 'No further run is planned.';
  if (state === 'needsAction') {
    return `It tries again${on(store, nextRunAt)}, or sooner if a run is asked for.`;
  }
  const condition = state === 'notSelected' ? ", if it is among the job's stores by then" : '';
  return `Its next run is${on(store, nextRunAt)}${condition}.`;
}
