import { forgottenBefore, HOOKS, trialOf, type JobState } from '../../ledger/job/index.ts';
import { eachOf, roundKey } from '../../ledger/store/index.ts';
import { WorkflowError, type Job } from '../../workflows/job/index.ts';
import { MINUTE, withDeadline } from '../../workflows/schedule/index.ts';
import { scopeOf, type RoundEvent, type Selection } from '../scopes/scope.ts';
import { EXECUTION_FILE, writeLines } from '../shared/files.ts';
import { carriedVersionOf, newFileKey, slotFolder, type RoundState } from '../shared/round-state.ts';
import type { Services } from '../shared/services.ts';
import { writeStores } from '../shared/store-lists.ts';

/** A minute short of the select function's timeout, so that the error can say what was silent. */
const LONGEST_SELECTION = 14 * MINUTE;

/** Asks the database for the round's stores. The first round freezes them as the roster, and later ones compare. */
export async function beginRound(
  services: Services,
  job: Job,
  event: RoundEvent,
  jobState: JobState,
): Promise<Selection & { roundState: RoundState }> {
  const { clock, files } = services;
  const { state, execution } = event;
  const { arn: executionArn, redriveCount } = execution;
  const roundStartedAt = clock.now();
  const scope = scopeOf(state);
  const select = (): Promise<Selection> => scope.select(services, job, event, jobState);
  const selection = await withDeadline(clock, LONGEST_SELECTION, select, selectionTimedOut);
  const { slot, stores, rejected } = selection;

  const redo = state.redo && { ...state.redo, since: forgottenBefore(services, jobState) };
  const round = {
    key: roundKey(executionArn, redriveCount),
    executionArn,
    redriveCount,
    slot,
    redo,
    each: eachOf(job),
    carriedVersion: carriedVersionOf(job, services),
  };
  const rosterKey = state.rosterKey ?? newFileKey(clock, round, 'roster.jsonl');
  const rejectedKey = rejected.length > 0 ? newFileKey(clock, round, 'rejected.jsonl') : undefined;
  await Promise.all([
    state.rosterKey ?? writeStores(files, rosterKey, stores),
    rejectedKey && writeLines(files, rejectedKey, rejected),
    files.put(`${slotFolder(slot)}${round.key}/${EXECUTION_FILE}`, Buffer.from(executionArn)),
  ]);
  const roundState: RoundState = {
    next: 'select',
    scope: state.scope,
    slot,
    unattended: state.unattended,
    retriesTrial: state.retriesTrial,
    provedCode: services.settings.canary && !trialOf(services, jobState) ? services.codeVersion : undefined,
    storeId: state.storeId && (stores[0]?.id ?? state.storeId),
    redo,
    round,
    roundStartedAt,
    rosterKey,
    rejectedKey,
    hooks: HOOKS.filter((hook) => job[hook]),
    succeeded: 0,
    skipped: 0,
    breaker: 'closed',
    stalls: 0,
    pass: { number: 0, inExecution: state.pass?.inExecution ?? 0, due: 0, children: 0 },
  };
  await scope.noteRoster(services, { state: roundState, execution }, selection);
  return { ...selection, roundState };
}

/** The execution goes red, and catch-up tries the slot again. */
function selectionTimedOut(): WorkflowError {
  return new WorkflowError(
    'SelectionTimedOut',
    `The job's stores gave no complete answer within ${LONGEST_SELECTION / MINUTE} minutes. ` +
      'Check that the select function can reach the database, and that no lock holds up the query.',
  );
}
