import { clientConfig } from '../../../tasks/shared/client-config.ts';
import { Table } from '../../../ledger/table/table.ts';
import type { Files } from '../../../tasks/shared/files.ts';
import type { RunServices } from '../../../tasks/run/task.ts';
import { StrayErrors } from '../../../tasks/run/stray-errors.ts';
import type { RelayServices } from '../../../tasks/shared/services.ts';
import { memoryFiles } from '../../../testing/memory-files.ts';

import { awsError } from './expressions.ts';
import { withSharedClient } from './shared-client.ts';
import { QUEUE } from './queue.ts';
import type { World } from './world.ts';

export type FunctionName = 'control' | 'select' | 'run' | 'onDemand' | 'front' | 'relay';
export type Reply = { payload: string; failed: boolean; requestId: string };

/** What becomes of one sending of a DynamoDB request. */
export interface Fate {
  /** Milliseconds until DynamoDB acts on it, or undefined if it never does. */
  lands?: number;
  /** Milliseconds until the client gives up on a reply and sends it again. Undefined if the reply arrives. */
  givesUp?: number;
  /** Milliseconds that the reply takes. */
  returns?: number;
  /** The process dies once the request is out. */
  crash?: boolean;
}

const never = () => new Promise<never>(() => {});
const silent = { info() {}, warn() {}, error() {}, debug() {}, createChild: () => silent };

/** One Lambda invocation. Once it is over it makes no further calls, though those it has sent still land. */
export class Invocation {
  readonly awsRequestId: string;
  readonly startedAt: number;
  readonly reply: Promise<Reply>;
  readonly services: RelayServices & RunServices;
  /** What a cursor means to this code. Each deploy changes it, unless the job's `checkpointVersion` stays. */
  readonly cursorFormat: string;
  over = false;
  /** A promise that nobody awaits has been rejected in it. */
  hadStray = false;
  private blocked = false;
  private resolve!: (reply: Reply) => void;
  private readonly cancelTimeout: () => void;

  constructor(
    private readonly world: World,
    readonly name: FunctionName,
    readonly event,
    private readonly timeout: number,
  ) {
    const { clock, chance, settings, faults } = world;
    this.awsRequestId = chance.uuid();
    this.startedAt = clock.now();
    this.cursorFormat = world.checkpointVersion ?? world.codeVersion;
    this.reply = new Promise((resolve) => (this.resolve = resolve));
    this.cancelTimeout = clock.after(timeout, () =>
      this.die('Sandbox.Timedout', `Task timed out after ${timeout / 1000}.00 seconds`),
    );
    const skew = faults.skew?.() ?? 0;
    const after = (ms, fire) => clock.after(ms, () => !this.over && !this.blocked && fire());
    const ownClock = { now: () => clock.now() + skew, sleep: this.sleep, after, random: chance.random };
    const dynamodb = withSharedClient((operation, input) => this.send(operation, input));
    const table = (tableName: string) => new Table(dynamodb, tableName, ownClock);
    const describe = (executionArn: string) =>
      this.call(() => world.states('DescribeExecution', { executionArn })).catch(
        unless('ExecutionDoesNotExist'),
      );
    this.services = {
      settings,
      codeVersion: world.codeVersion,
      clock: ownClock,
      logger: { ...silent, warn: (...line) => world.emit('warned', ...line) } as never,
      table: table('ledger'),
      files: this.filesOf(world),
      leader: world.leader && { table: table('leader'), files: this.filesOf(world.leader) },
      group: world.group && table('group'),
      followers: world.followers,
      startExecution: (stateMachineArn, executionName, input) =>
        this.call(() =>
          world.states('StartExecution', {
            stateMachineArn,
            name: executionName,
            input: JSON.stringify(input),
          }),
        ).then(
          () => true,
          (error) => unless('ExecutionAlreadyExists')(error) ?? false,
        ),

      queue: settings.onDemand && {
        send: async (message, DelaySeconds) => {
          await this.call(() =>
            world.queue.call('SendMessage', {
              QueueUrl: QUEUE,
              MessageBody: JSON.stringify(message),
              DelaySeconds,
            }),
          );
          // The process may also die between the send and its reply.
          await this.call(() => {});
        },
      },
      stateMachineArn: `arn:aws:states:us-east-1:123456789012:stateMachine:daywheel-${settings.jobName}`,
      invokeOnDemand: async (payload) => {
        const [reply] = await Promise.allSettled([this.call(() => world.call('onDemand', payload))]);
        await this.call(() => {});
        if (reply.status === 'rejected') throw reply.reason;
        return reply.value;
      },
      strays: new StrayErrors(),
      describeExecution: describe,
      publish: (metrics) => void world.emit('published', metrics),
    };
  }

