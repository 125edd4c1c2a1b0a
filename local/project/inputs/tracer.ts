/**
 * Node loads this before the CDK app, and before every Node program that the app starts. It writes down which paths
 * they read, one JSON line for each, in the file that DAYWHEEL_TRACE_FILE names.
 */
import childProcess, { type SpawnOptions } from 'node:child_process';
import fs from 'node:fs';
import { syncBuiltinESMExports } from 'node:module';
import net from 'node:net';
import { basename, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { isAccountedFor } from './commands.ts';
import { stampOf, type Aspect, type Stamped } from './stamps.ts';

/** `untraceable` means that the app asked something that may answer otherwise next time, such as git or a server. */
export type TraceLine = Stamped | 'untraceable';

const FILE_READERS = [
  'readFile',
  'open',
  'copyFile',
  'stat',
  'lstat',
  'access',
  'exists',
  'realpath',
  'readlink',
];

const trace = fs.openSync(process.env.DAYWHEEL_TRACE_FILE!, 'a');
const noted = new Set<string>();
let isStamping = false;

function write(line: TraceLine): void {
  fs.writeSync(trace, `${JSON.stringify(line)}\n`);
}

function giveUp(): void {
  write('untraceable');
}

/** The stamp is taken before the read, so a change at any later time shows. */
function note(aspect: Aspect, target: unknown): void {
  const isPath = typeof target === 'string' || target instanceof URL || Buffer.isBuffer(target);
  if (isStamping || !isPath) return;
  const path = target instanceof URL ? fileURLToPath(target) : resolve(String(target));
  if (noted.has(aspect + path)) return;
  noted.add(aspect + path);
  isStamping = true;
  const stamp = stampOf(aspect, path);
  isStamping = false;
  // An app may try a variable that holds either a key or its file's name as a path, and a key must not be written down.
  if (/^E[A-Z]+$/.test(stamp) && isVariable(String(target))) giveUp();
  else write([aspect, path, stamp]);
}

/** Whether this is a variable's value. Those of npm name its settings files, which are often missing. */
function isVariable(text: string): boolean {
  return Object.entries(process.env).some(([name, value]) => value === text && !name.startsWith('npm_'));
}

/** Has `listener` see the arguments of each call to these functions, in whichever forms this Node has them. */
function listen(owners: object[], names: string[], listener: (...args: unknown[]) => void): void {
  for (const owner of owners as Record<string, () => unknown>[]) {
    for (const name of names.flatMap((one) => [one, `${one}Sync`]).filter((one) => owner[one])) {
      owner[name] = new Proxy(owner[name]!, {
        apply(original, self, args: unknown[]): unknown {
          listener(...args);
          return Reflect.apply(original, self, args);
        },
      });
    }
  }
}

function noteProgram(
  program: unknown,
  args: unknown,
  env: NodeJS.ProcessEnv | undefined = process.env,
): void {
  const passesTracerOn = env.DAYWHEEL_TRACE_FILE && env.NODE_OPTIONS?.includes(basename(__filename));
  if (!passesTracerOn || !isAccountedFor(String(program), Array.isArray(args) ? args.map(String) : [])) {
    giveUp();
  }
}

listen([fs, fs.promises], FILE_READERS, (path) => note('file', path));
listen([fs, fs.promises], ['readdir', 'opendir'], (path, options) =>
  (options as { recursive?: boolean } | undefined)?.recursive ? giveUp() : note('names', path),
);
listen([fs, fs.promises], ['cp', 'glob'], giveUp);
listen([childProcess], ['spawn', 'exec', 'execFile'], (program, ...rest) =>
  noteProgram(program, rest[0], (rest as (SpawnOptions | undefined)[]).find((one) => one?.env)?.env),
);
listen([process], ['execve'], (program, args, env) =>
  noteProgram(program, (args as string[] | undefined)?.slice(1), env as SpawnOptions['env']),
);
listen([process], ['dlopen'], giveUp);
listen([process], ['loadEnvFile'], (path) => note('file', path ?? '.env'));
// tsx talks to its parent through a pipe of its own. Any other connection may be to a server.
listen([net.Socket.prototype], ['connect'], (options) => {
  const { path = '' } = [options].flat()[0] as { path?: string };
  if (!/tsx[^/\\]*[/\\]\d+\.pipe$/.test(path)) giveUp();
});
syncBuiltinESMExports();

process.execArgv.forEach((argument, index) => {
  const [option, path = process.execArgv[index + 1]] = argument.split('=');
  if (option?.startsWith('--env-file')) note('file', path);
});
