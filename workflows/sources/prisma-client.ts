// Prisma has no public way to ask a client for its database, its adapter or a field's native type.
// This is the only file that reads its private members, and each of them may be missing.

/** The part of a Prisma client that the SQL form calls, so that any version and any schema fit. */
export interface RawQueryClient {
  $queryRawUnsafe(query: string, ...values: unknown[]): PromiseLike<unknown>;
}

interface ClientMembers extends RawQueryClient {
  $transaction?(queries: PromiseLike<unknown>[], limits: object): Promise<unknown[]>;
  readonly _activeProvider?: string;
  readonly _engineConfig?: {
    readonly inlineSchema?: string;
    readonly adapter?: { readonly options?: { readonly schema?: string } };
  };
}

/** The `provider` of the schema's `datasource`, such as `postgresql` or `sqlite`. */
export function providerOf(client: ClientMembers): string | undefined {
  return textOr(client._activeProvider)?.replace(/^postgres$/, 'postgresql');
}

/** The client's driver adapter. A client that connects through Prisma's own engine has none. */
export function adapterOf(client: ClientMembers): { readonly schema: string | undefined } | undefined {
  const adapter = client._engineConfig?.adapter;
  return adapter ? { schema: textOr(adapter.options?.schema) } : undefined;
}

/** The text of the client's `schema.prisma`, which alone has the fields' native types. */
export function schemaTextOf(client: ClientMembers): string {
  return textOr(client._engineConfig?.inlineSchema) ?? '';
}

/** A deep mock of the client has a function for every member. */
function textOr(member: unknown): string | undefined {
  return typeof member === 'string' ? member : undefined;
}

/** Prisma would end a transaction after five seconds. The Lambda's own timeout is limit enough. */
const TRANSACTION_LIMITS = { maxWait: 60_000, timeout: 900_000 };

/** Runs a query with one of PostgreSQL's settings changed for it alone. */
export async function withSetting<Result>(
  client: ClientMembers,
  [name, value]: readonly [string, string],
  query: PromiseLike<Result>,
): Promise<Result> {
  // A client that is already inside a transaction cannot open another.
  if (!client.$transaction) return query;
  const setting = client.$queryRawUnsafe('SELECT set_config($1, $2, true)', name, value);
  return (await client.$transaction([setting, query], TRANSACTION_LIMITS))[1] as Result;
}