  getRemainingTimeInMillis() {
    return this.startedAt + this.timeout - this.world.clock.now();
  }

  readonly sleep = (ms: number, signal?: AbortSignal) =>
    this.world.clock.sleep(ms, signal, () => !this.over && !this.blocked);

  /** Kills the process, with every store in it. */
  exit() {
    this.die('Runtime.ExitError', 'Runtime exited with error: signal: killed');
    return never();
  }

  /** What Node reports when a promise that nobody awaits is rejected. */
  rejectUnawaited(error: Error) {
    if (this.over || this.blocked) return;
    this.hadStray = true;
    void this.services.strays.report(error);
  }

  /** Blocks the event loop, so that nothing more happens until Lambda's timeout. */
  spin() {
    this.blocked = true;
    return never();
  }

  /** Waits for ever, deaf to the signal. The other stores of the task go on. */
  hang() {
    return never();
  }

  /** Ends the invocation with what the task returned or threw. */
  finish(value: unknown, failed: boolean, died = false) {
    if (this.over || (this.blocked && !died)) return;
    this.over = true;
    this.cancelTimeout();
    const reply = { payload: JSON.stringify(value ?? null), failed, requestId: this.awsRequestId };
    this.world.ended(this, value, { failed, died });
    this.resolve(reply);
  }

  private filesOf({ files }: World): Files {
    const own = memoryFiles(files);
    return {
      ...own,
      get: (key) => this.call(() => own.get(key)),
      put: (key, body) => this.call(() => own.put(key, body)),
      list: (prefix) => this.call(() => own.list(prefix)),
      delete: (key) => this.call(() => own.delete(key)),
    };
  }

  private die(errorType: string, message: string) {
    const error = this.world.faults.unnamedDeath?.()
      ? { errorType: 'Lambda.Unknown', errorMessage: 'The cause could not be determined' }
      : { errorType, errorMessage: `RequestId: ${this.awsRequestId} Error: ${message}` };
    this.finish(error, true, true);
  }

  private async call<Result>(act: () => Result) {
    await this.sleep(this.world.latency());
    const fault = this.world.faults.call?.(this);
    if (fault === 'crash') return this.exit();
    if (fault === 'error') throw awsError('ServiceUnavailable', 'Please try again');
    return act();
  }

  /** A call to DynamoDB, with the client's retries. */
  async send(operation, input) {
    const { world } = this;
    for (let attempt = 0; attempt < clientConfig(0).maxAttempts; attempt++) {
      if (this.over || this.blocked) return never();
      const fate = world.faults.request?.(operation, input, this) ?? { lands: world.latency() };
      const answer = await new Promise<{ reply?: object; error?: unknown } | void>((resolve) => {
        const deliver = (result?: object) => !this.over && !this.blocked && resolve(result);
        if (fate.givesUp !== undefined) world.clock.after(fate.givesUp, deliver);
        if (fate.crash) void this.exit();
        if (fate.lands === undefined) return;
        world.clock.after(fate.lands, () => {
          const result = world.land(operation, input, this);
          if (fate.givesUp !== undefined) return;
          if (fate.returns) world.clock.after(fate.returns, () => deliver(result));
          else deliver(result);
        });
      });
      if (answer && answer.error) throw answer.error;
      if (answer) return answer.reply;
    }
    throw awsError('TimeoutError', 'DynamoDB did not answer');
  }
}

function unless(name: string) {
  return (error: Error): undefined => {
    if (error.name !== name) throw error;
  };
}
