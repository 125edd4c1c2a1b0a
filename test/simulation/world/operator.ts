import { SFNClient } from '@aws-sdk/client-sfn';
import type { DeployedJob } from '../../../client/aws/deployed-job.ts';
import { sfnExecutions } from '../../../tasks/shared/executions.ts';
import { awsError } from './expressions.ts';
import type { Machine } from './machine.ts';
import type { World } from './world.ts';

/** The simulated job as `client/` sees it. Its calls take no time, but its waits are on the virtual clock. */
export function deployedJob({ world, stateMachineArn }: Machine, skew = 0): DeployedJob {
  const { direct, clock } = world;
  const lambdaClient = (name: 'select' | 'front') => ({
    async send({ input }) {
      if (world.isFull(name)) throw awsError('TooManyRequestsException', 'Rate Exceeded.');
      const { payload, failed } = await world.launch(name, JSON.parse(input.Payload)).reply;
      return {
        Payload: { transformToString: () => payload },
        FunctionError: failed ? 'Unhandled' : undefined,
      };
    },
  });
  return {
    ...direct,
    name: world.settings.jobName,
    stateMachineArn,
    codeVersion: world.codeVersion,
    followers: world.followers,
    describeExecution: sfnExecutions(sfnClient(world)).describeExecution,
    clock: { ...direct.clock, now: () => clock.now() + skew, sleep: (ms) => clock.sleep(Math.max(ms, 1000)) },
    connection: {
      local: true,
      sfn: sfnClient(world),
      invoker: lambdaClient('select'),
      lambda: lambdaClient('front'),
    },
  } as unknown as DeployedJob;
}

/**
 * A client whose commands go straight to the simulated service. The SDK's own reads files on its first call, and
 * virtual time would pass meanwhile.
 */
function sfnClient(world: World): SFNClient {
  const send = async ({ constructor, input, middlewareStack }) => {
    const answer = async () => ({
      output: withDates(await world.states(constructor.name.replace(/Command$/, ''), withoutGaps(input))),
      response: { headers: { date: new Date(world.clock.now()).toUTCString() } },
    });
    return (await middlewareStack.resolve(answer, {})({ input })).output;
  };
  return Object.assign(Object.create(SFNClient.prototype), { send });
}

const withoutGaps = (input: object) =>
  Object.fromEntries(Object.entries(input).filter(([, value]) => value !== undefined));

/** The service gives times in seconds, and the SDK as dates. They stand in a reply, or in the items of its lists. */
function withDates(reply: object) {
  const copy = { ...reply };
  for (const [key, value] of Object.entries(copy)) {
    if (Array.isArray(value)) copy[key] = value.map(withDates);
    else if (typeof value === 'number' && /Date$|^timestamp$/.test(key)) {
      copy[key] = new Date(Math.round(value * 1000));
    }
  }
  return copy;
}
