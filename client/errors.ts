import { inspect } from 'node:util';
import type { ErrorInfo } from '../ledger/store/index.ts';
import { isRefusal } from '../workflows/job/index.ts';
import { readStoreId } from '../workflows/sources/index.ts';

/** The request itself is wrong: an unknown job, a bad time, a missing confirmation. The command exits with 2. */
export class UsageError extends Error {
  override readonly name = 'UsageError';
}

/** A sound request that cannot be carried out as things stand, as on a paused job. The command exits with 1. */
export class OperationError extends Error {
  override readonly name = 'OperationError';
}

/** @throws UsageError if the job gave this error to refuse a request, so that asking differently would mend it. */
export function throwIfRefusal(error: ErrorInfo | undefined): void {
  if (error && isRefusal(error)) throw new UsageError(error.message);
}

/** Refuses what can be no store's ID, and gives the ID as text. */
export function checkStoreId(given: unknown): string {
  const id = readStoreId(given, 'hash');
  if (typeof id !== 'string') {
    throw new UsageError(given === '' ? 'The store ID is empty. Give one.' : id.reason);
  }
  return id;
}

/** A period's ID as someone has typed it. JavaScript lets them give anything. */
export function checkPeriod(given: unknown): string {
  if (typeof given === 'string') return given.trim().toUpperCase();
  throw new UsageError(
    `period is ${inspect(given, { depth: 0 })}. Give a period's ID as text, such as '2027-01-02'.`,
  );
}

const BAD_CREDENTIALS =
  /^(ExpiredToken|UnrecognizedClient|InvalidSignature|InvalidClientTokenId|InvalidAccessKeyId|SignatureDoesNotMatch|TokenProviderError)/;
const UNREACHABLE =
  /^(ECONNREFUSED|ECONNRESET|ENOTFOUND|EAI_AGAIN|ETIMEDOUT|E(NET|HOST)UNREACH|TimeoutError)$/;

/** DynamoDB's `ValidationException` has no code of its own for this, and a function's error arrives as text. */
const INDEX_IS_BUILDING = /Cannot read from backfilling global secondary index/i;

/** Puts Daywheel's and the SDK's errors into words that name the remedy. `usage` says that asking differently would mend it. */
export function explain(error: unknown): { message: string; usage: boolean } {
  const { name = '', code = '', message = String(error) } = error as Partial<NodeJS.ErrnoException>;
  const reason = message.split('\n')[0]?.replace(/\.?\s*$/, '.');
  const failure = (text: string): ReturnType<typeof explain> => ({ message: text, usage: false });
  if (name === 'CredentialsProviderError') {
    return failure(`No AWS credentials: ${reason} Sign in, choose a profile with --profile, or use --local.`);
  }
  if (message === 'Region is missing') {
    return { message: 'No AWS Region is set. Give --region, set AWS_REGION, or use --local.', usage: true };
  }
  if (BAD_CREDENTIALS.test(name)) {
    return failure(`AWS refused the credentials: ${reason} Sign in again, or choose another --profile.`);
  }
  if (name.startsWith('AccessDenied')) {
    return failure(
      `A permission is missing: ${reason} The job's grantOperate gives all that is needed, and grantClient and grantErase what an app needs.`,
    );
  }
  if (INDEX_IS_BUILDING.test(message)) {
    return failure(
      "The ledger's index is still being built, as it is after the deploy that adds it. That takes minutes, or longer for a large table. Try again when DynamoDB shows the index as active.",
    );
  }
  if (UNREACHABLE.test(code) || UNREACHABLE.test(name)) {
    return failure(`The service cannot be reached: ${message || code}. Check the network and the Region.`);
  }
  return { message, usage: name === 'UsageError' || isRefusal(error) };
}

export type { ErrorInfo };
