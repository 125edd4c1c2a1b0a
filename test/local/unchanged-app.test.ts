import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from 'node:fs';
import { createServer } from 'node:http';
import { once } from 'node:events';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { openRuntime, type OpenOptions, type Runtime } from '../../local/index.ts';
import { synthesizeProbes } from './fixture/app.ts';
import { clientsOf, scratchFolder } from './fixture/clients.ts';

const scratch = scratchFolder();
const prebuilt = join(scratch.path, 'prebuilt');
const opened: Runtime[] = [];

// Stands in for a CDK app, which takes seconds to load: it writes a real assembly with its own greeting.
const APP = `
import { readFileSync, writeFileSync, readdirSync, mkdirSync } from 'node:fs';
import { resolve } from 'node:path';
import { greet } from '../shared/greeting.mjs';
const greeting = await greet(JSON.parse(readFileSync(process.env.CONTEXT_OVERFLOW_LOCATION_ENV)));
const [from, to] = [${JSON.stringify(prebuilt)}, process.env.CDK_OUTDIR];
const copy = (name) => writeFileSync(to + '/' + name, readFileSync(from + '/' + name, 'utf8').replaceAll('"hello"', JSON.stringify(greeting)));
for (const name of readdirSync(from)) {
  if (!name.startsWith('asset.')) copy(name);
  else { mkdirSync(to + '/' + name); copy(name + '/probe.mjs'); }
}
writeFileSync(to + '/job.inputs.json', JSON.stringify(['jobs/job.ts', '../lib/prices/index.ts', 'node_modules/a/index.js'].map((file) => resolve(file))));
`;

const greeter = (expression: string) => `
import fs, { readFileSync } from 'node:fs';
import { execSync } from 'node:child_process';
import { createRequire } from 'node:module';
const require = createRequire(import.meta.url);
export const greet = async (context) => String(${expression});`;

/** A running host, whose app greets with the value of `expression`. */
async function hosted(expression = "'hello'", files = {}, hostOptions: Partial<OpenOptions> = {}) {
  const root = join(mkdtempSync(join(scratch.path, 'project-')), 'app');
  const write = (name: string, content: string) => {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  };
  const all = {
    'cdk.json': '{"app": "node app.mjs"}',
    'app.mjs': APP,
    '../shared/greeting.mjs': greeter(expression),
    'jobs/job.ts': '// 1',
    '../lib/prices/index.ts': '',
    'node_modules/a/index.js': '',
    ...files,
  };
  for (const [name, content] of Object.entries(all)) write(name, content);
  // A file with the same time as the start of a synthesis may have changed during it.
  await sleep(25);
  opened.push(await openRuntime({ cwd: root, ...hostOptions }));

  const command = async (options: Partial<OpenOptions> = {}) => {
    const notices: string[] = [];
    const runtime = await openRuntime({ cwd: root, onNotice: (text) => notices.push(text), ...options });
    const { body } = await clientsOf(runtime)
      .invoke('main')
      .finally(() => runtime.close());
    return { ...body.env, synthesized: notices.includes('Synthesizing the CDK app...') };
  };
  return { root, write, command };
}

beforeAll(() => void synthesizeProbes(prebuilt));
afterEach(() => Promise.all(opened.splice(0).map((runtime) => runtime.close())));
afterAll(scratch.remove);

