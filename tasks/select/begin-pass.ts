import { admitStores, candidateOf, type Candidate } from '../../ledger/job/index.ts';
import { copyTimes, type Tally } from '../../ledger/slots/index.ts';
import {
  amendRecord,
  backlogOf,
  isPaused,
  isSamePeriod,
  keepStepsIfReopened,
  lastRunIn,
  lookUpRecords,
  markUnselected,
  needsNothingMore,
  nextRun,
  ownPeriod,
  prepareEntry,
  questionFor,
  keepForceForLater,
  type ErrorInfo,
  type NoteEntry,
  type StoreRecord,
} from '../../ledger/store/for-tasks.ts';
import { untoldFailures, type FailureNotice } from '../hooks/start-hooks.ts';
import { scopeOf } from '../scopes/scope.ts';
import { placeOf } from '../shared/breaker.ts';
import { writeLines } from '../shared/files.ts';
import { toPackItems } from '../shared/pack-item.ts';
import {
  addSuccess,
  changed,
  countIn,
  newFileKey,
  tallyOf,
  type OpenStore,
  type RoundState,
} from '../shared/round-state.ts';
import type { Services } from '../shared/services.ts';
import { writeStores } from '../shared/store-lists.ts';
import { awaitedBy, holdBack } from './follow-leader.ts';
import { pack } from './packing.ts';

const LEFT_WHILE_OWING: ErrorInfo = {
  name: 'StoreLeftWhileOwing',
  message:
    "The store owes this period, and is no longer among the job's stores. " +
    'Let the source return it with an activeUntil, or write it off with daywheel skip.',
};

const LOST_BY_LEADER: ErrorInfo = {
  name: 'LeaderOutcomeUnknown',
  message:
    'The job that this one follows has settled this period, but no longer has a row that says how. ' +
    'Write it off with daywheel skip, or run it with daywheel run --store ID --force.',
};

/** A store that the round is not done with, and how long its work should take, going by its last success. */
interface Unfinished extends Candidate {
  readonly store: OpenStore;
  readonly lastMs: number | undefined;
}

/**
 * Finds the stores that are due, and writes them as the Map's items.
 * @param noteEntry Given in a round's first pass, whose stores come fresh from the source.
 */
export async function beginPass(
  services: Services,
  state: RoundState,
  stores: Iterable<OpenStore>,
  noteEntry?: NoteEntry,
): Promise<RoundState> {
  const { clock, files, settings } = services;
  const { round } = state;
  const tally = tallyOf(state);
  const times = copyTimes(state.times);
  const unfinished: Unfinished[] = [];
  const untold: FailureNotice[] = [];

  const findings = lookUpRecords(services, stores, {
    question: (store) => (store.failed ? undefined : questionFor(store, round)),
    // A stale record makes a store look unfinished, and its claim then says no. But a stale account could make it
    // look as if it owed nothing, so one is trusted only if it agrees with the source.
    trustStale: (store, record) =>
      !round.each || (noteEntry !== undefined && !services.leader && !noteEntry(record, store)),
    async visit(store, record) {
      const found = await examine(services, state, store, record, noteEntry);
      if (found === 'succeeded') addSuccess(times, store.id, lastRunIn(record, store, round));
      if (noteEntry && state.hooks?.includes('onFailure')) untold.push(...untoldFailures(record, settings));
      return found;
    },
  });
  for await (const found of findings) {
    if (typeof found === 'string') countIn(tally, found);
    else unfinished.push(found);
  }

  const ownRuns = unfinished.flatMap(({ store }) => (store.runsAs && !store.carried ? store : []));
  const { held, mayRunUntil } = await holdBack(services, state, ownRuns);
  const candidates = unfinished.filter(({ store }) => store.runsAs && !held.has(store.id));
  const admitted =
    state.provedCode === services.codeVersion
      ? undefined
      : await admitStores(services, candidates, state.slot, scopeOf(state).isHeldByTrial);
  const open: OpenStore[] = [];
  const due = { alone: [] as Unfinished[], packed: [] as Unfinished[] };
  for (const found of unfinished) {
    const { store } = found;
    const why = held.get(store.id);
    const mustWait = why !== undefined || admitted?.has(store.id) === false;
    if (why === 'awaitingLeader') countIn(tally, why);
    else if (why === 'lost') {
      open.push(changed(store, { runsAs: undefined, failed: true, error: LOST_BY_LEADER }));
    } else if (why === 'awaitingInPart') {
      open.push(changed(store, { runsAs: undefined, awaited: awaitedBy(store) }));
    } else if (mustWait) open.push(changed(store, { runsAs: undefined }));
    else {
      open.push(store);
      if (store.runsAs) due[store.runsAs].push(found);
    }
  }

  // Stores that run alone are the likeliest to be slow, so they start first.
  const packs = [...due.alone.map((one) => [one]), ...pack(due.packed, ({ lastMs }) => lastMs, settings)];
  const items = packs.flatMap((members) =>
    toPackItems(members.map(({ store }) => forTask(store, mayRunUntil))),
  );
  const openKey = open.length > 0 ? newFileKey(clock, round, 'open.jsonl') : undefined;
  const itemsKey = items.length > 0 ? newFileKey(clock, round, 'items.json') : undefined;
  const untoldKey = untold.length > 0 ? newFileKey(clock, round, 'notices.jsonl') : undefined;
  await Promise.all([
    untoldKey && writeLines(files, untoldKey, untold),
    openKey && writeStores(files, openKey, open),
    itemsKey && files.put(itemsKey, Buffer.from(`[${items.join(',')}]`)),
  ]);
  const pass = {
    number: state.pass.number + 1,
    inExecution: state.pass.inExecution + 1,
    due: due.alone.length + due.packed.length,
    children: items.length,
    itemsKey,
  };
  const next = itemsKey ? 'run' : 'review';
  return {
    ...state,
    ...tally,
    round: { ...round, chosenFor: settings.canary && services.codeVersion },
    times,
    next,
    openKey,
    untoldKey,
    pass,
    waitSeconds: undefined,
    mapRun: undefined,
  };
}

