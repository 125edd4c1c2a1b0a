import type { Span } from './secret-set.ts';

// These patterns run on text of any length, so none may read the same stretch again from many starting points.
// Each either starts where a word starts and reads only that word, or consumes all that it has read.

/**
 * What a text is to the job. Hiding too much costs little in a message, such as an error or a line of the log.
 * It alters a result, and it fails the store that yields a checkpoint, so those need more certainty.
 */
export type TextKind = 'message' | 'result' | 'checkpoint';

/** libpq's `password=...`, in a query string or among keywords. */
const KEYWORD_PASSWORD = /\b(?:pg)?password=(?<secret>'[^']*'|[^\s&;"'\\]+)/dgi;

/** The names under which a value is a credential wherever it appears. A `pageToken` is a cursor, and is not one. */
const CREDENTIAL_NAME = '(?:(?:access|refresh)[_-]?token|client[_-]?secret|password)';

/** These also name harmless things, such as a payment's authorization or an app's public key. */
const LIKELY_CREDENTIAL_NAME = `(?:${CREDENTIAL_NAME}|api[_-]?key|secret|authorization)`;

/** What stands between a name and its value in a header, a query string, JSON or an inspected object. */
const SEPARATOR = `["']? ?(?:=>|[:=]) ?["']?`;

const TOKEN_CHARACTER = '[\\w.~+/=%|-]';

/** Looks ahead for a digit or a capital after a small letter, which ordinary words do not have. */
const LOOKS_RANDOM = `(?=${TOKEN_CHARACTER}{0,40}?(?:\\d|[a-z][A-Z]))`;

/** Tokens whose issuers give them a prefix, so that they can be recognised. */
const PREFIXED_TOKENS = [
  /shp(?:at|ca|pa|ss|rt|ua)_[\dA-Za-z]{16,}/, // Shopify
  /[sr]k_(?:live|test)_[\dA-Za-z]{16,}|whsec_[\dA-Za-z+/=]{24,}/, // Stripe
  /gh[opsur]_[\dA-Za-z]{30,}|github_pat_\w{30,}/, // GitHub
  /xox[abeprs]-\d[\dA-Za-z-]{16,}/, // Slack
  /ya29\.[\w.-]{30,}|AIza[\w-]{35}(?![\w-])/, // Google
  /SG\.[\w-]{22}\.[\w-]{43}/, // SendGrid
];

const CERTAIN_FORMS = [
  KEYWORD_PASSWORD,
  // A prefix in the middle of a base64 cursor is there by chance.
  new RegExp(`(?<![\\dA-Za-z])(?:${PREFIXED_TOKENS.map(({ source }) => source).join('|')})`, 'dg'),
  /-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^]*?(?:-----END [A-Z ]{0,20}PRIVATE KEY-----|$)/dg,
  new RegExp(`\\b(?:[Bb]earer|BEARER)[ +]${LOOKS_RANDOM}(?<secret>${TOKEN_CHARACTER}{16,})`, 'dg'),
  new RegExp(`authorization${SEPARATOR}(?:basic|bearer|token) (?<secret>${TOKEN_CHARACTER}+)`, 'dgi'),
  new RegExp(`${CREDENTIAL_NAME}${SEPARATOR}(?<secret>${TOKEN_CHARACTER}{16,})`, 'dgi'),
];

/** Some APIs give out cursors in this form, so a checkpoint may hold one. */
const JSON_WEB_TOKEN = /(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*/dg;

const LIKELY_FORMS = [
  new RegExp(`\\b(?:[Bb]earer|BEARER)[ +]${LOOKS_RANDOM}(?<secret>${TOKEN_CHARACTER}{6,})`, 'dg'),
  new RegExp(`\\b(?:[Bb]earer|BEARER) (?<secret>${TOKEN_CHARACTER}{16,})`, 'dg'),
  new RegExp(`\\bBasic ${LOOKS_RANDOM}(?<secret>[\\dA-Za-z+/]{12,}={0,2})`, 'dg'),
  new RegExp(`${LIKELY_CREDENTIAL_NAME}${SEPARATOR}(?<secret>${TOKEN_CHARACTER}{16,})`, 'dgi'),
  new RegExp(`${LIKELY_CREDENTIAL_NAME}["']?(?:: ?| => )(?<quote>["'])(?<secret>[^\\s"']+)\\k<quote>`, 'dgi'),
];

const FORMS: Record<TextKind, RegExp[]> = {
  checkpoint: CERTAIN_FORMS,
  result: [...CERTAIN_FORMS, JSON_WEB_TOKEN],
  message: [...CERTAIN_FORMS, JSON_WEB_TOKEN, ...LIKELY_FORMS],
};

const CREDENTIAL_FIELD = new RegExp(`${CREDENTIAL_NAME}$`, 'i');
const LIKELY_CREDENTIAL_FIELD = new RegExp(`${LIKELY_CREDENTIAL_NAME}$`, 'i');
const LONG_TOKEN = new RegExp(`^${TOKEN_CHARACTER}{16,}$`);

/** Finds what is a secret by its form alone, though Daywheel was never told its value. */
export function findSecretForms(text: string, kind: TextKind): Span[] {
  const spans = findUrlPasswords(text);
  for (const form of FORMS[kind]) {
    // Nearly all text has no match, and `search` finds that out without copying the pattern as `matchAll` does.
    if (text.search(form) === -1) continue;
    for (const { indices } of text.matchAll(form)) spans.push(indices!.groups?.secret ?? indices![0]!);
  }
  return spans;
}

/** Whether the name of an object's field says that its value is a credential. */
export function isCredentialField(name: string, kind: TextKind): boolean {
  return (kind === 'message' ? LIKELY_CREDENTIAL_FIELD : CREDENTIAL_FIELD).test(name);
}

/** Whether a value could be a token, unlike a remark such as "expired". */
export function isLongToken(value: string): boolean {
  return LONG_TOKEN.test(value);
}

/** Whether the text holds a password as a connection string does. */
export function hasPassword(text: string): boolean {
  return findUrlPasswords(text).length > 0 || text.search(KEYWORD_PASSWORD) !== -1;
}

/** A URL's password runs to the last `@`, since people leave `@` and `/` unescaped in it. */
export function findUrlPasswords(text: string): Span[] {
  const spans: Span[] = [];
  if (!text.includes('://')) return spans;
  for (const { 0: url, index } of text.matchAll(/:\/\/[^\s"]*/g)) {
    // Digits that are followed by a path are a port.
    const user = /:\/\/[^:/@[]*:(?!\d{1,5}[/?#])/.exec(url);
    if (!user) continue;
    const start = user.index + user[0].length;
    const end = url.lastIndexOf('@');
    if (start < end) spans.push([index + start, index + end]);
  }
  return spans;
}
