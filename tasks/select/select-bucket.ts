import {
  advanceTrial,
  checkBillingStart,
  firstBilledDate,
  forgottenBefore,
  haltedError,
  haltOf,
  HOOKS,
  readJobState,
  trialOf,
  type JobState,
} from '../../ledger/job/index.ts';
import { eachOf, entryNoter, roundKey } from '../../ledger/store/index.ts';
import { PAYLOAD_FORMAT, WorkflowError, type Job } from '../../workflows/job/index.ts';
import { MINUTE, withDeadline } from '../../workflows/schedule/index.ts';
import { scopeOf, type RoundEvent, type Selection } from '../scopes/scope.ts';
import { EXECUTION_FILE, writeLines } from '../shared/files.ts';
import { pausedError } from '../shared/refusals.ts';
import {
  carriedVersionOf,
  MAX_PASSES,
  newFileKey,
  roundFolder,
  roundRef,
  type Opened,
  type OpenStore,
  type RoundState,
  type StepEvent,
} from '../shared/round-state.ts';
import type { Services } from '../shared/services.ts';
import { readStores, writeStores } from '../shared/store-lists.ts';
import { beginPass } from './begin-pass.ts';

/** Begins a pass, and before an execution's first pass or a redrive's, a round. */
export async function selectBucket(
  services: Services,
  job: Job,
  event: StepEvent<Opened | RoundState>,
): Promise<RoundState | (Opened & { next: 'paused' })> {
  const { state, execution } = event;
  if (execution.format !== PAYLOAD_FORMAT) {
    throw newExecutionNeeded(services, state, 'This execution began before Daywheel was upgraded.');
  }
  if ('round' in state && state.round.each !== eachOf(job)) {
    const why = "The job's periods option has changed since this execution began.";
    throw newExecutionNeeded(services, state, why);
  }
  // After a redrive the counts differ. A new round then begins below, under a new key and so with fresh attempts.
  if ('round' in state && state.round.redriveCount === execution.redriveCount) {
    scopeOf(state).checkStillKept(services, state);
    // Only a round's first pass notes what each store owes, so with another first date to bill the round begins again.
    const latest = state.round.billsFrom && (await readJobState(services.table));
    if (latest && firstBilledDate(job, latest) !== state.round.billsFrom) {
      const checked = await checkBillingStart(services, job, latest, Date.parse(execution.startTime));
      if (checked.billingHalt) throw haltedError(checked.billingHalt);
      return beginRound(services, job, { state, execution }, checked);
    }
    const leftovers = await readStores<OpenStore>(services.files, state.openKey);
    // A deploy may have come since the last pass.
    const round = { ...state.round, carriedVersion: carriedVersionOf(job, services) };
    return beginPass(services, { ...state, round }, leftovers);
  }
  if ('pass' in state && state.pass.inExecution >= MAX_PASSES.execution) {
    const why = `This execution has made ${MAX_PASSES.execution} passes, and its history is nearly full.`;
    throw newExecutionNeeded(services, state, why);
  }

  const known = await readJobState(services.table);
  const checked = await checkBillingStart(services, job, known, Date.parse(execution.startTime));
  const jobState = await advanceTrial(services, checked);
  const { pausedAt } = jobState;
  const halt = state.retriesTrial ? jobState.billingHalt : haltOf(services, jobState);
  // In a pause a tick ends green. What a person asked for ends red, so that it can be redriven afterwards.
  if (!halt && pausedAt !== undefined && (!state.unattended || execution.redriveCount > 0)) {
    throw pausedError(services.settings.jobName, pausedAt);
  }
  if (halt ?? pausedAt) {
    await scopeOf(state).passOver(services, job, event, pausedAt === undefined ? 'halted' : 'paused');
  }
  // In a halt every execution but a trial's retry ends red, which raises the alarm.
  if (halt) throw haltedError(halt);
  if (pausedAt !== undefined) return { ...state, next: 'paused' };

  return beginRound(services, job, event, jobState);
}

function newExecutionNeeded(
  { settings }: Services,
  { slot, storeId, redo }: Opened,
  why: string,
): WorkflowError {
  // The redrive verb gives the new execution this one's stores, period and force.
  const verb = storeId === undefined && !redo?.force ? 'run' : 'redrive';
  const command = `daywheel ${verb} ${settings.jobName} --at ${slot.time}`;
  return new WorkflowError('NewExecutionNeeded', `${why} Start a new one with: ${command}`);
}

/** A minute short of the select function's timeout, so that the error can say what was silent. */
const LONGEST_SELECTION = 14 * MINUTE;

/** Asks the database for the round's stores, and begins its first pass. The first round freezes them as the roster, and later ones compare. */
async function beginRound(
  services: Services,
  job: Job,
  event: RoundEvent,
  jobState: JobState,
): Promise<RoundState> {
  const { clock, files } = services;
  const { state, execution } = event;

  const roundStartedAt = clock.now();
  const scope = scopeOf(state);
  const select = (): Promise<Selection> => scope.select(services, job, event, jobState);
  const selection = await withDeadline(clock, LONGEST_SELECTION, select, selectionTimedOut);
  const { slot, stores, rejected } = selection;

  const redo = state.redo && { ...state.redo, since: forgottenBefore(services, jobState) };
  const round = {
    key: roundKey(execution.arn, execution.redriveCount),
    ...roundRef(execution),
    slot,
    redo,
    each: eachOf(job),
    billsFrom: firstBilledDate(job, jobState),
    carriedVersion: carriedVersionOf(job, services),
  };
  const rosterKey = state.rosterKey ?? newFileKey(clock, round, 'roster.jsonl');
  const rejectedKey = rejected.length > 0 ? newFileKey(clock, round, 'rejected.jsonl') : undefined;
  await Promise.all([
    state.rosterKey ?? writeStores(files, rosterKey, stores),
    rejectedKey && writeLines(files, rejectedKey, rejected),
    files.put(roundFolder(round) + EXECUTION_FILE, Buffer.from(execution.arn)),
  ]);
  const roundState: RoundState = {
    next: 'select',
    scope: state.scope,
    slot,
    unattended: state.unattended,
    retriesTrial: state.retriesTrial,
    provedCode: services.settings.canary && !trialOf(services, jobState) ? services.codeVersion : undefined,
    storeId: state.storeId && (stores[0]?.id ?? state.storeId),
    period: state.period,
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
  return beginPass(services, roundState, stores, entryNoter(selection.terms, clock.now()));
}

/** The execution goes red, and catch-up tries the slot again. */
function selectionTimedOut(): WorkflowError {
  return new WorkflowError(
    'SelectionTimedOut',
    `The job's stores gave no complete answer within ${LONGEST_SELECTION / MINUTE} minutes. ` +
      'Check that the select function can reach the database, and that no lock holds up the query.',
  );
}
