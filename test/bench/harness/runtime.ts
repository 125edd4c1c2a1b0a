import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { DescribeExecutionCommand, SFNClient, StartExecutionCommand } from '@aws-sdk/client-sfn';
import { App, Stack } from 'aws-cdk-lib';
import type { HostedRuntime, RuntimeOptions } from '../../../local/index.ts';
import { clientConfig } from '../../../tasks/shared/client-config.ts';
import { scratchFolder } from './benchmark.ts';
import type { Lengths } from './fleet.ts';

/** The built runtime, as users run it. Run from source, its every function would be given a name as it is made. */
const { startRuntime } = require('../../../dist/local/index.js') as typeof import('../../../local/index.ts');

/** The folder of a cloud assembly with one stack, which `define` fills. */
export function synthesize(define: (stack: Stack) => unknown): string {
  const app = new App({ outdir: scratchFolder() });
  define(new Stack(app, 'Bench'));
  return app.synth().directory;
}

/** The variables that tell a contender's Lambdas which stores there are, and how long each takes. */
export function workload(
  stores: readonly (string | object)[],
  lengths: Lengths = 'none',
): Record<string, string> {
  const path = join(scratchFolder(), 'stores.json');
  writeFileSync(path, JSON.stringify(stores));
  return { BENCH_STORES: path, BENCH_LENGTHS: lengths };
}

/** Runs `use` on a fresh embedded runtime, in which every Lambda is cold. */
export async function withRuntime<Result>(
  options: Omit<RuntimeOptions, 'directory'> & { directory?: string },
  use: (runtime: HostedRuntime) => Promise<Result>,
): Promise<Result> {
  const runtime = await startRuntime({ directory: scratchFolder(), machines: () => true, ...options });
  try {
    return await use(runtime);
  } finally {
    await runtime.close();
  }
}

/** Runs the job's state machine to its end. */
export async function execute(
  runtime: HostedRuntime,
  input: object,
  jobName = 'sync-products',
): Promise<{ seconds: number; output?: string; cause?: string }> {
  const sfn = new SFNClient(clientConfig(60_000, runtime));
  const { region, account } = runtime;
  const stateMachineArn = `arn:aws:states:${region}:${account}:stateMachine:daywheel-${jobName}`;
  const { executionArn } = await sfn.send(
    new StartExecutionCommand({ stateMachineArn, input: JSON.stringify(input) }),
  );
  for (;;) {
    await sleep(200);
    const { status, output, cause, startDate, stopDate } = await sfn.send(
      new DescribeExecutionCommand({ executionArn }),
    );
    if (status !== 'RUNNING') return { seconds: (+stopDate! - +startDate!) / 1000, output, cause };
  }
}

/** The name of the function whose handler is in this file, such as `run`. */
export function functionNamed({ deployment }: HostedRuntime, file: string): string {
  return deployment.functions.find(({ handler }) => handler === `${file}.handler`)!.name;
}
