/** The embedded runtime's address, and the key that tells it who is calling. */
export interface LocalTarget {
  readonly endpoint: string;
  readonly region: string;
  readonly credentials: { readonly accessKeyId: string; readonly secretAccessKey: string };
}

/** Options that every one of Daywheel's SDK clients takes. */
export interface ClientConfig extends Partial<LocalTarget> {
  readonly maxAttempts: number;
  readonly forcePathStyle: boolean;
  readonly requestHandler: {
    readonly connectionTimeout: number;
    readonly requestTimeout: number;
    readonly socketTimeout: number;
    readonly throwOnRequestTimeout: true;
  };
}

/** Of one request, the first included. */
const MAX_ATTEMPTS = 6;

/** Whatever the user's AWS settings say, the embedded runtime is the only address that is contacted. */
const NO_OTHER_ENDPOINT = {
  defaultsMode: 'standard',
  useFipsEndpoint: false,
  useDualstackEndpoint: false,
} as const;

/** The SDK waits for ever by default, and `requestTimeout` alone only logs a warning. */
export function clientConfig(requestTimeout: number, local?: LocalTarget): ClientConfig {
  return {
    ...(local && {
      ...NO_OTHER_ENDPOINT,
      endpoint: local.endpoint,
      region: local.region,
      credentials: local.credentials,
    }),
    forcePathStyle: local !== undefined,
    maxAttempts: MAX_ATTEMPTS,
    requestHandler: {
      connectionTimeout: Math.min(requestTimeout, 10_000),
      requestTimeout,
      // The request timeout ends with the headers; this one covers a body that stalls.
      socketTimeout: requestTimeout,
      throwOnRequestTimeout: true,
    },
  };
}
