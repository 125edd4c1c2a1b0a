import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import { FOLDERS } from '../tasks/for-infra.ts';
import { eraseFunctionName, frontFunctionName } from '../workflows/job/index.ts';
import type { JobParts } from './grants.ts';
import {
  allow,
  allowFiles,
  allowIndex,
  allowItems,
  functionArn,
  leadingKeysOf,
  limitToKeys,
} from './statements.ts';

// None of these may write a store's record. What changes one runs in the job's own Lambdas.

/** What `requestRun`, `store` and an app's other calls about one store need. */
export function clientStatements(job: JobParts): PolicyStatement[] {
  return [allow('lambda', ['InvokeFunction'], [job.front.functionArn])];
}

/** What `erase` calls. */
export function eraseStatements(job: JobParts): PolicyStatement[] {
  return [allow('lambda', ['InvokeFunction'], [job.erase().functionArn])];
}

/** What the console's pages call, and the command's and the client's `status`, `failures` and `history`. */
export function readerStatements(job: JobParts): PolicyStatement[] {
  const { arns, control } = job;
  return [
    // This is how a job is found by its name. It takes no narrower resource, and shows only names.
    allow('states', ['ListStateMachines'], ['*']),
    // Control's environment holds the settings and none of the job's own variables.
    allow('lambda', ['GetFunctionConfiguration'], [control.functionArn]),
    allow('states', ['DescribeStateMachine', 'ListExecutions'], [arns.machine]),
    allow(
      'states',
      ['DescribeExecution', 'DescribeStateMachineForExecution', 'GetExecutionHistory'],
      [arns.executions],
    ),
    allow('states', ['DescribeExecution'], [arns.hooks.executions]),
    allow('states', ['DescribeMapRun', 'ListExecutions'], [arns.mapRuns]),
    allow('states', ['GetExecutionHistory'], [arns.children]),
    ...allowItems(job, {
      BatchGetItem: ['stores'],
      GetItem: ['stores', 'job', 'placements'],
      Query: ['stores', 'job', 'slots', 'storeExecutions', 'hooks'],
    }),
    allowIndex(job),
    allowFiles(job, ['GetObject'], [FOLDERS.slots]),
  ];
}

/** What the command and the web console call. */
export function operatorStatements(job: JobParts): PolicyStatement[] {
  const { arns, control, select, logGroup, settings } = job;
  // The erase function may be made after this, or never, so it is given by its name.
  const named = [frontFunctionName, eraseFunctionName].map((name) =>
    functionArn(control, name(settings.jobName)),
  );
  return [
    ...readerStatements(job),
    allow('states', ['StartExecution'], [arns.machine]),
    allow('states', ['RedriveExecution', 'StopExecution'], [arns.executions]),
    allow('lambda', ['GetFunctionConcurrency', 'InvokeFunction'], [select.functionArn]),
    allow('lambda', ['InvokeFunction'], named),
    allow('logs', ['FilterLogEvents'], [logGroup.logGroupArn]),
    ...allowItems(job, { UpdateItem: ['job'] }),
    allowFiles(job, ['GetObject'], [FOLDERS.surveys]),
  ];
}

/**
 * An operator's rights in fewer characters. The ledger's ARN is the longest,
 * so one statement allows every way of reading the kinds of item that the operator may read in some way.
 */
export function compactOperatorStatements(job: JobParts): PolicyStatement[] {
  const statements = operatorStatements(job);
  const reads = statements.filter(
    ({ actions, resources }) =>
      resources.includes(job.ledger.tableArn) &&
      actions.every((action) => /:(\w*GetItem|Query)$/.test(action)),
  );
  const keys = reads.flatMap(leadingKeysOf);
  const read = new PolicyStatement({
    actions: reads.flatMap(({ actions }) => actions),
    resources: [job.ledger.tableArn],
  });
  return [
    ...statements.filter((statement) => !reads.includes(statement)),
    limitToKeys(read, [...new Set(keys)]),
  ];
}
