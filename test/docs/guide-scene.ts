import { scene } from '../simulation/scene.ts';
import { deployedJob } from '../simulation/world/operator.ts';

/** A guide's job on the virtual clock, with one slot a day at midnight. Times are in January 2027, as in `04T09:00`. */
export function guideScene(job, stores, settings = {}) {
  const invocations = new Map();
  const made = scene({
    stores,
    settings,
    run(context, invocation) {
      invocations.set(context.storeId, invocation);
      return job.run(context);
    },
  });
  const { world, machine } = made;
  world.checkpointVersion = job.checkpointVersion;
  const timeOf = (text: string) => Date.parse(`2027-01-${text}Z`);
  const until = (text: string) => world.clock.run({ time: timeOf(text) });
  return {
    ...made,
    timeOf,
    until,
    sleep: (storeId: string, ms: number) => invocations.get(storeId).sleep(ms),
    midnight: async (day: string) => {
      await until(`${day}T00:00`);
      await machine.tick(timeOf(`${day}T00:00`));
    },
    /** `daywheel/client`, whose connection leads to the simulated job, whatever `local` says. */
    client() {
      const { connection, clock } = deployedJob(machine);
      let client;
      jest.isolateModules(() => {
        jest.doMock('../../client/aws/connection.ts', () => ({
          ...jest.requireActual('../../client/aws/connection.ts'),
          connector: () => async () => ({ ...connection, clock }),
        }));
        client = require('../../client/connect.ts');
      });
      return { connect: (name: string) => client.connect(name) };
    },
  };
}
