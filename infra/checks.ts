import { inspect } from 'node:util';
import { Token, type Duration } from 'aws-cdk-lib';
import { DAY, HOUR, MINUTE, SECOND } from '../workflows/schedule/index.ts';

/** Every key of a props type, so that the compiler keeps the list complete. */
export type KeysOf<Props> = Record<keyof Props, true>;

/** The compiler misses a misspelt key in a spread or in JavaScript, and the default would silently take its place. */
export function checkKeys(name: string, value: unknown, known: Record<string, true>): void {
  if (value === undefined) return;
  const keys = Object.keys(known).join(', ');
  if (!isRecord(value)) refuse(name, value, `Give an object with any of ${keys}.`);
  const stray = Object.keys(value).find((key) => !Object.hasOwn(known, key));
  if (stray !== undefined) throw new Error(`${name} has no option '${stray}'. Use one of ${keys}.`);
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function flag(name: string, value: boolean | undefined): boolean | undefined {
  return value === undefined || typeof value === 'boolean'
    ? value
    : refuse(name, value, 'Use true or false.');
}

export function within(name: string, value: number, min: number, max: number): number {
  const fits = typeof value === 'number' && value >= min && value <= max;
  return fits ? value : refuse(name, value, `Use a number from ${min} to ${max}, known at synth.`);
}

export function whole(name: string, value: number | undefined, min: number, max: number): number | undefined {
  if (value === undefined || (Number.isInteger(value) && value >= min && value <= max)) return value;
  return refuse(name, value, `Use a whole number from ${min} to ${max}, known at synth.`);
}

/** The limits and the result are in milliseconds. */
export function duration(
  name: string,
  value: Duration | undefined,
  min: number,
  max: number,
  step = SECOND,
): number | undefined {
  if (value === undefined) return undefined;
  const remedy = `Use a Duration of whole ${step === HOUR ? 'hours' : 'seconds'} from ${spell(min)} to ${spell(max)}.`;
  if (typeof value?.toMilliseconds !== 'function') refuse(name, value, remedy);
  if (value.isUnresolved()) throw new Error(`${name} is known only at deploy time. ${remedy}`);
  const ms = value.toMilliseconds({ integral: false });
  if (ms >= min && ms <= max && ms % step === 0) return ms;
  throw new Error(`${name} is ${spell(ms)}. ${remedy}`);
}

/** Writes milliseconds in the largest unit that divides them. */
export function spell(ms: number): string {
  const units = Object.entries({ day: DAY, hour: HOUR, minute: MINUTE });
  const [unit, length] = units.find(([, size]) => ms > 0 && ms % size === 0) ?? ['second', SECOND];
  return `${ms / length} ${unit}${ms === length ? '' : 's'}`;
}

export function refuse(name: string, value: unknown, remedy: string): never {
  const shown = Token.isUnresolved(value)
    ? 'known only at deploy time'
    : inspect(value, { depth: isRecord(value) ? -1 : 0, breakLength: Infinity });
  throw new Error(`${name} is ${shown}. ${remedy}`);
}
