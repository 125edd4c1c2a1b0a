import {
  actingOn,
  backfill,
  estimateStores,
  findActivity,
  findExpiredRuns,
  findRedriveTargets,
  neverRanInRange,
  pause,
  pauseStore,
  planRerun,
  redriveAndWait,
  refuseIfPaused,
  rerun,
  resume,
  resumeStore,
  resync,
  runExpired,
  runNow,
  runStore,
  skipPeriod,
  stop,
} from '../../../client/actions/index.ts';
import type { DeployedJob } from '../../../client/aws/index.ts';
import { parseTimeRange, type Slot } from '../../../workflows/schedule/index.ts';
import type { Work } from '../activities.ts';
import type { Fields } from '../fields.ts';
import { Refusal } from '../refusal.ts';
import { jobRoute, type DataRoute, type JobAnswer } from './route.ts';

/** What a backfill would run. */
export interface BackfillPreview {
  readonly slots: number;
  readonly from?: string | undefined;
  readonly to?: string | undefined;
  readonly stores: number;
}

/** What a rerun would force. Its confirmation passes `before` back. */
export interface RerunPreview {
  readonly runs: number;
  readonly stores: number;
  readonly before: string;
}

/** How many stores have a run that has expired. Its confirmation passes `before` back. */
export type ExpiredPreview = Omit<RerunPreview, 'runs'>;

const HOW_TO_RESUME = "Press Resume on the job's page first.";

/** For each action a GET that says what it would do, and a POST that does it. Both are for operators. */
export const ACTION_ROUTES: readonly DataRoute[] = [
  action('pause', (job) => pause(job)),
  action('resume', async (job, { runner }) => {
    const resumed = await resume(job);
    runner?.forgetPause(job.name);
    return resumed;
  }),

  preview('stop', findActivity),
  action('stop', (job, { runner }) => {
    runner?.cancelAll(job.name);
    return stop(job);
  }),

  longPreview('redrive', (job, { fields }) => {
    const at = fields.text('at');
    return findRedriveTargets(job, { at: at === undefined ? undefined : parseTimeRange(at, 'at') });
  }),
  // A slot that turned red while the confirmation was open is left alone: nobody agreed to run it.
  longAction('redrive', async (job, { fields }) => {
    const confirmed = new Set(fields.list('slots'));
    const red = (await findRedriveTargets(job)).filter(({ id }) => confirmed.has(id));
    return { title: 'Redrive', total: red.length, run: (queueing) => redriveAndWait(job, red, queueing) };
  }),

  longPreview('backfill', async (job, { fields }): Promise<BackfillPreview> => {
    const slots = await slotsToBackfill(job, fields);
    const stores = await estimateStores(job, slots);
    return { slots: slots.length, from: slots[0]?.time, to: slots.at(-1)?.time, stores };
  }),
  longAction('backfill', async (job, { fields }) => {
    const slots = await slotsToBackfill(job, fields);
    return { title: 'Backfill', total: slots.length, run: (queueing) => backfill(job, slots, queueing) };
  }),

  longPreview('rerun', async (job, { fields }): Promise<RerunPreview> => {
    const { runs, stores, before } = await planRerun(job, fields.required('code'));
    return { runs, stores, before: new Date(before).toISOString() };
  }),
  longAction('rerun', async (job, { fields }) => {
    const plan = await planRerun(job, fields.required('code'), fields.time('before'));
    const title = `Rerun of ${plan.code}`;
    return { title, total: plan.batches.length, run: (queueing) => rerun(job, plan, queueing) };
  }),

  longPreview('run-expired', async (job): Promise<ExpiredPreview> => {
    const { stores, before } = await findExpiredRuns(job);
    return { stores, before: new Date(before).toISOString() };
  }),
  longAction(
    'run-expired',
    async (job, { fields }) => {
      const runs = await findExpiredRuns(job, fields.time('before'));
      return {
        title: 'Late runs',
        total: runs.batches.length,
        run: (queueing) => runExpired(job, runs, queueing),
      };
    },
    'run',
  ),

  longAction('run', async (job, { fields }) => {
    const [id, how, period] = [fields.required('id'), fields.text('how'), fields.text('period')];
    return {
      title: `Run of ${fields.text('label') ?? id}`,
      total: 1,
      async run({ signal, onOutcome }) {
        const outcome = await (how === 'now'
          ? runNow(job, id, { signal })
          : runStore(job, id, { signal, force: how === 'force', period }));
        onOutcome?.(outcome);
      },
    };
  }),

  preview('skip', (job, { fields }) =>
    skipPeriod(job, fields.required('id'), { period: fields.required('period'), dryRun: true }),
  ),
  action('skip', (job, { fields }) =>
    skipPeriod(job, fields.required('id'), { period: fields.required('period'), reason: job.intent?.reason }),
  ),

  action('resync', (job, { fields }) => resync(job, fields.required('id'), { since: fields.time('since') })),
  action('pause-store', (job, { fields }) =>
    pauseStore(job, fields.required('id'), { reason: job.intent?.reason }),
  ),
  action('resume-store', (job, { fields }) => resumeStore(job, fields.required('id'))),

  preview('activities', async (job, { runner }) => runner?.of(job.name) ?? []),
  jobRoute('POST', '/cancel', 'operate', async (job, { runner, fields }) => {
    runner?.cancel(job.name, fields.count('id'));
    return {};
  }),
  jobRoute('POST', '/dismiss', 'operate', async (job, { runner, fields }) => {
    runner?.dismiss(job.name, fields.count('id'));
    return {};
  }),
];

function preview(verb: string, read: JobAnswer): DataRoute {
  return jobRoute('GET', `/${verb}`, 'operate', read);
}

function longPreview(verb: string, read: JobAnswer): DataRoute {
  return preview(verb, async (job, call) => {
    await refuseIfPaused(job, HOW_TO_RESUME);
    return read(job, call);
  });
}

/** Every change to a job starts here. */
function action(verb: string, act: JobAnswer): DataRoute {
  return jobRoute('POST', `/${verb}`, 'operate', (job, call) => {
    const intent = { actor: call.viewer.user, reason: call.fields.text('reason')?.trim() || undefined };
    return act(actingOn(job, intent), call).finally(() => call.reads.clear());
  });
}

/** An action that outlives its request. A second click starts nothing while the first one's work is running. */
function longAction(verb: string, plan: JobAnswer<Work>, command = verb): DataRoute {
  return action(verb, async (job, call) => {
    const { runner, fields, reads } = call;
    if (!runner) {
      throw new Refusal(
        501,
        `This outlasts a request, so a console that is mounted in an app cannot do it. Use: npx daywheel ${command} ${job.name}`,
      );
    }
    await refuseIfPaused(job, HOW_TO_RESUME);
    const key = JSON.stringify([verb, fields]);
    return runner.start(job, await plan(job, call), {
      key,
      actor: call.viewer.user,
      onChange: () => reads.clear(),
    });
  });
}

function slotsToBackfill(job: DeployedJob, fields: Fields): Promise<Slot[]> {
  return neverRanInRange(job, fields.time('from') ?? 0, fields.time('to') ?? Infinity);
}
