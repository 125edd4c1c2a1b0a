import { randomUUID } from 'node:crypto';
import { OnceSteps } from '../../tasks/run/once.ts';
import { PermanentFailure } from '../../workflows/job/errors.ts';
import { periodOf, slotAt } from '../../workflows/schedule/slots.ts';
import { hideSecret } from '../../workflows/secrets/known-secrets.ts';
import { scene, TODAY } from './scene.ts';
import { placesOf } from './traces.ts';

function attempts() {
  const { world } = scene({});
  const logger = { warn: jest.fn() };
  const run = { storeId: 'a', period: periodOf(slotAt(TODAY, world.settings)) };
  return {
    world,
    logger,
    token: randomUUID(),
    next: () => new OnceSteps(world.direct as never, run, () => logger as never),
  };
}

test.each([
  ['the result', (token) => token],
  ['a field', (token) => ({ id: 7, pass: token })],
  ['part of a text', (token) => [`https://example.com/${token}/feed`]],
  ['a key', (token) => ({ [token]: 1 })],
])('a token that is hidden after the step that made it, as %s, leaves the ledger', async (_, resultOf) => {
  const { world, token, next } = attempts();
  const [steps, step] = [next(), jest.fn(() => resultOf(token))];
  await steps.once('token', step);
  expect(placesOf(world, token)).toHaveLength(1);
  hideSecret(token);
  await steps.finish();
  expect(placesOf(world, token)).toEqual([]);
  await next().once('token', step);
  expect(step).toHaveBeenCalledTimes(1);
});

test('a token that an attempt left when it died goes with the next, and the rest of the result stays', async () => {
  const { world, token, next } = attempts();
  const made = { at: new Date(TODAY), id: 7n, pass: token };
  await next().once('token', () => made);
  const steps = next();
  hideSecret((await steps.once('token', () => made)).pass);
  await steps.finish();
  expect(placesOf(world, token)).toEqual([]);
  const { at, id } = await next().once('token', () => made);
  expect([at, String(id)]).toEqual([made.at, '7']);
});

test('steps with no secret cost no further call, and a ledger that is down fails no attempt', async () => {
  const { world, logger, token, next } = attempts();
  const steps = next();
  await steps.once('token', () => token);
  const answer = jest.spyOn(world.dynamo, 'answer').mockImplementation(() => {
    throw new Error('down');
  });
  await steps.finish();
  expect(answer).not.toHaveBeenCalled();
  hideSecret(token);
  await steps.finish();
  expect(logger.warn).toHaveBeenCalledTimes(1);
});

test.each(['returns', 'throws'])('the token is gone once an attempt that %s has ended', async (ending) => {
  const token = randomUUID();
  const { world, runSlot } = scene({
    stores: ['a'],
    async run({ once, hide }) {
      hide((await once('token', () => ({ made: token }))).made);
      if (ending === 'throws') throw new PermanentFailure('No');
    },
  });
  await runSlot();
  expect(placesOf(world, 'step#')).toHaveLength(1);
  expect(placesOf(world, token)).toEqual([]);
});
