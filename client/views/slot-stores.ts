import { isSummarized, roundsOf, type SlotRecord } from '../../ledger/slots/index.ts';
import type { StoreStateInSlot } from '../../ledger/store/index.ts';
import { readLines, readStores, type FailedStore, type RosterStore } from '../../tasks/for-client.ts';
import { SECOND } from '../../workflows/schedule/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { readStandings } from '../health/red-slots.ts';
import { OUTCOMES, type StoreOutcome } from './outcomes.ts';
import { reportRun, type RunReport } from './run-report.ts';

/** A store on a slot's roster. */
interface SlotStore extends Partial<Omit<RunReport, 'outcome' | 'result'>> {
  readonly storeId: string;
  readonly label?: string | undefined;
  readonly outcome: StoreOutcome;
  /** The source gave a value that can be no ID, so there is no history to look up. */
  readonly rejected?: true | undefined;
}

/** Which of a slot's stores to list. */
interface StoreFilter {
  readonly outcome?: StoreOutcome | undefined;
  /** Part of the ID or label, in any letter case. */
  readonly search?: string | undefined;
  /** From 1. One past the end gives the last. */
  readonly page?: number | undefined;
}

/** One page of a slot's stores, the failed ones first. */
export interface StorePage {
  /** This and `counts` are of the stores that `search` finds. */
  readonly total: number;
  /** How many have not been looked up yet. Until that is none, `counts` and a filter by outcome leave them out. */
  readonly unread: number;
  readonly counts: Record<StoreOutcome, number>;
  readonly matching: number;
  readonly page: number;
  readonly pages: number;
  readonly stores: readonly SlotStore[];
}

const OUTCOME_OF: Record<StoreStateInSlot, StoreOutcome> = {
  succeeded: 'succeeded',
  upToDate: 'succeeded',
  catchingUp: 'succeeded',
  skipped: 'skipped',
  unselected: 'skipped',
  failed: 'failed',
  expired: 'expired',
  running: 'running',
  waiting: 'waiting',
  waitingForLeader: 'waiting',
  notStarted: 'never-started',
  paused: 'paused',
  needsAction: 'needs-action',
};

const PAGE_SIZE = 25;

/** A sweep reads this many runs a second at most, which leaves most of a new table's capacity to the job. */
const STORES_PER_STEP = 5000;

/** A step this small is over so soon that it is worth waiting for. */
const QUICK_STEP = 500;

/** Once all stores are read, a finished one is read again this often. Someone may have forced it, or run it after a skip. */
const RECHECK_AFTER = 2 * SECOND;

interface Entry extends RosterStore {
  /** Only the outcome is kept, so that a huge roster fits in memory. The rest is read for the page. */
  outcome?: StoreOutcome | undefined;
  /** Set if the source gave a value that can be no ID. */
  readonly rejected?: Pick<SlotStore, 'error'> | undefined;
}

/**
 * A slot's roster, checked against the ledger. Each request moves a sweep on by one step, so that the first
 * page of a huge slot comes at once and nothing is read while nobody looks.
 * It serves for as long as the slot has the same roster and execution, through any redrive.
 */
export class SlotStores {
  private queue: Entry[] = [];
  private wholeSweepAt = -Infinity;
  private step?: { reading: Promise<unknown>; startedAt: number; quick: boolean; ended: boolean };
  private reportKey: string | undefined;

  private constructor(
    private readonly job: DeployedJob,
    private record: SlotRecord,
    private entries: readonly Entry[],
  ) {}

  static async open(job: DeployedJob, record: SlotRecord): Promise<SlotStores> {
    return new SlotStores(job, record, [...(await readStores(job.files, record.rosterKey))]);
  }

  /** @param record The slot's record as it is now. */
  async list(record: SlotRecord, filter: StoreFilter = {}): Promise<StorePage> {
    const { outcome, search = '', page: wanted = 1 } = filter;
    await this.takeReport(record);
    await this.sweep();
    const text = search.trim().toLowerCase();
    const named = text
      ? this.entries.filter(({ id, label = '' }) => `${id}\n${label}`.toLowerCase().includes(text))
      : this.entries;
    const having = (kind: StoreOutcome): Entry[] => named.filter((entry) => entry.outcome === kind);
    const matching = outcome
      ? having(outcome)
      : having('failed').concat(named.filter((entry) => entry.outcome !== 'failed'));
    const pages = Math.max(1, Math.ceil(matching.length / PAGE_SIZE));
    const page = Math.min(wanted, pages);
    const stores = await this.lookUp(matching.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE), true);

