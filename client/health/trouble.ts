import pMap from 'p-map';
import type { Halt, JobState } from '../../ledger/job/index.ts';
import { readTooManyNeedingAction, slotId, withStoresNow } from '../../ledger/slots/index.ts';
import {
  allRuns,
  awaitsLeader,
  hasLapsed,
  isUnfinished,
  LONGEST_REQUEST_WAIT,
  lookUpRecords,
  overdueRequest,
  readPendingRequests,
  storesNeedingAttention,
  storesOnHold,
  whyOnHold,
  withDisplacedRuns,
  type Failure,
  type RequestedRecord,
  type StoreOnHold,
} from '../../ledger/store/index.ts';
import { notReachedByName } from '../../tasks/for-client.ts';
import { groupBy } from '../../workflows/collections.ts';
import { DAY, slotStart } from '../../workflows/schedule/index.ts';
import type { DeployedJob } from '../aws/deployed-job.ts';
import { checkSlot, failuresInRecord, keyOf, needsChecking, weightOf } from './red-slots.ts';
import { readSlots, spanSince, type KnownSlot, type Span } from './slot-states.ts';

/** All that is wrong with a job. `status`, `failures`, `redrive` and the console each show a view of it. */
export interface Trouble extends Findings, Pick<JobState, 'pausedAt' | 'trial'> {
  readonly halt: Halt | undefined;
  readonly span: Span;
  /** The stores that have a request for a run on demand. Those that are overdue are among the failures too. */
  readonly requested: RequestedRecord[];
  /** Set if so many need action that the job itself must be at fault. */
  readonly tooManyNeedAction: boolean;
}

/** What the stores' own records say of some slots. */
interface Findings {
  /** Oldest first, with the states that their stores' records bear out. */
  readonly slots: KnownSlot[];
  /** Newest first. */
  readonly failures: Failure[];
  /** Those of them that no red slot's redrive would run, as after `run --store` or a run on demand. */
  readonly outsideSlots: Failure[];
  /** The stores that are paused or need action, the latest first. */
  readonly onHold: StoreOnHold[];
  /** How many of a follower's stores wait for their leader. */
  readonly awaitingLeader: number;
  /** False if `limit` left stores unread. The slots that were not looked into stay red. */
  readonly complete: boolean;
}

interface TroubleOptions {
  /** Epoch milliseconds. The default is all that the ledger keeps. */
  readonly since?: number | undefined;
  /** About how many records to read. An outage can fail millions of stores, and a verdict needs only some. */
  readonly limit?: number | undefined;
  /** From this time on, `slots` has the green ones too. */
  readonly greenFrom?: number;
}

/** In a big fleet nearly every slot has a failed store, and each such slot takes a round trip or two to read. */
const SLOTS_AT_ONCE = 16;

/** Reading a slot's report takes about as long as reading this many records. */
const COST_OF_REPORT = 10;

/** Reads the slots, the index of stores that need attention and the red slots' reports, and confirms each store from its record. */
export async function readTrouble(job: DeployedJob, options: TroubleOptions = {}): Promise<Trouble> {
  const { since, limit, greenFrom } = options;
  const span = spanSince(job, since);
  const now = job.clock.now();
  const [{ slots, pausedAt, halt, trial }, indexed, held, requested] = await Promise.all([
    readSlots(job, span, greenFrom),
    indexedStores(job, span.from, limit),
    storesOnHold(job, span.from, limit),
    job.settings.onDemand ? readPendingRequests(job, now + LONGEST_REQUEST_WAIT) : [],
  ]);
  const ids = [...new Set([...indexed.slice(0, limit), ...held.slice(0, limit)])];
  const overdue = requested.flatMap((record) => overdueRequest(record, job));
  // The question is about the last day, so it need not be asked if no store has been put on hold in that time.
  const mayNeedAction = held.length > 0 || span.from > now - DAY;
  const [findings, tooManyNeedAction] = await Promise.all([
    examine(job, { slots, ids, overdue }, { from: span.from, to: Infinity }, limit),
    mayNeedAction && readTooManyNeedingAction(job),
  ]);
  const complete = findings.complete && Math.max(indexed.length, held.length) < (limit ?? Infinity);
  return { ...findings, span, pausedAt, halt, trial, requested, tooManyNeedAction, complete };
}

/** Settles whether one slot is red, as `readTrouble` would, without reading the job's other slots. */
export async function confirmSlot(job: DeployedJob, known: KnownSlot, limit: number): Promise<KnownSlot> {
  const from = slotStart(known.slot);
  const ids = (await indexedStores(job, from, limit)).slice(0, limit);
  return (await examine(job, { slots: [known], ids, overdue: [] }, { from, to: from + 1 }, limit)).slots[0]!;
}

