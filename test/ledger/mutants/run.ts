import { resolve } from 'node:path';
import { runCLI } from 'jest';
import base from '../../../jest.config.js';
import { MUTANTS, type Mutant } from './mutants.ts';

const rootDir = resolve(__dirname, '../../..');

/** A Jest project that runs one test file, with one source file edited as it is loaded. */
function projectOf(suite: string, [, file, from, to]: Mutant) {
  const project = { ...base, rootDir, testMatch: [`**/${suite}.test.ts`] };
  const [[, swc]] = Object.values(base.transform);
  const edit = [resolve(__dirname, 'transform.js'), { from, to, swc }];
  return { ...project, transform: { [`/${file}$`]: edit, ...base.transform } };
}

/** Each failed test's title, and any broken promises. A file that does not load proves nothing, so it is an error. */
async function failuresOf(project: object, testNamePattern: string) {
  // Jest's cleanup wraps Node's globals again in each run, until the stack overflows.
  const config = JSON.stringify({
    ...project,
    reporters: [],
    testEnvironmentOptions: { globalsCleanup: 'off' },
  });
  const { results } = await runCLI({ _: [], $0: '', config, testNamePattern, runInBand: true }, [rootDir]);
  const [file] = results.testResults;
  if (results.numPassedTests + results.numFailedTests === 0) {
    throw new Error(file?.failureMessage ?? 'No test ran.');
  }
  return file.testResults.flatMap(({ status, title, failureMessages }) =>
    status === 'failed'
      ? [title, ...(failureMessages.join().match(/Promise \d+: .*?(?= \(at )/g) ?? [])]
      : [],
  );
}

/** The simulation is slow, so its later seeds are played only if the earlier ones have not caught the mutant. */
const SEED_BATCHES = ['seeds 1 to', 'seeds 51 to', 'seeds 101 to', 'seeds 151 to'];

async function catchMutant(project: object, title: string) {
  for (const pattern of title.startsWith('Promise') ? SEED_BATCHES : [title]) {
    const caught = (await failuresOf(project, pattern)).find((failure) => failure.includes(title));
    if (caught) return caught;
  }
  return undefined;
}

/** With an argument, only the rules whose names match it are removed. `npm test` and `npm run test:slow` show that the tests pass with none removed. */
async function main() {
  const wanted = new RegExp(process.argv[2] ?? '');
  const plan = Object.entries(MUTANTS).flatMap(([name, mutants]) =>
    mutants
      .filter(([rule]) => wanted.test(rule))
      .map((mutant) => ({ mutant, project: projectOf(name, mutant) })),
  );
  let survivors = 0;
  for (const { mutant, project } of plan) {
    const [rule, , , , title] = mutant;
    const caught = await catchMutant(project, title);
    if (!caught) survivors++;
    console.log(
      caught ? `caught    ${rule}: ${caught}` : `SURVIVED  ${rule}: no test with "${title}" failed`,
    );
  }
  console.log(`${plan.length - survivors} of ${plan.length} removed rules made their test fail`);
  process.exitCode = survivors > 0 ? 1 : 0;
}

void main();
