import {
  audit as auditJob,
  type Audit,
  type AuditedStore,
  type SlotState,
} from '../../../client/views/index.ts';
import { TOO_MANY_NEED_ACTION } from '../../sentences.ts';
import { gapsAdvice, SOME_LOG } from '../outcomes.ts';
import type { Session } from '../session.ts';
import { andMore, counted, errorLabel, harmless, number, slotLabel, storeName } from '../text.ts';

const HEADINGS = {
  neverStarted: 'never started',
  failed: 'failed',
  unfinished: 'unfinished',
  waitingForLeader: 'waiting for the leader',
  needsAction: 'needing action',
  paused: 'paused',
  skipped: 'skipped',
} as const;

const WHY_NOT_STARTED: Record<SlotState | 'none', string> = {
  none: 'its slot has not been run',
  missed: 'its slot was missed',
  paused: 'the job was paused',
  red: 'not reached in a red slot',
  mended: 'not selected when its slot ran',
  green: 'not selected when its slot ran',
  running: 'its slot is running',
};

/** `daywheel audit`. Stores that skipped, are paused or need action are listed, and are no failure. */
export async function audit(session: Session): Promise<boolean> {
  const { terminal, limit } = session;
  const job = await session.job({ logs: SOME_LOG });
  const found = await auditJob(job, { limit });
  const { tooManyNeedAction } = found;
  terminal.result(found, () => [
    ...describe(session, found),
    ...(tooManyNeedAction ? [terminal.paint('red', `${TOO_MANY_NEED_ACTION}.`)] : []),
  ]);
  const { failed, unfinished, neverStarted } = found.counts;
  return failed + unfinished + neverStarted + found.rejected.length === 0 && !tooManyNeedAction;
}

function describe(session: Session, found: Audit): string[] {
  const { job, selected, counts, stores, rejected } = found;
  const { paint } = session.terminal;
  const findings = (Object.keys(HEADINGS) as (keyof typeof HEADINGS)[]).filter(
    (finding) => counts[finding] > 0,
  );
  const lists = findings.flatMap((finding) => {
    const named = stores.filter((store) => store.finding === finding);
    return [
      paint('bold', `${number(counts[finding])} ${HEADINGS[finding]}`),
      ...named.map((store) =>
        `  ${slotLabel(store.slot)}  ${storeName(store)}  ${owedBy(store)}${detailOf(store)}`.trimEnd(),
      ),
      ...andMore(counts[finding], named.length, ': raise --limit, or use --json'),
      '',
    ];
  });
  const unusable = rejected.slice(0, session.limit).map(({ reason }) => `  ${harmless(reason)}`);
  const underway = counts.underway > 0 ? `, and ${number(counts.underway)} under way` : '';
  return [
    ...lists,
    ...(rejected.length > 0
      ? [paint('bold', `${counted(rejected.length, 'ID')} that cannot be run`), ...unusable, '']
      : []),
    `${number(counts.succeeded)} of ${counted(selected, 'selected store')} succeeded in their latest slot${underway}.`,
    ...(found.needsRedrive ? [`Run the failed again: ${session.command(`redrive ${job}`)}`] : []),
    ...(found.gaps ? [gapsAdvice(session, found.gaps)] : []),
  ];
}

function owedBy({ owes, period }: AuditedStore): string {
  return owes ? `owes ${counted(owes, 'period')} from ${period}: ` : '';
}

function detailOf({ finding, slotState, error, reason, owes }: AuditedStore): string {
  const hasRun = slotState === 'green' || slotState === 'mended';
  if (finding === 'neverStarted' && owes && hasRun) return 'left for its next slot';
  if (finding === 'paused') return '';
  if (finding === 'neverStarted') return WHY_NOT_STARTED[slotState ?? 'none'];
  return error ? errorLabel(error, 160) : harmless(reason ?? '', 160);
}
