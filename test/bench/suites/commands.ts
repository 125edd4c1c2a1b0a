import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { FRESH_FOR } from '../../../ops/console/shared-reads.ts';
import { COMMAND } from '../harness/app-folder.ts';
import { figure, inTurns, timed, type Options, type Row } from '../harness/benchmark.ts';
import { JOB_NAME as JOB } from '../harness/daywheel.ts';
import { storeIds } from '../harness/fleet.ts';
import { Project } from '../harness/project.ts';
import { steeringVerbs } from './commands-that-steer.ts';

type Times = Map<string, number>;

const SEARCH = 'Console: search by a part of a label';

/** Times this short vary by about as much from run to run, so it is not growth. */
const NOISE_MS = 150;

/** The verbs that an operator needs at once, and every page of the console, as the fleet and the count of slots grow. */
export async function* commands({ sized }: Options): AsyncIterable<Row> {
  const start =
    (...args: string[]) =>
    () =>
      timed(() => execFileSync(process.execPath, args));
  const { help, node } = await inTurns(11, { help: start(COMMAND, '--help'), node: start('-e', '') });
  yield { what: 'daywheel --help', result: `${figure(help)} ms (Node alone: ${figure(node)} ms)` };

  const ids = storeIds(sized(1_000_000));
  const columns = [
    await timeProject(ids.slice(0, 10_000), 24),
    await timeProject(ids, 24),
    await timeProject(ids, 1440),
  ];
  yield {
    what: 'The next rows are for these stores and buckets',
    result: `10,000 in 24 / ${figure(ids.length)} in 24 / ${figure(ids.length)} in 1,440`,
  };
  for (const what of columns[0].keys()) {
    const ms = columns.map((times) => times.get(what)!);
    const verdict =
      what === SEARCH
        ? { target: 'under 3 s', met: Math.max(...ms) < 3000 }
        : {
            target: 'under 1 s, no growth with stores',
            met: Math.max(...ms) < 1000 && ms[1] < ms[0] + NOISE_MS,
          };
    yield { what, result: `${ms.map((each) => figure(each)).join(' / ')} ms`, ...verdict, figures: { ms } };
  }
  yield* steeringVerbs(sized);
}

/** The verbs join the console's runtime, as on AWS they would find theirs running. */
async function timeProject(ids: readonly string[], buckets: number): Promise<Times> {
  const project = await Project.create(ids, buckets);
  const [storeId] = project.failing;
  let times: Times;
  await project.serve('console --no-open', async ({ url }) => {
    const verb =
      (line: string, exitCode = 0) =>
      () =>
        timed(() => project.run(line, exitCode));
    const verbs = await inTurns(3, {
      status: verb(`status ${JOB}`),
      failures: verb('failures', 1),
      history: verb(`history --store ${storeId}`),
      stop: verb('stop --yes'),
      resume: verb('resume'),
    });
    times = new Map([...Object.entries(verbs), ...(await timeConsole(new URL(url), project, ids.at(-1)!))]);
  });
  return times!;
}

/** The first request of each kind, without the browser. */
async function timeConsole(url: URL, { redSlot, failing }: Project, healthy: string): Promise<Times> {
  const headers = { authorization: `Bearer ${url.hash.replace('#token=', '')}` };
  const job = `/jobs/${JOB}`;
  const times: Times = new Map();
  for (const [name, path] of Object.entries({
    'Console: the jobs': '/jobs',
    "Console: a job's grid": `${job}/status`,
    "Console: a job's failures": `${job}/failures`,
    "Console: a slot's graph": `${job}/slots/${redSlot.time}`,
    "Console: a slot's stores": `${job}/slots/${redSlot.time}/stores`,
    "Console: a green slot's stores": `${job}/slots/${new Date(Date.now() - 3_600_000).toISOString()}/stores`,
    'Console: a store': `${job}/store?id=${failing[0]}`,
    'Console: trends': `${job}/trends`,
    'Console: the redrive dialog': `${job}/redrive`,
    [SEARCH]: `/search?q=OP-${healthy.slice(0, 7)}`,
  })) {
    const ms = await timed(async () => {
      const response = await fetch(new URL(`/api${path}`, url), { headers });
      const text = await response.text();
      assert.ok(response.ok && (name !== SEARCH || text.includes(healthy)), text);
    });
    times.set(name, ms);
    // For this long the console would answer for the grid from what it has just read for the list.
    if (path === '/jobs') await sleep(Math.max(FRESH_FOR, 4 * ms) + 100);
  }
  return times;
}
