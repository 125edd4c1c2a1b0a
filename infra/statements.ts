import { ArnFormat, Stack } from 'aws-cdk-lib';
import type { ITable } from 'aws-cdk-lib/aws-dynamodb';
import { PolicyStatement } from 'aws-cdk-lib/aws-iam';
import type { IBucket } from 'aws-cdk-lib/aws-s3';
import type { Construct } from 'constructs';
import { INDEX, PARTITIONS } from '../ledger/table/keys.ts';
import { HOOKS_SUFFIX, MAP_LABEL, stateMachineName, type Settings } from '../workflows/job/index.ts';
import type { Storage } from './storage.ts';

type ItemAction = 'BatchGetItem' | 'DeleteItem' | 'GetItem' | 'PutItem' | 'Query' | 'UpdateItem';

/** A state machine's ARN, and a wildcard for those of its executions. */
export type MachineArns = Record<'machine' | 'executions', string>;

/** A job's ARNs in Step Functions. `children` and `mapRuns` end in a wildcard too. */
export type StatesArns = MachineArns & Record<'children' | 'mapRuns', string> & Record<'hooks', MachineArns>;

/** Built from the name, since a reference to the machine from a role that it depends on is a dependency cycle. */
export function statesArns(scope: Construct, { jobName }: Pick<Settings, 'jobName'>): StatesArns {
  const arn = (resource: string, suffix: string): string =>
    Stack.of(scope).formatArn({
      service: 'states',
      resource,
      resourceName: stateMachineName(jobName) + suffix,
      arnFormat: ArnFormat.COLON_RESOURCE_NAME,
    });
  const machineArns = (suffix: string): MachineArns => ({
    machine: arn('stateMachine', suffix),
    executions: arn('execution', `${suffix}:*`),
  });
  return {
    ...machineArns(''),
    children: arn('execution', `/${MAP_LABEL}:*`),
    mapRuns: arn('mapRun', `/${MAP_LABEL}:*`),

    hooks: machineArns(HOOKS_SUFFIX),
  };
}

/** The ARN of a function whose name follows from the job's. It is shorter in a policy than a reference is. */
export function functionArn(scope: Construct, resourceName: string): string {
  const arnFormat = ArnFormat.COLON_RESOURCE_NAME;
  return Stack.of(scope).formatArn({ service: 'lambda', resource: 'function', resourceName, arnFormat });
}

export function allow(service: string, actions: string[], resources: string[]): PolicyStatement {
  return new PolicyStatement({ actions: actions.map((action) => `${service}:${action}`), resources });
}

/** Allows each action on the given kinds of ledger item only. */
export function allowItems(
  { ledger }: { readonly ledger: ITable },
  kinds: Partial<Record<ItemAction, (keyof typeof PARTITIONS | false)[]>>,
): PolicyStatement[] {
  return Object.entries(kinds).map(([action, names]) => {
    const keys = names.flatMap((name) => (name ? PARTITIONS[name].replace(/#$/, '#*') : []));
    return limitToKeys(allow('dynamodb', [action], [ledger.tableArn]), keys);
  });
}

/** Limits a statement to the items whose partition keys match one of the patterns. */
export function limitToKeys(statement: PolicyStatement, keys: string[]): PolicyStatement {
  statement.addCondition('ForAllValues:StringLike', { 'dynamodb:LeadingKeys': keys });
  return statement;
}

/** The patterns that `limitToKeys` gave to a statement. */
export function leadingKeysOf({ conditions }: PolicyStatement): string[] {
  return conditions['ForAllValues:StringLike']['dynamodb:LeadingKeys'];
}

/** The index holds only keys. */
export function allowIndex({ ledger }: Storage): PolicyStatement {
  return allow('dynamodb', ['Query'], [`${ledger.tableArn}/index/${INDEX.name}`]);
}

export function allowFiles(
  { files }: { readonly files: IBucket },
  actions: string[],
  folders: string[],
): PolicyStatement {
  const objects = folders.map((folder) => files.arnForObjects(`${folder}*`));
  return allow('s3', actions, objects);
}
