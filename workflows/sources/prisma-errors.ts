import { WorkflowError } from '../job/workflow-errors.ts';
import { isObject, showValue } from './store-id.ts';

/** What Prisma's errors may carry. A driver adapter's own error is under `meta`. */
interface PrismaError {
  readonly name?: string;
  readonly message?: string;
  readonly code?: unknown;
  readonly errorCode?: unknown;
  readonly meta?: {
    readonly code?: unknown;
    readonly driverAdapterError?: {
      readonly cause?: {
        readonly originalCode?: string;
        readonly originalMessage?: string;
        readonly cause?: unknown;
      };
    };
  };
}

/** Prisma's codes for a wrong password, database and right to connect, and then PostgreSQL's. */
const WRONG_LOGIN = ['P1000', 'P1003', 'P1010', '28P01', '3D000', '28000'];

/** MariaDB's adapter reports a timeout of its pool, and has the server's code only in the text of the cause. */
const WRONG_MYSQL_LOGIN = /\bno: (1044|1045|1049|1698),/;

/** Prisma's codes for a missing table and column, then MySQL's for a missing privilege. */
const WRONG_QUERY = ['P2021', 'P2022', '1142', '1143'];

/** SQLSTATE class 42 is a wrong name, wrong syntax or a missing privilege. libSQL has no code for a wrong name. */
const WRONG_QUERY_TEXT = /Code: `42[0-9A-Z]{3}`|SQLITE_ERROR: no such (table|column)/;

/** Prisma's codes for a value that the column's type cannot hold, and PostgreSQL's. */
const WRONG_VALUE = ['P2007', 'P2020', 'P2023', '22003', '22021', '22P02'];

/** The sources whose login the database has accepted in this process, and not refused since. */
const accepted = new WeakSet<object>();

/** Runs a source's queries. A wrong database, user or password fails the execution with no retry. */
export async function withLogin(source: object, read: () => Promise<void>): Promise<void> {
  try {
    await read();
    accepted.add(source);
  } catch (error) {
    // A password that worked has probably been rotated. That gets one retry, before which the secrets are read again.
    if (!isWrongLogin(error) || accepted.delete(source)) throw error;
    throw new WorkflowError(
      'InvalidJob',
      `The database refused the job's connection. Check the database, user and password in its URL. ${causeOf(error)}`,
    );
  }
}

/** Whether the database turned down the URL's database, user or password. */
function isWrongLogin(error: unknown): boolean {
  if (!read(error).name?.startsWith('PrismaClient')) return false;
  return hasCode(error, WRONG_LOGIN) || WRONG_MYSQL_LOGIN.test(causeOf(error));
}

/** Whether the query names something that does not exist or may not be read. Waiting mends none of that. */
export function isWrongQuery(error: unknown): boolean {
  const { name, message = '' } = read(error);
  return (
    name === 'PrismaClientValidationError' || hasCode(error, WRONG_QUERY) || WRONG_QUERY_TEXT.test(message)
  );
}

/** Whether a filter had a value that its column cannot hold, such as a domain in place of a UUID. */
export function isWrongValue(error: unknown): boolean {
  return hasCode(error, WRONG_VALUE);
}

/** The database's own words if there are any, and never the source code and arguments that Prisma puts first. */
export function causeOf(error: unknown): string {
  const { message = '', meta } = read(error);
  const { cause, originalMessage } = meta?.driverAdapterError?.cause ?? {};
  if (typeof cause === 'string') return cause.split('\n')[0]!;
  return originalMessage ?? message.trim().split('\n').at(-1)!;
}

/** Fails the execution at once, with no retry. */
export function refuse(message: string): never {
  throw new WorkflowError('InvalidJob', `prismaStores: ${message}`);
}

/** The compiler misses a misspelt option in JavaScript, and all rows would silently be selected. */
export function checkOptions(options: object, known: readonly string[]): void {
  const unknown = Object.keys(options).find((option) => !known.includes(option));
  if (unknown) refuse(`${unknown} is not an option. Use any of ${known.join(', ')}.`);
}

/**
 * Rows that share an ID are one store. Whoever names the ID may mean just that, as with a table of sessions.
 * But where `id` is only the default, it may be half of a compound key, and a store would silently never run.
 * @param example How this form of `prismaStores` makes an ID of two columns.
 */
export function refuseSharedId(table: string, id: unknown, example: string): never {
  return refuse(
    `several rows of ${table} have the id ${showValue(id)}, and only one of them would run. Give an id that is ` +
      `unique, as in id: ${example}. If those rows are one store, say so with id: 'id'.`,
  );
}

function hasCode(error: unknown, codes: readonly string[]): boolean {
  const { code, errorCode, meta } = read(error);
  const given = [code, errorCode, meta?.code, meta?.driverAdapterError?.cause?.originalCode];
  return codes.some((each) => given.includes(each));
}

function read(error: unknown): PrismaError {
  return isObject(error) ? error : {};
}
