import { existsSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { App, Stack } from 'aws-cdk-lib';
import { Code, LayerVersion } from 'aws-cdk-lib/aws-lambda';
import { startRuntime } from '../../local/index.ts';
import { writeFiles } from '../support/files.ts';
import { machine, probe } from './fixture/app.ts';

const project = writeFiles(realpathSync(mkdtempSync(join(tmpdir(), 'daywheel-isolation-'))), {
  'code/probe.mjs': `
    import { createRequire } from 'node:module';
    const require = createRequire(import.meta.url);
    const read = (path) => require('node:fs').readFileSync(path, 'utf8');
    export const handler = async (source) => {
      try { return await eval(source); } catch (error) { return error.code; }
    };`,
  'code/modern.mjs': 'export default 1;',
  'node_modules/installed/index.js': "module.exports = 'project';",
  'data.txt': 'on disk',
  'first/nodejs/node_modules/shared/index.js': "module.exports = 'first';",
  'first/nodejs/node24/node_modules/versioned/index.js': "module.exports = 'for 24';",
  'first/fonts/list.txt': 'fonts',
  'second/nodejs/node_modules/shared/index.js': "module.exports = 'second';",
});

let runtime, client;
beforeAll(async () => {
  const app = new App({ outdir: join(project, '.daywheel/assembly') });
  const layer = (stack, name) => new LayerVersion(stack, name, { code: Code.fromAsset(join(project, name)) });
  const stack = new Stack(app, 'Test');
  const layers = [
    layer(new Stack(app, 'Shared'), 'first'),
    layer(stack, 'second'),
    LayerVersion.fromLayerVersionArn(stack, 'Vendor', 'arn:aws:lambda:us-east-1:123456789012:layer:vendor:7'),
  ];
  const code = Code.fromAsset(join(project, 'code'));
  machine(
    stack,
    'daywheel-test',
    probe(stack, 'Bare', { functionName: 'bare', code }),
    probe(stack, 'Layered', {
      functionName: 'layered',
      code,
      layers,
      environment: { FONTS: '/opt/fonts/list.txt', NODE_OPTIONS: '--experimental-require-module' },
    }),
  );
  const packages = join(project, 'node_modules');
  runtime = await startRuntime({
    assembly: app.synth().directory,
    directory: join(project, '.daywheel'),
    env: { NODE_PATH: packages, PATH: join(packages, '.bin'), PWD: project, INIT_CWD: project },
  });
  const { endpoint, region, credentials } = runtime;
  client = new LambdaClient({ endpoint, region, credentials });
});
afterAll(async () => {
  await runtime.close();
  rmSync(project, { recursive: true });
});

async function evaluate(FunctionName, source) {
  const { Payload } = await client.send(new InvokeCommand({ FunctionName, Payload: JSON.stringify(source) }));
  return JSON.parse(Payload.transformToString());
}

test.each([
  ['bare', "require('installed')", 'MODULE_NOT_FOUND'],
  ['bare', "import('installed')", 'ERR_MODULE_NOT_FOUND'],
  ['bare', "require.main.require('installed')", 'MODULE_NOT_FOUND'],
  ['bare', "require('shared')", 'MODULE_NOT_FOUND'],
  ['bare', "require('./modern.mjs').default", 'ERR_REQUIRE_ESM'],
  ['layered', "require('./modern.mjs').default", 1],
  ['layered', "require('shared')", 'second'],
  ['layered', "import('shared').then((module) => module.default)", 'second'],
  ['layered', "import('versioned').then((module) => module.default)", 'for 24'],
  ['layered', 'read(process.env.FONTS)', 'fonts'],
])('in the %s function, %s gives %s', async (name, source, result) => {
  expect(await evaluate(name, source)).toBe(result);
});

test('neither the working directory nor a variable leads to the project, and an absolute path does', async () => {
  const places = await evaluate('bare', '[process.cwd(), process.argv, process.env]');
  expect(JSON.stringify(places)).not.toContain(project);
  expect(await evaluate('bare', `read(${JSON.stringify(join(project, 'data.txt'))})`)).toBe('on disk');
});

test("as on Lambda, a function's code and layers are read-only", async () => {
  const places = `['.', 'modern.mjs', process.env.FONTS]`;
  const modes = `${places}.map((path) => require('node:fs').statSync(path).mode & 0o222)`;
  expect(await evaluate('layered', modes)).toEqual([0, 0, 0]);
});

test('a copy of the code is removed once it is replaced, and when the runtime closes', async () => {
  const first = await evaluate('bare', 'process.cwd()');
  runtime.load(runtime.source.assembly);
  const second = await evaluate('bare', 'process.cwd()');
  expect([first, second].map(existsSync)).toEqual([false, true]);
  await runtime.close();
  expect(existsSync(join(second, '../../..'))).toBe(false);
});
