import { App, Stack } from 'aws-cdk-lib';
import { Function as Lambda } from 'aws-cdk-lib/aws-lambda';
import { Bucket } from 'aws-cdk-lib/aws-s3';
import { StateGraph } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import { HOOKS_SUFFIX, type Settings } from '../../../workflows/job/settings.ts';
import { hooksWorkflow, slotWorkflow } from '../../../workflows/machines/state-machine.ts';

const definitions = new Map<string, Record<string, string>>();

/** The construct's own graphs as States Language, by their names' endings. The functions are named as `FunctionName`. */
export function definitionsOf(settings: Settings) {
  const key = JSON.stringify([settings.concurrency, settings.retry, settings.timeout]);
  return definitions.get(key) ?? definitions.set(key, synthesize(settings)).get(key)!;
}

function synthesize(settings: Settings) {
  const context = { '@aws-cdk/aws-stepfunctions:useDistributedMapResultWriterV2': true };
  const stack = new Stack(new App({ context }));
  const [control, select, run] = ['control', 'select', 'run'].map((name) =>
    Lambda.fromFunctionArn(stack, name, `arn:aws:lambda:us-east-1:123456789012:function:${name}`),
  );
  const files = Bucket.fromBucketName(stack, 'files', 'files');
  const textOf = ({ startState }) =>
    JSON.stringify(stack.resolve(new StateGraph(startState, 'slot').toGraphJson()), (_, value) => {
      // The only reference is the partition, in the ARNs of the service integrations.
      return value?.['Fn::Join']?.[1].map((part) => (part.Ref ? 'aws' : part)).join('') ?? value;
    });
  return {
    '': textOf(slotWorkflow(stack, { settings, control, select, run, files })),
    [HOOKS_SUFFIX]: textOf(hooksWorkflow(new Construct(stack, 'Hooks'), run)),
  };
}
