import { inspect } from 'node:util';
import { Logger } from '@aws-lambda-powertools/logger';
import fc from 'fast-check';
import { describeError } from '../../tasks/shared/error-info.ts';

let forgetOldTokens, hideSecret, redact, redactValue, rememberSecret;
let storeCheckpoint, storeResult, readStoreId;

// What is known to be secret lasts as long as the module, so each test loads it anew.
beforeEach(() => {
  jest.resetModules();
  ({ forgetOldTokens, hideSecret, rememberSecret } = require('../../workflows/secrets/known-secrets.ts'));
  ({ redact, redactValue } = require('../../workflows/secrets/redact.ts'));
  ({ storeCheckpoint, storeResult } = require('../../tasks/run/stored-values.ts'));
  ({ readStoreId } = require('../../workflows/sources/store-id.ts'));
});

/** Tokens are put together here, so that no secret scanner finds one in this file. */
const token = (prefix, length = 32) => prefix.join('') + 'a1B2'.repeat(20).slice(0, length);
const SHOPIFY = token(['shp', 'at_']);
const WEB_TOKEN = [token(['ey', 'J']), token(['ey', 'J']), token([])].join('.');
const resultOf = (value) => JSON.parse(storeResult(value).json);

function logged(fields) {
  const logger = new Logger({ logLevel: 'INFO', jsonReplacerFn: redactValue });
  const print = jest.spyOn(logger.console, 'info').mockImplementation(() => {});
  logger.info('line', fields);
  return JSON.parse(print.mock.calls[0][0]);
}

describe("the job's secrets", () => {
  const SECRET = `p@ss w/rd+"it's"\\n%41<é🛒`;
  const inForm = (text) => new URLSearchParams({ a: text }).toString().slice(2);
  const inJson = (text) => JSON.stringify(text).slice(1, -1);

  test.each([
    ['as it is', (text) => text],
    ['in a URL', encodeURIComponent],
    ['in a URL that escapes less', encodeURI],
    ['in small hex digits', (text) => encodeURIComponent(text).replace(/%../g, (hex) => hex.toLowerCase())],
    ['in a form', inForm],
    ['in a URL inside a URL', (text) => encodeURIComponent(encodeURIComponent(text))],
    ['in JSON', inJson],
    ['in JSON inside JSON', (text) => inJson(inJson(text))],
    ["in other languages' JSON", (text) => inJson(text).replace('/', '\\/').replace('<', '\\u003c')],
    ['in an inspected object', (text) => inspect(text).slice(1, -1)],
  ])('a secret is hidden %s', (_, write) => {
    rememberSecret(SECRET);
    expect(redact(`100%25 sent [${write(SECRET)}] to a%20b`)).toBe('100%25 sent [***] to a%20b');
  });

  test('any secret is hidden in a URL, a form and JSON', () => {
    const texts = fc.oneof(fc.string(), fc.string({ unit: 'binary' })).map((text) => `k9-${text}-9k`);
    const property = fc.property(texts, (secret) => {
      rememberSecret(secret);
      for (const write of [encodeURIComponent, inForm, inJson]) expect(redact(write(secret))).toBe('***');
    });
    fc.assert(property, { seed: 7, numRuns: 500 });
  });

  test('a secret that ends in a newline is hidden with it and without it', () => {
    rememberSecret('made-up-4711\n');
    expect(redact('made-up-4711, made-up-4711\n, made-up-4711%0A')).toBe('***, ***\n, ***%0A');
  });

  test('each line of a key is hidden, however the lines are joined', () => {
    const lines = [token(['first']), token(['second'])];
    rememberSecret(lines.join('\r\n'));
    expect(redact(lines.join(' + '))).toBe('*** + ***');
  });

  test('secrets that start with, contain or overlap each other leave nothing', () => {
    for (const secret of ['abc-123', 'abc-123-and-more', 'more-456', 'x-abc-123-x']) rememberSecret(secret);
    expect(redact('abc-123-and-more abc-123-and-more-456 x-abc-123-x')).toBe('*** *** ***');
  });

  test('the keys and passwords inside a JSON secret are hidden on their own, and its other fields are not', () => {
    const secret = { region: 'eu-west-1', apiKeys: ['made-up-4711'], smtp: { password: 'hunter2"x' } };
    rememberSecret(JSON.stringify(secret));
    expect(redact(`eu-west-1 refused made-up-4711 and hunter2"x`)).toBe('eu-west-1 refused *** and ***');
  });

  test('secret keys of a logged object are hidden, in a cycle and on an error too, and no value is lost', () => {
    rememberSecret('made-up-1');
    rememberSecret('made-up-2');
    const cycle = new (class {})();
    Object.assign(cycle, { 'made-up-1': 1, self: cycle });
    const error = Object.assign(new Error('refused'), { 'made-up-1': 1 });
    const line = logged({ 'made-up-1': 0, uses: { 'made-up-1': 1, 'made-up-2': 2 }, cycle, error });
    expect(line).toMatchObject({
      '***': 0,
      uses: { '***': 1, '*** (2)': 2 },
      cycle: { '***': 1 },
      error: { message: 'refused', '***': 1 },
    });
    expect(JSON.stringify(line)).not.toContain('made-up');
  });

  test('a row in place of an ID shows its ID and the names of its columns, and no other value', () => {
    rememberSecret('made-up-4711'.repeat(100));
    const shown = (value) => readStoreId(value, 'hash').value;
    expect(shown({ key: 'unheard-of', id: 7 })).toBe('{ id: 7, key }');
    expect(shown({ shop: 'acme', [SHOPIFY]: 1 })).toBe('{ shop, *** }');
    expect(shown(['acme', 'unheard-of'])).toBe('[ an array of 2 ]');
    expect(shown(new Map([['key', 'unheard-of']]))).toBe('[Map]');
    expect(shown(Buffer.from('unheard-of'))).toBe('[ 10 bytes ]');
    expect(shown('made-up-4711'.repeat(100))).toBe("'***'");
  });
});

