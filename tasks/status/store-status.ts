import { haltOf, readJobState, type JobState } from '../../ledger/job/index.ts';
import { readPlacement } from '../../ledger/slots/index.ts';
import {
  ambiguousLabel,
  hasRun,
  isFinished,
  isPaused,
  owedPeriods,
  progressOf,
  readHistory,
  storesNamed,
  storeStanding,
  unsettledPeriods,
  withJobResyncs,
  type History,
  type Reach,
  type StoreRecord,
  type StoreStanding,
} from '../../ledger/store/for-tasks.ts';
import type { Ledger } from '../../ledger/table/index.ts';
import { placingOf, WorkflowError, type RunProgress } from '../../workflows/job/index.ts';
import {
  describeSchedule,
  nextVisit,
  slotAt,
  timeOf,
  UUID,
  type Placing,
} from '../../workflows/schedule/index.ts';
import type { StatusServices } from './executions.ts';
import { readReach } from './reach.ts';

/** How a store stands, as plain JSON. Times are ISO 8601. */
export interface StoreFacts extends StoreStanding {
  /** As the ledger spells it. */
  readonly storeId: string;
  readonly label?: string | undefined;
  readonly running: boolean;
  /** When its latest success ended, and up to when its successes cover. */
  readonly lastSuccessAt?: string | undefined;
  readonly coveredUntil?: string | undefined;
  /** What the run that is under way, or that stopped last, has said of itself. */
  readonly progress?: RunProgress | undefined;
  /** When its pause ends by itself. */
  readonly pausedUntil?: string | undefined;
  /** Set while a resync is still to be done. With no `since`, it reads from the beginning. */
  readonly resync?: { readonly since?: string | undefined } | undefined;
  /** Of its scheduled runs. */
  readonly failedInARow: number;
  /** Under `periods: 'each'`, how many ended periods it has not settled, and the oldest of them. */
  readonly owes?: { readonly count: number; readonly next: string } | undefined;
  /** In words. */
  readonly schedule: string;
  readonly timeZone: string;
  /** The job that must finish the store first. */
  readonly after?: string | undefined;
  /** Set while the whole job runs no store. */
  readonly jobState?: 'paused' | 'halted' | undefined;
  /** Its next slot. It has none while the job does not run, if it will owe nothing more, or if no slot is known to select it. */
  readonly nextRunAt?: string | undefined;
  /** The time after which a run on demand that was asked for will start. */
  readonly requestedAt?: string | undefined;
}

/** A store's facts, and what they were worked out from. */
export interface StoreStatusRead {
  readonly facts: StoreFacts;
  readonly history: History;
  readonly reach: Reach;
  readonly placing: Placing;
  readonly jobState: JobState;
}

/**
 * Reads how the store with this ID or label stands. One that has never run is `unknown`, which is no error.
 * @throws InvalidInput if several stores have the label.
 */
export async function readStoreStatus(services: StatusServices, typed: string): Promise<StoreStatusRead> {
  const { settings, clock, table } = services;
  const storeId = await resolveStoreId(services, typed);
  const [history, jobState] = await Promise.all([readHistory(services, storeId), readJobState(table)]);
  const { record } = history;
  const placing = await placingFor(services, record, jobState);
  const reach = await readReach(services, record, placing, jobState);
  const standing = storeStanding(history, reach, services);

  const schedule = record.schedule ?? placing.schedule;
  const now = clock.now();
  const owed = owedPeriods(record, now);
  // A success that a force has yet to replace is still the latest.
  const successes = record.runs.flatMap((run) =>
    run.status === 'succeeded' ? run.at : isFinished(run) ? [] : (run.replaces?.at ?? []),
  );
  const paused = jobState.pausedAt === undefined ? undefined : 'paused';
  const stopped = haltOf(services, jobState) ? 'halted' : paused;
  const hasLeft = standing.state === 'notSelected' || standing.cause?.error?.name === 'StoreLeftWhileOwing';

  // A slot at the very end of a pause runs the store, so the search starts just before that.
  const resumesAt = isPaused(record, now) ? record.pause?.until && record.pause.until - 1 : now;
  const willRun = settings.enabled && !stopped && !hasLeft && resumesAt !== undefined;
  const { resync } = withJobResyncs(record, jobState.resyncs ?? [], now) ?? record;
  const facts: StoreFacts = {
    storeId,
    label: record.label,
    ...standing,
    running: record.lease !== undefined,
    lastSuccessAt: timeOf(successes.length > 0 ? Math.max(...successes) : record.windowEnd),
    coveredUntil: timeOf(record.account?.cursor ?? record.windowEnd),
    progress: progressOf(record),
    pausedUntil: standing.state === 'paused' ? timeOf(record.pause?.until) : undefined,
    resync: resync?.since === undefined ? undefined : { since: timeOf(resync.since || undefined) },
    failedInARow: record.streak?.count ?? 0,
    owes: owed[0] && { count: owed.length, next: owed[0].id },
    schedule: describeSchedule(schedule),
    timeZone: schedule.timeZone,
    after: settings.after,
    jobState: stopped,
    nextRunAt: willRun ? nextSlotOf(record, placing, resumesAt) : undefined,
    requestedAt: timeOf(record.request?.after),
  };
  return { facts, history, reach, placing, jobState };
}

/** How the store is placed now, as far as the ledger can tell without the job's code. */
async function placingFor(ledger: Ledger, record: StoreRecord, state: JobState): Promise<Placing> {
  const { settings, clock } = ledger;
  const pinned =
    (await readPlacement(ledger, slotAt(clock.now(), settings))) ??
    (await readPlacement(ledger, slotAt(clock.now() - settings.every, settings)));
  const { periods = record.account ? 'each' : 'latest' } = state;
  return { ...placingOf({}, settings, settings, UUID.test(record.storeId) ? pinned : 'hash'), periods };
}

/** Under `periods: 'each'` a store is visited daily, and runs at the first visit after a period has ended. */
function nextSlotOf(record: StoreRecord, placing: Placing, now: number): string | undefined {
  const { storeId: id, schedule, account } = record;
  const [next] = unsettledPeriods(record);
  // Only the source knows the schedule of a store that has not run, or whether there is such a store.
  const hasSchedule = placing.periods === 'each' ? (next ?? account?.fromLeader) : hasRun(record);
  if (!hasSchedule) return undefined;
  return nextVisit({ id, schedule }, Math.max(now, (next?.end ?? 0) - 1), placing).slot.time;
}

/**
 * The ID of the store that someone named by its ID or its label. One that the ledger does not know keeps the name given.
 * @throws InvalidInput if several stores have the label.
 */
export async function resolveStoreId(ledger: Ledger, typed: string): Promise<string> {
  const ids = await storesNamed(ledger, typed);
  if (ids.length > 1) throw new WorkflowError('InvalidInput', ambiguousLabel(typed, ids));
  return ids[0] ?? typed.trim();
}
