import { roundsOf, slotId, startGrace, type SlotState } from '../../ledger/slots/index.ts';
import {
  eachOf,
  entryNoter,
  lookUpRecords,
  owedPeriods,
  questionFor,
  standingInSlot,
  type ErrorInfo,
  type Failure,
  type SlotRounds,
  type StoreInSlot,
  type StoreRecord,
  type StoreStateInSlot,
} from '../../ledger/store/index.ts';
import type { RosterStore } from '../../tasks/for-client.ts';
import { sum } from '../../workflows/collections.ts';
import {
  formatTime,
  latestVisit,
  periodAt,
  slotStart,
  type Placing,
  type Slot,
  type Visit,
} from '../../workflows/schedule/index.ts';
import type { RejectedId } from '../../workflows/sources/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { surveyFleet, type FleetShare } from '../aws/survey.ts';
import { gapsOf, type FoundSlot, type Gaps, type KnownSlot } from '../health/slot-states.ts';
import { readTrouble } from '../health/trouble.ts';

/**
 * Where a store stands in its latest slot. `unfinished` started, and nothing is running it now. `underway` is in a slot
 * that is running or about to, and `waitingForLeader` is held back by the job that this one follows.
 * Under `periods: 'each'`, `succeeded` owed nothing after that slot.
 */
type Finding = keyof typeof NONE_FOUND;
const NONE_FOUND = {
  succeeded: 0,
  skipped: 0,
  underway: 0,
  waitingForLeader: 0,
  paused: 0,
  needsAction: 0,
  failed: 0,
  unfinished: 0,
  neverStarted: 0,
};

/** For the other states it depends on whether the slot is still to run the store. */
const FINDINGS: Partial<Record<StoreStateInSlot, AuditedStore['finding']>> = {
  skipped: 'skipped',
  failed: 'failed',
  expired: 'failed',
  running: 'underway',
  waitingForLeader: 'waitingForLeader',
  paused: 'paused',
  needsAction: 'needsAction',
};

const GAPS: readonly Finding[] = ['failed', 'unfinished', 'neverStarted'];

/** A store with no success in its latest slot, or with a failure elsewhere. */
export interface AuditedStore {
  readonly storeId: string;
  readonly label?: string | undefined;
  readonly finding: Exclude<Finding, 'succeeded'>;
  readonly slot: string;
  readonly period?: string | undefined;
  /** Under `periods: 'each'`, how many ended periods it has not settled. `period` is the oldest. */
  readonly owes?: number | undefined;
  /** Undefined when the slot never ran and was not expected to. If it is green, the store was not on its roster. */
  readonly slotState?: SlotState | undefined;
  readonly error?: ErrorInfo | undefined;
  readonly reason?: string | undefined;
}

/** The database's stores, set against the ledger. */
export interface Audit {
  readonly job: string;
  readonly at: string;
  readonly selected: number;
  readonly counts: Record<Finding, number>;
  /** Up to the limit for each finding. */
  readonly stores: AuditedStore[];
  /** Whether a redrive would mend any of them. */
  readonly needsRedrive: boolean;
  /** So many stores need action that the job itself must be at fault. */
  readonly tooManyNeedAction: boolean;
  /** The first and last slots, neither red nor running, with such a store, and the job whose backfill mends them. */
  readonly gaps?: Gaps | undefined;
  /** IDs that the source gives and that can never run. */
  readonly rejected: RejectedId[];
}

type Visited = RosterStore & { readonly visit: Visit };
type VisitedShare = { readonly share: FleetShare; readonly visited: Visited[] };

/**
 * Asks the database who the stores are, and the ledger what became of each in its latest slot.
 * @param options.limit How many stores to name for each finding. The default is all.
 */
