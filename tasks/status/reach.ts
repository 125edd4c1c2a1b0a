import pMap from 'p-map';
import { storeExecutions, type JobState, type StoreExecution } from '../../ledger/job/index.ts';
import { isSummarized, missedIn, readSlotRecords, type SlotStanding } from '../../ledger/slots/index.ts';
import {
  eachOf,
  hasRecovered,
  isStillUnreached,
  readRecord,
  standingInSlot,
  storesNamed,
  wasPausedInSlot,
  withDisplacedRuns,
  type ErrorInfo,
  type Failure,
  type Reach,
  type StoreRecord,
} from '../../ledger/store/for-tasks.ts';
import { latestVisit, periodOf, slotStart, type Placing, type Slot } from '../../workflows/schedule/index.ts';
import { readStores } from '../shared/store-lists.ts';
import { howEnded, readSlotState, type StatusServices } from './executions.ts';

/** Each costs a read of its slot's period, and the latest few tell the story. */
const MAX_MISSED = 7;

const PASSED_OVER: ErrorInfo = {
  name: 'JobPaused',
  message: 'The run was passed over, since the job was paused.',
};

/** Finds the slots and executions that were to run the store, and did not. */
export async function readReach(
  services: StatusServices,
  record: StoreRecord,
  placing: Placing,
  state: JobState,
): Promise<Reach> {
  const { storeId: id, schedule, runs } = record;
  const namesStore = ({ storeId, otherIds = [] }: StoreExecution): boolean =>
    [storeId, ...otherIds].includes(id);
  const failures = (await notReachedByName(services, namesStore)).filter(({ storeId }) => storeId === id);
  const missed: Reach['missed'][number][] = [];
  const each = eachOf(placing);
  for (let time = services.clock.now(); missed.length < (each ? 1 : MAX_MISSED);) {
    const { slot, period: own } = latestVisit({ id, schedule }, time, placing);
    time = slotStart(slot) - 1;
    const { state: standing, period } = standingInSlot(record, { period: own }, { slot, each }, services);
    if (standing !== 'notStarted' || !period || hasRecovered(record, period, slot)) break;
    const found = await findSlot(services, slot, state);
    if (found.record?.summary && wasPausedInSlot(record, slotStart(slot), true)) break;
    const reason = await whyNotReached(services, found, id, runs.length > 0);
    if (!reason) {
      if (missed.length > 0) break;
      const isUnderway = !found.state || found.state === 'running';
      return { failures, missed, latestSlot: isUnderway ? 'underway' : 'notSelected' };
    }
    missed.push({ period: period.id, slot: slot.time, reason, error: found.error });
  }
  return { failures, missed };
}

async function findSlot(
  services: StatusServices,
  slot: Slot,
  state: JobState,
): Promise<Partial<SlotStanding>> {
  const { start, end } = periodOf(slot);
  const records = await readSlotRecords(services, start, end);
  const starting = records.filter((record) => record.slot.time === slot.time);
  const record = starting.find((one) => one.slot.buckets === slot.buckets) ?? starting[0];
  if (record) return readSlotState(services, record);
  const span = { from: slotStart(slot), to: slotStart(slot) + 1 };
  return missedIn(services, [span], records, state).length > 0 ? { state: 'missed' } : {};
}

/** @param ranBefore Whether the store has run before. Of a slot with no roster, nothing else says that it was due there. */
async function whyNotReached(
  { files }: StatusServices,
  { state, record }: Partial<SlotStanding>,
  storeId: string,
  ranBefore: boolean,
): Promise<string | undefined> {
  if (state === 'missed') return ranBefore ? 'Its slot never started' : undefined;
  if (state === 'paused' && ranBefore) {
    return `Its slot was passed over, since the job ${record?.halted ? 'had halted' : 'was paused'}`;
  }
  if (state !== 'red' || !record || (isSummarized(record) && !ranBefore)) return undefined;
  if (!record.rosterKey) return ranBefore ? 'Its slot failed before it had selected any store' : undefined;
  for (const { id } of await readStores(files, record.rosterKey)) {
    if (id === storeId) return 'Its slot ended before it got to this store';
  }
  return undefined;
}

/** The stores that were asked for by name, and whose executions ended before they ran. */
export async function notReachedByName(
  services: StatusServices,
  isWanted: (marker: StoreExecution) => boolean,
): Promise<Failure[]> {
  const markers = (await storeExecutions.all(services)).filter(isWanted);
  return (await pMap(markers, (marker) => failuresOfMarker(services, marker), { concurrency: 10 })).flat();
}

async function failuresOfMarker(services: StatusServices, marker: StoreExecution): Promise<Failure[]> {
  const { executionArn, slot, period, redo, onDemand, startedAt } = marker;
  if (onDemand) return [];
  const ending = await howEnded(services, executionArn, startedAt);
  // A halt is shown for the whole job, and later slots make up for what it refused. None makes up for a force.
  const isHalted = ending !== 'succeeded' && ending?.name === 'JobHalted';
  if (ending === undefined || (isHalted && !redo?.force)) return [];
  const error = ending === 'succeeded' ? PASSED_OVER : ending;
  const failures: Failure[] = [];
  for (const typed of [marker.storeId, ...(marker.otherIds ?? [])]) {
    const [storeId = typed] = await storesNamed(services, typed);
    const record = await withDisplacedRuns(services, await readRecord(services, storeId, { period, redo }));
    if (!isStillUnreached(record, marker, services)) continue;
    failures.push({ storeId, label: record.label, kind: 'notReached', period, slot, error, executionArn });
  }
  return failures;
}
