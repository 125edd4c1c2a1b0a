import type { JobStatus, StoreHistory } from '../../../client/views/index.ts';
import type { Activity, RedriveTarget, Skipped } from '../../../client/actions/index.ts';
import { periodOf } from '../../../workflows/schedule/slots.ts';
import type { BackfillPreview, ExpiredPreview, RerunPreview } from '../routes/actions.ts';
import type { Action } from './confirm.tsx';
import { count, figure, minuteOf } from './words.ts';

/** Redrives all of a job's failures, or those of the slot at this time. */
export function redrive(at?: string): Action<RedriveTarget[]> {
  return {
    verb: 'Redrive',
    path: 'redrive',
    given: { at },
    hasPreview: true,
    command: { at },
    describe(red) {
      if (red.length === 0) {
        return {
          text: 'There is nothing to redrive. A store whose run has expired goes on in its next period.',
        };
      }
      const expired = red.reduce((sum, slot) => sum + (slot.expired ?? 0), 0);
      const isAllExpired = red.every((slot) => slot.expired !== undefined && slot.expired === slot.failed);
      const periods = new Set(red.map(({ slot }) => periodOf(slot).id));
      return {
        facts: {
          Slots: spanOf(
            new Set(red.map(({ slot }) => slot.time)).size,
            red[0]?.slot.time,
            red.at(-1)?.slot.time,
          ),
          Stores: isAllExpired
            ? 'None will run'
            : storesOf(red) + (periods.size > 1 ? ', counted once for each period' : ''),
          ...(expired > 0 && { Expired: `${count(expired, 'run')}, to accept` }),
        },
        text: [
          !isAllExpired && 'Only unfinished stores run again. Those that succeeded are left alone.',
          expired > 0 &&
            'A run that has expired is accepted: it does not run, and no longer keeps its slot red. Its store goes on in its next period.',
        ]
          .filter(Boolean)
          .join(' '),
        ...(isAllExpired && { verb: 'Accept' }),
        ...(expired > 0 && { alternative: { words: 'Run them late…', action: runExpired } }),
        send: { slots: red.map(({ id }) => id) },
      };
    },
  };
}

export const runExpired: Action<ExpiredPreview> = {
  verb: 'Run',
  subject: 'the expired runs late',
  path: 'run-expired',
  hasPreview: true,
  describe: ({ stores, before }) =>
    stores === 0
      ? { text: "No run is left that expired under this job's own limit on lateness." }
      : {
          facts: { Stores: `${figure(stores)}, in all of the job's slots` },
          text: 'Each of these stores runs now for its latest period that expired, however late that is. Those that ran on time are left alone.',
          send: { before },
        },
};

/** Runs the slots of a range that never ran. */
export function backfill(from: string, to: string): Action<BackfillPreview> {
  return {
    verb: 'Backfill',
    path: 'backfill',
    given: { from, to },
    hasPreview: true,
    command: { from, to },
    describe: (found) =>
      found.slots === 0
        ? { text: 'All of these slots have run by now.' }
        : {
            facts: {
              Slots: spanOf(found.slots, found.from, found.to),
              Stores: `about ${figure(found.stores)}`,
            },
            text: 'The slots run oldest first, up to three at a time. A store that has finished its period is left alone.',
          },
  };
}

export function rerun(code: string): Action<RerunPreview> {
  return {
    verb: 'Rerun',
    path: 'rerun',
    given: { code },
    hasPreview: true,
    command: { code },
    describe: ({ runs, stores, before }) =>
      runs === 0
        ? { text: `No run that the ledger keeps was touched by ${code}.` }
        : {
            facts: { Version: code, Runs: `${figure(runs)}, of ${count(stores, 'store')}` },
            text: 'Each run is forced, oldest first, under the code that is deployed now. That includes those that succeeded.',
            send: { before },
          },
  };
}

const RUN_TEXTS = {
  now: 'The store runs on demand, from its last success up to now.',
  due: 'The store runs for what is due. If it has succeeded for that already, it is left alone.',
  force:
    'The store runs although it has succeeded, has expired or is later than maxLateness allows. Its idempotency key stays the same.',
};

/** @param period The default is the store's latest. */
export function runStore(
  { storeId, label }: StoreHistory,
  how: keyof typeof RUN_TEXTS,
  period?: string,
): Action {
  return {
    verb: 'Run',
    subject: label ?? storeId,
    path: 'run',
    given: { id: storeId, label, how, period },
    command: {
      store: storeId,
      period: how === 'now' ? undefined : period,
      now: how === 'now',
      force: how === 'force',
    },
    describe: () => ({
      facts: { Store: label ?? storeId, ...(period && { Period: period }) },
      text: RUN_TEXTS[how],
    }),
  };
}

