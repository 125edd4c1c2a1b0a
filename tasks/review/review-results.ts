import type { ErrorInfo } from '../../ledger/store/index.ts';
import { MINUTE, SECOND, type Clock } from '../../workflows/schedule/index.ts';
import type { FailureNotice } from '../hooks/start-hooks.ts';
import { scopeOf } from '../scopes/scope.ts';
import { nextBreaker, withProbes } from '../shared/breaker.ts';
import { firstChildFailure } from '../shared/child-failures.ts';
import { readLines } from '../shared/files.ts';
import {
  MAX_PASSES,
  newFileKey,
  type Counts,
  type RoundState,
  type StepEvent,
} from '../shared/round-state.ts';
import type { ControlServices } from '../shared/services.ts';
import { writeStores } from '../shared/store-lists.ts';
import { readFindings } from './findings.ts';
import { judgeSlot, rejectedIds } from './judge-slot.ts';
import { notifyFailures, startFollowers, startFollowersOfCarried } from './notify.ts';
import { publishCounts } from './publish-counts.ts';

/** A task that cannot even start would otherwise be tried for 300 passes, which take a day. */
const MAX_STALLS = 5;

/** Followers start at the round's end, unless that is further off than this. */
const FOLLOWERS_WAIT = 5 * MINUTE;

/** Ends a pass: asks for another while any store can still run, and then judges the slot. */
export async function reviewResults(
  services: ControlServices,
  event: StepEvent<RoundState>,
): Promise<RoundState> {
  const { clock, files } = services;
  const { state, execution } = event;
  // AWS redrives only the state that failed, which is this one. Going round again is what reruns the stores.
  if (execution.redriveCount > state.round.redriveCount) {
    return { ...state, next: 'select', waitSeconds: 0, mapRun: undefined };
  }
  scopeOf(state).checkStillKept(services, state);

  const { tally, times, open, notices, carried, evidence, left, earliest, moved, backoffEnds } =
    await readFindings(services, state);
  const untold = await readLines<FailureNotice | null>(files, state.untoldKey);
  await notifyFailures(services, event, [...untold, ...notices]);
  await startFollowersOfCarried(services, execution, carried);
  const childFailure = left > 0 && !moved ? await firstChildFailure(files, state) : undefined;
  const stalls = childFailure ? state.stalls + 1 : moved ? 0 : state.stalls;
  const reviewed = { ...state, ...tally, times, stalls, mapRun: undefined, untoldKey: undefined };
  const giveUp = stalls >= MAX_STALLS ? childFailure : overPassCap(state);
  if (left === 0 || giveUp) return judgeSlot(services, { state: reviewed, execution }, open, giveUp);

  const breaker = nextBreaker(state.breaker, evidence);
  const openKey = newFileKey(clock, state.round, 'leftovers.jsonl');
  const beginsProbing = state.breaker === 'closed' && breaker === 'probing';
  await writeStores(files, openKey, beginsProbing ? withProbes(open) : open);
  // Backoffs end one by one. A pass for each few would run them all alone, which the breaker is there to prevent.
  const resumeAt = breaker === 'open' ? Math.max(earliest, backoffEnds) : earliest;
  const waitSeconds = waitAfter(state.pass.number, resumeAt, clock);
  const isSlow = clock.now() + waitSeconds * SECOND - state.roundStartedAt > FOLLOWERS_WAIT;
  // Until a force has reached a store, its old success would pass for the new one.
  const followsEarly = isSlow && !state.round.redo?.force && tally.succeeded > (state.followedAt ?? 0);
  if (followsEarly) await startFollowers(services, event, 'early');
  return {
    ...reviewed,
    followedAt: followsEarly ? tally.succeeded : state.followedAt,
    next: 'select',
    breaker,
    openKey,
    published: await publishFailuresSoFar(services, reviewed, open.length - left),
    waitSeconds,
  };
}

/** One store may keep the round going for hours, and the alarm for the others must not wait for that. */
async function publishFailuresSoFar(
  services: ControlServices,
  state: RoundState,
  failedStores: number,
): Promise<Counts | undefined> {
  const { succeeded, skipped, published } = state;
  const failed = failedStores + (await rejectedIds(services, state)).length;
  if (failed <= (published?.failed ?? 0)) return published;
  publishCounts(services, { succeeded, skipped, failed }, published);
  return { succeeded, skipped, failed };
}

function overPassCap({ pass }: RoundState): ErrorInfo | undefined {
  if (pass.number < MAX_PASSES.round && pass.inExecution < MAX_PASSES.execution) return undefined;
  return {
    name: 'PassLimitReached',
    message:
      `The store was still unfinished after ${pass.number} passes. Redrive to go on from its checkpoint. ` +
      'If the job has more work than it can do, raise concurrency, parallelism or timeout.',
  };
}

/** Waits grow, so that a capped number of passes spans a day. Jitter parts two executions that block each other. */
function waitAfter(pass: number, earliest: number, clock: Clock): number {
  const jitter = clock.random();
  const usual = Math.round(Math.min(900, 1.03 ** pass) * (0.8 + 0.4 * jitter));
  const untilDue = Number.isFinite(earliest) ? Math.ceil((earliest - clock.now()) / 1000) : 0;
  return Math.max(usual, untilDue);
}
