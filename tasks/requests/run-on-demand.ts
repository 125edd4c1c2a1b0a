import { candidateOf, isHeldByHalt, joinTrial, readJobState } from '../../ledger/job/index.ts';
import {
  amendRecord,
  errorOf,
  hasRequest,
  hasRun,
  isOnDemand,
  needsAction,
  needsNothingMore,
  nextRun,
  periodOfRequest,
  readRecord,
  roundOfRequest,
  usageIn,
  withJobResyncs,
  type PendingRequest,
  type Round,
  type WaitingRun,
} from '../../ledger/store/for-tasks.ts';
import { ambiguousLabel, type RequestedRecord } from '../../ledger/store/index.ts';
import {
  backoffAfter,
  LONGEST_DELAY,
  onDemandTimeout,
  placingOf,
  turnLength,
  WorkflowError,
  type Job,
} from '../../workflows/job/index.ts';
import { SECOND } from '../../workflows/schedule/index.ts';
import { findStores, type StoreEntry } from '../../workflows/sources/index.ts';
import { noticeOf } from '../hooks/start-hooks.ts';
import { runStore } from '../run/run-store.ts';
import { createTask, type Invocation, type RunServices } from '../run/task.ts';
import { ledgerUnavailable } from '../shared/refusals.ts';
import { carriedVersionOf } from '../shared/round-state.ts';
import type { Services } from '../shared/services.ts';
import { notSelected, type Turn, type TurnEvent } from './turn.ts';

/** A wait this short comes from the difference between two clocks, and is not worth another message. */
const SHORT_WAIT = 2 * SECOND;

/** Leases name the execution that holds them, and a request has none. */
const HOLDER = 'request';

/** Works on a store's request until it is served, has to wait, or has had its turn. The relay acts on the answer. */
export async function runOnDemand(
  given: RunServices,
  job: Job,
  { storeId }: TurnEvent,
  invocation: Invocation,
): Promise<Turn> {
  const timeout = Math.min(given.settings.timeout, onDemandTimeout(given.settings));
  const settings = { ...given.settings, timeout };
  const services = { ...given, settings };
  const { clock } = services;
  const turnEnds = clock.now() + turnLength(settings);
  let entry: StoreEntry | undefined;

  for (let runs = 0; ;) {
    const record = await readRecord(services, storeId).catch(ledgerUnavailable);
    if (!hasRequest(record)) return { outcome: 'served' };
    const { request } = record;
    const early = request.after - clock.now();
    if (early > SHORT_WAIT) return { outcome: 'later', ms: early };
    if (early > 0) await clock.sleep(early);

    const schedule = (entry ?? record).schedule ?? placingOf(job, settings).schedule;
    const own = periodOfRequest(record, schedule, clock.now());
    const round = {
      ...roundOfRequest(request, own, settings),
      carriedVersion: carriedVersionOf(job, services),
    };
    const { state, period = own, run } = nextRun(record, { period: own }, round, clock.now());
    if (state === 'paused') return waitForResume(request, clock.now());
    if (needsNothingMore(state)) return { outcome: 'covered', at: own.requested };
    if (state === 'failed' || state === 'needsAction') {
      const failure = { storeId, label: record.label, period, error: errorOf(run) };
      const notice = job.onFailure && noticeOf(failure, record, round);
      // If an earlier run has failed, the request's own has not begun and is dated now. A repeated turn must not close what was asked since.
      const failedAt = Math.max(request.after, usageIn(run, round).at);
      return {
        outcome: 'failed',
        at: period === own ? own.requested : Math.min(own.requested, failedAt),
        key: round.key,
        notice,
        needsAction: state === 'needsAction',
      };
    }
    if (state === 'locked') return { outcome: 'busy' };
    if (state === 'waiting' && run?.status === 'waiting') return waitFor(services, run, round);
    if (state !== 'due') return waitForResume(request, clock.now());
    if (runs > 0 && clock.now() >= turnEnds) return { outcome: 'later', ms: 0 };

    if (!entry) {
      const jobState = await readJobState(services.table).catch(ledgerUnavailable);
      if (jobState.pausedAt !== undefined || isHeldByHalt(services, jobState, storeId)) {
        return waitForResume(request, clock.now());
      }
      const found = await findRequested(services, job, record);
      if ('outcome' in found) return found;
      // A store that has never run has nothing to read again, so the job's earlier resyncs are not for it.
      if (jobState.resyncs && !hasRun(record)) {
        const { resyncs } = jobState;
        await amendRecord(services, storeId, {}, (latest) => withJobResyncs(latest, resyncs, clock.now()));
      }
      await joinTrial(services, jobState, [candidateOf(record)], round.slot).catch(ledgerUnavailable);
      // The source may have taken seconds to answer, so the record is read again.
      entry = found;
      continue;
    }

    runs++;
    const work = { round, alone: true, executionArn: HOLDER, turnEnds };
    const ended = await runStore(createTask(services, job, invocation, work), { ...entry, period });
    if (typeof ended === 'string') return { outcome: 'busy' };
    if (ended.status === 'waiting' && !needsAction(ended)) return waitFor(services, ended, round);
    if (ended.status === 'succeeded' && !isOnDemand(ended)) {
      return { outcome: 'later', ms: 0, carried: { period, until: ended.window.until } };
    }
  }
}

/** A short backoff is not in the run, since in a slot the child execution waits it out. */
function waitFor({ clock, settings }: RunServices, run: WaitingRun, round: Round): Turn {
  const threw = run.why === 'threw';
  const backoff = threw ? backoffAfter(usageIn(run, round).attempts, settings.retry) : 0;
  return { outcome: 'later', ms: run.notBefore === undefined ? backoff : run.notBefore - clock.now(), threw };
}

/** Only `resumeStore` wakes a request. So in any other pause or halt it looks again, less often the longer it has waited. */
function waitForResume({ after }: PendingRequest, now: number): Turn {
  return { outcome: 'later', ms: Math.min(LONGEST_DELAY, Math.max(SECOND, (now - after) / 10)) };
}

/**
 * The source's entry for the record's store, or else how the turn ends without one.
 * @throws InvalidStore if the entry has a bad field.
 */
async function findRequested(
  { clock, settings }: Services,
  job: Job,
  { storeId, request: { after, label } }: RequestedRecord,
): Promise<StoreEntry | Turn> {
  const now = clock.now();
  const found = await findStores(job, label ?? storeId, now, placingOf(job, settings));
  const entry = found.length === 1 ? found[0] : undefined;
  if (entry?.id === storeId) {
    if (entry.problem !== undefined) throw new WorkflowError('InvalidStore', entry.problem);
    return entry;
  }
  // The ledger knows the label that a store had at its last run, and another store may have it by now.
  if (label !== undefined) return { outcome: 'relabelled', label, instead: entry?.id };
  const ids = found.map(({ id }) => id);
  const reason = ids.length > 1 ? ambiguousLabel(storeId, ids) : notSelected(storeId);
  return { outcome: 'notSelected', at: Math.max(after, now), reason, instead: entry?.id };
}
