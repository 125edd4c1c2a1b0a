import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { figure, median, scratchFolder, timed, type Options, type Row } from '../harness/benchmark.ts';

const ROOT = join(__dirname, '../../..');
const COMMAND = join(ROOT, 'dist/ops/cli/main.js');

/** Half of the 2.6 s that 0.2.0 took. */
const RUN_TARGET_MS = 1300;
const START_TARGET_MS = 60_000;

const APP = `import { App, Stack } from 'aws-cdk-lib';
import { StoreJob } from 'daywheel/cdk';
new StoreJob(new Stack(new App(), 'Bench'), 'Job', { jobName: 'one-line', entry: 'job.ts' });`;

/** What a developer waits for: one store's run beside a running app, and the demo. */
export async function* local({ sized }: Options): AsyncIterable<Row> {
  const { unchanged, edited } = await timeRuns();
  yield {
    what: 'run --store --local beside dev, with nothing edited',
    result: `${figure(unchanged)} ms`,
    target: `at most ${figure(RUN_TARGET_MS)} ms`,
    met: unchanged <= RUN_TARGET_MS,
    figures: { ms: unchanged },
  };
  yield {
    what: 'The same, over the command after an edit, which synthesizes',
    result: `${figure(unchanged / edited, 2)} (${figure(edited)} ms after an edit)`,
    target: 'at most 0.5',
    met: unchanged / edited <= 0.5,
    figures: { unchanged, edited },
  };

  const ms = await timeDemo(sized(500));
  yield {
    what: 'npm start, with packages installed and no earlier demo',
    result: `${figure(ms / 1000, 1)} s`,
    target: `at most ${START_TARGET_MS / 1000} s`,
    met: ms <= START_TARGET_MS,
    figures: { ms },
  };
}

/** Each command runs a store that has not run yet, and must give the result of the job as it then is. */
async function timeRuns(): Promise<{ unchanged: number; edited: number }> {
  const cwd = scratchFolder();
  const writeJob = (version: number) =>
    writeFileSync(
      join(cwd, 'job.ts'),
      `import { defineJob } from 'daywheel';
      export default defineJob({ stores: () => Array.from({ length: 20 }, (_, n) => 's' + n), run: async () => 'version ${version}' });`,
    );
  mkdirSync(join(cwd, 'node_modules'));
  symlinkSync(ROOT, join(cwd, 'node_modules/daywheel'));
  for (const name of ['aws-cdk-lib', 'tsx']) {
    symlinkSync(join(ROOT, 'node_modules', name), join(cwd, 'node_modules', name));
  }
  writeFileSync(join(cwd, 'cdk.json'), JSON.stringify({ app: 'node --import tsx app.ts' }));
  writeFileSync(join(cwd, 'app.ts'), APP);
  writeJob(0);

  const daywheel = (...words: string[]) => {
    const ended = spawnSync(process.execPath, [COMMAND, '--local', ...words], { cwd, encoding: 'utf8' });
    assert.equal(ended.status, 0, ended.stdout + ended.stderr);
    return ended;
  };
  let stores = 0;
  const run = async (version: number, synthesizes: boolean) => {
    const store = `s${stores++}`;
    const ms = await timed(() => {
      const { stderr } = daywheel('run', '--store', store);
      assert.equal(stderr.includes('Synthesizing'), synthesizes, stderr);
    });
    assert.match(daywheel('history', '--store', store, '--json').stdout, new RegExp(`version ${version}`));
    return ms;
  };
  const series = async (count: number, one: (index: number) => Promise<number>) => {
    const times: number[] = [];
    for (let index = 0; index < count; index++) times.push(await one(index));
    return median(times);
  };

  const dev = spawn(process.execPath, [COMMAND, 'dev'], { cwd, stdio: ['ignore', 'pipe', 'ignore'] });
  const closed = once(dev, 'close');
  try {
    await Promise.race([once(dev.stdout, 'data'), closed]);
    assert.equal(dev.exitCode, null, 'daywheel dev has ended');
    const unchanged = await series(5, () => run(0, false));
    const edited = await series(3, (index) => {
      writeJob(index + 1);
      return run(index + 1, true);
    });
    return { unchanged, edited };
  } finally {
    dev.kill('SIGINT');
    await closed;
  }
}

function timeDemo(stores: number): Promise<number> {
  // An empty DATABASE_URL wins over any in the developer's own .env.
  const env = { ...process.env, DAYWHEEL_DEMO_DIR: scratchFolder(), DATABASE_URL: '' };
  return timed(() => {
    const words = ['start', '--', '--stores', String(stores)];
    const { status, stdout, stderr } = spawnSync('npm', words, { cwd: ROOT, env, encoding: 'utf8' });
    assert.ok(status === 0 && stdout.includes(`Shopify: ${stores} of ${stores}.`), stdout + stderr);
  });
}
