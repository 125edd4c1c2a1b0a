import pMap from 'p-map';
import {
  findJobs,
  loadJob,
  type Connection,
  type DeployedJob,
  type JobAddress,
} from '../../client/aws/index.ts';
import { UsageError } from '../../client/errors.ts';
import { SECOND } from '../../workflows/schedule/index.ts';
import { messageOf } from './refusal.ts';
import { SharedReads } from './shared-reads.ts';

/** A job that could not be read, and why. */
export interface JobProblem {
  readonly job: string;
  readonly problem: string;
}

const JOBS_AT_ONCE = 8;

/** The jobs that a console may reach. Routes get no connection, so this is their only way to a job. */
export class JobDirectory {
  /** A job's settings change only with a deploy, so a write need not forget them. */
  private readonly reads = new SharedReads();

  /** @param allowed The default is every job of the account and Region. */
  constructor(
    private readonly connect: () => Promise<Connection>,
    readonly allowed?: readonly string[],
  ) {}

  /** @throws UsageError, which names no job but those that the console shows. */
  async open(typed: string): Promise<DeployedJob> {
    const names = await this.names();
    const wanted = typed.trim();
    const alike = names.filter((name) => name.toLowerCase() === wanted.toLowerCase());
    const [name, another] = names.includes(wanted) ? [wanted] : alike;
    if (name === undefined || another !== undefined) {
      throw new UsageError(
        `There is no job ${JSON.stringify(wanted)} in this console. Its jobs are: ${names.join(', ') || 'none'}.`,
      );
    }
    const address = (await this.deployed()).find((job) => job.name === name);
    if (!address) {
      throw new UsageError(
        `No job named ${name} is deployed here. Check the console's jobs and its region, and the name's letter case.`,
      );
    }
    return this.shared(name, (connection) => loadJob(connection, address));
  }

  /** Reads something of every job. The credentials may cover only some, so one that cannot be read hides no other. */
  async readEach<Answer>(read: (job: DeployedJob) => Promise<Answer>): Promise<(Answer | JobProblem)[]> {
    return pMap(
      await this.names(),
      (name) =>
        this.open(name)
          .then(read)
          .catch((error: unknown) => ({ job: name, problem: messageOf(error) })),
      { concurrency: JOBS_AT_ONCE },
    );
  }

  private async names(): Promise<string[]> {
    return this.allowed?.toSorted() ?? (await this.deployed()).map(({ name }) => name);
  }

  private deployed(): Promise<JobAddress[]> {
    return this.shared('', findJobs);
  }

  private async shared<Value>(key: string, read: (connection: Connection) => Promise<Value>): Promise<Value> {
    const connection = await this.connect();
    return this.reads.get([key], () => read(connection), connection.local ? 0 : 30 * SECOND);
  }
}
