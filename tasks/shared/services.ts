import type { Logger } from '@aws-lambda-powertools/logger';
import type { Ledger, Table } from '../../ledger/table/index.ts';
import type { Executions } from './executions.ts';
import type { Files } from './files.ts';

/** Everything outside that a task touches. */
export interface Services extends Ledger, Pick<Executions, 'describeExecution'> {
  readonly codeVersion: string;
  readonly files: Files;
  readonly logger: Logger;
  /** The stores of the job that this one follows. It may only read them. */
  readonly leader?: { readonly table: Table; readonly files: Files } | undefined;
  /** The table of the job's group, which holds its locks and its rate limit. */
  readonly group?: Table | undefined;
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

/** The services of the function that takes messages from the queue. */
export interface RelayServices extends ControlServices {
  readonly stateMachineArn: string;
  /** Calls the on-demand function once. It rejects with Lambda's error if there is no answer from the function. */
  readonly invokeOnDemand: (event: object) => Promise<{ readonly payload: string; readonly failed: boolean }>;
}

/** The control function has no user code, and may do more. */
export interface ControlServices extends QueueServices, Executions {
  /** The names of the jobs that run after this one. */
  readonly followers: readonly string[];
  readonly publish: (metrics: Partial<Record<MetricName, number>>) => void;
}
