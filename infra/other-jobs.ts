import { Stack } from 'aws-cdk-lib';
import type { Construct, IConstruct } from 'constructs';
import { SCHEDULE_FIELDS } from '../workflows/schedule/index.ts';
import type { Settings } from '../workflows/job/index.ts';
import { refuse } from './checks.ts';
import { JobGroup } from './job-group.ts';
import type { StoreJobProps } from './props.ts';
import { hasRateLimit } from './rate-limit-props.ts';

/** What a follower needs to know of its leader. */
export interface Leader {
  readonly settings: Settings;
  /** The names of the jobs that it follows in turn, the nearest first. */
  readonly follows: readonly string[];
}

const NOT_FOR_FOLLOWERS = [...SCHEDULE_FIELDS, 'buckets', 'enabled', 'onDemand'] as const;

/** Checks `after` and `group`, which tie a job to other constructs. */
export function checkOtherJobs(scope: Construct, props: StoreJobProps, leader: Leader | undefined): void {
  const { after, group, jobName } = props;
  if (group !== undefined) {
    if (!(group instanceof JobGroup)) {
      refuse('group', group, "Pass a JobGroup, such as new JobGroup(this, 'Shopify').");
    }
    checkNearby(scope, 'group', group);
    if (hasRateLimit(group.rateLimits) && props.rateLimit !== undefined) {
      throw new Error(`rateLimit is set, but the job shares that of ${group.node.path}. Remove one of them.`);
    }
  }
  if (after === undefined) return;
  if (!leader) refuse('after', after, 'Pass the StoreJob that this one follows.');
  const chain = [jobName, leader.settings.jobName, ...leader.follows];
  const again = chain.indexOf(jobName, 1);
  if (again > 0) {
    throw new Error(
      `after makes a cycle, in which no job could start: ${chain.slice(0, again + 1).join(' follows ')}. Remove one after.`,
    );
  }
  checkNearby(scope, 'after', after);
  for (const name of NOT_FOR_FOLLOWERS) {
    if (props[name] !== undefined && props[name] !== (name === 'enabled')) {
      refuse(
        name,
        props[name],
        `A job with after runs only when ${leader.settings.jobName} has, so remove ${name}.`,
      );
    }
  }
}

function checkNearby(scope: Construct, name: string, other: IConstruct): void {
  const [own, theirs] = [Stack.of(scope), Stack.of(other)];
  if (own.environment === theirs.environment) return;
  throw new Error(
    `${name} is ${other.node.path} in ${theirs.environment}, and this job is in ${own.environment}. Put both in one account and Region.`,
  );
}
