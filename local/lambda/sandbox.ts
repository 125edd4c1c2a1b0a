import { spawn, type ChildProcess } from 'node:child_process';
import { createInterface } from 'node:readline';
import type { FunctionSpec } from '../assembly/deployment.ts';
import type { Invocation, Outcome, Report } from './bootstrap.ts';
import type { CodeCopy } from './code-copy.ts';
import { disabledFeatures, variablesIn } from './environment.ts';
import { HAS_GROUPS, killGroup } from './process-group.ts';

/** Lambda allows this long for loading, on top of the function's timeout. */
const INIT_LIMIT_MS = 10_000;

/** How to start a function's process. */
export interface Launch {
  readonly spec: FunctionSpec;
  readonly node: string;
  readonly env: Record<string, string | undefined>;
}

/** One process of a function. It serves one invocation at a time. */
export class Sandbox {
  /** Settles once the process has gone and its output has been read. */
  readonly closed: Promise<void>;
  private readonly child: ChildProcess;
  private alive = true;
  private loaded = false;
  private unbilledInitMs = 0;
  private current?: { readonly requestId: string; start(): void; finish(outcome: Outcome): void };

  constructor(
    readonly launch: Launch,
    copy: CodeCopy,
    onLine: (text: string) => void,
  ) {
    const { spec, node, env } = launch;
    // As on Lambda, a tenth of the memory is for new objects, in two halves, and the rest is for old ones.
    const young = Math.floor(spec.memoryMb / 10);
    const limits = [
      `--max-semi-space-size=${Math.floor(young / 2)}`,
      `--max-old-space-size=${spec.memoryMb - young}`,
    ];
    this.child = spawn(node, [...limits, ...disabledFeatures(env), copy.bootstrap], {
      cwd: copy.task,
      env: variablesIn(copy, env),
      stdio: ['ignore', 'pipe', 'pipe', 'ipc'],
      // Its own group keeps Ctrl-C from looking like a crash of the handler.
      detached: HAS_GROUPS,
    });
    for (const input of [this.child.stdout, this.child.stderr]) {
      if (input) createInterface({ input }).on('line', onLine);
    }
    this.child.on('message', (report: Report) => this.receive(report));
    this.child.on('error', (error) =>
      this.die('Runtime.InvalidEntrypoint', `Cannot run ${node}: ${error.message}`),
    );
    this.child.on('exit', (code, signal) => {
      const how = signal ? `signal: ${signal === 'SIGKILL' ? 'killed' : signal}` : `exit status ${code}`;
      const reason = code === 0 ? 'without providing a reason' : `with error: ${how}`;
      this.die('Runtime.ExitError', `Runtime exited ${reason}`);
    });
    this.closed = new Promise((resolve) => this.child.on('close', () => resolve()));
  }

  /** Absent when the process could not be started. */
  get pid(): number | undefined {
    return this.child.pid;
  }

  /** Whether it can take another invocation. */
  get usable(): boolean {
    return this.alive;
  }

  /** Runs the handler. A timeout or a death is an outcome like any other, so this never rejects. */
  invoke(requestId: string, payload: string, trace: string): Promise<Outcome & { billedMs: number }> {
    const { timeoutSeconds, arn: functionArn } = this.launch.spec;
    const timeoutMs = timeoutSeconds * 1000;
    const timeOut = (): void =>
      this.die('Sandbox.Timedout', `Task timed out after ${timeoutSeconds.toFixed(2)} seconds`);
    return new Promise((resolve) => {
      let startedAt = performance.now();
      let timer = setTimeout(timeOut, INIT_LIMIT_MS + timeoutMs);
      this.current = {
        requestId,
        start: () => {
          clearTimeout(timer);
          timer = setTimeout(timeOut, timeoutMs);
          startedAt = performance.now();
          const invocation: Invocation = {
            requestId,
            functionArn,
            payload,
            trace,
            deadline: Date.now() + timeoutMs,
          };
          // If the channel is broken, the exit that follows says why.
          this.child.send(invocation, () => {});
        },
        finish: (outcome) => {
          clearTimeout(timer);
          resolve({ ...outcome, billedMs: Math.ceil(performance.now() - startedAt + this.unbilledInitMs) });
          this.unbilledInitMs = 0;
          this.current = undefined;
        },
      };
      if (this.loaded) this.current.start();
    });
  }

  /** Kills the process. An invocation in progress ends as a crash. */
  kill(): void {
    if (this.alive && this.pid) killGroup(this.pid);
    this.alive = false;
  }

  private receive(report: Report): void {
    if (!this.alive) return;
    if ('initMs' in report) {
      this.loaded = true;
      this.unbilledInitMs = report.initMs;
      this.current?.start();
      return;
    }
    if (report.fatal) this.kill();
    this.current?.finish(report);
  }

  private die(errorType: string, reason: string): void {
    this.kill();
    const errorMessage = `RequestId: ${this.current?.requestId} Error: ${reason}`;
    this.current?.finish({ payload: JSON.stringify({ errorType, errorMessage }), failed: true });
  }
}
