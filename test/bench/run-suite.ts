/** The process in which one suite runs. It sends each row to its parent, and an error ends it with a code other than 0. */
import { promisify } from 'node:util';
import { SUITES } from './suite-list.ts';

async function runSuite(name: string, scale: number, chart: string | undefined): Promise<void> {
  const send = promisify(process.send!.bind(process));
  const benchmark = await SUITES[name].load();
  for await (const row of benchmark({ sized: (count) => Math.ceil(count * scale), chart })) await send(row);
  process.exit(0);
}

// The scratch folders are deleted on `exit`, which a signal's default would skip.
for (const event of ['SIGTERM', 'SIGINT', 'disconnect']) process.on(event, () => process.exit(1));

const [name, scale, chart] = process.argv.slice(2);
void runSuite(name, Number(scale), chart);
