import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { promisify } from 'node:util';

jest.setTimeout(600_000);

export const root = join(__dirname, '../..');
export const scratch = mkdtempSync(join(tmpdir(), 'daywheel-install-'));
export const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
export const tool = (name) => join(root, 'node_modules/.bin', name);
// The app must find everything in its own node_modules, as it would on a user's machine.
const PATH = process.env.PATH.split(':')
  .filter((folder) => !folder.startsWith(root))
  .join(':');
const inherited = Object.entries(process.env).filter(([name]) => !/^(npm_|NODE_ENV|JEST_)/.test(name));
export const env = { ...Object.fromEntries(inherited), PATH, PRISMA_SCHEMA_ENGINE_BINARY: process.execPath };

export async function sh(cwd, command, ...args) {
  try {
    return (await promisify(execFile)(command, args, { cwd, env, maxBuffer: 1e8 })).stdout;
  } catch (error) {
    throw new Error(`${error.message}\n${error.stdout}`, { cause: error });
  }
}

afterAll(() => rmSync(scratch, { recursive: true, force: true }));

/** Packs the working tree. Packing builds it first, which empties `dist` while other tests use it, so this packs a copy. */
export async function pack() {
  const copy = join(scratch, 'daywheel');
  const leftOut = ['node_modules', 'dist', 'cdk.out', '.git', '.daywheel'].map((name) => join(root, name));
  cpSync(root, copy, { recursive: true, filter: (path) => !leftOut.includes(path) });
  symlinkSync(join(root, 'node_modules'), join(copy, 'node_modules'));
  const [{ filename, files }] = JSON.parse(
    await sh(copy, 'npm', 'pack', '--json', '--pack-destination', scratch),
  );
  // An app must not find the copy, or the packages that it links to.
  rmSync(copy, { recursive: true });
  return { tarball: join(scratch, filename), packed: files.map(({ path }) => path) };
}

export const npmInstall = (app, ...names) =>
  sh(app, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', ...names);

/** The names with the versions that this repository is tested on. */
export const pinned = (...names) => names.map((name) => `${name}@${manifest.devDependencies[name]}`);

export function writeFiles(app, files) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(app, path)), { recursive: true });
    writeFileSync(join(app, path), text);
  }
}

/** Starts a program, and waits for the first address that it prints. */
export async function serve(cwd, command, ...args) {
  const server = spawn(command, args, { cwd, env, stdio: ['ignore', 'pipe', 'inherit'] });
  const exited = once(server, 'exit');
  const stop = () => (server.kill('SIGINT'), exited);
  for await (const line of createInterface(server.stdout)) {
    const [url] = /http:[^"\s]+/.exec(line) ?? [];
    if (url) return { url, stop };
  }
  throw new Error(`${command} ended before it printed an address.`);
}
