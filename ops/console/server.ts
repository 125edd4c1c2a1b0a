import { getRequestListener } from '@hono/node-server';
import { hash, randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import openFile from 'open';
import type { Connection } from '../../client/aws/index.ts';
import { UsageError } from '../../client/errors.ts';
import { Activities } from './activities.ts';
import { consoleHandler } from './handler.ts';
import type { Authorize } from './options.ts';

/** Where the console listens, and whether it opens by itself. */
export interface ServerOptions {
  /** On 127.0.0.1. @default - any free port */
  readonly port?: number | undefined;
  /** Whether to show it in the user's browser. @default false */
  readonly open?: boolean | undefined;
  /** Who holds the token. @default 'daywheel console' */
  readonly user?: string | undefined;
}

/** A console that is listening. */
export interface RunningConsole {
  /** The address to open. It holds this launch's token, and with it the operator's rights. */
  readonly url: string;
  close(): Promise<void>;
}

/**
 * Serves the web console on loopback until it is closed.
 * @throws UsageError when the port cannot be used.
 */
export async function startConsole(
  connection: Connection,
  { port = 0, open, user = 'daywheel console' }: ServerOptions = {},
): Promise<RunningConsole> {
  const token = randomBytes(32).toString('base64url');
  const runner = new Activities();
  const handler = consoleHandler({
    basePath: '',
    authorize: holderOf(token, user),
    usesToken: true,
    connect: async () => connection,
    runner,
  });
  const listener = getRequestListener(
    (request, { incoming }) => refuseOtherOrigins(request, incoming.socket.localPort) ?? handler(request),
    { overrideGlobalObjects: false },
  );
  const server = createServer((request, response) => void listener(request, response));
  try {
    await once(server.listen(port, '127.0.0.1'), 'listening');
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    const reason = code === 'EADDRINUSE' ? 'is in use' : `cannot be used (${message})`;
    throw new UsageError(`Port ${port} ${reason}. Choose another, or leave it out to get a free one.`);
  }

  // A browser sends the fragment to no server, in a request or in a referrer.
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/#token=${token}`;
  const scratch = open ? await showInBrowser(url) : undefined;
  return {
    url,
    async close() {
      runner.cancelAll();
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await Promise.all([closed, scratch && rm(scratch, { recursive: true, force: true })]);
    },
  };
}

/** The token travels in a header, since a browser would send a cookie to every port of the host. */
function holderOf(token: string, user: string): Authorize {
  // Digests have one length, so the comparison takes the same time whatever was sent.
  const digest = (text: string): Buffer => hash('sha256', text, 'buffer');
  const expected = digest(`Bearer ${token}`);
  return ({ headers }) =>
    timingSafeEqual(digest(headers.get('authorization') ?? ''), expected)
      ? { user, access: 'operate' }
      : null;
}

/** Host stops a site that points its own name at 127.0.0.1. Origin stops any other page, on a local port too. */
function refuseOtherOrigins({ headers }: Request, port: number | undefined): Response | undefined {
  const own = ['127.0.0.1', 'localhost'].map((name) => new URL(`http://${name}:${port}`));
  const asked = own.find(({ host }) => host === headers.get('host'));
  if (asked && (headers.get('origin') ?? asked.origin) === asked.origin) return undefined;
  const message = `The console answers only its own pages, at ${own[0]?.origin}.`;
  return Response.json({ message }, { status: 403 });
}

/**
 * Other users of the machine can read a command line, so the browser is given a private file that leads to the URL.
 * @returns The folder of that file.
 */
async function showInBrowser(url: string): Promise<string> {
  const folder = await mkdtemp(join(tmpdir(), 'daywheel-console-'));
  const file = join(folder, 'open.html');
  await writeFile(file, `<!doctype html><meta http-equiv="refresh" content="0; url=${url}">`, {
    mode: 0o600,
  });
  // A machine with no browser is no fault: the URL can be opened by hand.
  (await openFile(file)).on('error', () => {});
  return folder;
}
