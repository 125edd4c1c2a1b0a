import { InvokeCommand } from '@aws-sdk/client-lambda';
import type { FrontAction, FrontAnswer, FrontInput } from '../../tasks/for-client.ts';
import { frontFunctionName } from '../../workflows/job/index.ts';
import { throwIfRefusal, UsageError } from '../errors.ts';
import type { NamedJob } from './deployed-job.ts';
import { answerIn, FunctionFailed } from './invoke.ts';

/**
 * Makes one call of the job's front function. Its actions are safe to repeat, so the SDK may try again.
 * @param purpose Ends the sentence "The job could not ...".
 */
export async function askFront<Action extends FrontAction>(
  { name, connection }: NamedJob,
  action: Action,
  input: FrontInput<Action>,
  purpose: string,
): Promise<FrontAnswer<Action>> {
  const FunctionName = frontFunctionName(name);
  try {
    const command = new InvokeCommand({ FunctionName, Payload: JSON.stringify({ ...input, action }) });
    return answerIn(await connection.lambda.send(command), purpose);
  } catch (cause) {
    if (cause instanceof FunctionFailed) throwIfRefusal(cause.error);
    if (!isMissing(cause)) throw cause;
    throw new UsageError(
      `There is no job ${JSON.stringify(name)} in ${await connection.place()}, or it has no function ${FunctionName} yet. ` +
        "Check the name and its letter case, and after an upgrade deploy the job's stack before the app.",
      { cause },
    );
  }
}

/** Whether Lambda has no function of the name that was called. */
export function isMissing(error: unknown): boolean {
  return (error as Error).name === 'ResourceNotFoundException';
}
