import { advanceTrial, checkBillingStart, haltOf, readJobState } from '../../ledger/job/index.ts';
import { eachOf, entryNoter } from '../../ledger/store/index.ts';
import { PAYLOAD_FORMAT, WorkflowError, type Job } from '../../workflows/job/index.ts';
import { scopeOf } from '../scopes/scope.ts';
import { haltedError, pausedError } from '../shared/refusals.ts';
import {
  carriedVersionOf,
  MAX_PASSES,
  type Opened,
  type OpenStore,
  type RoundState,
  type StepEvent,
} from '../shared/round-state.ts';
import type { Services } from '../shared/services.ts';
import { readStores } from '../shared/store-lists.ts';
import { beginPass } from './begin-pass.ts';
import { beginRound } from './begin-round.ts';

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
  if ('round' in state && state.round.redriveCount === execution.redriveCount) {
    scopeOf(state).checkStillKept(services, state);
    const leftovers = state.openKey ? await readStores<OpenStore>(services.files, state.openKey) : [];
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

  const { roundState, stores, terms } = await beginRound(services, job, event, jobState);
  return beginPass(services, roundState, stores, entryNoter(terms, services.clock.now()));
}

function newExecutionNeeded({ settings }: Services, { slot, storeId }: Opened, why: string): WorkflowError {
  const store = storeId === undefined ? '' : ` --store ${JSON.stringify(storeId)}`;
  const command = `daywheel run ${settings.jobName} --at ${slot.time}${store}`;
  return new WorkflowError('NewExecutionNeeded', `${why} Start a new one with: ${command}`);
}
