import type { Interruption } from '../../ledger/store/index.ts';
import type { OpenStore } from './round-state.ts';

/**
 * A store that throws in a pack normally runs alone next. When the upstream is down that is every store,
 * and a child each costs up to 150 times a healthy day. So after a pass in which most threw, a few run
 * alone first (`probing`). If they all fail too, the rest use their attempts in packs (`open`).
 */
export type Breaker = 'closed' | 'probing' | 'open';

const PROBES = 20;

/** What one pass showed. */
export interface Evidence {
  /** Stores that ran in packs, and how many of those threw and have attempts left. */
  packed: number;
  threw: number;
  probesPassed: number;
  probesWaiting: number;
}

/**
 * Adds what a pass showed of one store.
 * @param tried Whether its handler was called and has ended.
 * @param isFinal Whether the round will not try it again, although it has not succeeded.
 */
export function weigh(
  evidence: Evidence,
  { runsAs, probe }: OpenStore,
  { tried, isFinal, why }: { tried: boolean; isFinal: boolean; why: Interruption | undefined },
): void {
  if (tried && runsAs === 'packed') {
    evidence.packed++;
    if (why === 'threw') evidence.threw++;
  }
  if (!probe || isFinal) return;
  if (!tried) evidence.probesWaiting++;
  else if (why !== 'threw' && why !== 'died' && why !== 'timedOut') evidence.probesPassed++;
}

export function nextBreaker(breaker: Breaker, evidence: Evidence): Breaker {
  const { packed, threw, probesPassed, probesWaiting } = evidence;
  if (breaker === 'closed') return threw > PROBES && threw > packed / 2 ? 'probing' : 'closed';
  if (breaker === 'open') return 'open';
  if (probesPassed > 0) return 'closed';
  return probesWaiting > 0 ? 'probing' : 'open';
}

/** How a due store runs in the next pass, or undefined when it must wait for the probes. */
export function placeOf(store: OpenStore, breaker: Breaker): OpenStore['runsAs'] {
  if (store.alone || store.probe) return 'alone';
  if (!store.threw || breaker === 'open') return 'packed';
  return breaker === 'closed' ? 'alone' : undefined;
}

/** Marks the first few stores that threw as the probes. */
export function withProbes(stores: readonly OpenStore[]): OpenStore[] {
  let wanted = PROBES;
  return stores.map((store) =>
    store.threw && !store.failed && wanted-- > 0 ? { ...store, probe: true } : store,
  );
}
