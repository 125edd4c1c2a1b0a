import { userInfo } from 'node:os';
import type { Connection } from '../../client/aws/index.ts';
import { SECOND } from '../../workflows/schedule/index.ts';

/** Who runs the command, for the record of actions: the ARN of the AWS credentials, or else the login name. */
export async function callerOf(connection: Connection): Promise<string> {
  if (connection.local) return loginName();
  const { GetCallerIdentityCommand, STSClient } = await import('@aws-sdk/client-sts');
  try {
    const { Arn } = await new STSClient(connection.configure(5 * SECOND)).send(
      new GetCallerIdentityCommand(),
    );
    return Arn!;
  } catch {
    // Nothing else needs STS, and its being out of reach must not keep someone from stopping a job.
    return `${loginName()} (ARN unknown)`;
  }
}

function loginName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under a user ID that has no name.
    return `user ${process.getuid?.()}`;
  }
}
