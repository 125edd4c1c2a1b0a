import { Duration } from 'aws-cdk-lib';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import { Condition } from 'aws-cdk-lib/aws-stepfunctions';
import * as sfn from 'aws-cdk-lib/aws-stepfunctions';
import type { Construct } from 'constructs';
import { MAP_LABEL, RESULTS_PREFIX, type Settings } from '../job/settings.ts';
import { childRetries, hookRetries, THROTTLED } from './retries.ts';
import { invoke, step } from './task-states.ts';

/** What the states call. */
interface Parts {
  readonly settings: Settings;
  readonly control: IFunction;
  readonly select: IFunction;
  readonly run: IFunction;
  readonly files: IBucket;
}

const STEPS = {
  open: {
    action: 'open',
    name: 'Open slot',
    comment: 'Finds the slot from the input. A scheduled tick also starts a few missed slots.',
  },
  select: {
    action: 'select',
    name: 'Select bucket',
    comment: "Lists the slot's stores, and leaves out those that the ledger has finished.",
  },
  review: {
    action: 'review',
    name: 'Review results',
    comment:
      'Asks for another pass while any store can run, then fails if any failed. Redrive to run only those.',
  },
  recordFailure: {
    action: 'recordFailure',
    name: 'Record failure',
    comment: 'If the Lambda died, releases the stores that it held, so that the next pass can run them.',
  },
} as const;

/** The whole workflow of one slot. */
export function slotWorkflow(scope: Construct, parts: Parts): sfn.IChainable {
  const open = step(scope, parts.control, STEPS.open);
  const select = step(scope, parts.select, STEPS.select);
  const forEachStore = storesMap(scope, parts);
  // Review has no Catch, and no Fail state follows it: a redrive enters only the state that failed.
  const review = step(scope, parts.control, STEPS.review);
  // A redrive therefore enters Review, which sends it through here with no wait, to begin a new round in Select.
  const wait = new sfn.Wait(scope, 'Wait for the next pass', {
    comment: 'All long waiting is done here, with no Lambda running.',
    time: sfn.WaitTime.secondsPath('$.waitSeconds'),
  });

  return open.next(select).next(
    new sfn.Choice(scope, 'Any stores due?')
      .when(Condition.stringEquals('$.next', 'paused'), new sfn.Succeed(scope, 'Passed over: job is paused'))
      .when(Condition.stringEquals('$.next', 'run'), forEachStore.next(review))
      .otherwise(
        review.next(
          new sfn.Choice(scope, 'All stores finished?')
            .when(Condition.stringEquals('$.next', 'done'), new sfn.Succeed(scope, 'Slot done'))
            .otherwise(wait.next(select)),
        ),
      ),
  );
}

function storesMap(scope: Construct, parts: Parts): sfn.DistributedMap {
  return new sfn.DistributedMap(scope, 'For each store', {
    comment: 'One child for each store, or for each pack of stores. A failed child stops no other.',
    label: MAP_LABEL,
    itemReader: new sfn.S3JsonItemReader({
      bucket: parts.files,
      key: sfn.JsonPath.stringAt('$.pass.itemsKey'),
    }),
    itemSelector: {
      'storeIds.$': '$$.Map.Item.Value.storeIds',
      'details.$': '$$.Map.Item.Value.details',
      'round.$': '$.round',
    },
    maxConcurrency: parts.settings.concurrency,
    // At any lower tolerance AWS aborts healthy stores. Review results decides whether the slot is red.
    toleratedFailurePercentage: 100,
    resultWriterV2: new sfn.ResultWriterV2({ bucket: parts.files, prefix: RESULTS_PREFIX }),
    resultPath: '$.mapRun',
  }).itemProcessor(childWorkflow(scope, parts));
}

function childWorkflow(scope: Construct, { settings, run, control }: Parts): sfn.IChainable {
  const runStores = invoke(scope, 'Run stores', childRetries(settings.retry), {
    comment: "Claims each store in the ledger, calls the job's run, and records the outcome.",
    lambdaFunction: run,
    payload: sfn.TaskInput.fromObject({
      'storeIds.$': '$.storeIds',
      'details.$': '$.details',
      'round.$': '$.round',
      'child.$': '$$.Execution.Id',
    }),
    // Step Functions cannot stop a Lambda, so its own timeout must come later.
    taskTimeout: sfn.Timeout.duration(Duration.millis(settings.timeout).plus(Duration.minutes(1))),
  });
  const recordFailure = step(scope, control, STEPS.recordFailure);
  const fail = new sfn.Fail(scope, 'Store failed', { errorPath: '$.error', causePath: '$.cause' });
  const left = new sfn.Succeed(scope, 'Left for the next pass', {
    comment: 'Lambda had no room, or the store asked to wait. Neither costs an attempt.',
  });

  return runStores
    .addCatch(left, { errors: [...THROTTLED, 'ShortWait'] })
    .addCatch(recordFailure.next(fail), { resultPath: '$.failure' });
}

const CALL_HOOKS = {
  action: 'callHooks',
  name: 'Call hooks',
  comment: "Calls the job's onFailure or onPeriodEnd for a short while, and notes how far it came.",
};

/** The workflow that calls a job's hooks. It is apart from the slot's, so that a slow hook holds up no verdict. */
export function hooksWorkflow(scope: Construct, run: IFunction): sfn.IChainable {
  const call = step(scope, run, CALL_HOOKS, hookRetries());
  return call.next(
    new sfn.Choice(scope, 'Any hooks left?')
      .when(Condition.stringEquals('$.next', 'done'), new sfn.Succeed(scope, 'Hooks done'))
      .otherwise(call),
  );
}