describe('secrets that are known by their form', () => {
  const forms = [
    SHOPIFY,
    token(['shp', 'rt_']),
    token(['sk', '_live_']),
    token(['gh', 'p_'], 36),
    token(['xo', 'xb-1']),
    token(['AI', 'za'], 35),
    ['-----BEGIN RSA PRIVATE', 'KEY-----\nabc\n-----END RSA PRIVATE', 'KEY-----'].join(' '),
  ].map((secret) => [`saw ${secret}.`, 'saw ***.']);

  test.each([
    ...forms,
    [`Bearer ${token([])}`, 'Bearer ***'],
    [`?h=Bearer%20${token([])}&a=1`, '?h=Bearer%20***&a=1'],
    [`?t%3D${SHOPIFY}`, '?t%3D***'],
    ['{"authorization":"Basic YTpi"}', '{"authorization":"Basic ***"}'],
    [`/me?access_token=${token([])}&after=2`, '/me?access_token=***&after=2'],
    [`X-Shopify-Access-Token: ${token([])}`, 'X-Shopify-Access-Token: ***'],
    [`postgres://app:${'x'.repeat(2000)}@db`, 'postgres://app:***@db'],
    ['?to=postgres%3A%2F%2Fapp%3As3cret%40db', '?to=postgres%3A%2F%2Fapp%3A***%40db'],
  ])('form %# is hidden in a message and a result, and refused in a checkpoint', (text, shown) => {
    expect([redact(text), resultOf(text)]).toEqual([shown, shown]);
    expect(() => storeCheckpoint({ next: [text] })).toThrow('holds a secret');
  });

  test('a message also loses what is only likely to be a credential', () => {
    const thrown = { status: 401, sent: 'Bearer abc123', apiKey: 'unheard-of', jwt: WEB_TOKEN };
    expect(describeError(thrown).message).toBe(
      "{ status: 401, sent: 'Bearer ***', apiKey: '***', jwt: '***' }",
    );
    expect(logged({ row: { accessToken: 'unheard-of' } }).row).toEqual({ accessToken: '***' });
  });

  test.each([
    'Bearer token is missing',
    'Ring Bearer Pillow',
    'Basic authentication failed',
    'access_token: expired',
    'Tokens start with shpat_',
    `?pageToken=${token([])}`,
    'http://[::1]:8080/users/a@b.example',
  ])('"%s" is left alone', (text) => {
    expect([redact(text), resultOf(text), JSON.parse(storeCheckpoint(text))]).toEqual([text, text, text]);
  });

  test('a cursor may be a JSON Web Token', () => {
    expect(JSON.parse(storeCheckpoint({ pageToken: WEB_TOKEN }))).toEqual({ pageToken: WEB_TOKEN });
  });

  // A pattern that read the rest of the text from each of these starts would not end within the test's time.
  test.each([
    '://',
    '://a:',
    'eyJ-',
    'eyJaaaaaaaaa.',
    'a',
    'Bearer+',
    'Basic ',
    'password="',
    "secret:'",
    'secret=',
    'xoxb-',
    '-----BEGIN ',
    '%25',
    '\\',
  ])('a megabyte of %j is searched to its end', (piece) => {
    hideSecret('made-up-4711');
    expect(redact(`${piece.repeat(1e6 / piece.length)} . made-up-4711`).slice(-6)).toBe(' . ***');
  });
});

