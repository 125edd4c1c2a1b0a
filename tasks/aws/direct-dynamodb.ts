import http, { type RequestOptions } from 'node:http';
import https from 'node:https';
import aws4 from 'aws4';
import { backOff, type Clock } from '../clock.ts';
import { MAX_ATTEMPTS } from './client-config.ts';
import type { DynamoDbTarget } from './dynamodb-target.ts';
import { fromWire, refusalOf, toWire, type DynamoDb } from './dynamodb.ts';

interface Reply {
  readonly status: number | undefined;
  readonly text: string;
}

/** DynamoDB's ways of saying "not so fast". */
const THROTTLED =
  /^((ProvisionedThroughputExceeded|Throttling|LimitExceeded)Exception|RequestLimitExceeded)$/;

/** As in the SDK. A Lambda has 1,024 file descriptors in all. */
const MAX_SOCKETS = 50;

/** A connection that was idle for longer, as in a frozen Lambda, may have been dropped without a word. */
const MAX_IDLE = 30_000;

/** The longest wait before the second attempt. It doubles after each. */
const FIRST_BACKOFF = { throttled: 500, failed: 100 };

/**
 * Calls DynamoDB without the SDK's client, which would nearly double a task's loading time and add to each store's CPU.
 * @param timeout For each attempt, from waiting for a connection to the reply's last byte.
 */
export function directDynamoDb(target: DynamoDbTarget, timeout: number, clock: Clock): DynamoDb {
  const { protocol, hostname, port, pathname: path } = new URL(target.endpoint);
  const transport = protocol === 'http:' ? http : https;
  const agent = new transport.Agent({ keepAlive: true, maxSockets: MAX_SOCKETS, timeout: MAX_IDLE });
  const { region, credentials } = target;

  return async (operation, request) => {
    const body = toWire(request);
    const headers = {
      'Content-Type': 'application/x-amz-json-1.0',
      'X-Amz-Target': `DynamoDB_20120810.${operation}`,
    };
    for (let attempt = 1; ; attempt++) {
      try {
        const signed = aws4.sign(
          { service: 'dynamodb', region, hostname, port, path, headers, body, agent },
          credentials,
        );
        return readReply(await post(transport, signed, body, timeout));
      } catch (error) {
        // Without a status, no whole reply came. A request that waited in a frozen Lambda has an old signature.
        const { name, message, status = 500 } = error as Error & Partial<Reply>;
        const throttled = status === 429 || THROTTLED.test(name);
        const passing = throttled || status >= 500 || message.startsWith('Signature expired');
        if (!passing || attempt === MAX_ATTEMPTS) throw error;
        await backOff(clock, FIRST_BACKOFF[throttled ? 'throttled' : 'failed'], attempt);
      }
    }
  };
}

function post(
  transport: typeof http | typeof https,
  options: RequestOptions,
  body: string,
  timeout: number,
): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const fail = (error: Error): void => {
      clearTimeout(timer);
      request.destroy();
      reject(error);
    };
    const request = transport.request(options, (response) => {
      let text = '';
      response.setEncoding('utf8').on('error', fail);
      response.on('data', (chunk: string) => (text += chunk));
      response.on('end', () => {
        clearTimeout(timer);
        resolve({ status: response.statusCode, text });
      });
    });
    const timer = setTimeout(() => {
      fail(
        Object.assign(new Error(`DynamoDB did not answer within ${timeout} ms.`), { name: 'TimeoutError' }),
      );
    }, timeout);
    request.on('error', fail).end(body);
  });
}

function readReply({ status, text }: Reply): object {
  if (status === 200) return fromWire(text);
  let error = new Error(`DynamoDB answered with the HTTP status ${status}.`);
  try {
    error = refusalOf({ Message: error.message, ...fromWire(text) });
  } catch {
    // What stands in front of DynamoDB may answer in HTML.
  }
  throw Object.assign(error, { status });
}
