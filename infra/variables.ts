import { Stack, Token, Tokenization } from 'aws-cdk-lib';
import type { ISecret } from 'aws-cdk-lib/aws-secretsmanager';
import type { Construct } from 'constructs';
import { ENV } from '../tasks/for-infra.ts';
import { hasPassword } from '../workflows/secrets/index.ts';
import { isRecord, refuse } from './checks.ts';
import { lengthOfVersion } from './code-version.ts';
import type { JobSecret, StoreJobProps } from './props.ts';

const MAX_BYTES = 4096;

/** What a value that is known only at deploy time is counted as: about the length of an ARN or a host name. */
const TOKEN_BYTES = 100;

/** Lambda sets these itself, and refuses a function that names them. */
const LAMBDAS_OWN =
  /^(AWS_(ACCESS_KEY(_ID)?|SECRET_ACCESS_KEY|SESSION_TOKEN|(DEFAULT_)?REGION|EXECUTION_ENV)|AWS_LAMBDA_(FUNCTION_(NAME|MEMORY_SIZE|VERSION)|INITIALIZATION_TYPE|LOG_(GROUP|STREAM)_NAME|RUNTIME_API)|LAMBDA_(TASK_ROOT|RUNTIME_DIR))$/;

export function secretOf(value: JobSecret): ISecret {
  return 'secret' in value ? value.secret : value;
}

/** The variables of the functions that hold the job's code. A secret appears by its address, never its value. */
export function userEnvironment(scope: Construct, props: StoreJobProps): Record<string, string> {
  const { environment, secrets = {}, bundling, vpc } = props;
  const references = Object.entries(secrets).map(([name, value]) => [
    ENV.secretPrefix + name,
    secretId(scope, secretOf(value)) + ('field' in value ? `#${value.field}` : ''),
  ]);
  const nodeOptions = [environment?.NODE_OPTIONS, bundling?.sourceMap && '--enable-source-maps'].filter(
    Boolean,
  );
  const mayReachRds = vpc !== undefined || references.length > 0;
  return {
    // Lambda's Node trusts RDS's certificates only when it is told to.
    ...(mayReachRds && { NODE_EXTRA_CA_CERTS: '/var/runtime/ca-cert.pem' }),
    ...environment,
    ...(nodeOptions.length > 0 && { NODE_OPTIONS: nodeOptions.join(' ') }),
    ...Object.fromEntries(references),
  };
}

/** Secrets Manager may miss a partial ARN whose name ends like a full one, such as `app-secret`. A name is exact. */
function secretId(scope: Construct, secret: ISecret): string {
  const { account, region } = Stack.of(scope);
  const isNear = secret.env.account === account && secret.env.region === region;
  return secret.secretFullArn ?? (isNear ? secret.secretName : secret.secretArn);
}

/** Lambda would refuse the function only in mid-deploy. It measures the variables as JSON. */
export function checkSize(variables: Record<string, string>): Record<string, string> {
  const sizes = Object.entries(variables).map(([name, value]) => {
    const tokenBytes = name === ENV.codeVersion ? lengthOfVersion(value) : TOKEN_BYTES;
    const sample = Tokenization.reverseString(value)
      .mapTokens({ mapToken: () => 'x'.repeat(tokenBytes) })
      .join({ join: (left: string, right: string) => left + right }) as string | undefined;
    return { name, bytes: Buffer.byteLength(JSON.stringify({ [name]: sample ?? '' })) - 1 };
  });
  const total = sizes.reduce((sum, { bytes }) => sum + bytes, 1);
  if (total <= MAX_BYTES) return variables;
  const [largest] = sizes.filter(({ name }) => name !== ENV.settings).toSorted((a, b) => b.bytes - a.bytes);
  throw new Error(
    `environment and secrets come to about ${total} bytes with Daywheel's own variables, and Lambda allows ${MAX_BYTES}. ` +
      `The largest is ${largest?.name}, at ${largest?.bytes}. Move long values to secrets, or into the job's code.`,
  );
}

export function checkVariables({ environment = {}, secrets = {} }: StoreJobProps): void {
  // The values are not shown: they may be the secrets themselves.
  for (const [prop, value] of Object.entries({ environment, secrets })) {
    if (!isRecord(value)) throw new Error(`${prop} is not an object. Give one with a key for each variable.`);
  }
  for (const name of [...Object.keys(environment), ...Object.keys(secrets)]) checkName(name);
  for (const [name, value] of Object.entries(environment)) {
    if (Object.hasOwn(secrets, name)) {
      refuse('A variable', name, 'It is in both environment and secrets, so remove one.');
    }
    if (typeof value !== 'string') refuse(`environment.${name}`, value, 'Give a string, or leave it out.');
    if (!Token.isUnresolved(value) && hasPassword(value)) {
      throw new Error(
        `environment.${name} holds a password, which anyone who can read the template would see. Move it to secrets.`,
      );
    }
  }
  for (const [name, value] of Object.entries(secrets)) {
    if (!isRecord(value) || typeof secretOf(value)?.secretArn !== 'string') {
      throw new Error(
        `secrets.${name} is not a secret of Secrets Manager. Pass one, such as Secret.fromSecretNameV2(...).`,
      );
    }
    if ('secret' in value && (typeof value.field !== 'string' || value.field === '')) {
      refuse(`secrets.${name}.field`, value.field, 'Name a field of its JSON, or pass the secret alone.');
    }
  }
}

function checkName(name: string): void {
  const no = (remedy: string): never => refuse('A variable', name, remedy);
  if (!/^[a-z]\w+$/i.test(name)) no('Use two or more letters, digits and _, starting with a letter.');
  if (name.startsWith('DAYWHEEL_')) no("That prefix is Daywheel's own, so rename it.");
  if (LAMBDAS_OWN.test(name)) no('Lambda sets that one itself, so rename or remove it.');
  if (name === 'POWERTOOLS_IDEMPOTENCY_DISABLED') no('It would let once repeat a step, so remove it.');
}
