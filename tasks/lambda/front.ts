import { front, type FrontEvent } from '../dispatch/front.ts';
import { connect } from './connect.ts';
import { connectQueue } from './connect-queue.ts';
import { guard, type Handler } from './guard.ts';

const services = { ...connect(), queue: connectQueue() };

export const handler: Handler<FrontEvent> = guard(services.logger, (event) => front(services, event));
