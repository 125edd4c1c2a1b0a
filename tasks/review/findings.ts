import { copyTimes, type RunTimes, type Tally } from '../../ledger/slots/index.ts';
import {
  hasSettled,
  isFinalInRound,
  isPaused,
  lastRunIn,
  lookUpRecords,
  needsNothingMore,
  nextRun,
  questionFor,
  keepForceForLater,
  runIn,
  runState,
  whyFailed,
  type Interruption,
  type StoreRecord,
} from '../../ledger/store/for-tasks.ts';
import { noticesOf, type FailureNotice } from '../hooks/start-hooks.ts';
import { placeOf, weigh, type Evidence } from '../shared/breaker.ts';
import {
  addSuccess,
  changed,
  countIn,
  tallyOf,
  type OpenStore,
  type RoundState,
} from '../shared/round-state.ts';
import type { Services } from '../shared/services.ts';
import { readStores } from '../shared/store-lists.ts';
import type { CarriedRun } from './notify.ts';

/** After these, a store shares no task again in its round. */
const HARMS_OTHERS: readonly (Interruption | undefined)[] = ['died', 'timedOut', 'suspected', 'checkpoint'];

/** Reads what the pass did to each store that was open. */
export async function readFindings(services: Services, state: RoundState): Promise<Findings> {
  const { clock, files } = services;
  const { round } = state;
  const found = new Findings(services, state);
  const stores = await readStores<OpenStore>(files, state.openKey);
  const records = lookUpRecords(services, stores, {
    question: (store) => (store.failed ? undefined : questionFor(store, round)),
    // A finished run stays finished, so only what looks unfinished is worth a consistent read.
    trustStale: (store, record) =>
      (round.each ? hasSettled(record, store, round) && !round.redo?.force : !round.redo) &&
      needsNothingMore(nextRun(record, store, round, clock.now()).state),
    async visit(store, record) {
      // The pause may have come since Select bucket looked.
      if (isPaused(record, clock.now())) await keepForceForLater(services, round, store);
      return { store, record };
    },
  });
  for await (const { store, record } of records) found.add(store, record);
  return found;
}

/** What the ledger says after a pass. */
class Findings {
  readonly tally: Tally;
  readonly times: RunTimes;
  readonly open: OpenStore[] = [];
  /** For `onFailure`, if the job has it: the runs that have failed in this pass. */
  readonly notices: FailureNotice[] = [];
  /** The runs of earlier periods that this pass has finished. */
  readonly carried: CarriedRun[] = [];
  readonly evidence: Evidence = { packed: 0, threw: 0, probesPassed: 0, probesWaiting: 0 };
  /** How many stores can still run, and the time when the first of them may. */
  left = 0;
  earliest = Infinity;
  /** Whether the pass reached any store. */
  moved = false;
  /** When the last of the stores that threw may run again. */
  backoffEnds = 0;

  constructor(
    private readonly services: Services,
    private readonly state: RoundState,
  ) {
    this.tally = tallyOf(state);
    this.times = copyTimes(state.times);
  }

  add(seen: OpenStore, record: StoreRecord): void {
    if (seen.failed) return void this.open.push(seen);
    const { clock, settings } = this.services;
    const { round, breaker, hooks } = this.state;
    // Under `periods: 'each'`, `seen.period` is the first that this pass was given. `nextRun` finds where the store is now.
    const advanced = hasSettled(record, seen, round);
    const store = advanced ? changed(seen, { settled: true }) : seen;
    const { state, period, run } = nextRun(record, store, round, clock.now());
    const { why, notBefore = 0 } = run?.status === 'waiting' ? run : {};
    const isRunning = period !== undefined && runState(record, period) === 'running';
    const reached =
      store.runsAs !== undefined &&
      (advanced || needsNothingMore(state) || isRunning || run?.at !== store.changedAt);
    const isFinal = isFinalInRound(state);
    const earlier = seen.carried && runIn(record, seen.carried);
    if (earlier?.status === 'succeeded') {
      this.carried.push({ storeId: seen.id, period: earlier.period, until: earlier.window.until });
    }
    this.moved ||= reached;
    weigh(this.evidence, store, { tried: reached && !isRunning && why !== 'busy', isFinal, why });

    if (state === 'succeeded') addSuccess(this.times, store.id, lastRunIn(record, store, round));
    if (needsNothingMore(state)) return countIn(this.tally, state);
    const known = {
      ...(round.each && { period }),
      runsAs: undefined,
      changedAt: undefined,
      carried: undefined,
    };
    if (isFinal) {
      const failure = { storeId: store.id, label: store.label, period, error: whyFailed(run, settings) };
      if (hooks?.includes('onFailure')) this.notices.push(...noticesOf(failure, record, round, settings));
      if (state === 'needsAction') return countIn(this.tally, state);
      return void this.open.push(changed(store, { ...known, failed: true, hookWasTold: true }));
    }
    const alone = store.alone ?? (HARMS_OTHERS.includes(why) || undefined);
    const threw = store.threw ?? (why === 'threw' || undefined);
    this.open.push(changed(store, { ...known, alone, threw }));
    this.left++;
    if (why === 'threw') this.backoffEnds = Math.max(this.backoffEnds, notBefore);
    // Stores that wait for the probes are due, but must not make the parent hurry.
    if (!placeOf(store, breaker)) return;
    this.earliest = Math.min(this.earliest, state === 'waiting' ? notBefore : 0);
  }
}
