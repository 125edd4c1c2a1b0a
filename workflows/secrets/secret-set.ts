/** A stretch of text, from `start` up to but not including `end`. */
export type Span = readonly [start: number, end: number];

/** Hiding shorter values would garble ordinary words and numbers. */
const MIN_SECRET_LENGTH = 6;

/** Strings that are searched for all at once, in a time that does not grow with their number. */
export class SecretSet {
  /** The total length of the strings, as a measure of the memory that they take. */
  characters = 0;
  private readonly secrets = new Set<string>();
  /** Many tokens start alike and are equally long, so one look-up in `secrets` serves them all. */
  private readonly lengthsByStart = new Map<string, number[]>();

  /** Most places in a text are ruled out by their character, which is quicker than cutting a string there. */
  private readonly firstCharacters = new Set<number>();

  add(value: string): void {
    if (value.length < MIN_SECRET_LENGTH || this.secrets.has(value)) return;
    // A string that was cut from a longer one keeps all of that in memory, unless it is copied.
    const secret = Buffer.from(value, 'utf16le').toString('utf16le');
    this.secrets.add(secret);
    this.characters += secret.length;
    this.firstCharacters.add(secret.charCodeAt(0));
    const start = secret.slice(0, MIN_SECRET_LENGTH);
    const lengths = this.lengthsByStart.get(start) ?? [];
    if (!lengths.includes(secret.length)) this.lengthsByStart.set(start, [...lengths, secret.length]);
  }

  has(value: string): boolean {
    return this.secrets.has(value);
  }

  /** Every place where one of the strings occurs, including places that overlap. */
  find(text: string): Span[] {
    const spans: Span[] = [];
    if (this.secrets.size === 0) return spans;
    for (let at = 0; at + MIN_SECRET_LENGTH <= text.length; at++) {
      if (!this.firstCharacters.has(text.charCodeAt(at))) continue;
      const lengths = this.lengthsByStart.get(text.slice(at, at + MIN_SECRET_LENGTH));
      if (!lengths) continue;
      for (const length of lengths) {
        const end = at + length;
        if (end <= text.length && this.secrets.has(text.slice(at, end))) spans.push([at, end]);
      }
    }
    return spans;
  }
}
