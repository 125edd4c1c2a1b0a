import pMap from 'p-map';
import { hookCalls, storeExecutions } from '../../ledger/job/index.ts';
import { endedState, readSlotRecords } from '../../ledger/slots/index.ts';
import { nextHopAt, roundKey, type PendingRequest, type StoreRecord } from '../../ledger/store/for-tasks.ts';
import { digest } from '../../ledger/table/index.ts';
import { executionName } from '../../workflows/job/index.ts';
import { DAY, MINUTE } from '../../workflows/schedule/index.ts';
import type { Described } from '../shared/executions.ts';
import { EXECUTION_FILE } from '../shared/files.ts';
import type { Services } from '../shared/services.ts';
import { FEW_AT_ONCE, roundOfFile, type ExecutionFiles } from './find-traces.ts';
import { readText, scrubbedFile } from './scrub-files.ts';

/** Something that could write a store again after it was erased. */
export type InFlight =
  | { readonly outcome: 'running' | 'requested' | 'hookPending' }
  | { readonly outcome: 'stopped'; readonly executionArn: string };

/** Stopping an execution does not stop its Lambdas. */
const LONGEST_INVOCATION = 15 * MINUTE;

/** A request that is this late may be lost. If it does come, it asks the source for the store, and is dropped. */
const REQUEST_LOST_AFTER = DAY;

/** What is in the way of erasing a store that the source no longer gives. Nothing that starts later can select it. */
export async function workInFlight(
  services: Services,
  record: StoreRecord,
  executions: ReadonlyMap<string, ExecutionFiles>,
): Promise<InFlight | undefined> {
  const { storeId, lease, request } = record;
  if (lease) return { outcome: 'running' };
  if (request && mayBeInTurn(request, services.clock.now())) return { outcome: 'requested' };
  // An execution writes its hooks' markers before it ends, so those are looked for after it.
  return (await executionInFlight(services, executions)) ?? pendingHook(services, storeId, executions);
}

/**
 * A turn that has asked the source may be about to claim the store. The request also stays until a failure's hook has its marker.
 * One that has waited for a day, as in a pause, is in the way only from shortly before each of its turns.
 */
function mayBeInTurn(request: PendingRequest, now: number): boolean {
  const isWithin = (from: number): boolean => now < from + REQUEST_LOST_AFTER;
  return isWithin(request.after) || (now > nextHopAt(request) - MINUTE && isWithin(nextHopAt(request)));
}

async function executionInFlight(
  services: Services,
  executions: ReadonlyMap<string, ExecutionFiles>,
): Promise<InFlight | undefined> {
  const { clock, files, describeExecution } = services;
  const slots = await readSlotRecords(services, 0, clock.now() + DAY);
  const named = (await storeExecutions.all(services)).filter(({ onDemand }) => !onDemand);
  const hasStore = (arn: string): boolean | undefined => executions.get(roundKey(arn, 0))?.hasStore;

  // One that had no roster may have asked the source while that still gave the store.
  const unfinished = [...slots.filter((slot) => !endedState(slot)), ...named];
  for (const { executionArn, startedAt } of unfinished) {
    if (hasStore(executionArn) !== undefined) continue;
    const status = (await describeExecution(executionArn))?.status;
    const isRecent = clock.now() < startedAt + LONGEST_INVOCATION;
    if (status === 'RUNNING' || (status === 'ABORTED' && isRecent)) return { outcome: 'running' };
  }

  // A slot's record names only its latest execution, and an earlier one may still run or be redriven.
  const arnFiles = [...executions.values()]
    .filter((execution) => execution.hasStore)
    .flatMap(({ keys }) => keys.find((key) => key.endsWith(EXECUTION_FILE)) ?? []);
  const arns = new Set([
    ...[...slots, ...named].map(({ executionArn }) => executionArn),
    ...(await pMap(arnFiles, (key) => readText(files, key), FEW_AT_ONCE)),
  ]);
  const holding = [...arns].filter(hasStore);
  const described = await pMap(holding, async (arn) => (await describeExecution(arn)) ?? {}, FEW_AT_ONCE);
  if (described.some(({ status }) => status === 'RUNNING')) return { outcome: 'running' };
  const executionArn = holding[described.findIndex(mayResumeInMap)];
  return executionArn === undefined ? undefined : { outcome: 'stopped', executionArn };
}

/**
 * A redrive that enters the Map runs the children with the labels that Step Functions has kept, and copies
 * those to S3 again. After a failure of any other state it begins a round, which asks the source first.
 */
function mayResumeInMap({ status, error = '', redriveStatus }: Described): boolean {
  if (redriveStatus !== 'REDRIVABLE') return false;
  return status !== 'FAILED' || /^States\.(ItemReader|ResultWriter|ExceedTolerated)/.test(error);
}

/** A hook that has read its notices would still be told of the store, and what it throws goes into the ledger. */
async function pendingHook(
  services: Services,
  storeId: string,
  executions: ReadonlyMap<string, ExecutionFiles>,
): Promise<InFlight | undefined> {
  const notices = [...executions.values()]
    .flatMap(({ keys, hasStore }) => (hasStore === false ? [] : keys))
    .filter((key) => key.endsWith('notices.jsonl'));
  for (const { executionArn, hook, threw, inFlight } of await hookCalls.all(services)) {
    if (hook !== 'onFailure' || (threw && !inFlight)) continue;
    // The execution is named after the round that it tells of, or after the store whose run on demand failed.
    const name = executionName(executionArn);
    if (name.includes(digest(storeId))) return { outcome: 'hookPending' };
    for (const key of notices.filter((one) => name.includes(`${roundOfFile(one)}-`))) {
      if (await scrubbedFile(services.files, key, storeId)) return { outcome: 'hookPending' };
    }
  }
  return undefined;
}
