import { mkdirSync, mkdtempSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { openRuntime, type OpenOptions, type Runtime } from '../../local/index.ts';
import { synthesize } from '../../local/project/assemblies.ts';
import { findProject } from '../../local/project/cdk-app.ts';
import { synthesizeProbes } from './fixture/app.ts';
import { clientsOf, eventually, scratchFolder } from './fixture/clients.ts';

const scratch = scratchFolder();
const prebuilt = join(scratch.path, 'prebuilt');
const opened: Runtime[] = [];

// Stands in for a CDK app, which takes seconds to load: it writes a real assembly with its own greeting.
const APP = `
import { readFileSync, writeFileSync, readdirSync, mkdirSync } from 'node:fs';
import { greeting } from '../shared/greeting.mjs';
const [from, to] = [${JSON.stringify(prebuilt)}, process.env.CDK_OUTDIR];
const copy = (name) => writeFileSync(to + '/' + name, readFileSync(from + '/' + name, 'utf8').replaceAll('"hello"', JSON.stringify(greeting)).replaceAll('"items"', JSON.stringify(process.env.TABLE ?? 'items')));
for (const name of readdirSync(from)) {
  if (!name.startsWith('asset.')) copy(name);
  else { mkdirSync(to + '/' + name); copy(name + '/probe.mjs'); }
}
readFileSync('settings.yaml');
writeFileSync(to + '/job.inputs.json', JSON.stringify([process.cwd() + '/jobs/job.ts']));
`;

function project(app = 'node app.mjs') {
  const root = join(mkdtempSync(join(scratch.path, 'project-')), 'app');
  const write = (name: string, content: string) => {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), content);
  };
  const greet = (greeting: string) =>
    write('../shared/greeting.mjs', `export const greeting = '${greeting}';`);
  write('cdk.json', JSON.stringify({ app }));
  write('app.mjs', APP);
  for (const name of ['settings.yaml', 'jobs/job.ts', 'test/job.test.ts']) write(name, '');
  greet('hello');
  const notices: string[] = [];
  return {
    root,
    write,
    greet,
    notices,
    assembly: async (env = {}) => (await synthesize(findProject(root, env))).assembly,
    open: async (options: Partial<OpenOptions> = {}) => {
      const runtime = await openRuntime({ cwd: root, onNotice: (text) => notices.push(text), ...options });
      opened.push(runtime);
      return runtime;
    },
  };
}

const variablesOf = async (runtime: Runtime) => (await clientsOf(runtime).invoke('main')).body.env;

beforeAll(() => void synthesizeProbes(prebuilt));
afterEach(() => Promise.all(opened.splice(0).map((runtime) => runtime.close())));
afterAll(scratch.remove);

describe('synthesis', () => {
  it('is repeated for each change that the app could see, and for no other', async () => {
    const { write, greet, assembly } = project();
    let last = await assembly();
    const repeated = async (change: () => void) => {
      change();
      const before = last;
      last = await assembly();
      return last !== before;
    };
    expect({
      nothing: await repeated(() => {}),
      output: await repeated(() => write('status.json', '{}')),
      test: await repeated(() => write('test/job.test.ts', '// new')),
      moduleOutsideTheProject: await repeated(() => greet('howdy')),
      data: await repeated(() => write('settings.yaml', 'a: 1')),
      bundledFile: await repeated(() => write('jobs/job.ts', '// new')),
      shadowingFile: await repeated(() => write('jobs/job.tsx', '')),
      context: await repeated(() => write('cdk.context.json', '{"a":1}')),
      lockfile: await repeated(() => write('package-lock.json', '{}')),
    }).toEqual({
      nothing: false,
      output: false,
      test: false,
      moduleOutsideTheProject: true,
      data: true,
      bundledFile: true,
      shadowingFile: true,
      context: true,
      lockfile: true,
    });
    expect(await assembly({ STAGE: 'prod' })).not.toBe(last);
    expect(await assembly({ OLDPWD: '/elsewhere', TERM_SESSION_ID: '7' })).toBe(last);
  });

  it.each([
    ['a shell script', 'cat notes.txt && node app.mjs', ''],
    [
      'another program',
      'node app.mjs',
      "import { execSync } from 'node:child_process'; execSync('cat notes.txt');",
    ],
  ])('depends on every file of the project when %s may have read one', async (_, command, prelude) => {
    const { write, assembly } = project(command);
    write('app.mjs', prelude + APP);
    write('notes.txt', 'old');
    const first = await assembly();
    expect(await assembly()).toBe(first);
    write('notes.txt', 'new');
    expect(await assembly()).not.toBe(first);
  });

  it('is not kept when an input changed while the app ran', async () => {
    const { write, assembly } = project();
    write(
      'app.mjs',
      `${APP}if (!readFileSync('settings.yaml').length) writeFileSync('settings.yaml', 'edited');`,
    );
    expect(await assembly()).not.toBe(await assembly());
  });

  it("is kept when only the loader's cache changed while the app ran", async () => {
    const { write, assembly } = project();
    write('../tsx-cache-0/entry', '');
    write(
      'app.mjs',
      `${APP}readFileSync('../tsx-cache-0/entry'); writeFileSync('../tsx-cache-0/entry', 'new');`,
    );
    expect(await assembly()).toBe(await assembly());
  });

  it('reads a cdk.json that begins with a byte-order mark', async () => {
    const { write, open } = project();
    write('cdk.json', '\uFEFF{"app": "node app.mjs"}');
    expect((await variablesOf(await open())).GREETING).toBe('hello');
  });

  it('gives a real app its context and an account, and no credentials', async () => {
    const { write, assembly } = project('app.js');
    write('cdk.json', JSON.stringify({ app: 'app.js', context: { a: 'settings' } }));
    write('cdk.context.json', JSON.stringify({ a: 'lookup', b: 'lookup', large: 'x'.repeat(300_000) }));
    write(
      'app.js',
      `const { App, Stack } = require(${JSON.stringify(require.resolve('aws-cdk-lib'))});
       const stack = new Stack(new App(), 'S');
       require(${JSON.stringify(require.resolve('aws-cdk-lib'))}).FileSystem.fingerprint('jobs');
       const { CDK_DEFAULT_ACCOUNT, AWS_ACCESS_KEY_ID } = process.env;
       stack.addMetadata('seen', [stack.node.tryGetContext('a'), stack.node.tryGetContext('b'), stack.bundlingRequired, CDK_DEFAULT_ACCOUNT, !AWS_ACCESS_KEY_ID]);`,
    );
    const folder = await assembly();
    const { Metadata } = JSON.parse(readFileSync(join(folder, 'S.template.json'), 'utf8'));
    expect(Metadata.seen).toEqual(['settings', 'lookup', false, '123456789012', true]);
    expect(await assembly()).toBe(folder);
  });

  it('says what is wrong with an app', async () => {
    const { write, open } = project();
    await expect(openRuntime({ cwd: scratch.path })).rejects.toThrow(/no cdk.json in .* or above it/);
    write('app.mjs', 'throw new Error("bad props")');
    await expect(open()).rejects.toThrow(/\(node app.mjs\) failed with status 1:[^]*bad props/);
    await expect(open()).rejects.toThrow(/bad props\n +at \S+app\.mjs:1:7\n\nNode\.js/);
    write('app.mjs', 'console.log("job.ts(3,1): error TS1005"); process.exitCode = 2;');
    await expect(open()).rejects.toThrow(/status 2:\njob\.ts\(3,1\): error TS1005$/);
    write('app.mjs', '');
    await expect(open()).rejects.toThrow(/wrote no cloud assembly/);
    write('cdk.json', '{}');
    await expect(open()).rejects.toThrow(/has no "app"/);
  });
});