describe('a command beside a running host', () => {
  it('does not synthesize when only a log, a database or the window differs', async () => {
    const { write, command } = await hosted(
      'process.env.TMUX_PANE ?? "hello"',
      {},
      { env: { TMUX_PANE: '%1' } },
    );
    for (const name of ['dev.log', 'jobs/dev.sqlite', 'web/page.ts']) write(name, 'new');
    expect(await command({ env: { TMUX_PANE: '%2' } })).toMatchObject({
      GREETING: 'hello',
      synthesized: false,
    });
  });

  it('synthesizes only once for an edit', async () => {
    const { write, command } = await hosted();
    write('../shared/greeting.mjs', greeter("'howdy'"));
    await sleep(25);
    expect(await command()).toMatchObject({ GREETING: 'howdy', synthesized: true });
    expect(await command()).toMatchObject({ GREETING: 'howdy', synthesized: false });
  });

  it.each([
    ['the job', 'jobs/job.ts'],
    ["a file that the job imports from outside the app's folder", '../lib/prices/index.ts'],
    ['a package that the job imports', 'node_modules/a/index.js'],
    ["a new file that takes an import's place", '../lib/prices.ts'],
    ['a new package that is nearer to the job', 'jobs/node_modules/a/index.js'],
    ['a tsconfig.json above the job', '../tsconfig.json'],
  ])('synthesizes after a change to %s', async (_, name) => {
    const { write, command } = await hosted();
    expect((await command()).synthesized).toBe(false);
    write(name, '// 2');
    expect((await command()).synthesized).toBe(true);
  });

  it.each([
    ['the app', "'hello'", 'app.mjs', undefined, APP.replace('await greet', "'howdy' ?? greet")],
    [
      'a module that the app requires',
      "require('../c/a.cjs')",
      '../c/a.cjs',
      "module.exports = 'hello'",
      "module.exports = 'howdy'",
    ],
    ['a text that the app reads', "readFileSync('../a.txt')", '../a.txt', 'hello', 'howdy'],
    ['a text that the app awaits', "await fs.promises.readFile('../a.txt')", '../a.txt', 'hello', 'howdy'],
    [
      'a file that the app looks for',
      "fs.existsSync('../a.txt') ? 'howdy' : 'hello'",
      '../a.txt',
      undefined,
      '',
    ],
    [
      'a folder that the app lists',
      "fs.readdirSync('../lib/prices').length > 1 ? 'howdy' : 'hello'",
      '../lib/prices/a.txt',
      undefined,
      '',
    ],
    [
      'cdk.json',
      "context.a ?? 'hello'",
      'cdk.json',
      undefined,
      '{"app": "node app.mjs", "context": {"a": "howdy"}}',
    ],
    ['cdk.context.json', "context.a ?? 'hello'", 'cdk.context.json', undefined, '{"a": "howdy"}'],
  ])('runs the new stack after a change to %s', async (_, expression, name, before, after) => {
    const { write, command } = await hosted(expression, before ? { [name]: before } : {});
    expect(await command()).toMatchObject({ GREETING: 'hello', synthesized: false });
    write(name, after);
    expect((await command()).GREETING).toBe('howdy');
  });

  it('runs the new stack when a variable is set, changed or unset', async () => {
    const { command } = await hosted("process.env.SSH_CIDR ?? 'hello'");
    expect((await command({ env: { SSH_CIDR: 'one' } })).GREETING).toBe('one');
    expect((await command({ env: { SSH_CIDR: 'two' } })).GREETING).toBe('two');
    expect((await command()).GREETING).toBe('hello');
  });

  it("notices a file that has its old size and time again, and a link's new target", async () => {
    const files = { '../a.txt': 'hello', '../b.txt': 'salut' };
    const { root, write, command } = await hosted("readFileSync('../a.txt')", files);
    const path = join(root, '../a.txt');
    const { atime, mtime } = statSync(path);
    write('../a.txt', 'howdy');
    utimesSync(path, atime, mtime);
    await sleep(25);
    expect((await command()).GREETING).toBe('howdy');
    rmSync(path);
    symlinkSync('b.txt', path);
    expect((await command()).GREETING).toBe('salut');
  });

  it('gets an edited .env before the watch has loaded it', async () => {
    const { write, command } = await hosted(undefined, { '.env': 'A=1\nB=1' }, { watch: true });
    expect(await command()).toMatchObject({ A: '1', B: '1', synthesized: false });
    write('.env', 'A=2\nDATABASE_URL=postgres://db.test/shop');
    const seen = await command();
    expect([seen.A, seen.B, seen.DATABASE_URL]).toEqual(['2', undefined, 'postgres://db.test/shop']);
  });

  it('is refused after an edit to .env by a host that does not watch', async () => {
    const { write, command } = await hosted(undefined, { '.env': 'A=1' });
    write('.env', 'A=2');
    await expect(command()).rejects.toThrow(/other values of A\./);
  });

  it.each([
    ['the job was saved while the app ran', "fs.writeFileSync('jobs/job.ts', '// 2')", 'node app.mjs'],
    ['the app runs another program', "execSync('echo hello')", 'node app.mjs'],
    [
      'the app starts Node with variables of its own',
      "execSync('node -p 1', { env: { PATH: process.env.PATH } })",
      'node app.mjs',
    ],
    [
      'the app tries a local socket',
      "require('node:net').connect('nobody.sock').on('error', () => {}) && 'hello'",
      'node app.mjs',
    ],
    ['the shell reads a file for the app', "'hello'", 'node app.mjs "$(cat cdk.json)"'],
    ['the app runs without the tracer', "'hello'", 'NODE_OPTIONS= node app.mjs'],
  ])('synthesizes when %s', async (_, expression, app) => {
    const { command } = await hosted(expression, { 'cdk.json': JSON.stringify({ app }) });
    expect((await command()).synthesized).toBe(true);
  });

  it.each([
    ['does not synthesize if tsc only checks types', { noEmit: true }, false],
    ['synthesizes if tsc compiles files that the app may load', { rootDir: 'jobs', outDir: 'built' }, true],
  ])('%s', async (_, options, synthesized) => {
    const { command } = await hosted(undefined, {
      'cdk.json': JSON.stringify({
        app: `${join(__dirname, '../../node_modules/.bin/tsc')} && node app.mjs`,
      }),
      'tsconfig.json': JSON.stringify({ compilerOptions: { ...options, lib: ['es5'] }, include: ['jobs'] }),
    });
    expect(await command()).toMatchObject({ synthesized });
  });

  it('runs the new stack when the app asks a server', async () => {
    let answer = 'hello';
    const server = createServer((_, response) => response.end(answer)).listen(0, '127.0.0.1');
    await once(server, 'listening');
    try {
      const { command } = await hosted(
        `await (await fetch('http://127.0.0.1:${server.address().port}')).text()`,
      );
      answer = 'howdy';
      expect((await command()).GREETING).toBe('howdy');
    } finally {
      server.close().closeAllConnections();
    }
  });

  it('keeps no secret that the app has tried as a path', async () => {
    const { root } = await hosted(
      "fs.existsSync(process.env.KEY) ? 'file' : 'text'",
      {},
      { env: { KEY: 'sk_4eC39HqLyjWD' } },
    );
    const records = readdirSync(join(root, '.daywheel'), { recursive: true, encoding: 'utf8' })
      .filter((name) => /\.jsonl?$/.test(name))
      .map((name) => readFileSync(join(root, '.daywheel', name), 'utf8'));
    expect(records).not.toEqual([]);
    expect(records.filter((text) => text.includes('sk_4eC39HqLyjWD'))).toHaveLength(0);
  });

  it("runs the new stack after a change to Node's --env-file", async () => {
    const files = { 'cdk.json': '{"app": "node --env-file=../vars app.mjs"}', '../vars': 'A=hello' };
    const { write, command } = await hosted('process.env.A', files);
    expect(await command()).toMatchObject({ GREETING: 'hello', synthesized: false });
    write('../vars', 'A=howdy');
    expect((await command()).GREETING).toBe('howdy');
  });
});
