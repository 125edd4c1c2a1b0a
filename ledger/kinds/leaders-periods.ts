import { isBridgeId } from '../../workflows/schedule/index.ts';
import { allRuns, type StoreRecord } from '../store/record.ts';
import { runState, type RunState } from '../store/run-state.ts';
import { periodBetween } from './cut-periods.ts';
import { firstOf, MAX_ADJUSTMENTS, type Terms } from './lifetimes.ts';
import { isReopened, owedInOrder, owedPeriods, pendingRun, type OwedRun } from './owed.ts';
import { hasBounds, type OwedPeriod, type RunPeriod } from './run-period.ts';

// Under `periods: 'each'` a follower works out no period. It copies those that its leader has recorded.

/** More than a round can run. The next round copies the rest. */
const MAX_COPIED = 40;

/** The follower's record with the leader's periods that it has not settled. Without the leader's record, they stay as they were. */
export function withLeadersPeriods(
  record: StoreRecord,
  terms: Terms,
  leader: StoreRecord | undefined,
  now: number,
): StoreRecord {
  const { schedule } = terms;
  const account = {
    fromLeader: [],
    ...record.account,
    ...firstOf(record, terms),
    given: undefined,
    lifetimes: [],
  };
  if (!leader) return { ...record, schedule, account };

  const { cursor, firstStart } = account;
  const periods: OwedPeriod[] = [];
  let reached = Math.max(firstStart, cursor ?? leader.account?.firstStart ?? 0);
  const addLostUpTo = (end: number): void => {
    const { from } = terms.lifetime;
    if (end > reached) {
      periods.push(
        periodBetween(cursor === undefined && from < end ? Math.max(from, reached) : reached, end, schedule),
      );
    }
  };
  const add = ({ settledIn, previousEnd: _end, ...leaders }: OwedPeriod): void => {
    const period = { ...leaders, leadersSlot: leaders.leadersSlot ?? settledIn };
    if (period.end <= Math.max(firstStart, cursor ?? 0)) return;
    periods.push(period.start < (cursor ?? 0) ? periodBetween(cursor ?? 0, period.end, schedule) : period);
    reached = Math.max(reached, period.end);
  };
  for (const { period } of settledRuns(leader)) {
    // A row of format 2 does not say whether it was the store's first, so the lifetime must.
    const isFirst = period.settledIn === undefined && terms.lifetime.from >= period.start;
    if (!isFirst) addLostUpTo(period.previousEnd ?? period.start);
    add(period);
  }
  addLostUpTo(leader.account?.cursor ?? 0);
  owedPeriods(leader, now, 1).forEach(add);

  // A run that no handler has worked on only marks the follower's place, and must not hold on to an earlier copy of its period.
  const pending = pendingRun(record);
  const isCopy = (period: OwedPeriod): boolean =>
    hasBounds(period, periods[0]) && period.leadersSlot === periods[0]?.leadersSlot;
  const isOutdated = pending?.codes.length === 0 && !record.lease && !isCopy(pending.period);
  const copied = { ...record, schedule, account: { ...account, fromLeader: periods.slice(0, MAX_COPIED) } };
  const runs = record.runs.filter((run) => run !== pending);
  if (isOutdated) return { ...copied, runs };
  if (!pending || record.lease || pending.period.end > firstStart) return copied;

  // The first date to bill has passed a period that had begun.
  const dropped = { why: 'dropped', from: pending.period.start, until: pending.period.end, at: now } as const;
  const adjustments = [...(account.adjustments ?? []), dropped].slice(-MAX_ADJUSTMENTS);
  return { ...copied, runs, streak: undefined, account: { ...copied.account, adjustments } };
}

/** How the leader stands in one of the follower's periods. It is `forgotten` if its cursor has passed and no row is left. */
export function leadersState(leader: StoreRecord, period: RunPeriod): RunState {
  if (period.kind !== 'owed') return runState(leader, period);
  const row = settledRuns(leader).find(
    ({ period: { start, end } }) => start < period.end && period.start < end,
  );
  if (!row) return period.end <= (leader.account?.cursor ?? 0) ? 'forgotten' : 'notStarted';
  const isItsRest = isBridgeId(period.id) && row.period.start < period.start && row.period.end === period.end;
  return isItsRest || hasBounds(period, row.period) ? runState(leader, row.period) : 'notStarted';
}

function settledRuns(leader: StoreRecord): OwedRun[] {
  return owedInOrder(allRuns(leader)).filter(({ period }) => isReopened(leader, period));
}
