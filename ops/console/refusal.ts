import { explain } from '../../client/errors.ts';
import { redact } from '../../workflows/secrets/index.ts';

/** A request that the console turns down, with the HTTP status that says why. */
export class Refusal extends Error {
  override readonly name = 'Refusal';

  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** What to tell someone about an error, with no secret in it. */
export function messageOf(error: unknown): string {
  return redact(explain(error).message);
}

export function statusOf(error: unknown): number {
  if (error instanceof Refusal) return error.status;
  if (explain(error).usage) return 400;
  return (error as Error).name === 'OperationError' ? 409 : 502;
}
