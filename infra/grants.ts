import { Policy, type PolicyStatement, type Role } from 'aws-cdk-lib/aws-iam';
import type { ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import { FOLDERS } from '../tasks/for-infra.ts';
import { RESULTS_PREFIX, type Settings } from '../workflows/job/index.ts';
import type { Functions } from './functions.ts';
import { acknowledge } from './nag.ts';
import type { StoreJobProps } from './props.ts';
import { hasRateLimit } from './rate-limit-props.ts';
import { allow, allowFiles, allowIndex, allowItems, statesArns, type StatesArns } from './statements.ts';
import type { Storage } from './storage.ts';
import { secretOf } from './variables.ts';

/** The resources of one job. */
export interface JobParts extends Functions, Storage {
  readonly settings: Settings;
  readonly arns: StatesArns;
}

const RESULTS = `${RESULTS_PREFIX}/`;

/** What Lambda needs to join a VPC. EC2 allows no narrower resource for these. */
const VPC_ACTIONS = [
  'CreateNetworkInterface',
  'DescribeNetworkInterfaces',
  'DescribeSubnets',
  'DeleteNetworkInterface',
  'AssignPrivateIpAddresses',
  'UnassignPrivateIpAddresses',
];

/** Gives each function the calls that it makes, on the items and folders that it makes them on. */
export function grantTasks(job: JobParts, { vpc, secrets = {}, after, group }: StoreJobProps): void {
  const { settings, arns, roles, requests } = job;
  const logs = (): PolicyStatement =>
    allow('logs', ['CreateLogStream', 'PutLogEvents'], [job.logGroup.logGroupArn]);
  const send = (): PolicyStatement[] =>
    requests ? [allow('sqs', ['SendMessage'], [requests.queue.queueArn])] : [];
  attach(roles.front, [
    logs(),
    ...allowItems(job, {
      GetItem: ['stores', 'job', 'placements'],
      Query: ['stores', 'slots', 'storeExecutions'],
      PutItem: ['stores'],
    }),
    allowIndex(job),
    // Whether a store was not reached depends on how its slot's execution ended, and on that slot's roster.
    allow('states', ['DescribeExecution'], [arns.executions]),
    allowFiles(job, ['GetObject'], [FOLDERS.slots]),
    ...send(),
  ]);
  attach(roles.control, [
    logs(),
    ...allowItems(job, {
      BatchGetItem: ['stores'],
      GetItem: ['stores', 'job'],
      Query: ['stores', 'slots'],
      PutItem: ['stores', 'slots', 'storeExecutions', 'hooks'],
      UpdateItem: ['stores', 'slots', 'job'],
      DeleteItem: ['storeExecutions', 'hooks', requests !== undefined && 'stores'],
    }),
    allowIndex(job),
    ...(group ? allowItems({ ledger: group.table }, { BatchGetItem: ['locks'], UpdateItem: ['locks'] }) : []),
    allowFiles(job, ['GetObject'], [FOLDERS.slots, RESULTS]),
    allowFiles(job, ['PutObject'], [FOLDERS.slots]),
    // Even with catchUp off, Open slot starts the slots that a change of buckets has left out.
    allow('states', ['StartExecution'], [arns.machine, arns.hooks.machine]),
    allow('states', ['DescribeExecution'], [arns.executions, arns.hooks.executions]),
    ...send(),
    // The relay has this role too.
    ...(requests
      ? [
          allow('sqs', ['ReceiveMessage', 'DeleteMessage', 'GetQueueAttributes'], [requests.queue.queueArn]),
          allow('lambda', ['InvokeFunction'], [requests.onDemand.functionArn]),
        ]
      : []),
  ]);
  attach(roles.job, [
    logs(),
    ...allowItems(job, {
      BatchGetItem: ['stores'],
      GetItem: ['stores', 'job', 'placements', 'cache', 'hooks', 'erased'],
      Query: ['stores', 'slots', 'storeExecutions', 'hooks'],
      PutItem: ['stores', 'storeExecutions', 'cache', 'hooks', 'erased'],
      UpdateItem: [
        'stores',
        'slots',
        'job',
        'placements',
        hasRateLimit(settings) && !settings.sharesRateLimit && 'rate',
      ],
      DeleteItem: ['stores', 'storeExecutions', 'hooks'],
    }),
    // A store may be erased by its label.
    allowIndex(job),
    allowFiles(job, ['GetObject'], [FOLDERS.slots, FOLDERS.cache, FOLDERS.surveys, RESULTS]),
    allowFiles(job, ['PutObject'], [FOLDERS.slots, FOLDERS.cache, FOLDERS.surveys, RESULTS]),
    // Erasing a store looks through the files of slots, surveys and the Map's results, and deletes its large cache entries.
    allow('s3', ['ListBucket'], [job.files.bucketArn]),
    allowFiles(job, ['DeleteObject'], [FOLDERS.cache]),
    ...(group
      ? allowItems(
          { ledger: group.table },
          { UpdateItem: ['locks', settings.sharesRateLimit === true && 'rate'] },
        )
      : []),
    ...(after ? readLeader(after) : []),
    // During a pause, Run stores asks whether its execution has been redriven.
    allow('states', ['DescribeExecution'], [arns.executions]),
    ...[...new Set(Object.values(secrets).map(secretOf))].flatMap(readSecret),
    ...(vpc ? [allow('ec2', VPC_ACTIONS, ['*'])] : []),
  ]);
}

/** In place of CDK's own grants, which cover the whole bucket and every version of each function. */
export function grantStateMachine(role: Role, job: JobParts): void {
  const { arns, control, select, run } = job;
  attach(role, [
    allow(
      'lambda',
      ['InvokeFunction'],
      [control, select, run].map(({ functionArn }) => functionArn),
    ),
    allowFiles(job, ['GetObject'], [FOLDERS.slots]),
    allowFiles(
      job,
      ['PutObject', 'GetObject', 'ListMultipartUploadParts', 'AbortMultipartUpload'],
      [RESULTS],
    ),
    allow('states', ['StartExecution'], [arns.machine]),
    allow('states', ['DescribeExecution', 'StopExecution'], [arns.executions, arns.children]),
    allow('states', ['RedriveExecution'], [arns.children]),
  ]);
}

/** Lets a leader start its follower. The ARN is built from the name, so that the leader's stack does not depend on the follower's. */
export function grantStartFollower({ roles }: JobParts, jobName: string): void {
  const policy = roles.control.node.findChild('Daywheel') as Policy;
  policy.addStatements(allow('states', ['StartExecution'], [statesArns(policy, { jobName }).machine]));
}

function readLeader(leader: NonNullable<StoreJobProps['after']>): PolicyStatement[] {
  return [
    ...allowItems(leader, {
      BatchGetItem: ['stores'],
      GetItem: ['stores', 'placements'],
      Query: ['stores', 'slots'],
    }),
    allowFiles(leader, ['GetObject'], [FOLDERS.slots]),
  ];
}

/** `secret.grantRead` would name the role in the key's policy: a cycle when the key is in another stack. */
function readSecret({ secretFullArn, secretArn, encryptionKey, env }: ISecret): PolicyStatement[] {
  const read = allow('secretsmanager', ['GetSecretValue'], [secretFullArn ?? `${secretArn}-??????`]);
  if (!encryptionKey) return [read];
  const decrypt = allow('kms', ['Decrypt'], [encryptionKey.keyArn]);
  decrypt.addCondition('StringEquals', { 'kms:ViaService': `secretsmanager.${env.region}.amazonaws.com` });
  return [read, decrypt];
}

/**
 * The policy is the role's child, so whatever depends on the role waits for it.
 * What the app grants goes to the role's default policy instead, where cdk-nag still checks it.
 */
function attach(role: Role, statements: PolicyStatement[]): void {
  acknowledge(new Policy(role, 'Daywheel', { statements, roles: [role] }), {
    IAM5:
      "Wildcards stand for names made at run time in the job's own folders and executions, " +
      'and for the network interfaces that Lambda creates in a VPC.',
  });
}
