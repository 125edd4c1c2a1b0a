import { isDeepStrictEqual } from 'node:util';
import { WorkflowError } from '../../workflows/job/index.ts';
import { backOff, SECOND, slotStart, type Slot } from '../../workflows/schedule/index.ts';
import { lastWorkedOn } from '../store/carry-over.ts';
import { readRecords } from '../store/look-up.ts';
import type { StoreRecord } from '../store/record.ts';
import type { Ledger } from '../table/table.ts';
import { changeJobState, readJobState, saveTrial, type Halt, type JobState } from './job-state.ts';
import {
  admittedIds,
  failedStores,
  hasOnlySkips,
  limitsOf,
  pickStores,
  withOutcomes,
  type Candidate,
  type Joining,
  type Trial,
} from './trial.ts';

/** The job as it is deployed now. */
export interface Version extends Ledger {
  readonly codeVersion: string;
}

/** A rollback to one of the last so many versions needs no trial. */
const PROVED_KEPT = 20;

/** The deployed version's trial, or undefined if it needs none. */
export function trialOf(version: Version, { proved = [], trial }: JobState): Trial | undefined {
  const { settings, codeVersion: code } = version;
  if (!settings.canary || proved.includes(code)) return undefined;
  return trial?.code === code ? trial : { code, rev: trial?.rev ?? 0, succeeded: 0, stores: [] };
}

/** The one answer to "has the job halted?". A halt over a version ends when another is deployed. */
export function haltOf(version: Version, state: JobState): Halt | undefined {
  const { canary, jobName } = version.settings;
  const trial = trialOf(version, state);
  const failed = trial ? failedStores(trial) : [];
  if (state.billingHalt || !canary || failed.length < limitsOf(canary).halting) return state.billingHalt;
  return {
    at: Math.max(...failed.map(({ failedAt = 0 }) => failedAt)),
    reason:
      `${failed.length} of the first stores to run under the version ${version.codeVersion} have failed, so it has not been given the others. ` +
      'Each tick tries those stores again, in case the cause was an outage.',
    remedy: `Deploy a fix, or if the version is not at fault: daywheel resume ${jobName} --accept-code.`,
  };
}

/** How a task refuses work while the job is halted. */
export function haltedError({ reason, remedy }: Halt): WorkflowError {
  return new WorkflowError('JobHalted', `The job has halted, and runs no store. ${reason} ${remedy}`);
}

/** A halt over a version holds every store but those that failed under it, whose success is what would end it. */
export function isHeldByHalt(version: Version, state: JobState, storeId: string): boolean {
  if (!haltOf(version, state)) return false;
  return state.billingHalt !== undefined || !failedStores(state.trial!).some(({ id }) => id === storeId);
}

/** Takes an erased store out of the trial, which outlasts a rollback. */
export async function leaveTrial({ table }: Ledger, storeId: string): Promise<void> {
  for (;;) {
    const state = await readJobState(table);
    const { trial } = state;
    if (!trial?.stores.some(({ id }) => id === storeId)) return;
    await saveTrial(table, { ...trial, stores: trial.stores.filter(({ id }) => id !== storeId) }, state);
  }
}

/**
 * Brings the trial up to date with its stores' records, and proves the version once enough have succeeded.
 * @param entry Picks the stores of a slot that are to join it. None joins while the job is halted.
 */
export async function advanceTrial(
  version: Version,
  known: JobState,
  entry?: { readonly slot: Slot; readonly pick: (trial: Trial, isNewJob: boolean) => Joining[] },
): Promise<JobState> {
  const { table, clock, settings } = version;
  for (let state = known, tries = 1; ; state = await readJobState(table), tries++) {
    const before = trialOf(version, state);
    if (!before || !settings.canary) return state;
    const ids = before.stores.map(({ id }) => id);
    const records = await readRecords(version, ids);

    const judged = withOutcomes(before, records, clock.now());
    if (judged.succeeded >= limitsOf(settings.canary).needed) return proveVersion(version, state);
    const trial = { ...judged, stores: [...judged.stores] };
    if (entry && !haltOf(version, { ...state, trial })) {
      const joined = { slot: slotStart(entry.slot), at: clock.now() };
      for (const store of entry.pick(judged, !state.proved)) trial.stores.push({ ...store, ...joined });
    }
    if (isDeepStrictEqual(trial, before)) return state;
    const saved = await saveTrial(table, trial, state);
    if (saved) return saved;
    await backOff(clock, 20, tries, SECOND);
  }
}

/**
 * Which of a slot's due stores may run now. Undefined stands for all, as under a version that has proved itself.
 * @param isHeld False for stores that were named, which are counted and never wait.
 * @throws JobHalted once too many have failed. The slot is then left unfinished, for catch-up.
 */
export async function admitStores(
  version: Version,
  due: readonly Candidate[],
  slot: Slot,
  isHeld: boolean,
): Promise<Set<string> | undefined> {
  const { settings, clock, table } = version;
  const { canary } = settings;
  if (!canary) return undefined;
  const known = await readJobState(table);
  const before = trialOf(version, known);
  if (!isHeld || (before && hasOnlySkips(before, canary))) {
    await joinTrial(version, known, due, slot);
    return undefined;
  }

  const state = await advanceTrial(version, known, {
    slot,
    pick: (trial, isNewJob) => pickStores(trial, canary, due, { isNewJob, now: clock.now() }),
  });
  const halt = haltOf(version, state);
  if (halt && due.length > 0) throw haltedError(halt);
  const trial = trialOf(version, state);
  return trial && admittedIds(trial, canary, clock.now());
}

/** Adds a run that is not held to the tally, such as one by name or on demand. */
export function joinTrial(
  version: Version,
  state: JobState,
  stores: readonly Candidate[],
  slot: Slot,
): Promise<JobState> {
  const pick = (trial: Trial, isNewJob: boolean): Joining[] => {
    const room = 2 * (version.settings.canary?.stores ?? 0) - trial.stores.length;
    return stores
      .filter(({ id }) => !trial.stores.some((other) => other.id === id))
      .slice(0, Math.max(0, room))
      .map(({ id, lastSucceeded }) => ({ id, counts: lastSucceeded ?? isNewJob }));
  };
  return advanceTrial(version, state, { slot, pick });
}

export function candidateOf(record: StoreRecord): Candidate {
  const last = lastWorkedOn(record);
  return { id: record.storeId, lastSucceeded: last && last.status === 'succeeded' };
}

/** Takes the deployed version as proved, for good. */
export function proveVersion({ table, codeVersion }: Version, { proved = [] }: JobState): Promise<JobState> {
  const others = proved.filter((code) => code !== codeVersion);
  return changeJobState(table, { proved: [...others, codeVersion].slice(-PROVED_KEPT), trial: undefined });
}
