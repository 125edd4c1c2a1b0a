import { isScalar, showValue } from '../sources/store-id.ts';

/** A field whose value cannot be used. The message names the field, the value and the remedy. */
export class InvalidField extends Error {
  override readonly name = 'InvalidField';

  constructor(field: string, value: unknown, remedy: string) {
    super(`${field} is ${showValue(value)}. ${remedy}`);
  }
}

/** A value as trimmed, lower-case text. What is neither text nor a number gives '', which no field accepts. */
export function plainText(value: unknown): string {
  return isScalar(value) ? String(value).trim().toLowerCase() : '';
}
