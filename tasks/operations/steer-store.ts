import {
  readJobState,
  writeAction,
  type JobState,
  type Signature,
  type StoreAction,
} from '../../ledger/job/index.ts';
import {
  isKnown,
  withJobResyncs,
  withNextHop,
  withoutPause,
  withPause,
  withResync,
  type StoreRecord,
} from '../../ledger/store/for-tasks.ts';
import type { Ledger } from '../../ledger/table/index.ts';
import { WorkflowError } from '../../workflows/job/index.ts';
import { formatTime } from '../../workflows/schedule/index.ts';
import { safeText } from '../../workflows/secrets/index.ts';
import { requestRun, submitRequest, type Receipt } from '../requests/submit-request.ts';
import type { QueueServices } from '../shared/services.ts';
import { resolveStoreId } from '../status/store-status.ts';

// What an app or an operator asks of one store. These change only its record, and need none of the job's code.

/** The store's ID or label, and who asks. */
interface SteerInput {
  readonly storeId: string;
  readonly by?: Signature | undefined;
}

/** Times are epoch milliseconds. */
interface PauseInput extends SteerInput {
  readonly reason?: string | undefined;
  readonly until?: number | undefined;
}

interface ResyncInput extends SteerInput {
  /** The latest time at which the store's next window may start. Without it, the window starts at the beginning. */
  readonly since?: number | undefined;
}

type StoreDeed = { readonly action: StoreAction; readonly detail?: string | undefined };

/** The store as the ledger spells it, and whether the operation changed anything. */
export interface Steered {
  readonly storeId: string;
  readonly changed: boolean;
}

export async function pauseStore(services: QueueServices, input: PauseInput): Promise<Steered> {
  const { reason, until } = input;
  const at = services.clock.now();
  if (until !== undefined && !(until > at)) {
    throw new WorkflowError(
      'InvalidInput',
      `until is ${timeText(until)}, which has passed. Give a later time, or leave it out.`,
    );
  }
  const pause = { at, until, reason: reason?.trim() ? safeText(reason, 200) : undefined };
  const detail = until === undefined ? undefined : `until ${formatTime(until)}`;
  return steer(services, input, { action: 'pauseStore', detail }, (record) => withPause(record, pause));
}

/** A request that has waited through the pause goes on at once. */
export function resumeStore(services: QueueServices, input: SteerInput): Promise<Steered> {
  return steer(services, input, { action: 'resumeStore' }, (record) => {
    const now = services.clock.now();
    const resumed = withoutPause(record, now);
    return resumed?.request
      ? withNextHop(resumed, { ...resumed.request, notBefore: now, dueAt: now })
      : resumed;
  });
}

/** Notes the resync, which the store's next run then does. In a job with `onDemand` that run is requested at once. */
export async function resync(
  services: QueueServices,
  input: ResyncInput,
): Promise<Steered & { readonly receipt?: Receipt | undefined }> {
  const { clock, settings } = services;
  const { since = 0 } = input;
  // A pending resync of all stores is done by the same run, or the store's next slot would read everything once more.
  const { resyncs = [] } = await checkResync(services, since);
  const steered = await steer(services, input, { action: 'resync', detail: sinceDetail(since) }, (record) =>
    withResync(withJobResyncs(record, resyncs, clock.now()) ?? record, Math.max(0, since), clock.now()),
  );
  return {
    ...steered,
    receipt: settings.onDemand && (await requestRun(services, { storeId: steered.storeId, now: true })),
  };
}

/** Gives the job's state. @throws InvalidInput for a time in the future, or a job that bills. */
export async function checkResync({ table, clock, settings }: Ledger, since: number): Promise<JobState> {
  if (!(since <= clock.now())) {
    throw new WorkflowError(
      'InvalidInput',
      `since is ${timeText(since)}, which is in the future. Give an earlier time, or leave it out to read everything.`,
    );
  }
  const state = await readJobState(table);
  if (state.periods !== 'each') return state;
  throw new WorkflowError(
    'InvalidInput',
    `${settings.jobName} has periods: 'each', whose windows are its periods, so it cannot be resynced. To run a period again, force it.`,
  );
}

/** How far back a resync reaches, for its row in the record. */
export function sinceDetail(since: number): string {
  return since > 0 ? `from ${formatTime(since)}` : 'from the beginning';
}

/** Writes the row of an action that was done to a store by other means. */
export async function recordAction(
  services: QueueServices,
  { storeId, by, deed }: { readonly storeId: string; readonly by: Signature; readonly deed: StoreDeed },
): Promise<null> {
  await writeAction(services, by, { ...deed, storeId });
  return null;
}

async function steer(
  services: QueueServices,
  { storeId: typed, by }: SteerInput,
  deed: StoreDeed,
  change: (record: StoreRecord) => StoreRecord | undefined,
): Promise<Steered> {
  const storeId = await resolveStoreId(services, typed);
  let changed = false;
  await submitRequest(services, storeId, (record) => {
    // A record made here for a mistyped ID would stay for ever, and the store that was meant would go on as before.
    if (!isKnown(record)) {
      throw new WorkflowError(
        'StoreNotSelected',
        `${services.settings.jobName} knows no store ${JSON.stringify(typed)}. Check the ID or label. A store is known once it has been run or requested.`,
      );
    }
    const next = change(record);
    changed ||= next !== undefined;
    return next;
  });
  if (by) await writeAction(services, by, { ...deed, storeId });
  return { storeId, changed };
}

function timeText(time: number): string {
  return new Date(time).toJSON() ?? String(time);
}
