/** `npm start`, `npm run demo` and `npm run console`. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join, resolve } from 'node:path';
import { Command, CommanderError, InvalidArgumentError } from 'commander';
import { userVariables } from '../../local/index.ts';
import { explain } from '../../client/errors.ts';
import { parseTime } from '../../workflows/schedule/index.ts';
import { ROOT, withDemo, type Demo, type DemoOptions } from './services.ts';
import { tour } from './tour.ts';

const STORES = 500;

// The pinned SDK supports this Node. Its warning is about later releases.
process.env['AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED'] ??= 'true';

function optionsFor(seed: boolean, stores: number): DemoOptions {
  const variables = userVariables({ envFile: join(ROOT, '.env') });
  return {
    directory: resolve(variables['DAYWHEEL_DEMO_DIR'] || join(ROOT, '.daywheel/demo')),
    databaseUrl: variables['DATABASE_URL']?.trim() || undefined,
    seed,
    stores,
  };
}

/** Runs the real command on the demo's ledger. It ends only after any other that has joined its runtime. */
async function daywheel({ cwd, env }: Demo, words: readonly string[]): Promise<number> {
  console.error('On the demo, type `npm run demo -- <verb>` wherever a hint says `daywheel <verb> --local`.');
  const command = spawn(process.execPath, [join(ROOT, 'dist/ops/cli/main.js'), ...words, '--local'], {
    cwd,
    env: { ...process.env, ...env },
    stdio: 'inherit',
  });
  // Ctrl-C reaches the command by itself, and the services must stay up while it tidies.
  process.on('SIGINT', () => {});
  process.on('SIGTERM', () => command.kill());
  const [status] = (await once(command, 'exit')) as [number | null];
  return status ?? 1;
}

function parseCount(text: string): number {
  if (!/^[1-9]\d*$/.test(text.trim())) throw new InvalidArgumentError('Give a whole number, such as 500.');
  return Number(text);
}

const program = new Command('npm').exitOverride().enablePositionalOptions();

program
  .command('start')
  .description('Runs the last 24 slots over the demo stores, then mends those that fail or need action.')
  .option('--seed', "write the demo's tables, stores and new tokens to DATABASE_URL", false)
  .option('--stores <count>', 'how many stores an empty database gets', parseCount, STORES)
  .option('--at <time>', 'end with the slot that holds this time, and not with the current one')
  .option(
    '--no-redrive',
    'leave a failed import, revoked tokens, a stuck account and expired digests for the console',
  )
  .action(async (flags: { seed: boolean; stores: number; at?: string; redrive: boolean }) => {
    const until = flags.at === undefined ? Date.now() : parseTime(flags.at, '--at');
    const options = optionsFor(flags.seed, flags.stores);
    process.exitCode = await withDemo(options, (demo) =>
      tour(demo, { ...options, until, redrive: flags.redrive }),
    );
  });

program
  .command('daywheel')
  .argument('[words...]', 'a verb and its arguments', ['status'])
  .helpOption(false)
  .allowUnknownOption()
  .passThroughOptions()
  .action(async (words: string[]) => {
    process.exitCode = await withDemo(optionsFor(false, STORES), (demo) => daywheel(demo, words));
  });

program.parseAsync().catch((error: unknown) => {
  if (error instanceof CommanderError) return void (process.exitCode = error.exitCode && 2);
  const { message, usage } = explain(error);
  console.error(message);
  process.exitCode = usage ? 2 : 1;
});
