import pMap from 'p-map';
import {
  byName,
  readRunLog,
  storeDetail,
  storeHistory,
  type FoundStore,
  type StoreState,
} from '../../../client/views/index.ts';
import { SECOND } from '../../../workflows/schedule/index.ts';
import type { JobProblem } from '../job-directory.ts';
import { stateLabel } from '../store-words.ts';
import { jobRoute, type Call, type DataRoute } from './route.ts';

/** One page of the stores that a search has found, in all jobs. */
export interface SearchResult {
  readonly stores: readonly (FoundStore & { readonly state: StoreState; readonly stateLabel: string })[];
  readonly total: number;
  readonly page: number;
  readonly pages: number;
  /** Whether a job has more than were counted. */
  readonly more: boolean;
  /** The jobs that could not be searched. */
  readonly problems: readonly JobProblem[];
}

const PAGE_SIZE = 25;
const MAX_LOG_LINES = 5000;

export const STORE_ROUTES: readonly DataRoute[] = [
  { method: 'GET', path: '/api/search', needs: 'read', answer: search },
  jobRoute('GET', '/store', 'read', (job, { fields, reads }) => {
    const id = fields.text('id') ?? '';
    return reads.get(['store', job.name, id], () => storeDetail(job, id));
  }),
  jobRoute('GET', '/log', 'operate', (job, { fields }) =>
    readRunLog(job, fields.required('id'), fields.required('period'), fields.time('at') ?? job.clock.now(), {
      onDemand: fields.text('onDemand') === 'true',
      last: fields.count('last', MAX_LOG_LINES),
    }),
  ),
];

async function search({ fields, jobs, reads, finder }: Call): Promise<SearchResult> {
  const text = fields.required('q');
  const wanted = fields.count('page') ?? 1;
  const found = await reads.get(
    ['search', text],
    () => jobs.readEach((job) => finder.search(job, text)),
    10 * SECOND,
  );
  const all = found.flatMap((one) => ('stores' in one ? one.stores : [])).sort(byName);
  const pages = Math.max(1, Math.ceil(all.length / PAGE_SIZE));
  const page = Math.min(wanted, pages);
  const stores = await pMap(
    all.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE),
    async (store) => {
      const history = await storeHistory(await jobs.open(store.job), store.storeId);
      return { ...store, state: history.state, stateLabel: stateLabel(history) };
    },
    { concurrency: 8 },
  );
  return {
    stores,
    total: all.length,
    page,
    pages,
    more: found.some((one) => 'more' in one && one.more),
    problems: found.filter((one) => 'problem' in one),
  };
}
