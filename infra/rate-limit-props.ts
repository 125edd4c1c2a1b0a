import type { Settings } from '../workflows/job/index.ts';
import { checkKeys, isRecord, refuse, within, type KeysOf } from './checks.ts';
import type { NamedRateLimitsProps, RateLimitProps } from './props.ts';

/** A job's or a group's limits. At most one of the two is set. */
export type RateLimits = Pick<Settings, 'rateLimit' | 'namedRateLimits'>;

/** A name becomes part of a key in the ledger. */
const NAME = /^[a-z][\w.-]{0,39}$/i;

/** The names travel in the Lambdas' environment, which holds 4 KB in all. */
const MOST_NAMES = 20;

const FORMS =
  'Give { perSecond: 10 } for one limit, or name each of several, as in { hubspot: { perSecond: 10 } }.';

/** Checks a job's or a group's `rateLimit`. */
export function rateLimitsOf(given: RateLimitProps | NamedRateLimitsProps | undefined): RateLimits {
  if (given === undefined) return {};
  if (!isRecord(given)) refuse('rateLimit', given, FORMS);
  const entries = Object.entries(given);
  const named = entries.filter(([key, limit]) => key !== 'perSecond' && isRecord(limit));
  if (named.length === 0) {
    const stray = entries.find(([key]) => key !== 'perSecond');
    if (stray) refuse(`rateLimit.${stray[0]}`, stray[1], FORMS);
    return { rateLimit: perSecondOf('rateLimit', given) };
  }
  if ('perSecond' in given) {
    throw new Error(`rateLimit has both perSecond and a limit named '${named[0]![0]}'. ${FORMS}`);
  }
  if (entries.length > MOST_NAMES) {
    throw new Error(`rateLimit has ${entries.length} names. Use at most ${MOST_NAMES}.`);
  }
  const limits = entries.map(([name, limit]) => {
    if (!NAME.test(name)) {
      refuse('A name in rateLimit', name, 'Use a letter, then up to 39 letters, digits, dots, - and _.');
    }
    return [name, perSecondOf(`rateLimit.${name}`, limit)] as const;
  });
  return { namedRateLimits: Object.fromEntries(limits) };
}

export function hasRateLimit({ rateLimit, namedRateLimits }: RateLimits): boolean {
  return rateLimit !== undefined || namedRateLimits !== undefined;
}

function perSecondOf(name: string, limit: unknown): number {
  if (!isRecord(limit)) refuse(name, limit, 'Give an object such as { perSecond: 10 }.');
  checkKeys(name, limit, { perSecond: true } satisfies KeysOf<RateLimitProps>);
  return within(`${name}.perSecond`, limit.perSecond as number, 0.01, 100_000);
}
