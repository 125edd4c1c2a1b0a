import { InvalidField, plainText } from './invalid-field.ts';
import { unknownZone } from './local-time.ts';

const USE_A_NAME = "Use an IANA name, such as 'America/New_York' or 'UTC'.";

/** The short names that IANA defines, and whose clocks are those that people mean by them. */
const CLEAR_ABBREVIATIONS = new Set(['utc', 'uct', 'gmt', 'cet', 'eet', 'met', 'wet', 'hst']);

/** Asking `Intl` about a zone is slow, so each answer is kept. Only names that exist get in, which bounds the map. */
const zoneNames = new Map<string, string>();

/** Gives the name under which `Intl` knows a zone, so that all of its spellings make one schedule. */
export function readTimeZone(value: unknown): string {
  const typed = plainText(value).replaceAll(' ', '_');
  const known = zoneNames.get(typed);
  if (known) return known;
  const refusal = (cause: string): Error => new InvalidField('timeZone', value, cause);
  // Intl would take BST for Bangladesh and EST for a zone with no summer time. Only newer Nodes take offsets.
  if (/^[a-z]{1,3}t$/.test(typed) && !CLEAR_ABBREVIATIONS.has(typed)) {
    throw refusal(`An abbreviation may stand for several zones, or for half of the year. ${USE_A_NAME}`);
  }
  if (/^(utc|gmt)?_?[+−-]|^\d/.test(typed) && !/^gmt[+-]0$/.test(typed)) {
    throw refusal(`An offset does not say when the clocks change. ${USE_A_NAME}`);
  }
  if (typed === 'etc/unknown') {
    throw refusal(`A browser gives that name when it cannot tell its zone. ${USE_A_NAME}`);
  }
  try {
    zoneNames.set(typed, new Intl.DateTimeFormat('en-US', { timeZone: typed }).resolvedOptions().timeZone);
  } catch {
    throw refusal(/^[a-z]+(\/[\w+-]+)+$/.test(typed) ? unknownZone() : USE_A_NAME);
  }
  return zoneNames.get(typed)!;
}
