import {
  listFailures,
  type FailureGroup,
  type Failures,
  type SlotFailure,
  type StoreFailure,
  type StoresOnHold,
} from '../../../client/views/index.ts';
import { TOO_MANY_NEED_ACTION } from '../../sentences.ts';
import { aimed, expiredAdvice, haltAdvice, hookLine } from '../outcomes.ts';
import { READ_ONLY, type Session } from '../session.ts';
import { andMore, counted, errorLabel, harmless, number, slotLabel, storeName } from '../text.ts';
import { timeOption } from '../times.ts';

/** `daywheel failures`. */
export async function failures(session: Session): Promise<boolean> {
  const { terminal, options, limit } = session;
  const since = timeOption(options.since, '--since');
  const found = await listFailures(await session.job(READ_ONLY), { since, limit, unrecorded: true });
  const { halt } = found;
  const halted = halt
    ? [
        terminal.paint('red', `${found.job} has halted, and runs no store. ${halt.reason}`),
        haltAdvice(session, halt),
        '',
      ]
    : [];
  terminal.result(found, () => [
    ...halted,
    ...apartLines(session, found.needsAction, ['store needs action', 'stores need action']),
    ...apartLines(session, found.paused, ['store is paused', 'stores are paused']),
    ...describe(session, found),
    ...(found.tooManyNeedAction
      ? [
          terminal.paint(
            'red',
            `${TOO_MANY_NEED_ACTION}. Check its own credentials, and where it throws NeedsAction.`,
          ),
        ]
      : []),
  ]);
  return !halt && !found.tooManyNeedAction && found.failed === 0 && found.slots.length === 0;
}

function apartLines(
  { terminal }: Session,
  { count, stores }: StoresOnHold,
  words: [string, string],
): string[] {
  if (count === 0) return [];
  return [
    terminal.paint('yellow', counted(count, ...words)),
    ...stores.map((store) => {
      const { since, until, reason } = store;
      const columns = [
        slotLabel(since),
        storeName(store),
        until && `until ${slotLabel(until)}`,
        reason && harmless(reason, 160),
      ];
      return `  ${columns.filter(Boolean).join('  ')}`;
    }),
    ...andMore(count, stores.length, ': raise --limit, or use --json'),
    '',
  ];
}

function describe(
  session: Session,
  { job, since, failed, groups, slots, hooks, tooManyNeedAction }: Failures,
): string[] {
  const { limit } = session;
  const narrowed = session.options.since === undefined ? '' : ` --since ${slotLabel(since)}`;
  const redrive = session.command(`redrive ${job}${narrowed}`);
  const hookLines = hooks.slice(0, limit).map((hook) => hookLine(session, hook));
  if (failed === 0 && slots.length === 0) {
    if (tooManyNeedAction) return hookLines;
    return [`No failures in ${job} since ${slotLabel(since)}.`, ...hookLines];
  }

  const shown = groups.slice(0, Math.max(limit, 10));
  const totals = [
    failed > 0 && counted(failed, 'failed run'),
    slots.length > 0 && counted(slots.length, 'unfinished slot'),
  ];
  return [
    ...hookLines,
    ...slotLines(session, slots),
    ...shown.flatMap((group) => groupLines(session, group)),
    ...(groups.length > shown.length
      ? [`And ${number(groups.length - shown.length)} other errors: raise --limit, or use --json.`, '']
      : []),
    `${totals.filter(Boolean).join(' and ')} since ${slotLabel(since)}. Mend the cause, then: ${redrive}`,
    ...(groups.some(({ stores }) => stores[0]?.kind === 'expired') ? [expiredAdvice(session, job)] : []),
  ];
}

function groupLines({ terminal }: Session, { error, count, distinctStores, stores }: FailureGroup): string[] {
  const differs = stores.some((store) => store.error.message !== error.message);
  const heading =
    counted(distinctStores, 'store') + (count > distinctStores ? ` in ${counted(count, 'run')}` : '');
  const lineOf = (store: StoreFailure): string => {
    const { slot, period, behind, onDemand, url } = store;
    const columns = [
      slotLabel(slot),
      storeName(store),
      onDemand && 'on demand',
      behind !== undefined && `stuck on ${period}${behind > 0 ? `, with ${number(behind)} behind it` : ''}`,
      differs && harmless(store.error.message, 160),
      url && terminal.paint('dim', url),
    ];
    return `  ${columns.filter(Boolean).join('  ')}`;
  };
  return [
    `${terminal.paint('bold', heading)}  ${terminal.paint('red', errorLabel(error))}${differs ? ' (and the like)' : ''}`,
    ...stores.map(lineOf),
    ...andMore(count, stores.length, ': raise --limit, or use --json'),
    '',
  ];
}

function slotLines(session: Session, failures: readonly SlotFailure[]): string[] {
  const { terminal, limit } = session;
  const groups = new Map<string, SlotFailure[]>();
  for (const failure of failures) {
    const label = aimed(session, errorLabel(failure.error));
    groups.set(label, [...(groups.get(label) ?? []), failure]);
  }
  return [...groups].flatMap(([label, slots]) => [
    `${terminal.paint('bold', counted(slots.length, 'whole slot'))}  ${terminal.paint('red', label)}`,
    ...slots
      .slice(0, limit)
      .map(({ slot, url }) => `  ${slotLabel(slot)}${url ? `  ${terminal.paint('dim', url)}` : ''}`),
    ...andMore(slots.length, limit),
    '',
  ]);
}
