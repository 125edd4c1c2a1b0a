import { Duration, RemovalPolicy, Stack, type CfnResource } from 'aws-cdk-lib';
import { AttributeType, BillingMode, ProjectionType, Table } from 'aws-cdk-lib/aws-dynamodb';
import { LogGroup, RetentionDays } from 'aws-cdk-lib/aws-logs';
import { BlockPublicAccess, Bucket, BucketEncryption } from 'aws-cdk-lib/aws-s3';
import type { Construct } from 'constructs';
import { INDEX } from '../ledger/table/keys.ts';
import { FOLDERS } from '../tasks/for-infra.ts';
import { RESULTS_PREFIX, type Settings } from '../workflows/job/index.ts';
import { DAY } from '../workflows/schedule/index.ts';
import { acknowledge } from './nag.ts';

/** What a job stores. */
export interface Storage {
  readonly ledger: Table;
  readonly files: Bucket;
}

/** Step Functions redrives an execution for 14 days, and a redriven Map reads its own results. */
const RESULTS_DAYS = 16;

export function createLedger(scope: Construct, removalPolicy: RemovalPolicy): Table {
  const ledger = new Table(scope, 'Ledger', {
    partitionKey: { name: 'pk', type: AttributeType.STRING },
    sortKey: { name: 'sk', type: AttributeType.STRING },
    billingMode: BillingMode.PAY_PER_REQUEST,
    timeToLiveAttribute: 'ttl',
    pointInTimeRecoverySpecification: { pointInTimeRecoveryEnabled: true },
    removalPolicy,
  });
  // CloudFormation adds at most one index to a table in a deploy, so all look-ups share this one.
  ledger.addGlobalSecondaryIndex({
    indexName: INDEX.name,
    partitionKey: { name: INDEX.partitionKey, type: AttributeType.STRING },
    sortKey: { name: INDEX.sortKey, type: AttributeType.STRING },
    projectionType: ProjectionType.KEYS_ONLY,
  });
  return ledger;
}

export function createFiles(
  scope: Construct,
  { retention, every }: Settings,
  removalPolicy: RemovalPolicy,
): Bucket {
  const files = new Bucket(scope, 'Files', {
    blockPublicAccess: BlockPublicAccess.BLOCK_ALL,
    encryption: BucketEncryption.S3_MANAGED,
    enforceSSL: true,
    lifecycleRules: [
      // A roster must last as long as its slot can be redriven.
      {
        expiration: Duration.days(Math.ceil((retention + every) / DAY)),
        abortIncompleteMultipartUploadAfter: Duration.days(1),
      },
      { prefix: `${RESULTS_PREFIX}/`, expiration: Duration.days(RESULTS_DAYS) },
      { prefix: FOLDERS.surveys, expiration: Duration.days(1) },
    ],
    removalPolicy,
    // CloudFormation cannot delete a bucket that holds anything.
    autoDeleteObjects: removalPolicy === RemovalPolicy.DESTROY,
  });
  if (removalPolicy === RemovalPolicy.DESTROY) ownEmptierLogs(Stack.of(scope));
  acknowledge(files, {
    S1: 'The bucket holds working files that expire. Access logs would need a second bucket for each job.',
  });
  return files;
}

/**
 * CDK empties a stack's buckets with a Lambda that has no log group in the template.
 * Lambda would make one for it, which would outlast the stack and never expire.
 */
function ownEmptierLogs(stack: Stack): void {
  const provider = stack.node.tryFindChild('Custom::S3AutoDeleteObjectsCustomResourceProvider');
  if (!provider || provider.node.tryFindChild('Logs')) return;
  const logs = new LogGroup(provider, 'Logs', {
    retention: RetentionDays.ONE_WEEK,
    removalPolicy: RemovalPolicy.DESTROY,
  });
  (provider.node.findChild('Handler') as CfnResource).addPropertyOverride('LoggingConfig', {
    LogGroup: logs.logGroupName,
  });
}
