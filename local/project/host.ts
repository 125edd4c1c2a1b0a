import { once } from 'node:events';
import { rm } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { isDeepStrictEqual } from 'node:util';
import type { Deployment } from '../assembly/deployment.ts';
import { readBody } from '../endpoint.ts';
import { writeWhole } from '../folder.ts';
import { declaredNames, summarize } from '../lambda/environment.ts';
import { HostedRuntime, type RuntimeOptions } from '../runtime.ts';
import { contextOf, markRunning, markUsed } from './assemblies.ts';
import type { Project } from './cdk-app.ts';
import { recordPath, seal, type HostRecord, type JoinReply, type JoinRequest } from './guest.ts';

/** Besides the functions' own variables, these decide what a command works on. */
const DECISIVE = ['DATABASE_URL', 'DAYWHEEL_STACK', 'DAYWHEEL_LAMBDA_NODE'];

/** These differ from one terminal, folder or npm script to the next, and say nothing about an app. */
const SET_BY_TERMINAL = new RegExp(
  `^(${[
    '_|TERM|COLORTERM|SHLVL|PWD|OLDPWD|INIT_CWD|COLUMNS|LINES|WINDOW(ID)?|STY|GPG_TTY|SECURITYSESSIONID|JEST_WORKER_ID',
    'npm_(?!config_).*',
    '(TERM|ITERM|KITTY|WEZTERM|ALACRITTY|KONSOLE|GNOME_TERMINAL|WT|VSCODE|SSH|XDG_SESSION|STARSHIP|ATUIN)_.*|TMUX.*',
  ].join('|')})$`,
);

/** npm sets these for its scripts, so they differ between `npm run` and a bare command. */
const SET_BY_NPM = /^(PATH|NODE|COLOR|EDITOR|npm_.*)$/;

/** The first command in a folder: it runs the runtime, for itself and for the commands that come after it. */
export class Host {
  runtime!: HostedRuntime;
  private readonly guests = new Set<ServerResponse>();
  private admitting = false;

  private constructor(
    private readonly project: Project,
    private readonly isWatching: boolean,
  ) {}

  /**
   * Throws FolderInUse when another command is the host already.
   * @param isWatching Whether this command loads the app again whenever it or .env changes.
   */
  static async start(project: Project, options: RuntimeOptions, isWatching = false): Promise<Host> {
    const host = new Host(project, isWatching);
    host.runtime = await HostedRuntime.start(
      options,
      (request, response) => void host.admit(request, response),
    );
    const { endpoint, region, account, credentials } = host.runtime;
    const record: HostRecord = { endpoint, region, account, credentials, pid: process.pid };
    try {
      writeWhole(recordPath(project), JSON.stringify(record));
      host.admitting = true;
      markRunning(project, options.assembly, true);
    } catch (error) {
      await host.close(() => {});
      throw error;
    }
    return host;
  }

  /** Deploys a newer assembly of the app. */
  load(assembly: string): void {
    markUsed(this.runtime.source.assembly);
    this.runtime.load(assembly);
    markRunning(this.project, assembly, false);
  }

  /** Closes the runtime once the last guest has left. */
  async close(onWait: () => void): Promise<void> {
    if (this.guests.size > 0) onWait();
    // A guest that arrives meanwhile joins the set, and so is waited for too.
    for (const guest of this.guests) await once(guest, 'close');
    const wasAdmitting = this.admitting;
    this.admitting = false;
    // A record that cannot be removed decides nothing, like one that a kill leaves.
    if (wasAdmitting) await rm(recordPath(this.project), { force: true }).catch(() => {});
    await this.runtime.close();
  }

  private async admit(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (!this.admitting || request.headers.authorization !== this.runtime.credentials.accessKeyId) {
      return void response.writeHead(403).end();
    }
    this.guests.add(response);
    response.on('close', () => this.guests.delete(response));
    const reply = await readBody(request)
      .then((body) => this.answer(JSON.parse(body.toString()) as JoinRequest))
      .catch((error: Error) => ({ refusal: `it cannot load the changed app (${error.message})` }));
    response.write(`${JSON.stringify(reply)}\n`);
  }

  /** A guest's new code replaces the host's. Its settings do not, since executions in progress would change course. */
  private answer({ assembly: offered, isReused, variables }: JoinRequest): JoinReply {
    const { runtime } = this;
    const assembly = isReused ? runtime.source.assembly : offered;

    const { context = {} } = this.project;
    if (!isDeepStrictEqual(contextOf(assembly), context) && !isReused) {
      const keys = Object.keys(context).join(', ');
      return { refusal: `it was started with ${keys ? `other -c values (for ${keys})` : 'no -c values'}` };
    }
    const next = runtime.preview(assembly);
    // A watch is about to load an edited .env in any case, so a guest that comes first need not be turned away.
    const takesEnvFile = this.isWatching && assembly !== runtime.source.assembly;
    const { user } = takesEnvFile ? next : runtime.source;
    const differing = Object.keys(variables).filter(
      (name) =>
        user[name] === undefined || seal(runtime.credentials.accessKeyId, user[name]) !== variables[name],
    );
    const decisive = [...DECISIVE, ...next.deployment.functions.flatMap(declaredNames)];
    // What differs between the host's two readings has changed in .env.
    const conflicts = differing.filter((name) => decisive.includes(name) || next.user[name] !== user[name]);
    if (conflicts.length > 0) {
      return { refusal: `it was started with other values of ${conflicts.join(', ')}` };
    }

    if (assembly !== runtime.source.assembly) {
      const kept = resourceNames(next.deployment);
      const lost = resourceNames(runtime.deployment).find((name) => !kept.includes(name));
      if (lost) return { refusal: `it uses ${lost}, which the app no longer has` };
      const { databases } = runtime.environment;
      const before = takesEnvFile ? summarize(runtime.deployment.functions, next.user).databases : databases;
      if (String(summarize(next.deployment.functions, next.user).databases) !== String(before)) {
        return { refusal: `it uses another database (${databases.join(', ') || 'none'})` };
      }
      this.load(assembly);
    }
    if (!isReused) runtime.queues.resume();
    const ignored = differing.filter((name) => !SET_BY_TERMINAL.test(name) && !SET_BY_NPM.test(name));
    return { environment: runtime.environment, ignored };
  }
}

function resourceNames({ machines, functions, tables, buckets, queues }: Deployment): string[] {
  return [
    ...[...machines, ...functions, ...queues].map(({ name }) => name),
    ...tables.map(({ TableName }) => TableName),
    ...buckets,
  ];
}
