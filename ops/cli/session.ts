import { once } from 'node:events';
import type { OpenOptions, Runtime } from '../../local/index.ts';
import type { Connection, DeployedJob } from '../../client/aws/index.ts';
import { explain, OperationError, UsageError } from '../../client/errors.ts';
import { callerOf } from './caller.ts';
import { LogPrinter, WHOLE_LOG, type LogView } from './logs.ts';
import type { Options } from './options.ts';
import { Terminal, type Io } from './terminal.ts';
import { harmless, quoted } from './text.ts';

/** Does a command's work, and says whether all is well. */
export type Verb = (session: Session) => Promise<boolean>;

/** A command line, parsed. */
export interface Invocation {
  readonly verb: string;
  /** The job's name, where one was given. */
  readonly argument: string | undefined;
  readonly options: Options;
}

/** How a verb wants the embedded runtime, when that is what it talks to. */
export interface LocalUse extends Pick<OpenOptions, 'schedules' | 'watch' | 'reuseAssembly'> {
  /** Set by the verbs that run the job's code. They also say which database that code will use. */
  readonly logs?: LogView;
}

/** For the verbs that run none of the job's code, and so need not wait for the app to be synthesized. */
export const READ_ONLY: LocalUse = { reuseAssembly: true };

/** The shell's convention for a command that Ctrl-C ended. */
const INTERRUPTED = 130;

/** Runs a verb, tidies up after it, and turns whatever happened into one line and an exit code. */
export async function runVerb(load: () => Promise<Verb>, invocation: Invocation, io: Io): Promise<number> {
  const session = new Session(invocation, io);
  const { terminal } = session;
  const interrupted = once(io.signal, 'abort').then(() => io.signal.throwIfAborted());
  try {
    const allWell = await Promise.race([load().then((verb) => verb(session)), interrupted]);
    return allWell ? 0 : 1;
  } catch (error) {
    terminal.endProgress();
    if (io.signal.aborted && session.runsUntilInterrupted) return 0;
    const { message, usage } = io.signal.aborted
      ? { message: session.interruption, usage: false }
      : explain(error);
    terminal.note(message, 'red');
    terminal.result({ error: message }, () => []);
    return io.signal.aborted ? INTERRUPTED : usage ? 2 : 1;
  } finally {
    await session.close();
  }
}

/** What a verb works with: its options, the terminal, and a way to its job. */
export class Session {
  readonly options: Options;
  readonly terminal: Terminal;
  /** Whether the embedded runtime is used. `plan` and `dev` set it themselves. */
  local: boolean;
  /** What to say on Ctrl-C. */
  interruption = 'Interrupted.';
  /** Set by a verb for which Ctrl-C is the proper end. */
  runsUntilInterrupted = false;
  private opening: Promise<Runtime> | undefined;
  private logs: LogPrinter | undefined;

  constructor(
    readonly invocation: Invocation,
    readonly io: Io,
  ) {
    this.options = invocation.options;
    this.terminal = new Terminal(io, this.options.json ?? false);
    this.local = this.options.local ?? false;
  }

  /** How many stores a list names. */
  get limit(): number {
    return this.options.limit ?? (this.options.json ? Infinity : 10);
  }

  /** Starts the folder's embedded runtime, or joins the one that is up. */
  async runtime({ logs, ...use }: LocalUse = {}): Promise<Runtime> {
    if (this.opening) return this.opening;
    const { terminal, options, io } = this;
    this.logs = logs && new LogPrinter(terminal, options.verbose ? WHOLE_LOG : logs);
    this.opening = import('../../local/index.ts').then(({ openRuntime }) =>
      openRuntime({
        ...use,
        cwd: io.cwd,
        context: options.context,
        onLog: ({ text }) => this.logs?.print(text),
        onNotice: (message) => terminal.note(message),
      }),
    );
    const runtime = await this.opening;
    const { databases, omitted } = runtime.environment;
    if (logs && databases.length > 0) terminal.note(`Database: ${databases.join(', ')}`);
    if (logs && omitted.length > 0) {
      terminal.note(`Not set in the shell or in .env: ${omitted.join(', ')}`, 'yellow');
    }
    return runtime;
  }

  /** Connects to AWS, or to the embedded runtime. */
  async connect(use?: LocalUse): Promise<Connection> {
    const { profile, region, context } = this.options;
    if (context && !this.local) {
      throw new UsageError(
        '-c is for the local app. Add --local, or choose a deployment with --profile and --region.',
      );
    }
    const [runtime, { openConnection }] = await Promise.all([
      this.local ? this.runtime(use) : undefined,
      import('../../client/aws/index.ts'),
    ]);
    return openConnection({ runtime, profile, region });
  }

  /** The job that the command line names, or the only one. Actions on it are recorded with the caller and --reason. */
  async job(use?: LocalUse): Promise<DeployedJob> {
    const [connection, { openJob }] = await Promise.all([
      this.connect(use),
      import('../../client/aws/index.ts'),
    ]);
    const job = await openJob(connection, this.invocation.argument).catch((error: unknown) => {
      if (!(this.local && use?.reuseAssembly && error instanceof UsageError)) throw error;
      throw new UsageError(
        `${error.message} A job that was just added shows once run, plan or dev has loaded the app.`,
      );
    });
    return { ...job, intent: { actor: () => callerOf(connection), reason: this.options.reason } };
  }

  /** A command to suggest, aimed at the same place as this one. */
  command(words: string): string {
    const { profile, region, context = {} } = this.options;
    const place = [
      this.local && '--local',
      ...Object.entries(context).map(([key, value]) => `-c ${quoted(`${key}=${value}`)}`),
      profile && `--profile ${quoted(profile)}`,
      region && `--region ${quoted(region)}`,
    ];
    return harmless(['daywheel', words, ...place].filter(Boolean).join(' '));
  }

  /**
   * Before a bulk write against AWS, or one that cannot be undone, says where and how much, and asks.
   * @param describe Says what is about to be done, as in "redrive 2 slots (5 stores)".
   */
  async approve(job: DeployedJob, describe: () => Promise<string> | string): Promise<void> {
    if (this.local) return;
    const { terminal } = this;
    terminal.note(
      `Account ${job.account}, Region ${job.region}, job ${job.name}: about to ${await describe()}.`,
      'bold',
    );
    if (this.options.yes) return;
    if (!terminal.isInteractive) {
      throw new UsageError('There is no terminal to ask on, so nothing was done. Add --yes to go ahead.');
    }
    if (!(await terminal.confirm('Go ahead?'))) throw new OperationError('Nothing was done.');
  }

  /** Reports what --dry-run would have done. */
  dryRun(job: DeployedJob, what: string, details: object, lines: readonly string[] = []): true {
    const { name, account, region } = job;
    const place = this.local ? 'locally' : `in account ${account}, Region ${region}`;
    this.terminal.result({ job: name, account, region, dryRun: true, ...details }, () => [
      ...lines,
      `Would ${what}, for the job ${name} ${place}.`,
    ]);
    return true;
  }

  async close(): Promise<void> {
    this.logs?.close();
    this.logs = undefined;
    await (await this.opening?.catch(() => undefined))?.close();
  }
}
