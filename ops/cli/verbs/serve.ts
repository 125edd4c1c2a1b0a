import { once } from 'node:events';
import { findJobs } from '../../../client/aws/index.ts';
import { UsageError } from '../../../client/errors.ts';
import { callerOf } from '../caller.ts';
import type { LogView } from '../logs.ts';
import type { Session } from '../session.ts';

const RUNNING_LOG: LogView = { limit: Infinity, stacks: true, routine: false };

/** `daywheel dev`. */
export async function dev(session: Session): Promise<boolean> {
  if (session.options.profile ?? session.options.region) {
    throw new UsageError('dev runs the app locally, so it takes no --profile or --region.');
  }
  session.local = true;
  const { endpoint, region, credentials } = await session.runtime({
    schedules: true,
    watch: true,
    logs: RUNNING_LOG,
  });
  const jobs = (await findJobs(await session.connect())).map(({ name }) => name);
  session.terminal.result({ endpoint, region, credentials, jobs }, () => [
    `Running ${jobs.join(', ')} on schedule, and reloading on change. Ctrl-C ends it.`,
    'Commands with --local in this folder join it. For the AWS CLI or an SDK:',
    `  export AWS_ENDPOINT_URL=${endpoint} AWS_REGION=${region}`,
    `  export AWS_ACCESS_KEY_ID=${credentials.accessKeyId} AWS_SECRET_ACCESS_KEY=${credentials.secretAccessKey}`,
    'Older AWS CLIs ignore AWS_ENDPOINT_URL and would address AWS, so give the option too:',
    `  aws --endpoint-url ${endpoint} stepfunctions list-state-machines`,
  ]);
  return untilInterrupted(session);
}

/** `daywheel console`. */
export async function webConsole(session: Session): Promise<boolean> {
  const { port, open } = session.options;
  // A redrive that follows a fix must run the fixed code.
  const connection = await session.connect({ watch: true, logs: RUNNING_LOG });
  // Missing credentials are better told here than in a browser.
  await findJobs(connection);
  const { startConsole } = await import('../../console/server.ts');
  const server = await startConsole(connection, { port, open, user: await callerOf(connection) });
  session.terminal.result({ url: server.url }, () => [`The console is at ${server.url}`, 'Ctrl-C ends it.']);
  await untilInterrupted(session);
  await server.close();
  return true;
}

async function untilInterrupted(session: Session): Promise<boolean> {
  session.runsUntilInterrupted = true;
  await once(session.io.signal, 'abort');
  return true;
}
