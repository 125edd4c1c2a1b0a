import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { ACCOUNT, REGION } from '../account.ts';
import { LocalRuntimeError, readJson, writeWhole } from '../folder.ts';
import { defined, type Variables } from '../lambda/environment.ts';
import { runnableScript } from '../scripts.ts';
import { appFolder } from './app-folder.ts';

/** A folder with a cdk.json. */
export interface Project {
  readonly root: string;
  /** Its `.daywheel` folder. */
  readonly directory: string;
  /** Laid over `process.env`. */
  readonly env?: Variables;
  /** The values of `-c`, which win over all other context. */
  readonly context?: Record<string, string>;
}

/** The app's command line, and what it is given. */
export interface AppRun {
  readonly command: string;
  readonly context: Record<string, unknown>;
  readonly env: Record<string, string>;
}

const CREDENTIALS = /^AWS_(ACCESS_KEY_ID|SECRET_ACCESS_KEY|SESSION_TOKEN|CREDENTIAL_EXPIRATION)$/;

/** These differ from one window or command to the next. The app does not get them, so it cannot depend on them. */
const OF_ONE_WINDOW = new RegExp(
  `^(${[
    '_|SHLVL|PWD|OLDPWD|COLUMNS|LINES|WINDOW(ID)?|STY|GPG_TTY|SECURITYSESSIONID|TMUX(_PANE)?|SSH_(TTY|CLIENT|CONNECTION)',
    '(TERM|ITERM|XDG)_SESSION_ID|(WT|ATUIN|KONSOLE_DBUS)_SESSION|(KITTY|ALACRITTY)_WINDOW_ID|WEZTERM_PANE',
    'GNOME_TERMINAL_SCREEN|STARSHIP_SESSION_KEY|ATUIN_HISTORY_ID|VSCODE_IPC_HOOK_CLI',
  ].join('|')})$`,
);

/** A line of a stack that is in Node or a package, and would bury the line in the user's own file. */
const LIBRARY_FRAME = /^ +at .*(\bnode:|[\\/]node_modules[\\/]).*[^{\r\n]\r?\n/gm;

/** Finds the nearest cdk.json, in this folder or above it. */
export function findProject(cwd: string, env?: Variables, context?: Project['context']): Project {
  const root = appFolder(realpathSync(cwd));
  if (!root) {
    throw new LocalRuntimeError(
      `There is no cdk.json in ${cwd} or above it. The local runtime runs a CDK app, so run this in the app's folder.`,
    );
  }
  return { root, directory: join(root, '.daywheel'), env, context };
}

/** How the cdk command would run the app, but with no account. */
export function describeRun({ root, env, context: given }: Project): AppRun {
  type Settings = { app?: unknown; build?: string; context?: object };
  const optional = <T>(path: string): T | undefined => (existsSync(path) ? readJson<T>(path) : undefined);
  const { app, build, context } = readJson<Settings>(join(root, 'cdk.json'));
  if (typeof app !== 'string' || !app.trim()) {
    throw new LocalRuntimeError(
      `${join(root, 'cdk.json')} has no "app". Add one, such as "npx tsx bin/app.ts".`,
    );
  }
  const shell = Object.entries(defined({ ...process.env, ...env })).filter(
    ([name]) => !CREDENTIALS.test(name) && !OF_ONE_WINDOW.test(name),
  );
  return {
    command: `${build ? `${build} && ` : ''}${/^\S+\.[cm]?js$/.test(app) ? 'node ' : ''}${app}`,
    context: {
      ...optional<Settings>(join(homedir(), '.cdk.json'))?.context,
      ...optional<object>(join(root, 'cdk.context.json')),
      ...context,
      ...given,
      // A neighbour's Docker or esbuild asset is not built. The jobs' own bundles do not go through this switch.
      'aws:cdk:bundling-stacks': [],
    },
    env: {
      CDK_DEFAULT_ACCOUNT: ACCOUNT,
      CDK_DEFAULT_REGION: REGION,
      // The CDK's check of the template against CloudFormation's rules takes seconds, and matters only to a deployment.
      CDK_VALIDATION: 'false',
      ...Object.fromEntries(shell),
      AWS_EC2_METADATA_DISABLED: 'true',
    },
  };
}

/** Where the app finds its context, since cached lookups can outgrow an environment variable. */
export function contextFileOf(assembly: string): string {
  return join(assembly, 'context.json');
}

/** Where the tracer writes what the app reads. */
export function traceFileOf(assembly: string): string {
  return join(assembly, 'trace.jsonl');
}

/** Runs the app so that it writes its cloud assembly to an existing folder. */
export async function runApp(
  { root, directory }: Project,
  { command, context, env }: AppRun,
  assembly: string,
): Promise<void> {
  const tracer = await runnableScript('project/inputs/tracer', directory);
  const contextFile = contextFileOf(assembly);
  writeWhole(contextFile, JSON.stringify(context));
  const binaries = withAncestors(root).map((folder) => join(folder, 'node_modules/.bin'));
  const app = spawn(command, {
    cwd: root,
    shell: true,
    stdio: ['ignore', 'pipe', 'pipe'],
    env: {
      ...env,
      PATH: [...binaries, env.PATH ?? env.Path].join(delimiter),
      NODE_OPTIONS: `--require ${JSON.stringify(tracer)} ${env.NODE_OPTIONS ?? ''}`,
      DAYWHEEL_TRACE_FILE: traceFileOf(assembly),
      CDK_OUTDIR: assembly,
      CONTEXT_OVERFLOW_LOCATION_ENV: contextFile,
    },
  });
  // The app that `cdk init` writes begins with tsc, which reports on stdout.
  const [stdout, stderr, [status, signal]] = await Promise.all([
    text(app.stdout),
    text(app.stderr),
    once(app, 'close'),
  ]);
  if (status !== 0) {
    const output = `${stdout.trim()}\n${stderr.replaceAll(LIBRARY_FRAME, '').trim()}`;
    throw new LocalRuntimeError(
      `The CDK app (${command}) failed with ${signal ?? `status ${status}`}:\n${output.trim()}`,
    );
  }
  if (!existsSync(join(assembly, 'manifest.json'))) {
    throw new LocalRuntimeError(
      `The CDK app (${command}) wrote no cloud assembly. It must create an App, and leave its outdir unset.`,
    );
  }
}

/** A folder and all those above it, nearest first. */
export function withAncestors(folder: string): string[] {
  return dirname(folder) === folder ? [folder] : [folder, ...withAncestors(dirname(folder))];
}
