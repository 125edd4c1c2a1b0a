import type { Logger } from '@aws-lambda-powertools/logger';
import type { ExecutionState } from '../../ledger/slots/index.ts';
import type { Ledger, Table } from '../../ledger/table/index.ts';
import type { Files } from './files.ts';

/** Everything outside that a task touches. */
export interface Services extends Ledger {
  readonly codeVersion: string;
  readonly files: Files;
  readonly logger: Logger;
  /** The stores of the job that this one follows. It may only read them. */
  readonly leader?: { readonly table: Table; readonly files: Files } | undefined;
  /** The table of the job's group, which holds its locks and its rate limit. */
  readonly group?: Table | undefined;
}

/** The part of DescribeExecution's answer that the tasks read. */
export interface Described extends ExecutionState {
  readonly error?: string | undefined;
  readonly redriveStatus?: string | undefined;
}

/** The services of the functions that hold the job's code. */
export interface JobServices extends Services {
  /** @throws ExecutionDoesNotExist */
  readonly describeExecution: (executionArn: string) => Promise<Described>;
}

/** What the control function asks of Step Functions. */
export interface Executions {
  /** Returns false, and starts nothing, if an execution that has ended or has another input has the name. */
  start(stateMachineArn: string, name: string, input: object): Promise<boolean>;
  /** Undefined when Step Functions no longer knows the execution. */
  statusOf(executionArn: string): Promise<string | undefined>;
}

export const METRICS_NAMESPACE = 'Daywheel';

/** Each has the one dimension `service`, which is the job's name. `SlotDuration` is in seconds, and the rest are counts. */
export type MetricName =
  | 'Ticks'
  | 'StoresSucceeded'
  | 'StoresSkipped'
  | 'StoresFailed'
  | 'SlotDuration'
  | 'SlotsBehind'
  | 'RequestsOverdue';

/** A message in the job's queue. All else about the request is in the store's record. */
export interface RequestMessage {
  readonly storeId: string;
  readonly hop: number;
}

/** The job's queue of requests. */
export interface RequestQueue {
  send(message: RequestMessage, delaySeconds: number): Promise<void>;
}

/** The services of the functions outside the VPC, which can reach SQS. */
export interface QueueServices extends Services {
  /** A job without `onDemand` has none. */
  readonly queue?: RequestQueue | undefined;
}

/** The services of the function that apps call. */
export interface FrontServices extends QueueServices, JobServices {}

/** The services of the function that takes messages from the queue. */
export interface RelayServices extends ControlServices {
  readonly stateMachineArn: string;
  /** Calls the on-demand function once. It rejects with Lambda's error if there is no answer from the function. */
  readonly invokeOnDemand: (event: object) => Promise<{ readonly payload: string; readonly failed: boolean }>;
}

/** The control function has no user code, and may do more. */
export interface ControlServices extends QueueServices {
  readonly executions: Executions;
  /** The names of the jobs that run after this one. */
  readonly followers: readonly string[];
  readonly publish: (metrics: Partial<Record<MetricName, number>>) => void;
}
