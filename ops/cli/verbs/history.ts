import { storeHistory, type RunReport, type StoreHistory } from '../../../client/views/index.ts';
import { progressWords, runRemarks, storeSentence } from '../../sentences.ts';
import { READ_ONLY, type Session } from '../session.ts';
import { table } from '../table.ts';
import type { Style } from '../terminal.ts';
import {
  andMore,
  counted,
  duration,
  errorLabel,
  harmless,
  slotLabel,
  storeLabel,
  storeName,
} from '../text.ts';

const STYLES: Record<RunReport['outcome'], Style> = {
  succeeded: 'green',
  failed: 'red',
  expired: 'red',
  notReached: 'red',
  skipped: 'yellow',
  unselected: 'yellow',
  running: 'cyan',
  waiting: 'cyan',
};

const ACTIONS_SHOWN = 10;

/** `daywheel history`. */
export async function history(session: Session): Promise<boolean> {
  const found = await storeHistory(await session.job(READ_ONLY), session.options.store ?? '');
  session.terminal.result(found, () => describe(session, found));
  return true;
}

function describe(session: Session, history: StoreHistory): string[] {
  const { job, storeId, state, cause, runs } = history;
  const { paint } = session.terminal;
  if (state === 'unknown') {
    return [
      `The ledger of ${job} has no run of ${storeLabel(storeId)}. Check the ID or label.`,
      `To find stores that never started: ${session.command(`audit ${job}`)}`,
    ];
  }
  const [head = '', ...rows] = table([
    ['PERIOD', 'OUTCOME', 'ATTEMPTS', 'SINCE', 'UNTIL', 'TOOK', 'CODE'],
    ...runs.map(
      ({ period, outcome, adjustment, why, attempts, since, until, durationMs, codeVersion = '' }) => [
        period,
        paint(STYLES[outcome], outcomeWord({ outcome, adjustment, why })),
        String(attempts),
        since ? slotLabel(since) : until ? 'the beginning' : '',
        until ? slotLabel(until) : '',
        durationMs === undefined ? '' : duration(durationMs),
        codeVersion,
      ],
    ),
  ]);
  return [
    `${paint('bold', storeName(history))} in ${job}`,
    harmless(storeSentence(history)),
    ...(cause?.error && cause.error.message !== runs[0]?.error?.message
      ? [`  ${errorLabel(cause.error)}`]
      : []),
    ...factsOf(history),
    '',
    paint('dim', head),
    ...runs.flatMap((run, index) => [rows[index] ?? '', ...notesOn(run).map((note) => `  ${note}`)]),
    ...actionLines(session, history),
  ];
}

function actionLines({ terminal }: Session, { actions }: StoreHistory): string[] {
  if (actions.length === 0) return [];
  const shown = actions.slice(0, ACTIONS_SHOWN);
  const [head = '', ...rows] = table([
    ['AT', 'ACTION', 'BY', 'REASON'],
    ...shown.map(({ at, action, detail, actor, reason = '' }) => [
      slotLabel(at),
      harmless(detail ? `${action} (${detail})` : action, 80),
      harmless(actor, 120),
      harmless(reason, 160),
    ]),
  ]);
  return ['', terminal.paint('dim', head), ...rows, ...andMore(actions.length, shown.length, ': use --json')];
}

function outcomeWord({
  outcome,
  adjustment,
  why,
}: Pick<RunReport, 'outcome' | 'adjustment' | 'why'>): string {
  if (adjustment) return 'adjusted';
  if (outcome === 'waiting' && why === 'needsAction') return 'needs action';
  return outcome === 'notReached' ? 'not reached' : outcome;
}

function factsOf(history: StoreHistory): string[] {
  const { schedule, after, lastSuccessAt, coveredUntil, progress, resync, owes, nextRunAt, requestedAt } =
    history;
  const facts = {
    Runs: after ? `after ${after}, ${schedule}` : schedule,
    'Last success': lastSuccessAt && slotLabel(lastSuccessAt),
    'Covered until': coveredUntil && slotLabel(coveredUntil),
    Progress: progress && harmless(progressWords(progress), 300),
    Resync: resync && `pending, from ${resync.since ? slotLabel(resync.since) : 'the beginning'}`,
    Owes: owes && `${counted(owes.count, 'period')}, from ${owes.next}`,
    Requested: requestedAt && `to start after ${requestedAt}`,
    'Next run': nextRunAt ? slotLabel(nextRunAt) : 'none is planned',
  };
  return table(Object.entries(facts).flatMap(([name, value]) => (value ? [[`${name}:`, value]] : [])));
}

function notesOn(run: RunReport): string[] {
  const { outcome, slot, error, reason, result, notBefore, earlierSuccessAt, url } = run;
  return [
    reason && harmless(reason) + (outcome === 'notReached' && slot ? `: ${slotLabel(slot)}` : ''),
    error && errorLabel(error),
    result !== undefined && `Returned ${harmless(JSON.stringify(result), 200)}`,
    ...runRemarks(run).map((remark) => harmless(remark)),
    notBefore && `Goes on after ${notBefore}`,
    earlierSuccessAt && `This is a forced run. It is to replace the success of ${earlierSuccessAt}.`,
    error && url,
  ].filter((note) => typeof note === 'string');
}
