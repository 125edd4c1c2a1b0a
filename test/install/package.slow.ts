import { existsSync, mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { query, startPostgres } from '../support/postgres.ts';
import { appFiles } from './app-files.ts';
import { manifest, npmInstall, pack, pinned, root, scratch, serve, sh, tool, writeFiles } from './shell.ts';

const SERVE_A_PAGE = `require('daywheel/console')
  .createConsole({ jobs: ['sync'], authorize: () => ({ user: 'a', access: 'read' }) })(new Request('http://localhost/'))`;

/** The command loads the client of STS only for a deployed job. Here it asks a port on which nothing listens. */
const ASK_WHO_CALLS = `require('./node_modules/daywheel/dist/ops/cli/caller.js')
  .callerOf({ configure: () => ({ endpoint: 'http://127.0.0.1:9', region: 'us-east-1', maxAttempts: 1 }) }).then(console.log)`;

let tarball, packed;
beforeAll(async () => void ({ tarball, packed } = await pack()));

test('the tarball holds the console and no tests or demo, and its entry points and types are sound', async () => {
  expect(packed).toContain('dist/ops/console/page-files.js');
  expect(packed.filter((path) => /(^|\/)(test|example|demo)\/|\.test\./.test(path))).toEqual([]);
  expect(await sh(scratch, tool('publint'), '--strict', tarball)).toContain('All good');
  expect(await sh(scratch, tool('attw'), tarball)).toContain('No problems found');
});

test('a web app that wants only the client and the console gets at most 90 packages and 60 MB, and no CDK', async () => {
  const app = join(scratch, 'client');
  writeFiles(app, {
    'package.json': '{}',
    'server.ts':
      "import { connect } from 'daywheel/client';\nexport { createConsole } from 'daywheel/console';\nexport const status: Promise<{ failing: boolean }> = connect('sync').store('a');",
  });
  await npmInstall(app, tarball);
  const installed = (await sh(app, 'npm', 'ls', '--all', '--parseable')).trim().split('\n').slice(1);
  expect(installed.filter((path) => /cdk|constructs/.test(path))).toEqual([]);
  expect(installed.length).toBeLessThanOrEqual(90);
  expect(parseInt(await sh(app, 'du', '--summarize', '--bytes', 'node_modules'))).toBeLessThanOrEqual(60e6);
  const loaded = await sh(
    app,
    'node',
    '--print',
    "require('daywheel/client'); Object.keys(require.cache).join('\\n')",
  );
  expect(
    loaded
      .split('\n')
      .filter((path) => /dist\/(infra|local|ops)|express\b|esbuild|level|powertools/.test(path)),
  ).toEqual([]);
  expect(await sh(app, 'node', '--eval', ASK_WHO_CALLS)).toContain('(ARN unknown)');
  const withConsole = await sh(
    app,
    'node',
    '--eval',
    `${SERVE_A_PAGE}.then(() => console.log(Object.keys(require.cache).join()))`,
  );
  expect(withConsole).toContain('page-files.js');
  expect(withConsole).not.toMatch(/dist\/(infra|local|ops\/cli)|express\b|esbuild|level|cdk/);
  const types = ['--types', 'node', '--typeRoots', join(root, 'node_modules/@types')];
  expect(
    await sh(app, tool('tsc'), '--noEmit', '--strict', '--module', 'nodenext', ...types, 'server.ts'),
  ).toBe('');
});

const prisma = pinned('prisma', '@prisma/client', '@prisma/adapter-pg');
// `cdk init` pins this repository's CLI, which cannot read what a later library writes.
const testedCdk = `aws-cdk-lib@${require('aws-cdk-lib/package.json').version}`;
const oldestCdk = `aws-cdk-lib@${manifest.peerDependencies['aws-cdk-lib'].slice(1)}`;

describe.each([
  {
    title: 'a CommonJS app, with npm, from a git URL',
    suffix: '',
    install: (app) => npmInstall(app, `git+${pathToFileURL(root).href}`, testedCdk, ...prisma),
  },
  {
    title: 'an ES module app, with pnpm and the oldest CDK, from the tarball',
    suffix: '.js',
    install: (app) =>
      sh(app, tool('pnpm'), 'add', '--prefer-offline', '--config.hoist=false', tarball, oldestCdk, ...prisma),
  },
])('$title', ({ suffix, install }) => {
  const app = join(scratch, suffix ? 'esm' : 'cjs', 'app');
  const npx = (...args) => sh(app, 'npx', ...args);
  let database;

  beforeAll(async () => {
    mkdirSync(app, { recursive: true });
    await sh(app, tool('cdk'), 'init', 'app', '--language', 'typescript', '--generate-only', '--no-notices');
    if (suffix) await sh(app, 'npm', 'pkg', 'set', 'type=module');
    await install(app);
    await npx('daywheel', 'init', 'first');
    database = await startPostgres();
    await query(
      database.url,
      `CREATE TABLE "Shop" (id bigint PRIMARY KEY, active boolean, visits int DEFAULT 0);
      INSERT INTO "Shop" VALUES (1, false), (2, true), (9223372036854775807, true)`,
    );
    writeFiles(app, { ...appFiles(suffix), '.env': `DATABASE_URL=${database.url}` });
    await npx('prisma', 'generate');
  });
  afterAll(() => database?.close());

  test("it type-checks and synthesizes, without the demo's database", async () => {
    await npx('cdk', 'synth', '--quiet', '--no-notices');
    const template = readFileSync(join(app, 'cdk.out/AppStack.template.json'), 'utf8');
    expect(template).toContain('ResultWriter');
    expect(template).toContain('states:RedriveExecution');
    expect(Object.keys(manifest.dependencies).filter((name) => /pglite|prisma/.test(name))).toEqual([]);
  });

  test('it runs a Prisma job with --local, once', async () => {
    await npx('daywheel', 'run', 'visit', '--local');
    await npx('daywheel', 'run', 'visit', '--local');
    expect(await query(database.url, 'SELECT id FROM "Shop" WHERE visits = 1')).toEqual([
      { id: '9223372036854775807' },
    ]);
    expect(await npx('daywheel', 'history', 'visit', '--store', '2', '--local')).toMatch(/skipped.*frozen/s);
    expect(existsSync(join(app, '.daywheel'))).toBe(true);
  });

  test('it opens the console', async () => {
    const { url, stop } = await serve(app, 'node_modules/.bin/daywheel', 'console', '--local', '--no-open');
    try {
      const { origin, hash } = new URL(url);
      expect(await (await fetch(url)).text()).toContain('main.js');
      const headers = { authorization: `Bearer ${hash.replace('#token=', '')}` };
      expect(await (await fetch(`${origin}/api/jobs`, { headers })).text()).toContain('"visit"');
    } finally {
      await stop();
    }
  });

  // The Jest setup of `cdk init` is CommonJS.
  if (!suffix) {
    test("the app's own Jest tests the stack and the job", async () => {
      expect(JSON.parse(await npx('jest', '--json'))).toMatchObject({ numPassedTests: 2, success: true });
    });
  }
});
