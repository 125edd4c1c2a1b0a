import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { StoreJobProps } from '../../../infra/index.ts';
import { scratchFolder } from './benchmark.ts';

const ROOT = join(__dirname, '../../..');

/** The built command, as a user's install would run it. */
export const COMMAND = join(ROOT, 'dist/ops/cli/main.js');

/** A user's folder with a CDK app, in which to run the command. */
export class AppFolder {
  readonly folder = scratchFolder();
  readonly env: NodeJS.ProcessEnv;

  /** @param jobs Their props are written out as JSON. */
  constructor(jobs: readonly StoreJobProps[], env: Record<string, string>) {
    const { folder } = this;
    this.env = { ...process.env, ...env };
    mkdirSync(join(folder, 'node_modules'));
    symlinkSync(ROOT, join(folder, 'node_modules/daywheel'));
    symlinkSync(join(ROOT, 'node_modules/aws-cdk-lib'), join(folder, 'node_modules/aws-cdk-lib'));
    writeFileSync(join(folder, 'cdk.json'), JSON.stringify({ app: 'node app.js' }));
    writeFileSync(
      join(folder, 'app.js'),
      `const { App, Stack } = require('aws-cdk-lib');
       const { StoreJob } = require('daywheel/cdk');
       const stack = new Stack(new App(), 'Bench');
       ${JSON.stringify(jobs)}.forEach((props, index) => new StoreJob(stack, 'Job' + (index || ''), props));`,
    );
  }

  /** Runs the command with `--local`, checks its exit code, and returns what it printed. */
  run(args: string, exitCode: number): string {
    const options = { cwd: this.folder, env: this.env, encoding: 'utf8', maxBuffer: 2 ** 30 } as const;
    const { status, stdout, stderr } = spawnSync(
      process.execPath,
      [COMMAND, '--local', ...args.split(' ')],
      options,
    );
    assert.equal(status, exitCode, `daywheel ${args}\n${stdout}${stderr}`);
    return stdout;
  }

  /** Starts a verb that keeps running, hands what it first prints to `use`, and then interrupts it. */
  async serve(args: string, use: (printed: { url: string }) => unknown): Promise<void> {
    const child = spawn(process.execPath, [COMMAND, '--local', '--json', ...args.split(' ')], {
      cwd: this.folder,
      env: this.env,
      stdio: ['ignore', 'pipe', 'ignore'],
    });
    const closed = once(child, 'close');
    try {
      const [printed] = await Promise.race([once(child.stdout, 'data'), closed]);
      assert.equal(child.exitCode, null, `daywheel ${args}`);
      await use(JSON.parse(String(printed)));
    } finally {
      child.kill('SIGINT');
      await closed;
    }
  }
}
