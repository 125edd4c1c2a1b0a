import type { LRUCache } from 'lru-cache';
import type { DeployedJob } from '../../../client/aws/index.ts';
import type { SlotDetails, SlotStores, StoreSearch } from '../../../client/views/index.ts';
import type { Activities } from '../activities.ts';
import type { Fields } from '../fields.ts';
import type { JobDirectory } from '../job-directory.ts';
import type { Viewer } from '../options.ts';
import type { SharedReads } from '../shared-reads.ts';

/** What a console's requests share. But for `runner`, they only spare calls to AWS, and no answer depends on them. */
export interface Resources {
  readonly jobs: JobDirectory;
  readonly reads: SharedReads;
  readonly details: SlotDetails;
  readonly finder: StoreSearch;
  readonly rosters: LRUCache<string, Promise<SlotStores>>;
  readonly runner: Activities | undefined;
}

/** A request of someone who may make it. */
export interface Call extends Resources {
  readonly viewer: Viewer;
  readonly params: Readonly<Record<string, string>>;
  readonly fields: Fields;
}

/** An address whose answer is sent as JSON. */
export interface DataRoute {
  readonly method: 'GET' | 'POST' | 'ALL';
  readonly path: string;
  readonly needs: Viewer['access'];
  readonly answer: (call: Call) => Promise<unknown>;
}

/** An address of the pages themselves. It is given no way to reach a job. */
export interface PageRoute {
  readonly method: 'GET';
  readonly path: string;
  readonly needs: 'page';
  readonly answer: (
    call: Pick<Call, 'params'> & { readonly basePath: string; readonly usesToken: boolean },
  ) => Promise<Response>;
}

export type Route = DataRoute | PageRoute;

export type JobAnswer<Answer = unknown> = (job: DeployedJob, call: Call) => Promise<Answer>;

/** A route under one job's address. */
export function jobRoute(
  method: DataRoute['method'],
  path: string,
  needs: DataRoute['needs'],
  answer: JobAnswer,
): DataRoute {
  return {
    method,
    path: `/api/jobs/:job${path}`,
    needs,
    answer: async (call) => answer(await call.jobs.open(call.params.job ?? ''), call),
  };
}
