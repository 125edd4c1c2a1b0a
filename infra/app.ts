/** The CDK app that `cdk.json` runs: the two examples, each in a stack of its own. */
import { App, Duration, Stack } from 'aws-cdk-lib';
import { Secret } from 'aws-cdk-lib/aws-secretsmanager';
import { JobGroup, StoreJob } from 'daywheel/cdk';

const app = new App();

const stack = new Stack(app, 'DaywheelExample');
const shopify = Secret.fromSecretNameV2(stack, 'Shopify', 'sync-products/shopify');
const DATABASE_URL = Secret.fromSecretNameV2(stack, 'Database', 'sync-products/database');
// The jobs mostly wait, so a few Lambdas, with two database connections each, serve many stores.
const load = { concurrency: 4, parallelism: 5 };
// A run on demand could otherwise write a store's products while the summary counts them.
const group = new JobGroup(stack, 'Catalog');

const sync = new StoreJob(stack, 'SyncProducts', {
  jobName: 'sync-products',
  entry: 'example/sync-products.ts',
  at: '00:00-06:00',
  buckets: 24,
  onDemand: { debounce: Duration.seconds(2) },
  // New code runs a few stores first, and halts if too many of them fail.
  canary: true,
  group,
  ...load,
  secrets: {
    DATABASE_URL,
    SHOPIFY_CLIENT_ID: { secret: shopify, field: 'clientId' },
    SHOPIFY_CLIENT_SECRET: { secret: shopify, field: 'clientSecret' },
  },
});

new StoreJob(stack, 'SummarizeCatalog', {
  jobName: 'summarize-catalog',
  entry: 'example/summarize-catalog.ts',
  after: sync,
  group,
  storesPerTask: 50,
  ...load,
  secrets: { DATABASE_URL },
});

new StoreJob(stack, 'SendDigest', {
  jobName: 'send-digest',
  entry: 'example/send-digest.ts',
  at: '08:00',
  maxLateness: Duration.hours(3),
  ...load,
  secrets: { DATABASE_URL },
});

const billing = new Stack(app, 'DaywheelBillingExample');
const payments = Secret.fromSecretNameV2(billing, 'Payments', 'billing/payments');
const accounts = Secret.fromSecretNameV2(billing, 'Database', 'billing/database');

new StoreJob(billing, 'BillUsage', {
  jobName: 'bill-usage',
  entry: 'example/billing/bill-usage.ts',
  secrets: {
    DATABASE_URL: accounts,
    PAYMENTS_URL: { secret: payments, field: 'url' },
    PAYMENTS_KEY: { secret: payments, field: 'key' },
  },
});

new StoreJob(billing, 'WriteStatements', {
  jobName: 'write-statements',
  entry: 'example/billing/write-statements.ts',
  every: 'month',
  secrets: { DATABASE_URL: accounts },
});