export async function audit(
  job: DeployedJob,
  { limit = Infinity }: { limit?: number | undefined } = {},
): Promise<Audit> {
  const now = job.clock.now();
  // Read before the records, so that a slot that ends meanwhile does not make its stores look abandoned.
  const { slots, outsideSlots, failures, tooManyNeedAction } = await readTrouble(job, { greenFrom: 0 });
  const known = new Map(slots.map((one) => [slotId(one.slot), one]));
  const owed = failures.filter(({ period }) => period?.kind === 'owed');
  const elsewhere = new Map([...outsideSlots, ...owed].map((one) => [one.storeId, one]));
  const counts = { ...NONE_FOUND };
  const stores: AuditedStore[] = [];
  const gapSlots = new Map<string, FoundSlot>();
  const rejected = new Map<string, RejectedId>();
  let needsRedrive = false;
  const add = (store: AuditedStore | undefined, slot: Slot): void => {
    if (counts[store?.finding ?? 'succeeded']++ < limit && store) stores.push(store);
    if (!store || !GAPS.includes(store.finding)) return;
    const failure = elsewhere.get(store.storeId);
    // Once a redrive has accepted an expiry, only a force runs the store for that period.
    if (store.slotState !== 'red' && failure?.kind === 'expired') return;
    if (store.slotState === 'red' || failure) needsRedrive = true;
    else if (store.slotState !== 'running') gapSlots.set(slot.time, { slot, state: store.slotState });
  };
  for await (const part of latestVisits(job, now)) {
    for (const id of part.share.rejected) rejected.set(id.value, id);
    for await (const [store, audited] of auditShare(job, part, known, now)) {
      const failure = elsewhere.get(store.id);
      const isGap = audited && GAPS.includes(audited.finding);
      add(failure && !isGap ? fromFailure(failure) : audited, store.visit.slot);
      elsewhere.delete(store.id);
    }
  }
  const selected = sum(Object.values(counts));
  // A store that has left the source still owes what it owed.
  for (const one of elsewhere.values()) if (one.period?.kind === 'owed') add(fromFailure(one), one.slot);
  return {
    job: job.name,
    at: formatTime(now),
    selected,
    counts,
    stores,
    needsRedrive,
    tooManyNeedAction,
    gaps: gapsOf(job, [...gapSlots.values()]),
    rejected: [...rejected.values()],
  };
}

/** Each selected store with its latest slot. Those whose time has not come yet last ran in the period before, whose stores may differ. */
async function* latestVisits(job: DeployedJob, now: number): AsyncGenerator<VisitedShare> {
  let current: Placing | undefined;
  for (const isEarlier of [false, true]) {
    const time = current ? periodAt(current.schedule, now).start - 1 : now;
    // What a store owes does not depend on the period that is asked about.
    if (current?.periods === 'each') return;
    for await (const share of surveyFleet(job, time)) {
      current ??= share.placing;
      const { start } = periodAt(current.schedule, now);
      const visited: Visited[] = [];
      for (const entry of share.entries) {
        const visit = latestVisit(entry, now, current);
        if (current.periods === 'each') visited.push({ ...entry, visit });
        else if (slotStart(visit.slot) < start === isEarlier) {
          visited.push({ ...entry, visit: isEarlier ? latestVisit(entry, time, share.placing) : visit });
        }
      }
      yield { share, visited };
    }
  }
}

/** @param known The slots that have started or were missed, by ID. */
function auditShare(
  job: DeployedJob,
  { share, visited }: VisitedShare,
  known: ReadonlyMap<string, KnownSlot>,
  now: number,
): AsyncGenerator<readonly [Visited, AuditedStore | undefined]> {
  const noteEntry = entryNoter(share, now);
  const each = eachOf(share.placing);
  const roundOf = ({ slot }: Visit): SlotRounds => {
    const record = known.get(slotId(slot))?.record;
    return { ...(record && roundsOf(job, record)), slot, each };
  };
  return lookUpRecords(job, visited, {
    question: ({ visit }) => questionFor(visit, roundOf(visit)),
    visit(store, read) {
      const { visit } = store;
      const record = noteEntry(read, store) ?? read;
      const standing = standingInSlot(record, { ...store, period: visit.period }, roundOf(visit), job);
      return [store, present(job, store, record, standing, known.get(slotId(visit.slot)))] as const;
    },
  });
}

/** Undefined for a store that has succeeded. */
function present(
  job: DeployedJob,
  { id: storeId, label, visit: { slot } }: Visited,
  record: StoreRecord,
  { state, period, run, error }: StoreInSlot,
  known: KnownSlot | undefined,
): AuditedStore | undefined {
  const now = job.clock.now();
  const isOwedKind = period?.kind === 'owed';
  if (state === 'succeeded' || state === 'upToDate' || (state === 'skipped' && isOwedKind)) return undefined;
  const isAwaited = known ? known.state === 'running' : now - slotStart(slot) < startGrace(job);
  const unrun = isAwaited ? 'underway' : state === 'notStarted' ? 'neverStarted' : 'unfinished';
  return {
    storeId,
    label,
    slot: slot.time,
    slotState: known?.state,
    finding: FINDINGS[state] ?? unrun,
    period: period?.id,
    owes: isOwedKind ? owedPeriods(record, now).length : undefined,
    error,
    reason: state === 'skipped' && run?.status === 'skipped' ? run.reason : undefined,
  };
}

function fromFailure({ storeId, label, slot, period, behind, error }: Failure): AuditedStore {
  const owes = behind === undefined ? undefined : behind + 1;
  return { storeId, label, finding: 'failed', slot: slot.time, period: period?.id, owes, error };
}
