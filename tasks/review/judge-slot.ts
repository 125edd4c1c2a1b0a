import { advanceTrial, readJobState } from '../../ledger/job/index.ts';
import { readTooManyNeedingAction, type Tally } from '../../ledger/slots/index.ts';
import {
  CUT_OFF,
  failUnfinished,
  hasSettled,
  invalidStore,
  isUnfinished,
  lookUpRecords,
  needsNothingMore,
  nextRun,
  questionFor,
  usageIn,
  whyFailed,
  type ErrorInfo,
  type StoreRecord,
} from '../../ledger/store/for-tasks.ts';
import { sum } from '../../workflows/collections.ts';
import { childArn, WorkflowError } from '../../workflows/job/index.ts';
import { safeText } from '../../workflows/secrets/index.ts';
import type { RejectedId } from '../../workflows/sources/index.ts';
import { noticesOf, type FailureNotice } from '../hooks/start-hooks.ts';
import { scopeOf } from '../scopes/scope.ts';
import { readLines } from '../shared/files.ts';
import { Report, type FailedStore } from '../shared/report.ts';
import {
  countIn,
  newFileKey,
  roundRef,
  tallyOf,
  type OpenStore,
  type RoundState,
  type StepEvent,
} from '../shared/round-state.ts';
import type { ControlServices } from '../shared/services.ts';
import { notifyFailures, startFollowers } from './notify.ts';
import { publishCounts } from './publish-counts.ts';

/**
 * Gives every store that is still open an outcome, and writes the slot's summary and report.
 * @param giveUp Why stores that could still run are being failed.
 * @throws StoresFailed, which makes the execution red and redrivable.
 */
export async function judgeSlot(
  services: ControlServices,
  event: StepEvent<RoundState>,
  open: readonly OpenStore[],
  giveUp: ErrorInfo | undefined,
): Promise<RoundState> {
  const { clock, files } = services;
  const { state, execution } = event;
  const { round, slot } = state;
  const tally = tallyOf(state);
  const report = new Report();
  for (const rejected of await rejectedIds(services, state)) report.add(rejected);

  // Read again, since another round may have finished a store that failed in this one.
  const verdicts = lookUpRecords(services, open, {
    question: (store) => (store.problem ? undefined : questionFor(store, round)),
    visit: async (store, read) => ({ store, ...(await judgeStore(services, event, store, read, giveUp)) }),
  });
  const notices: FailureNotice[] = [];
  for await (const { store, record, verdict } of verdicts) {
    if (typeof verdict === 'string') countIn(tally, verdict);
    else {
      report.add(verdict);
      // A refusal is about what was asked, and is no failure of the store's.
      if (!store.hookWasTold && !store.refusal && state.hooks?.includes('onFailure')) {
        notices.push(...noticesOf(verdict, record, round, services.settings));
      }
    }
  }
  // These come before the summary, so that a slot which could not start them does not count as ended.
  await notifyFailures(services, event, notices);
  await startFollowers(services, event);

  // The round's last pass may have decided the trial, and no Select bucket comes after it.
  if (services.settings.canary && state.provedCode !== services.codeVersion) {
    await advanceTrial(services, await readJobState(services.table));
  }
  const failed = report.count;
  const reportKey = failed > 0 ? newFileKey(clock, round, 'failed.jsonl.gz') : undefined;
  if (reportKey) await files.put(reportKey, report.finish());
  const summary = {
    ...roundRef(execution),
    ...tally,
    failed,
    passes: state.pass.number,
    finishedAt: clock.now(),
    reportKey,
    indexed: true,
    code: services.codeVersion,
    startedAt: state.roundStartedAt,
    times: state.times,
  } as const;
  await scopeOf(state).end(services, event, summary);
  const { needsAction = 0 } = tally;
  const isJobsFault = needsAction > 0 && (await readTooManyNeedingAction(services, needsAction));
  publishCounts(services, { ...summary, failed: failed + (isJobsFault ? needsAction : 0) }, state.published);
  if (!reportKey) return { ...state, ...tally, next: 'done', openKey: undefined, times: undefined };
  const total = failed + sum(Object.values(tally));
  throw new WorkflowError('StoresFailed', report.cause(total, slot.time, files.url(reportKey)));
}

export async function rejectedIds(
  { files }: ControlServices,
  { rejectedKey }: RoundState,
): Promise<FailedStore[]> {
  return Array.from(await readLines<RejectedId>(files, rejectedKey), ({ value, reason }) => ({
    storeId: value,
    error: { name: 'InvalidStoreId', message: reason },
    rejected: true,
  }));
}

/** Gives the store's outcome, or its line of the report once its record says that it has failed. */
async function judgeStore(
  services: ControlServices,
  { state: { round }, execution }: StepEvent<RoundState>,
  store: OpenStore,
  read: StoreRecord,
  giveUp: ErrorInfo | undefined,
): Promise<{ record: StoreRecord; verdict: keyof Tally | FailedStore }> {
  const { clock, settings } = services;
  const { id: storeId, label } = store;
  const refusal = store.problem === undefined ? store.refusal : invalidStore(safeText(store.problem));
  if (refusal) return { record: read, verdict: { storeId, label, error: refusal } };
  const reason = store.failed ? store.error : giveUp;
  const record = await failUnfinished(services, round, store, read, reason);
  const { state, period, run } = nextRun(record, store, round, clock.now());
  if (needsNothingMore(state) || state === 'needsAction') return { record, verdict: state };
  if (hasSettled(record, store, round)) return { record, verdict: 'succeeded' };
  const child = run && isUnfinished(run) ? run.child : undefined;
  const verdict = {
    storeId,
    label,
    period,
    error: whyFailed(run, settings) ?? reason ?? CUT_OFF,
    attempts: usageIn(run, round).attempts,
    child: child && childArn(execution.stateMachineArn, child),
  };
  return { record, verdict };
}
