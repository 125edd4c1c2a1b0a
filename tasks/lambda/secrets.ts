import {
  GetSecretValueCommand,
  SecretsManagerClient,
  SecretsManagerServiceException,
} from '@aws-sdk/client-secrets-manager';
import { WorkflowError } from '../../workflows/job/index.ts';
import type { ClientConfig } from '../shared/client-config.ts';
import { ENV } from '../shared/environment.ts';
import { parseObject } from '../shared/files.ts';

const REFUSED = 'Check that it exists, and that the job may use its KMS key. Secrets Manager said';
const UNREACHED =
  'In a VPC, the subnets need a NAT gateway or an endpoint for Secrets Manager. The call ended with';

/** The current values of the job's secrets, by environment variable. */
export async function fetchSecrets(
  config: ClientConfig,
  names: readonly string[],
): Promise<Map<string, string>> {
  // Each secret is read once, so that its fields cannot come from either side of a rotation.
  const texts = new Map<string, Promise<string>>();
  const fetch = async (name: string): Promise<[string, string]> => {
    const [id = '', ...field] = (process.env[ENV.secretPrefix + name] ?? '').split('#');
    if (!texts.has(id)) texts.set(id, readSecret(config, name, id));
    const text = await texts.get(id)!;
    return [name, field.length > 0 ? fieldOf(name, text, field.join('#')) : (databaseUrl(text) ?? text)];
  };
  return new Map(await Promise.all(names.map(fetch)));
}

async function readSecret(config: ClientConfig, name: string, id: string): Promise<string> {
  // A secret is served only in its own Region.
  const region = /^arn:[^:]+:secretsmanager:([^:]+):/.exec(id)?.[1];
  const client = new SecretsManagerClient({ ...config, ...(region && { region }) });
  const { SecretString: text } = await client
    .send(new GetSecretValueCommand({ SecretId: id }))
    .catch((cause: unknown) => {
      const remedy = cause instanceof SecretsManagerServiceException ? REFUSED : UNREACHED;
      throw new Error(`The secret for ${name}, ${id}, could not be read. ${remedy}`, { cause });
    })
    .finally(() => client.destroy());
  return text ?? refuse(name, 'is binary. Store it as text.');
}

function fieldOf(name: string, text: string, field: string): string {
  const value = parseObject<Record<string, unknown>>(text)?.[field];
  if (typeof value === 'string' || typeof value === 'number') return String(value);
  return refuse(name, `has no JSON field "${field}" with text in it. Correct field, or leave it out.`);
}

/** RDS keeps a database's credentials as JSON, and Prisma wants a URL. */
function databaseUrl(text: string): string | undefined {
  const fields = parseObject<Record<string, string>>(text) ?? {};
  const { engine, host, port = '5432', username, password, dbname = 'postgres' } = fields;
  if (!/postgres/.test(engine ?? '') || !host || !username || !password) return undefined;
  const [user, pass, database] = [username, password, dbname].map(encodeURIComponent);
  // RDS refuses connections without TLS by default.
  return `postgresql://${user}:${pass}@${host}:${port}/${database}?sslmode=verify-full`;
}

function refuse(name: string, problem: string): never {
  throw new WorkflowError('InvalidJob', `The secret for ${name} ${problem}`);
}
