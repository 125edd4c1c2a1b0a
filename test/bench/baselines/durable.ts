import { execFileSync } from 'node:child_process';
import { cpSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from '../harness/benchmark.ts';
import { withDatabase } from '../harness/database.ts';

const PACKAGES = [
  '@dbos-inc/dbos-sdk@5.3.0',
  '@restatedev/restate-sdk@1.17.2',
  '@restatedev/restate-server@1.8.1',
];

const FOLDER = join(__dirname, '../../../node_modules/.cache/daywheel-bench');

/** Restate's server asks GitHub for its latest release, and has no setting against that. So it gets a network of its own, with only loopback. */
const LOOPBACK_ONLY = [
  'unshare',
  '--net',
  '--map-root-user',
  'sh',
  '-c',
  'ip link set lo up && exec "$@"',
  'sh',
];

/** The seconds that a durable execution engine takes for these stores. It is installed on first use, and none of its install scripts runs. */
export function runDurable(
  engine: 'dbos' | 'restate',
  stores: number,
  ms: number,
  inFlight: number,
): Promise<number> {
  cpSync(join(__dirname, 'durable'), FOLDER, { recursive: true });
  if (!existsSync(join(FOLDER, 'package-lock.json'))) {
    writeFileSync(join(FOLDER, 'package.json'), '{}');
    execFileSync('npm', ['install', '--ignore-scripts', '--no-audit', '--no-fund', ...PACKAGES], {
      cwd: FOLDER,
    });
  }
  return withDatabase(async (DATABASE_URL) => {
    const env = { ...process.env, DATABASE_URL, SCRATCH: scratchFolder(), DO_NOT_TRACK: '1' };
    const script = [process.execPath, `${engine}.mjs`, ...[stores, ms, inFlight].map(String)];
    const [command, ...args] = engine === 'restate' ? [...LOOPBACK_ONLY, ...script] : script;
    const printed = execFileSync(command, args, { cwd: FOLDER, env, encoding: 'utf8', timeout: 120_000 });
    return Number(/seconds: (.+)/.exec(printed)![1]);
  });
}
