/** These are Node programs, so the tracer is loaded into each of them. */
const NODE_COMMAND = /^(\w+=\S* +)*(node|npx|npm|pnpm|yarn|tsx|ts-node|tsc|cross-env|dotenv)( |$)/;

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
