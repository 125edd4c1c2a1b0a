import { Hono, type Context } from 'hono';
import { secureHeaders } from 'hono/secure-headers';
import { LRUCache } from 'lru-cache';
import type { Connection } from '../../client/aws/index.ts';
import { SlotDetails, StoreSearch } from '../../client/views/index.ts';
import { identify, refuseOtherSites, refuseReader } from './access.ts';
import type { Activities } from './activities.ts';
import { Fields } from './fields.ts';
import { JobDirectory } from './job-directory.ts';
import type { Authorize } from './options.ts';
import { messageOf, Refusal, statusOf } from './refusal.ts';
import type { Resources, Route } from './routes/route.ts';
import { ROUTES } from './routes/table.ts';
import { SharedReads } from './shared-reads.ts';

/** What `createConsole` and `daywheel console` each make of their options. */
export interface HandlerOptions {
  /** As it stands in a URL, with no slash at its end. */
  readonly basePath: string;
  readonly authorize: Authorize;
  readonly connect: () => Promise<Connection>;
  /** @default - every job */
  readonly jobs?: readonly string[] | undefined;
  /** Runs long actions. Without one they are refused, and the pages show the command. */
  readonly runner?: Activities | undefined;
  /** The pages send a token that they take from their address, so they must load before `authorize` can know anyone. */
  readonly usesToken?: boolean | undefined;
}

/** The page may load its own bundle and call its own server. It can do nothing else, and no text can become markup. */
const strictHeaders = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    styleSrc: ["'self'"],
    imgSrc: ["'self'"],
    connectSrc: ["'self'"],
    baseUri: ["'none'"],
    formAction: ["'none'"],
    frameAncestors: ["'none'"],
    requireTrustedTypesFor: ["'script'"],
    trustedTypes: ["'none'"],
  },
  strictTransportSecurity: false,
  xFrameOptions: 'DENY',
});

/** The console's one server. Every request goes through `dispatch`, which alone decides who may have an answer. */
export function consoleHandler(options: HandlerOptions): (request: Request) => Promise<Response> {
  const { basePath, authorize, runner, usesToken = false } = options;
  const resources: Resources = {
    jobs: new JobDirectory(options.connect, options.jobs),
    reads: new SharedReads(),
    details: new SlotDetails(),
    finder: new StoreSearch(),
    rosters: new LRUCache({ max: 8 }),
    runner,
  };
  const ownPathOf = ({ url }: Request): string | undefined => {
    const { pathname } = new URL(url);
    return `${pathname}/`.startsWith(`${basePath}/`) ? pathname.slice(basePath.length) || '/' : undefined;
  };

  async function dispatch(route: Route, { req }: Context): Promise<Response> {
    refuseOtherSites(route, req.raw);
    const viewer = await identify(authorize, req.raw);
    const params = req.param();
    if (!viewer) {
      if (!usesToken) throw new Refusal(401, 'Sign in to the app as someone who may see this console.');
      if (route.needs === 'page') return route.answer({ basePath, usesToken, params });
      throw new Refusal(401, 'Open the address that "daywheel console" printed. It is new at each launch.');
    }
    refuseReader(route, viewer);
    if (ownPathOf(req.raw) === undefined) {
      throw new Refusal(
        404,
        `The console's basePath is ${basePath}, and it was asked for ${new URL(req.url).pathname}. ` +
          'Mount it so that it gets the whole path: in Express with app.all, and not app.use.',
      );
    }
    if (route.needs === 'page') return route.answer({ basePath, usesToken, params });
    const fields = await Fields.of(req.raw);
    return Response.json(await route.answer({ ...resources, viewer, params, fields }));
  }

  // The base path is cut off here and kept out of the routes' patterns, where `:` and `*` have meanings.
  const app = new Hono({ getPath: (request) => ownPathOf(request) ?? '/' }).use(strictHeaders);
  for (const route of ROUTES) {
    app.on(route.method, route.path, async (context) => {
      const response = await dispatch(route, context).catch((error: unknown) => refuse(route, error));
      if (!response.headers.has('Cache-Control')) response.headers.set('Cache-Control', 'no-store');
      return response;
    });
  }
  return async (request) => app.fetch(request);
}

/** A page's refusal is read by a person, and any other by the page's script. */
function refuse({ needs }: Route, error: unknown): Response {
  const [message, status] = [messageOf(error), statusOf(error)];
  return needs === 'page'
    ? new Response(message, { status, headers: { 'Content-Type': 'text/plain; charset=utf-8' } })
    : Response.json({ message }, { status });
}
