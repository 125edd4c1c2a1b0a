import { inspect } from 'node:util';
import { connector } from '../../client/aws/index.ts';
import { UsageError } from '../../client/errors.ts';
import { JOB_NAME } from '../../workflows/job/index.ts';
import { consoleHandler } from './handler.ts';
import type { ConsoleOptions } from './options.ts';

export type { Authorize, ConsoleOptions, Viewer } from './options.ts';

/**
 * Makes the web console as a request handler, for an app to mount behind its own sign-in.
 * Nothing is sent to AWS until the first request, so it may be made when a module loads.
 * @throws UsageError when an option is missing or wrong.
 */
export function createConsole(options: ConsoleOptions): (request: Request) => Promise<Response> {
  const {
    authorize,
    jobs,
    basePath = '/',
    local,
    region,
    profile,
  } = Object(options) as Partial<ConsoleOptions>;
  if (typeof authorize !== 'function') {
    throw new UsageError(
      "createConsole needs authorize, a function that gives { user, access: 'read' | 'operate' } for a request, or null to refuse it.",
    );
  }
  return consoleHandler({
    authorize,
    jobs: checkJobs(jobs),
    basePath: checkBasePath(basePath),
    connect: connector(local, { region, profile }),
  });
}

function checkJobs(jobs: unknown): string[] {
  const isName = (name: unknown): name is string => typeof name === 'string' && JOB_NAME.test(name);
  if (Array.isArray(jobs) && jobs.length > 0 && jobs.every(isName)) return [...new Set(jobs)];
  throw new UsageError(
    `createConsole's jobs is ${inspect(jobs)}. List the jobName of each job to show, as in ['sync-products'].`,
  );
}

/** Gives the path as it stands in a URL, with no slash at its end. */
function checkBasePath(basePath: unknown): string {
  if (typeof basePath !== 'string' || /[?#\\]|\/\//.test(basePath)) {
    throw new UsageError(
      `createConsole's basePath is ${inspect(basePath)}. Give only the path at which it is mounted, as in '/admin/jobs'.`,
    );
  }
  const url = new URL('http://localhost');
  url.pathname = basePath.trim();
  return url.pathname.replace(/\/$/, '');
}
