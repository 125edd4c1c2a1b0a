import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readDeployment } from '../../../local/assembly/deployment.ts';
import { LAMBDA_SDK, synthesizeTextbookMap } from '../baselines/textbook-map.ts';
import { figure, inTurns, scratchFolder, timed, type Row } from '../harness/benchmark.ts';
import { synthesizeJob } from '../harness/daywheel.ts';

/** How long a fresh Node takes to load each bundle and make its clients, beyond loading an empty file. */
export async function* loading(): AsyncIterable<Row> {
  const { functions } = readDeployment(synthesizeJob({}, 'empty.ts').assembly, {});
  const run = functions.find(({ handler }) => handler === 'run.handler')!;
  const [textbook] = readDeployment(synthesizeTextbookMap(), { machines: () => true }).functions;
  const empty = join(scratchFolder(), 'empty.js');
  writeFileSync(empty, '');
  // The handler imports the job at its first call, which is part of a cold start too.
  const withJob = join(run.code, 'with-job.mjs');
  writeFileSync(withJob, "import './run.mjs'; await import('./job.mjs');");

  const node = process.env.DAYWHEEL_LAMBDA_NODE ?? process.execPath;
  // As under the embedded runtime, though no request is sent.
  const env = { ...process.env, DAYWHEEL_LOCAL_ENDPOINT: process.env.AWS_ENDPOINT_URL };
  const load = (file: string, variables: object) => () =>
    timed(() => execFileSync(node, [file], { env: { ...env, ...variables } }));
  const ms = await inTurns(21, {
    node: load(empty, {}),
    daywheel: load(withJob, run.variables),
    textbook: load(join(textbook.code, 'index.js'), { ...textbook.variables, ...LAMBDA_SDK }),
  });
  const [ours, theirs] = [ms.daywheel - ms.node, ms.textbook - ms.node];
  yield {
    what: "Loading the run bundle, over the textbook handler's time",
    target: 'at most 0.5',
    result: `${figure(ours / theirs, 2)} (${figure(ours)} ms against ${figure(theirs)} ms)`,
    met: ours / theirs <= 0.5,
    figures: ms,
  };
}
