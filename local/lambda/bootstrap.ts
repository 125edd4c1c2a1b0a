/** The program of a function's process: what Lambda's Node.js runtime does around a handler. */
import { existsSync, readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { setFlagsFromString } from 'node:v8';

/** What the runtime sends for each invocation. */
export interface Invocation {
  readonly requestId: string;
  readonly functionArn: string;
  readonly payload: string;
  /** The `X-Amzn-Trace-Id` that the SDK is to send with the handler's calls. */
  readonly trace: string;
  /** Epoch milliseconds. */
  readonly deadline: number;
}

/** What the process sends back: once when it has loaded, then once for each invocation. */
export type Report = { readonly initMs: number } | Outcome;

/** How an invocation ended. */
export interface Outcome {
  readonly payload: string;
  readonly failed: boolean;
  /** The process must not be used again. */
  readonly fatal?: boolean;
  readonly peakRssMb?: number;
}

type Handler = (event: unknown, context: object) => unknown;

// The heap has its limits by now. While a flag differs from the default, V8 compiles Node's own modules anew.
setFlagsFromString('--max-semi-space-size=0 --max-old-space-size=0');

const { env } = process;
const send: (report: Report) => void = process.send!.bind(process);
// A Lambda has no IPC channel, and some libraries write to one when they see it.
delete process.send;

function report(payload: string, failed: boolean, fatal = false): void {
  send({ payload, failed, fatal, peakRssMb: peakRssKb() / 1024 });
}

/** On Linux, `maxRSS` starts from the size of the process that spawned this one. */
function peakRssKb(): number {
  if (process.platform !== 'linux') return process.resourceUsage().maxRSS;
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))?.[1]);
}

function fail(thrown: unknown, fatal: boolean, errorType?: string): void {
  const error =
    thrown instanceof Error
      ? {
          errorType: errorType ?? thrown.name,
          errorMessage: thrown.message,
          trace: thrown.stack?.split('\n') ?? [],
        }
      : { errorType: errorType ?? typeof thrown, errorMessage: String(thrown), trace: [] };
  const payload = JSON.stringify(error);
  process.stderr.write(`ERROR\t${fatal ? 'Uncaught Exception' : 'Invoke Error'}\t${payload}\n`);
  report(payload, true, fatal);
}

function named(name: string, message: string): Error {
  return Object.assign(new Error(message), { name });
}

async function loadHandler(): Promise<Handler> {
  const [, file = '', name = ''] = /^(.*)\.([^.]+)$/.exec(env._HANDLER!) ?? [];
  const path = ['.js', '.mjs', '.cjs'].map((extension) => resolve(file + extension)).find(existsSync);
  if (!path) throw named('Runtime.ImportModuleError', `Error: Cannot find module '${file}'`);
  type Exports = Record<string, unknown> & { default?: Record<string, unknown> };
  const exported = (await import(pathToFileURL(path).href).catch((error: NodeJS.ErrnoException) => {
    if (error instanceof SyntaxError) throw named('Runtime.UserCodeSyntaxError', String(error));
    throw error?.code?.endsWith('MODULE_NOT_FOUND')
      ? named('Runtime.ImportModuleError', String(error))
      : error;
  })) as Exports;
  const handler = exported[name] ?? exported.default?.[name];
  if (typeof handler === 'function') return handler as Handler;
  throw named('Runtime.HandlerNotFound', `${env._HANDLER} is undefined or not exported`);
}

async function invoke(
  handler: Handler,
  { requestId, functionArn, payload, trace, deadline }: Invocation,
): Promise<void> {
  env._X_AMZN_TRACE_ID = trace;
  try {
    const result = await handler(JSON.parse(payload), {
      awsRequestId: requestId,
      invokedFunctionArn: functionArn,
      functionName: env.AWS_LAMBDA_FUNCTION_NAME,
      functionVersion: env.AWS_LAMBDA_FUNCTION_VERSION,
      memoryLimitInMB: env.AWS_LAMBDA_FUNCTION_MEMORY_SIZE,
      logGroupName: env.AWS_LAMBDA_LOG_GROUP_NAME,
      logStreamName: env.AWS_LAMBDA_LOG_STREAM_NAME,
      getRemainingTimeInMillis: (): number => Math.max(0, deadline - Date.now()),
    });
    report(JSON.stringify(result) ?? 'null', false);
  } catch (error) {
    fail(error, false);
  }
}

// The runtime ends this process on a fatal report.
process.on('uncaughtException', (error) => fail(error, true));
process.on('unhandledRejection', (reason) => fail(reason, true, 'Runtime.UnhandledPromiseRejection'));
process.on('disconnect', () => process.exit());

loadHandler().then(
  (handler) => {
    // V8 optimizes WebAssembly, such as Prisma's, on its first use, which costs each of many short-lived processes
    // half a second of the cores that they share. With this budget it does so only for code that keeps running.
    setFlagsFromString('--wasm-tiering-budget=200000000');
    process.on('message', (invocation: Invocation) => void invoke(handler, invocation));
    send({ initMs: performance.now() });
  },
  (error: unknown) => fail(error, true),
);
