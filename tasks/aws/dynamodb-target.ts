import type { Credentials } from 'aws4';

/** Where DynamoDB is, and who is calling. */
export interface DynamoDbTarget {
  readonly endpoint: string;
  readonly region: string;
  readonly credentials: Credentials;
}

/** The Regions whose endpoints are `dynamodb.<region>.amazonaws.com`, and the SDK's variables that change them. */
const COMMERCIAL_REGION = /^(af|ap|ca|eu|il|me|mx|sa|us)-[a-z]+-\d+$/;
const ENDPOINT_SETTING = /^AWS_(ENDPOINT_URL(_DYNAMODB)?|USE_(FIPS|DUALSTACK)_ENDPOINT|CONFIG_FILE|PROFILE)$/;

/** Where a Lambda with these variables finds DynamoDB. Undefined if it takes the SDK's rules to say. */
export function usualTarget(env: Record<string, string | undefined>): DynamoDbTarget | undefined {
  const { AWS_REGION: region = '', AWS_ACCESS_KEY_ID: accessKeyId } = env;
  const isUsual =
    COMMERCIAL_REGION.test(region) && !Object.keys(env).some((name) => ENDPOINT_SETTING.test(name));
  if (!isUsual || !accessKeyId) return undefined;
  return {
    region,
    endpoint: `https://dynamodb.${region}.amazonaws.com`,
    credentials: {
      accessKeyId,
      secretAccessKey: env.AWS_SECRET_ACCESS_KEY,
      sessionToken: env.AWS_SESSION_TOKEN,
    },
  };
}
