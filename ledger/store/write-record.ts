import { DAY } from '../../workflows/schedule/index.ts';
import { kindOf } from '../kinds/kinds.ts';
import { latestOnDemand } from '../kinds/requested.ts';
import { isSamePeriod } from '../kinds/run-period.ts';
import { storeKey } from '../table/keys.ts';
import type { Item, Ledger } from '../table/table.ts';
import { attentionKeys } from './attention.ts';
import { lastWorkedOn } from './carry-over.ts';
import { saveLabel } from './labels.ts';
import { archiveRuns, saveDisplacedRun, saveResult } from './older-runs.ts';
import { readRecord, type Question } from './read-record.ts';
import { billedSize, recordToItem } from './record-item.ts';
import type { StoreRecord } from './record.ts';
import { isFinished, isUnfinished, type Run, type UnfinishedRun } from './run.ts';
import { keepStepsIfReopened } from './steps.ts';

/** A write unit is 1,024 bytes, and the next claim must fit its lease in too. */
const MAX_UNLEASED_BYTES = 1024 - 240;

const MAX_INLINE_RESULT_BYTES = 300;

/** A store's local date may lie this far from its slot's, and the store must not forget a period that the job can still run. */
const MARK_SLACK = 2 * DAY;

const MAX_WRITE_TRIES = 10;

/**
 * Changes a record from outside its lease, only if nobody has written it since it was read. A holder merges the change.
 * @param change Returns the record as it should be, or undefined to leave it. It may be called again with a newer record.
 * @returns The record as it now stands.
 */
export function amendRecord(
  ledger: Ledger,
  storeId: string,
  question: Question,
  change: (record: StoreRecord) => StoreRecord | undefined,
): Promise<StoreRecord> {
  return retryOnConflict(storeId, async () => {
    const record = await readRecord(ledger, storeId, question);
    const changed = change(record);
    if (!changed) return record;
    if (record.revision > 0) return (await saveRecord(ledger, changed)) ?? CONFLICT;
    await createRecord(ledger, storeId);
    return CONFLICT;
  });
}

/**
 * Writes the record if it is still at the revision that was read. This one write commits every outcome and checkpoint.
 * @returns The record as written, or undefined if someone else wrote first.
 */
export async function saveRecord(ledger: Ledger, record: StoreRecord): Promise<StoreRecord | undefined> {
  const { table, clock, settings } = ledger;
  const { storeId, revision, label, stored } = record;
  const isNew = (run: Run): boolean => !stored.runs.includes(run);
  const forgottenBefore = Math.max(record.forgottenBefore, clock.now() - settings.retention - MARK_SLACK);
  const periods = record.periods.endingAfter(forgottenBefore);
  const withRuns = (runs: readonly Run[]): StoreRecord => {
    return {
      ...record,
      revision: revision + 1,
      forgottenBefore,
      periods,
      runs,
      stored: { runs, label },
      includesFormat1: true,
    };
  };
  const toItem = (next: StoreRecord): Item => ({
    ...recordToItem(next),
    ...attentionKeys(next, clock.now()),
  });

  // Only runs that this write leaves unchanged move out, so each copy is of something that was committed.
  const displaced = record.runs.filter(isUnfinished).filter((run) => !isNew(run) && !isCurrent(record, run));
  const staying = record.runs.filter((run) => !displaced.some((other) => other === run));
  let next = withRuns(
    await Promise.all(staying.map(async (run) => (isNew(run) ? withSmallResult(ledger, storeId, run) : run))),
  );
  const finished = next.runs.filter(isFinished);
  const mayGrow = latestOnDemand(next.runs);
  const whole = toItem(next);
  const isFull = billedSize({ ...whole, lease: undefined }) > MAX_UNLEASED_BYTES;
  const archived = isFull ? finished.slice(0, -1).filter((run) => !isNew(run) && !mayGrow.includes(run)) : [];
  if (archived.length > 0) {
    next = withRuns(next.runs.filter((run) => !archived.some((other) => other === run)));
  }

  for (const { period } of newlyOpened(record)) await keepStepsIfReopened(ledger, record, period);
  for (const run of displaced) await saveDisplacedRun(ledger, record, run);
  await archiveRuns(ledger, record, archived);
  if (label !== undefined && label !== stored.label) await saveLabel(ledger, storeId, label);
  const item = archived.length > 0 ? toItem(next) : whole;
  const written = await table.put(item, '#rev = :revision', { revision });
  return written ? { ...next, olderRuns: [...displaced, ...archived, ...record.olderRuns] } : undefined;
}

/** What a change gives `retryOnConflict` when someone else has written first. */
export const CONFLICT = Symbol('conflict');

export async function retryOnConflict<Result>(
  storeId: string,
  change: () => Promise<Result | typeof CONFLICT>,
): Promise<Result> {
  for (let tries = 0; tries < MAX_WRITE_TRIES; tries++) {
    const result = await change();
    if (result !== CONFLICT) return result;
  }
  throw new Error(`The ledger's record of store ${JSON.stringify(storeId)} keeps changing.`);
}

/** Only this write needs no record to be there. It holds nothing, so if it is delayed past an erasure, nothing comes back. */
async function createRecord({ table }: Ledger, storeId: string): Promise<void> {
  await table.put({ ...storeKey(storeId, 'record'), rev: 1 }, 'attribute_not_exists(#pk)');
}

/** The unfinished runs whose periods had none when the record was read. */
function newlyOpened({ runs, stored }: StoreRecord): Run[] {
  const known = stored.runs.filter(isUnfinished);
  return runs.filter(
    (run) => isUnfinished(run) && !known.some(({ period }) => isSamePeriod(period, run.period)),
  );
}

/** The latest run says where the next goes on, whether the store needs action, and how a version fared. So it stays in the record. */
function isCurrent(record: StoreRecord, run: UnfinishedRun): boolean {
  if (!kindOf(run.period).mayMoveOut || run === lastWorkedOn(record)) return true;
  return record.lease !== undefined && isSamePeriod(record.lease.period, run.period);
}

async function withSmallResult(ledger: Ledger, storeId: string, run: Run): Promise<Run> {
  if (run.status !== 'succeeded' || !run.result || !('json' in run.result)) return run;
  if (Buffer.byteLength(run.result.json) <= MAX_INLINE_RESULT_BYTES) return run;
  await saveResult(ledger, storeId, run, run.result.json);
  return { ...run, result: { apart: true } };
}