    const counts = Object.fromEntries(OUTCOMES.map((name) => [name, 0])) as StorePage['counts'];
    let unread = 0;
    for (const entry of named) {
      if (entry.outcome) counts[entry.outcome]++;
      else unread++;
    }
    const shown = stores.filter((store) => !outcome || store.outcome === outcome);
    return { total: named.length, unread, counts, matching: matching.length, page, pages, stores: shown };
  }

  /** Puts the stores of a new report first, so that they are read first, and adds the IDs that could not be run. */
  private async takeReport(record: SlotRecord): Promise<void> {
    this.record = record;
    const key = record.summary?.reportKey;
    if (key === this.reportKey || !isSummarized(record)) return;
    const lines = [...(await readLines<FailedStore>(this.job.files, record.summary?.reportKey))];
    const reported = new Set(lines.flatMap(({ storeId, rejected }) => (rejected ? [] : storeId)));
    const stores = this.entries.filter(({ rejected }) => !rejected);
    this.reportKey = key;
    this.queue = [];
    this.wholeSweepAt = -Infinity;
    this.entries = [
      ...lines
        .filter(({ rejected }) => rejected)
        .map((rejected): Entry => ({ id: rejected.storeId, outcome: 'failed', rejected })),
      ...stores.filter(({ id }) => reported.has(id)),
      ...stores.filter(({ id }) => !reported.has(id)),
    ];
  }

  private async sweep(): Promise<void> {
    const now = this.job.clock.now();
    if (!this.step || (this.step.ended && now >= this.step.startedAt + SECOND)) {
      if (this.queue.length === 0) this.queue = this.nextSweep(now);
      const batch = this.queue.splice(0, this.step ? STORES_PER_STEP : QUICK_STEP);
      // A stale read is put right by the next sweep.
      const reading = this.lookUp(batch, false);
      const step = { reading, startedAt: now, quick: batch.length <= QUICK_STEP, ended: false };
      this.step = step;
      const end = (): boolean => (step.ended = true);
      // The stores of a step that failed stay unread, and the page's own read reports a fault that lasts.
      reading.then(end, end);
    }
    if (this.step.quick && !this.step.ended) await this.step.reading;
  }

  /** The larger the roster, the less often its finished stores are read again, so that an open page runs up no bill. */
  private nextSweep(now: number): Entry[] {
    const stores = this.entries.filter(({ rejected }) => !rejected);
    if (now - this.wholeSweepAt < RECHECK_AFTER * Math.max(1, stores.length / QUICK_STEP)) {
      return stores.filter(({ outcome }) => outcome !== 'succeeded' && outcome !== 'skipped');
    }
    this.wholeSweepAt = now;
    return stores;
  }

  /** The entries that were rejected come first in every list. */
  private async lookUp(entries: readonly Entry[], consistent: boolean): Promise<SlotStore[]> {
    const { job } = this;
    const stores = entries.flatMap(({ id: storeId, rejected }): SlotStore | [] =>
      rejected ? { storeId, outcome: 'failed', error: rejected.error, rejected: true } : [],
    );
    const others = entries.filter(({ rejected }) => !rejected);
    const round = roundsOf(job, this.record);
    const standings = readStandings(job, others, round, consistent ? undefined : () => true);
    for await (const { store: entry, record, state, run, period, error } of standings) {
      const shown = run?.period ?? period;
      const { result: _result, ...report }: Partial<RunReport> =
        (shown && reportRun(job, record, shown)) ?? {};
      const outcome = OUTCOME_OF[state === 'catchingUp' && run ? run.status : state];
      entry.outcome = outcome;
      stores.push({ ...report, ...(error && { error }), storeId: entry.id, label: entry.label, outcome });
    }
    return stores;
  }
}