describe('a secret that is a plain word', () => {
  test.each([
    ['DB_USER', 'shopify'],
    ['DB_PASSWORD', 'shopify'],
    ['DB_USER', 'shopify_app'],
    ['PGHOST', 'db.internal'],
    ['PIN', '123456'],
  ])('%s of %s alters no result and no checkpoint', (name, word) => {
    rememberSecret(word, name);
    const data = { after: `gid://${word}/Product/1`, source: word, [word]: 1 };
    expect([resultOf(data), JSON.parse(storeCheckpoint(data))]).toEqual([data, data]);
    expect(redact(`"${word}" was refused`)).toBe('"***" was refused');
  });

  test('it stays inside a longer word, and in the fields by which a line of the log is found', () => {
    rememberSecret('shopify', 'DB_USER');
    const storeId = 'gid://shopify/Shop/1';
    expect(logged({ storeId, host: 'acme.myshopify.com', user: 'shopify' })).toMatchObject({
      storeId,
      host: 'acme.myshopify.com',
      user: '***',
    });
  });

  test('it is a secret in data too where it is used as a password', () => {
    rememberSecret('postgresql://app:sesame@db/app', 'DATABASE_URL');
    expect(resultOf({ seed: 'sesame', password: 'sesame', url: 'redis://:sesame@cache' })).toEqual({
      seed: 'sesame',
      password: '***',
      url: 'redis://:***@cache',
    });
    expect(() => storeCheckpoint({ password: 'sesame' })).toThrow('holds a secret');
  });

  test.each([
    ['DB_PASSWORD', 'correct-horse'],
    ['STRIPE', 'correcthorsebattery'],
    ['DB_USER', 'xK9mQ2vL'],
    ['SECRET_ID', 'correct-horse'],
  ])('%s of %s is no plain word', (name, secret) => {
    rememberSecret(secret, name);
    expect(resultOf({ [secret]: `a${secret}z` })).toEqual({ '***': 'a***z' });
    for (const bad of [[secret], { [secret]: 1 }]) {
      expect(() => storeCheckpoint(bad)).toThrow('holds a secret');
    }
  });
});

describe('hide', () => {
  const tokenOf = (store) => `made-up-${String(store).padStart(30, '0')}`;

  test('it hides even a plain word everywhere, and passes over an empty column', () => {
    for (const value of ['sesame', null, undefined, '']) hideSecret(value);
    expect([redact('sesame is null'), resultOf('sesame')]).toEqual(['*** is null', '***']);
    expect(() => storeCheckpoint('sesame')).toThrow('holds a secret');
  });

  test('anything but text is refused, and is not shown', () => {
    expect(() => hideSecret({ key: 'unheard-of' })).toThrow(
      /^hide\(\) was given a value of type object\. Give it the token as a string\.$/,
    );
  });

  test('no token is forgotten within its invocation or the next, however many follow it', () => {
    for (let store = 0; store < 40_000; store++) hideSecret(tokenOf(store));
    forgetOldTokens();
    expect(redact(`${tokenOf(0)} ${tokenOf(39_999)}`)).toBe('*** ***');
  });

  test("after 100,000 stores a warm function holds only the later tokens, and still the job's secrets", () => {
    rememberSecret('made-up-4711');
    const tokens = Array.from({ length: 100_000 }, (_, store) => tokenOf(store));
    for (const [store, value] of tokens.entries()) {
      if (store % 100 === 0) forgetOldTokens();
      hideSecret(value);
    }
    const shown = redact(tokens.join(' ')).split(' ');
    expect(shown.filter((value) => value === '***').length).toBeLessThan(27_000);
    expect(new Set(shown.slice(-13_000))).toEqual(new Set(['***']));
    expect(redact('made-up-4711')).toBe('***');
  });
});