describe('commands in one folder', () => {
  it('share one runtime when they start at once, whatever a killed one left behind', async () => {
    const { root, write, open } = project();
    write('.daywheel/runtime.json', '{"endpoint":');
    const [first, second] = await Promise.all([open(), open({ cwd: join(root, 'jobs') })]);
    expect(second.endpoint).toBe(first.endpoint);
    expect((await variablesOf(second)).GREETING).toBe('hello');
    expect(statSync(join(root, '.daywheel/runtime.json')).mode & 0o777).toBe(0o600);
  });

  it('keep the runtime up until the last has finished, and the next starts its own', async () => {
    const { open, notices } = project();
    const host = await open();
    const guest = await open();
    const closing = host.close();
    await eventually(() => notices.some((text) => text.startsWith('Waiting for the other')));
    expect((await variablesOf(guest)).GREETING).toBe('hello');
    await guest.close();
    await closing;
    expect((await open()).credentials).not.toEqual(host.credentials);
  });

  it('run the newest code', async () => {
    const { open, greet } = project();
    await variablesOf(await open());
    greet('howdy');
    expect((await variablesOf(await open())).GREETING).toBe('howdy');
  });

  it("never run on another's settings unawares", async () => {
    const { open, notices } = project();
    const host = await open({ env: { DATABASE_URL: 'postgres://me:secret@one.test/shop' } });
    await expect(open({ env: { DATABASE_URL: 'postgres://two.test/shop' } })).rejects.toThrow(
      /other values of DATABASE_URL\./,
    );
    await expect(open({ env: { TABLE: 'renamed' } })).rejects.toThrow(
      /uses items, which the app no longer has/,
    );
    await expect(open({ schedules: true })).rejects.toThrow(/start this one first/);
    expect((await open({ env: { DEBUG_SYNC: '1' } })).environment.databases).toEqual(['one.test/shop']);
    expect(notices.at(-1)).toMatch(/do not get this shell's DEBUG_SYNC\./);
    expect((await variablesOf(host)).DAYWHEEL_TABLE).toBe('items');
  });
});

it('refuses a .env in UTF-16, which would otherwise read as empty', async () => {
  const { open, write } = project();
  write('.env', Buffer.from('\uFEFFDATABASE_URL=postgres://db.test/shop', 'utf16le'));
  await expect(open()).rejects.toThrow(/\.env is not in UTF-8.*Save it as UTF-8/);
  write('.env', '\uFEFFDATABASE_URL=postgres://db.test/shop\r\n');
  expect((await open()).environment.databases).toEqual(['db.test/shop']);
});

it('follows changes to the app and to .env while watching, and outlives a broken app', async () => {
  const { open, greet, write, notices } = project();
  const runtime = await open({ watch: true });
  greet("it's broken");
  await eventually(() => notices.some((text) => text.includes('SyntaxError')));
  expect((await variablesOf(runtime)).GREETING).toBe('hello');
  greet('mended');
  await eventually(async () => (await variablesOf(runtime)).GREETING === 'mended');
  write('.env', 'DATABASE_URL=postgres://db.test/shop');
  await eventually(() => runtime.environment.databases.length > 0);
  expect((await variablesOf(runtime)).DATABASE_URL).toBe('postgres://db.test/shop');
});