/** In a job with `onDemand` only requests can be overdue, and those are read separately. */
function indexedStores(job: DeployedJob, since: number, limit: number | undefined): Promise<string[]> {
  return storesNeedingAttention(job, since, limit, job.settings.onDemand ? 0 : job.clock.now());
}

/** Gathers the failures that the stores' records, the red slots, the overdue requests and the executions by name tell of. */
async function examine(
  job: DeployedJob,
  { slots, ids, overdue }: { slots: KnownSlot[]; ids: string[]; overdue: Failure[] },
  { from, to }: Span,
  limit = Infinity,
): Promise<Findings> {
  const [{ found, waiting, onHold }, notReached] = await Promise.all([
    readIndexed(job, ids, from),
    notReachedByName(job, ({ slot }) => slotStart(slot) >= from && slotStart(slot) < to),
  ]);
  const unread = slots.filter(needsChecking).reverse();
  let budget = limit;
  const affordable = unread.filter((known) => (budget -= weightOf(known) + COST_OF_REPORT) >= 0);
  const checks = await pMap(affordable, (known) => checkSlot(job, known, found), {
    concurrency: SLOTS_AT_ONCE,
  });
  const inRedSlots = checks.flatMap(({ failures }) => failures);
  const failedOnDemand = new Set([...found.values()].flatMap((one) => (one.onDemand ? one.storeId : [])));
  const onlyOverdue = overdue.filter(({ storeId }) => !failedOnDemand.has(storeId));
  for (const failure of [...inRedSlots, ...onlyOverdue, ...notReached]) {
    if (!found.has(keyOf(failure))) found.set(keyOf(failure), failure);
  }
  const failures = [...found.values()].sort(
    (a, b) => slotStart(b.slot) - slotStart(a.slot) || (a.storeId < b.storeId ? -1 : 1),
  );

  const failedIn = groupBy(failures.filter(countsInSlot), ({ slot }) => slotId(slot));
  const waitingIn = groupBy(waiting, ({ slot }) => slotId(slot));
  const checked = new Map(affordable.map((known, index) => [known, checks[index]]));
  const running = new Set(slots.flatMap(({ slot, state }) => (state === 'running' ? slotId(slot) : [])));
  const redriven = new Set(inRedSlots.map(keyOf));
  return {
    slots: slots.map((known) => ({
      ...withStoresNow(known, failedIn.get(slotId(known.slot))?.length ?? 0, checked.get(known)),
      awaitingLeader: waitingIn.get(slotId(known.slot))?.length,
    })),
    failures,
    outsideSlots: failures.filter(
      (one) => !redriven.has(keyOf(one)) && (one.onDemand || !running.has(slotId(one.slot))),
    ),
    onHold: onHold.sort((a, b) => b.since.localeCompare(a.since)),
    awaitingLeader: new Set(waiting.map(({ storeId }) => storeId)).size,
    complete: affordable.length === unread.length,
  };
}

/** A store that waits in a slot for the job's leader. */
type Waiting = Pick<Failure, 'storeId' | 'slot'>;

/** The index only names stores, and lags, so their records say what is wrong. */
async function readIndexed(
  job: DeployedJob,
  ids: readonly string[],
  from: number,
): Promise<{ found: Map<string, Failure>; waiting: Waiting[]; onHold: StoreOnHold[] }> {
  const onHold: StoreOnHold[] = [];
  const found = new Map<string, Failure>();
  const waiting: Waiting[] = [];
  const stores = ids.map((id) => ({ id }));
  const records = lookUpRecords(job, stores, { visit: (_store, record) => withDisplacedRuns(job, record) });
  for await (const record of records) {
    for (const { slot } of allRuns(record).filter(isUnfinished).filter(awaitsLeader)) {
      waiting.push({ storeId: record.storeId, slot });
    }
    const hold = whyOnHold(record, job.clock.now());
    if (hold) onHold.push(hold);
    for (const failure of failuresInRecord(job, record)) {
      if (!hasLapsed(failure, from)) found.set(keyOf(failure), failure);
    }
  }
  return { found, waiting, onHold };
}

/** Whether the failure keeps its slot red. Only a slot's own report counts expired runs, until a redrive has accepted them, and bad fields, which belong to no slot. */
function countsInSlot({ kind, onDemand }: Failure): boolean {
  return kind !== 'overdue' && kind !== 'expired' && kind !== 'invalid' && !onDemand;
}