export function skip({ storeId, label }: StoreHistory, period: string): Action<Skipped> {
  return {
    verb: 'Skip',
    subject: period,
    path: 'skip',
    given: { id: storeId, period },
    asksWhy: true,
    hasPreview: true,
    describe: ({ start, end, closed }) => ({
      facts: { Store: label ?? storeId, Period: `${period}: ${minuteOf(start)} to ${minuteOf(end)} UTC` },
      text: `The period is written off, and never runs. ${closed ? 'The store has left the source, so all that it owes after that goes too.' : 'Later periods then go on.'}`,
    }),
  };
}

export function resync({ storeId, label }: StoreHistory, onDemand: boolean): Action {
  return {
    verb: 'Resync',
    subject: label ?? storeId,
    path: 'resync',
    given: { id: storeId },
    asksWhy: true,
    asksSince: true,
    describe: () => ({
      facts: { Store: label ?? storeId },
      text: `The store is read again, ${onDemand ? 'starting now' : 'in its next scheduled run'}. Any run that it has not finished is dropped.`,
    }),
  };
}

/** Pauses the store, or resumes it when it is paused. */
export function pauseOrResumeStore({ storeId, label, state }: StoreHistory): Action {
  const [verb, text] =
    state === 'paused'
      ? ['Resume', 'The job runs for this store again.']
      : [
          'Pause',
          'The job does not run for this store until it is resumed. A run that is under way stops at its next checkpoint, and keeps its place.',
        ];
  return {
    verb,
    subject: label ?? storeId,
    path: `${verb.toLowerCase()}-store`,
    given: { id: storeId },
    asksWhy: true,
    describe: () => ({ facts: { Store: label ?? storeId }, text }),
  };
}

export const stop: Action<Activity> = {
  verb: 'Stop',
  path: 'stop',
  hasPreview: true,
  describe: ({ executions, stores }) => ({
    facts: {
      Running: count(executions.length, 'execution') + (stores > 0 ? `, with ${count(stores, 'store')}` : ''),
    },
    text: 'The job is paused, and its running slots are aborted. Lambdas that have started go on to their end. Resume and redrive to finish those slots.',
  }),
};

/** Pauses the job, or resumes it when it is paused. */
export function pauseOrResume(status: JobStatus): Action {
  const [verb, text] = status.pausedAt
    ? ['Resume', 'The next slot runs as usual. Slots that were passed over run only if you backfill them.']
    : [
        'Pause',
        'Slots are passed over until you resume, even after a deploy. Those that are running go on to their end.',
      ];
  return {
    verb,
    path: verb.toLowerCase(),
    ...(!status.pausedAt && { asksWhy: true }),
    describe: () => ({ facts: { Stores: fleetOf(status) }, text }),
  };
}

function spanOf(slots: number, from = '', to = ''): string {
  return `${figure(slots)}, ${from === to ? `at ${minuteOf(from)}` : `from ${minuteOf(from)} to ${minuteOf(to)}`} UTC`;
}

/** An execution that ended early never counted its failures, and may not even have selected its stores. */
function storesOf(red: readonly RedriveTarget[]): string {
  const total = red.reduce(
    (sum, { failed, stores, expired = 0 }) => sum + (failed ?? stores ?? 0) - expired,
    0,
  );
  const uncounted = red.filter(({ failed }) => failed === undefined);
  const unselected = uncounted.filter(({ stores }) => stores === undefined).length;
  const known = `${uncounted.length > unselected ? 'up to ' : ''}${figure(total)}`;
  if (unselected === 0) return known;
  const rest = `all those of ${count(unselected, 'slot')} whose stores were never selected`;
  return total > 0 ? `${known}, and ${rest}` : rest;
}

/** Adds up each bucket's latest roster, which spares the database a query. */
function fleetOf({ periods, buckets }: JobStatus): string {
  const slots = periods.filter((period) => period.buckets === buckets).flatMap((period) => period.slots);
  const rosters = new Map(
    slots.flatMap(({ bucket, stores }) => (stores === undefined ? [] : [[bucket, stores]])),
  );
  if (rosters.size === 0) return 'not known until a slot has run';
  const total = figure([...rosters.values()].reduce((sum, stores) => sum + stores, 0));
  if (rosters.size === buckets) return `${total}, by the latest rosters`;
  return `${total} in the ${figure(rosters.size)} of ${figure(buckets)} buckets that have run`;
}
