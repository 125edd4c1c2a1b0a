import { createHmac } from 'node:crypto';
import { once } from 'node:events';
import { request, type IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { OTHER_PATH } from '../endpoint.ts';
import { LocalRuntimeError, readRecord } from '../folder.ts';
import type { EnvironmentSummary } from '../lambda/environment.ts';
import type { Runtime } from '../runtime.ts';
import type { Project } from './cdk-app.ts';

/** Where the folder's runtime can be reached. Only the folder's owner can read it. */
export type HostRecord = Pick<Runtime, 'endpoint' | 'region' | 'account' | 'credentials'> & {
  readonly pid: number;
};

/** What a guest would have run, had it been first. */
export interface JoinRequest {
  readonly assembly: string;
  /** Set when the guest took the assembly that ran last without checking it, so that it may be older than the host's. */
  readonly isReused?: boolean;
  /** The `seal` of each of its variables. */
  readonly variables: Record<string, string>;
}

/** The first line of the host's reply. The connection then stays open for as long as the guest stays. */
export type JoinReply =
  | { readonly refusal: string }
  | {
      readonly environment: EnvironmentSummary;
      /** The guest's variables that the functions do not have. */
      readonly ignored: string[];
    };

/** The file that holds the HostRecord. */
export function recordPath({ directory }: Project): string {
  return join(directory, 'runtime.json');
}

/** Lets two commands compare a value without sending it. */
export function seal(key: string, value: string): string {
  return createHmac('sha256', key).update(value).digest('base64');
}

/** Joins the runtime that has the project's folder. Gives nothing if that one is still starting, or is closing. */
export async function joinHost(
  project: Project,
  own: { assembly: string; isReused: boolean; variables: Record<string, string> },
  notify: (message: string) => void,
): Promise<Runtime | undefined> {
  const record = readRecord<HostRecord>(recordPath(project));
  if (!record) return undefined;
  const { pid, ...address } = record;
  const key = address.credentials.accessKeyId;
  const variables = Object.fromEntries(
    Object.entries(own.variables).map(([name, value]) => [name, seal(key, value)]),
  );
  const visit = request(address.endpoint + OTHER_PATH, {
    method: 'POST',
    agent: false,
    headers: { authorization: key },
  });
  // A host that is suspended accepts the connection and never answers.
  visit.setTimeout(10_000, () => visit.destroy());
  // Once the host has gone, the guest's own calls fail and say so.
  visit.on('error', () => {});
  visit.end(JSON.stringify({ ...own, variables } satisfies JoinRequest));

  const reply = await once(visit, 'response')
    .then(([response]) => firstLine(response as IncomingMessage))
    .catch(() => undefined);
  if (!reply || 'refusal' in reply) {
    visit.destroy();
    if (!reply) return undefined;
    throw new LocalRuntimeError(
      `Another daywheel command (process ${pid}) is running this app locally, and ${reply.refusal}. Stop it or let it finish, then try again.`,
    );
  }
  visit.setTimeout(0);
  if (reply.ignored.length > 0) {
    notify(
      `Joined the runtime of process ${pid}. Its functions do not get this shell's ${reply.ignored.join(', ')}.`,
    );
  }
  return { ...address, environment: reply.environment, close: async () => void visit.destroy() };
}

async function firstLine(response: IncomingMessage): Promise<JoinReply | undefined> {
  if (response.statusCode !== 200) return undefined;
  // The connection always ends by being cut, which is no fault.
  const lines = createInterface({ input: response }).on('error', () => {});
  for await (const line of lines) return JSON.parse(line) as JoinReply;
  return undefined;
}
