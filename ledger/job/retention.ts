import { WorkflowError } from '../../workflows/job/index.ts';
import { formatTime, periodOf, type PeriodSpan } from '../../workflows/schedule/index.ts';
import type { Round } from '../store/round.ts';
import type { JobNow } from '../table/table.ts';
import type { JobState } from './job-state.ts';

/**
 * The ledger may have forgotten periods that ended by this time. What was written under
 * a shorter `retention` expires by that one, so raising `retention` does not move this time back.
 */
export function forgottenBefore({ settings, clock }: JobNow, state?: Pick<JobState, 'retentions'>): number {
  const now = clock.now();
  const earlier = [...(state?.retentions ?? [])].map(([retention, lastEnd]) =>
    Math.min(lastEnd, now - retention),
  );
  return Math.max(now - settings.retention, ...earlier);
}

/**
 * Refuses a period that ended by `keptFrom`, since its stores could run twice. A force that was given after that passes.
 * @param period The period of the one store that is to run, if that is not the slot's.
 */
export function checkRetention(
  { slot, redo }: Pick<Round, 'slot' | 'redo'>,
  keptFrom: number,
  period: PeriodSpan = periodOf(slot),
): void {
  if (period.end > keptFrom || (redo?.force && redo.before > keptFrom)) return;
  throw new WorkflowError(
    'PastRetention',
    `The slot ${slot.time} is too old to run: the ledger keeps only periods that ended after ${formatTime(keptFrom)}, ` +
      'so stores that succeeded then could run twice. Choose a later slot.',
  );
}
