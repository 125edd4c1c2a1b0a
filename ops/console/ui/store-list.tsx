import { ListFilter } from 'lucide-react';
import type { ReactNode } from 'react';
import { Link, useLocation } from 'wouter';
import type { Slot } from '../../../workflows/schedule/slots.ts';
import { OUTCOMES, type StoreOutcome } from '../../../client/views/outcomes.ts';
import type { SlotStatus, StorePage } from '../../../client/views/index.ts';
import { pageNumber, slotPath, storePath, useParameters, withQuery } from './addresses.ts';
import { Badge, MARKS } from './marks.tsx';
import { Pager } from './pager.tsx';
import { Card, Loaded, Table } from './parts.tsx';
import { RunNotes } from './run-notes.tsx';
import { useRead } from './server-calls.ts';
import { duration, figure } from './words.ts';

const WHILE_UNREAD = 500;

/** Most jobs never have these, so their filters show only when they would find something. */
const RARE = new Set<StoreOutcome>(['expired', 'needs-action', 'paused']);

/** A slot's stores, a page at a time. The filter and the page are in the address. */
export function StoreList({ job, slot, status }: { job: string; slot: Slot; status: SlotStatus }): ReactNode {
  const [, navigate] = useLocation();
  const { q, buckets, ...typed } = useParameters();
  // An address that was mistyped shows the whole list, where an error would be a dead end.
  const outcome = OUTCOMES.find((known) => known === typed.outcome?.toLowerCase());
  const page = pageNumber(typed.page);
  const path = slotPath(job, slot.time);
  // The server ignores `state`. It is there so that the list is read again the moment that the slot ends.
  const asked = { outcome, q, page, buckets, state: status.state };
  const read = useRead<StorePage>(withQuery(`${path}/stores`, asked), {
    live: ({ unread }) => (unread > 0 ? WHILE_UNREAD : status.state === 'running'),
    keepPrevious: true,
    // The next read may reach a server that has checked none, so doubling keeps the work in all to a few sweeps.
    pathAfter: ({ total, unread }) =>
      withQuery(`${path}/stores`, { ...asked, atLeast: unread > 0 ? 2 * (total - unread) + 1 : total }),
  });
  const change = (changes: Record<string, string | number | undefined>, replace = false): void =>
    navigate(withQuery(path, { buckets, outcome, q, ...changes }), { replace });

  const search = (
    <label className="field">
      <ListFilter />
      <input
        aria-label="Filter by label or ID"
        placeholder="Filter by label or ID"
        spellCheck={false}
        value={q ?? ''}
        onChange={({ target }) => change({ q: target.value }, true)}
      />
    </label>
  );
  return (
    <Card title="Stores" aside={search}>
      <Loaded read={read} what="the stores">
        {(list) => (
          <>
            <Filters
              list={list}
              status={status}
              isFiltered={Boolean(q?.trim())}
              chosen={outcome}
              choose={(next) => change({ outcome: next })}
            />
            <div aria-busy={read.isPlaceholderData}>
              <Rows job={job} list={list} isFiltered={Boolean(q?.trim())} />
            </div>
            <Progress list={list} turn={(next) => change({ page: next })} />
          </>
        )}
      </Loaded>
    </Card>
  );
}

function Filters(props: {
  list: StorePage;
  status: SlotStatus;
  isFiltered: boolean;
  chosen: string | undefined;
  choose: (outcome: StoreOutcome | undefined) => void;
}): ReactNode {
  const { list, status, isFiltered, chosen, choose } = props;
  // Until every store has been looked up, the slot's summary knows the totals better.
  const { failed, skipped = 0, succeeded = 0, paused = 0, needsAction = 0 } = status;
  const counts =
    list.unread > 0 && failed !== undefined && !isFiltered
      ? { ...list.counts, failed, skipped, succeeded, paused, 'needs-action': needsAction }
      : list.counts;
  const outcomes = OUTCOMES.filter(
    (outcome) => !RARE.has(outcome) || counts[outcome] > 0 || chosen === outcome,
  );
  return (
    <>
      <div className="filters" role="group" aria-label="Filter by outcome">
        <button aria-pressed={!chosen} onClick={() => choose(undefined)}>
          All <b>{figure(list.total)}</b>
        </button>
        {outcomes.map((outcome) => {
          const { Icon, label, tone } = MARKS[outcome];
          return (
            <button
              key={outcome}
              className={counts[outcome] > 0 ? tone : 'none'}
              aria-pressed={chosen === outcome}
              onClick={() => choose(outcome)}
            >
              <Icon strokeWidth={2.75} /> {label} <b>{figure(counts[outcome])}</b>
            </button>
          );
        })}
      </div>
      <div className="shares" aria-hidden>
        {outcomes
          .toReversed()
          .map(
            (outcome) =>
              counts[outcome] > 0 && (
                <span
                  key={outcome}
                  className={MARKS[outcome].tone}
                  style={{ width: `${(100 * counts[outcome]) / list.total}%` }}
                />
              ),
          )}
      </div>
    </>
  );
}

function Rows({ job, list, isFiltered }: { job: string; list: StorePage; isFiltered: boolean }): ReactNode {
  if (list.total === 0 && !isFiltered) return <p className="empty">This bucket had no stores.</p>;
  if (list.stores.length === 0) {
    return <p className="empty">{list.unread > 0 ? 'No store matches so far.' : 'No store matches.'}</p>;
  }
  return (
    <Table name="Stores, the failed first" columns={['Store', 'Outcome', 'Attempts', 'Took', 'Notes']}>
      {list.stores.map((store, index) => (
        <tr key={store.rejected ? index : `#${store.storeId}`}>
          <th scope="row" className="id text">
            {store.rejected ? (
              store.storeId
            ) : (
              <Link href={storePath(job, store.storeId)} title={store.storeId}>
                {store.label ?? store.storeId}
              </Link>
            )}
          </th>
          <td>
            <Badge state={store.outcome} />
          </td>
          <td>{store.attempts}</td>
          <td>{store.durationMs !== undefined && duration(store.durationMs)}</td>
          <td className="wide">
            <RunNotes run={store} />
          </td>
        </tr>
      ))}
    </Table>
  );
}

function Progress({ list, turn }: { list: StorePage; turn: (page: number) => void }): ReactNode {
  const { page, pages, matching, total, unread } = list;
  if (pages === 1 && unread === 0) return null;
  return (
    <Pager page={page} pages={pages} turn={turn}>
      {figure(matching)} match
      {unread > 0 && ` · still reading the ledger: ${figure(total - unread)} of ${figure(total)} checked`}
    </Pager>
  );
}
