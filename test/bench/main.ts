import { fork } from 'node:child_process';
import { once } from 'node:events';
import { cpus, loadavg, totalmem, type } from 'node:os';
import { join } from 'node:path';
import Table from 'cli-table3';
import { Argument, InvalidArgumentError, program } from 'commander';
import pMap from 'p-map';
import goOffline from '../support/offline.ts';
import { figure, type Row } from './harness/benchmark.ts';
import { SUITES } from './suite-list.ts';

interface Flags {
  readonly json?: true;
  readonly scale: number;
  readonly chart?: string;
}

/** A suite that hangs must not keep the others from running. */
const SUITE_TIMEOUT_MS = 20 * 60_000;

/** Runs a suite in a process of its own. If that fails, its rows so far are kept, and a last one says so. */
async function runSuite(benchmark: string, { scale, chart }: Flags) {
  const startedAt = performance.now();
  const rows: (Row & { benchmark: string })[] = [];
  const child = fork(join(__dirname, 'run-suite.ts'), [benchmark, String(scale), chart ?? ''], {
    // Standard output is for the report alone.
    stdio: ['ignore', process.stderr, process.stderr, 'ipc'],
    timeout: SUITE_TIMEOUT_MS,
  });
  child.on('message', (row: Row) => {
    console.error(`[${figure(process.uptime())} s] ${row.what}: ${row.result}`);
    // The targets are for the full sizes.
    rows.push({ benchmark, ...row, met: scale === 1 ? row.met : undefined });
  });
  const [code, signal] = await once(child, 'close');
  if (code !== 0) {
    const why = child.killed ? 'it ran out of time' : `it ended with ${signal ?? code}`;
    const result = `failed: ${why}; see the standard error`;
    rows.push({ benchmark, what: `The suite ${benchmark}`, target: 'runs to its end', result, met: false });
    process.exitCode = 1;
  }
  return { benchmark, rows, seconds: Math.round((performance.now() - startedAt) / 1000) };
}

function parseScale(text: string): number {
  const scale = Number(text);
  if (scale >= 0.01 && scale <= 1) return scale;
  throw new InvalidArgumentError('Give a number from 0.01 to 1.');
}

async function main(names: string[], flags: Flags): Promise<void> {
  goOffline();
  // Reading extra certificates slows every start of Node, and nothing here uses TLS.
  delete process.env.NODE_EXTRA_CA_CERTS;
  const { json, scale } = flags;
  const machine = {
    cpu: cpus()[0].model,
    cores: cpus().length,
    memoryGb: Math.round(totalmem() / 2 ** 30),
    system: `${type()} ${process.arch}`,
    node: process.version,
    loadBefore: loadavg()[0],
  };
  const chosen = names.length > 0 ? names : Object.keys(SUITES);
  const counting = chosen.filter((name) => SUITES[name].counts);
  const suites = await pMap(counting, (name) => runSuite(name, flags), { concurrency: 3 });
  for (const name of chosen) if (!counting.includes(name)) suites.push(await runSuite(name, flags));
  const rows = suites.flatMap((suite) => suite.rows);
  const seconds = Object.fromEntries(suites.map((suite) => [suite.benchmark, suite.seconds]));
  if (json) return console.log(JSON.stringify({ machine, scale, seconds, rows }, undefined, 2));

  const table = new Table({
    head: ['What', 'Target', 'Result', 'Met'],
    colWidths: [52, 20, 38, 5],
    wordWrap: true,
    style: { head: [], border: [], compact: true },
  });
  for (const { what, target, result, met } of rows) {
    table.push([what, target, result, met === undefined ? '' : met ? 'yes' : 'NO']);
  }
  const { cores, cpu, system, node, loadBefore } = machine;
  console.log(
    `${table.toString()}\n${cores} × ${cpu}, ${system}, Node ${node}, load ${loadBefore} at the start`,
  );
}

void program
  .name('npm run bench --')
  .description('Measures Daywheel beside its alternatives. See docs/reference/performance.md.')
  .addArgument(new Argument('[benchmarks...]', 'which to run; all by default').choices(Object.keys(SUITES)))
  .option('--json', 'print the results as JSON, with the figures behind them')
  .option('--scale <fraction>', 'shrink the inputs for a quick look, with no verdicts', parseScale, 1)
  .option('--chart <file>', 'with cost: write the chart of cost against fleet size, as SVG')
  .action(main)
  .parseAsync();
