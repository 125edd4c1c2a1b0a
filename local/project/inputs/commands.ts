import { basename } from 'node:path';

/** These are Node programs, so the tracer is loaded into each of them. */
const NODE_COMMAND =
  /^(\w+=\S* +)*(\S*node_modules\/\.bin\/)?(node|npx|npm|pnpm|yarn|tsx|ts-node|tsc|cross-env|dotenv)( |$)/;

/** With these the shell itself reads files, or starts more programs. */
const SHELL_SYNTAX = /[`<|;&*?\n]|\$\(/;

/** Whether a shell's command line starts nothing but Node. */
export function runsOnlyNode(line: string): boolean {
  return line
    .split('&&')
    .every(
      (command) => NODE_COMMAND.test(command.replaceAll(/["']/g, '').trim()) && !SHELL_SYNTAX.test(command),
    );
}

/** Whether all that this program may add to the app's result is traced, or is known in another way. */
export function isAccountedFor(program: string, args: string[]): boolean {
  if (program === process.execPath || runsOnlyNode(program)) return true;
  switch (basename(program, '.exe')) {
    case 'sh':
    case 'bash':
      return args[0] === '-c' && runsOnlyNode(args[1] ?? '');
    // The construct lists the files that esbuild bundles.
    case 'esbuild':
      return args[0]?.startsWith('--service') === true;
    // From version 7 it is a native program. The app that `cdk init` writes runs it only to check types.
    case 'tsc':
      return args.length === 0 ? projectEmitsNothing() : args.join() === '--noEmit';
    default:
      return false;
  }
}

function projectEmitsNothing(): boolean {
  const { getTsconfig } = require('get-tsconfig') as typeof import('get-tsconfig');
  try {
    return getTsconfig()?.config.compilerOptions?.noEmit === true;
  } catch {
    // tsc itself says what is wrong with the file.
    return false;
  }
}
