import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { appFolder } from '../../local/project/app-folder.ts';
import { JOB_NAME } from '../../workflows/job/index.ts';
import { UsageError } from '../../client/errors.ts';

/** A job that `init` wrote, and what the CDK app still needs. */
export interface FirstJob {
  readonly job: string;
  /** The absolute path of the job's file. */
  readonly path: string;
  /** The lines to add to a stack. */
  readonly construct: string;
  /** One of the stores that the file lists. */
  readonly storeId: string;
}

const STORE = 'acme';

const SOURCE = `import { defineJob } from 'daywheel';

export default defineJob({
  // Any function that returns the IDs of all stores. With Prisma, let PostgreSQL select each bucket:
  //   stores: prismaStores(prisma.store, { where: { active: true } }),
  stores: () => ['${STORE}', 'globex', 'initech'],

  // Runs once a day for each store. \`since\` is where its last success ended, and undefined the first time.
  async run({ storeId, since, until, logger }) {
    logger.info(\`Hello, \${storeId}\`, { since, until });
  },
});
`;

/** Writes `jobs/<name>.ts` beside the nearest cdk.json, or in `cwd` if there is none. It overwrites nothing. */
export function writeFirstJob(cwd: string, name: string): FirstJob {
  if (!JOB_NAME.test(name)) {
    throw new UsageError(
      `${JSON.stringify(name)} cannot name a job. Use up to 50 letters, digits, - and _, such as sync-products.`,
    );
  }
  const entry = `jobs/${name}.ts`;
  const path = join(appFolder(cwd) ?? cwd, entry);
  mkdirSync(dirname(path), { recursive: true });
  try {
    writeFileSync(path, SOURCE, { flag: 'wx' });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
    throw new UsageError(
      `${path} exists already, and was left as it is. Give another name: daywheel init NAME`,
    );
  }
  const id = name.replaceAll(/(?:^|[-_]+)(.?)/g, (_, first: string) => first.toUpperCase());
  const construct =
    "import { StoreJob } from 'daywheel/cdk';\n\n" +
    `new StoreJob(this, '${id}', { jobName: '${name}', entry: '${entry}' });`;
  return { job: name, path, construct, storeId: STORE };
}