/** The store as the run task gets it. A carried run goes first, and a follower goes only as far as its leader has. */
function forTask(store: OpenStore, mayRunUntil: ReadonlyMap<string, number>): OpenStore {
  if (store.carried) return changed(store, { period: store.carried });
  return mayRunUntil.has(store.id) ? changed(store, { owedUntil: mayRunUntil.get(store.id) }) : store;
}

/** Gives the store's outcome if the round is done with it, and otherwise says how it is to run in this pass, if at all. */
async function examine(
  services: Services,
  { round, breaker, pass }: RoundState,
  store: OpenStore,
  read: StoreRecord,
  noteEntry: NoteEntry | undefined,
): Promise<keyof Tally | Unfinished> {
  const { clock } = services;
  const keep = (change: Partial<OpenStore>, runs = 1): Unfinished => {
    const success = read.runs.findLast((run) => run.status === 'succeeded');
    // This is kept for every store of a huge slot, so it has no spread, and not the record's own copy of the ID.
    const { lastSucceeded } = candidateOf(read);
    return {
      id: store.id,
      lastSucceeded,
      store: changed(store, change),
      lastMs: success && success.ms * runs,
    };
  };
  if (store.failed) return keep({});
  let record = read;
  if (noteEntry && !store.gone && (noteEntry(read, store) || (round.each && services.leader))) {
    const note = await prepareEntry(services, noteEntry, read, store, round);
    if (note(read)) record = await amendRecord(services, store.id, questionFor(store, round), note);
  }
  // What is wrong with a lifetime may show only beside the record.
  const problem = store.problem ?? (noteEntry && !store.gone ? record.problem?.message : undefined);
  // An owed period does not depend on the field. Under `periods: 'latest'`, a store with a bad one has no period to reopen.
  if (problem !== undefined && round.each && !store.refusal) await keepForceForLater(services, round, store);
  if (problem !== undefined && isPaused(record, clock.now())) return 'paused';
  if (problem !== undefined || store.refusal) return keep({ failed: true, problem });
  if (store.gone && !round.each) return (await markUnselected(services, round, store)) ?? keep({});
  if (store.gone && record.problem) {
    record = await amendRecord(services, store.id, {}, (latest) => ({ ...latest, problem: undefined }));
  }

  const { state, period, run } = nextRun(record, store, round, clock.now());
  if (state === 'paused') await keepForceForLater(services, round, store);
  // A run that expires during the round is a failure, which Review results reports.
  if (needsNothingMore(state) || (state === 'expired' && pass.number === 0)) return state;
  const toRun = round.each
    ? { period }
    : { carried: isSamePeriod(period!, ownPeriod(store, round)) ? undefined : period };
  if (store.gone) return keep({ ...toRun, failed: true, error: LEFT_WHILE_OWING });
  // A lease that ran out during the wait is a death that Review results could not yet see.
  const alone = store.alone ?? ((run?.status === 'waiting' && run.why === 'died') || undefined);
  const runsAs = state === 'due' ? placeOf({ ...store, alone }, breaker) : undefined;
  // An attempt that dies has reopened its period, and may leave no write to say so for days.
  if (runsAs) await keepStepsIfReopened(services, record, period!);
  const planned = { ...toRun, alone, runsAs, changedAt: run?.at };
  if (!round.each) return keep(planned);
  const { count, owedUntil } = backlogOf(record, store, round);
  return keep({ ...planned, owedUntil }, count);
}
