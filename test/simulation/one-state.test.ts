import { connector } from '../../client/aws/connection.ts';
import { connect } from '../../client/connect.ts';
import { storeHistory } from '../../client/views/history.ts';
import { history } from '../../ops/cli/verbs/history.ts';
import { STORE_ROUTES } from '../../ops/console/routes/stores.ts';
import { front } from '../../tasks/dispatch/front.ts';
import type { Cast } from './operator-desk.ts';
import { simulate } from './simulate.ts';
import { deployedJob } from './world/operator.ts';

jest.mock('../../client/aws/connection.ts', () => ({
  ...jest.requireActual('../../client/aws/connection.ts'),
  connector: jest.fn(),
}));

/** The four ways to ask how a store stands. None takes virtual time, so all see the same moment. */
function facesOf({ world, machine }: Cast) {
  const job = deployedJob(machine);
  const services = {
    ...world.direct,
    codeVersion: world.codeVersion,
    describeExecution: job.describeExecution,
  };
  const send = async ({ input }) => {
    const payload = JSON.stringify(await front(services as never, JSON.parse(input.Payload)));
    return { Payload: { transformToString: () => payload } };
  };
  const connection = { ...job.connection, clock: job.clock, lambda: { send } };
  jest.mocked(connector).mockReturnValue(async () => connection as never);
  const route = STORE_ROUTES.find(({ path }) => path.endsWith('/store'))!;
  const client = connect(job.name);
  return {
    store: (id: string) => client.store(id),
    history: (id: string) => storeHistory(job, id),
    async command(id: string) {
      const terminal = { result: jest.fn() };
      await history({ job: async () => job, options: { store: id, json: true }, terminal } as never);
      return terminal.result.mock.calls[0][0];
    },
    console: (id: string) =>
      route.answer({
        params: { job: job.name },
        jobs: { open: async () => job },
        fields: { text: () => id },
        reads: { get: (_key, read) => read() },
      } as never),
  };
}

test("the client, the command and the console's API give the same state for every store of a simulated history", async () => {
  const states = new Set<string>();
  const compare = async (cast: Cast) => {
    const faces = facesOf(cast);
    for (const id of cast.fleet.everyone()) {
      const answers = [];
      for (const [face, ask] of Object.entries(faces)) {
        const { state, cause, running, failedInARow, owes, progress } = JSON.parse(
          JSON.stringify(await ask(id)),
        );
        answers.push([face, { state, cause, running, failedInARow, owes, progress }]);
      }
      const [[, first]] = answers;
      expect(answers).toEqual(Object.keys(faces).map((face) => [face, first]));
      states.add(first.state);
    }
  };
  for (let seed = 1; seed <= 15; seed++) await simulate(seed, undefined, compare);
  expect([...states]).toEqual(expect.arrayContaining(['healthy', 'failing', 'unknown', 'notReached']));
  expect(states.size).toBeGreaterThan(5);
}, 120_000);
