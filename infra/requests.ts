import { Duration } from 'aws-cdk-lib';
import type { Function as Lambda } from 'aws-cdk-lib/aws-lambda';
import type { Queue } from 'aws-cdk-lib/aws-sqs';
import type { Construct } from 'constructs';
import { MAX_RECEIVES, relayConcurrency, visibilityTimeout, type Settings } from '../workflows/job/index.ts';
import { createQueue } from './queue.ts';

/** Holds a message for each store that has a pending request. The ledger has the requests, so losing it loses none. */
export function createRequestQueue(scope: Construct, settings: Settings): Queue {
  return createQueue(scope, 'Requests', {
    visibilityTimeout: Duration.millis(visibilityTimeout(settings)),
    deadLetterQueue: { queue: createQueue(scope, 'UnhandledRequests'), maxReceiveCount: MAX_RECEIVES },
  });
}

/** Has Lambda give the relay one message at a time. It reads no further while all relays are busy, so a backlog costs nothing. */
export function feedRelay(relay: Lambda, queue: Queue, settings: Settings): void {
  const mapping = relay.addEventSourceMapping('Requests', {
    eventSourceArn: queue.queueArn,
    batchSize: 1,
    maxConcurrency: relayConcurrency(settings),
    reportBatchItemFailures: true,
  });
  // Lambda checks the role's rights on the queue as it creates the mapping.
  mapping.node.addDependency(relay.role!);
}
