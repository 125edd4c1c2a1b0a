import {
  admittedIds,
  advanceTrial,
  haltOf,
  hasOnlySkips,
  joinTrial,
  pickStores,
  readJobState,
  trialOf,
  type Candidate,
} from '../../ledger/job/index.ts';
import { scopeOf } from '../scopes/scope.ts';
import type { RoundState } from '../shared/round-state.ts';
import { haltedError } from '../shared/refusals.ts';
import type { Services } from '../shared/services.ts';

/**
 * Which of the due stores may run in this pass. Undefined stands for all, as under a version that has proved itself.
 * @throws JobHalted once too many have failed. The slot is then left unfinished, for catch-up.
 */
export async function admitStores(
  services: Services,
  state: RoundState,
  due: readonly Candidate[],
): Promise<Set<string> | undefined> {
  const { settings, clock, table, codeVersion } = services;
  const { canary } = settings;
  if (!canary || state.provedCode === codeVersion) return undefined;
  const known = await readJobState(table);
  const before = trialOf(services, known);
  const isHeld = scopeOf(state).isHeldByTrial && !(before && hasOnlySkips(before, canary));
  if (!isHeld) {
    await joinTrial(services, known, due, state.slot);
    return undefined;
  }

  const jobState = await advanceTrial(services, known, {
    slot: state.slot,
    pick: (trial, isNewJob) => pickStores(trial, canary, due, { isNewJob, now: clock.now() }),
  });
  const halt = haltOf(services, jobState);
  if (halt && due.length > 0) throw haltedError(halt);
  const trial = trialOf(services, jobState);
  return trial && admittedIds(trial, canary, clock.now());
}
