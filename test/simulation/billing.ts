import { isFinished } from '../../ledger/store/run.ts';
import type { StoreRecord } from '../../ledger/store/record.ts';
import { DAY, SECOND } from '../../workflows/schedule/slots.ts';
import type { Store } from '../../workflows/sources/store-entry.ts';
import {
  AccountModel,
  after,
  before,
  midnight,
  overlaps,
  shareOf,
  without,
  type Span,
} from './account-model.ts';
import { MAX_SKEW, type Count } from './faults.ts';
import type { Fleet } from './fleet.ts';
import { isOwed, type Call, type Witness } from './witness.ts';
import type { Invocation } from './world/invocation.ts';
import type { World } from './world/world.ts';

/** Longer than a stale read lags. */
const STALENESS = 3 * SECOND;

/** One call of the payment service. `savedAt` is when `once` recorded it. */
type Charge = Span & { id: string; key: string; by: Invocation; savedAt?: number };

/** What the simulation knows of one account. */
class Books {
  model = new AccountModel();
  readonly charges: Charge[] = [];
  /** What the handler skipped, or an operator wrote off. Only a force may charge it. */
  readonly waived: Span[] = [];
  /** What `erase` said that it forgave. */
  readonly forgiven: Span[] = [];
  /** The periods that were within the lifetime when they began, by their bounds. */
  readonly begun = new Set<string>();
  readonly settled = new Set<string>();
  readonly shares = new Map<string, number>();
  /** Each zone and length of period that the source has given. */
  readonly schedules = new Map<string, { zone: string; unit: 'day' | 'week' }>();
  /** The period that has had a call and is neither settled nor dropped. */
  open?: Span;
  claim?: { token: string; isOwed: boolean };
  seen?: { lifetime: string; at: number };
}

const lifetimeOf = ({ activeFrom, activeUntil }: Store) => ({
  start: +new Date(activeFrom!),
  end: activeUntil ? +new Date(activeUntil) : Infinity,
});

const nameOf = ({ start, end }: Span) =>
  [start, end].map((time) => (Number.isFinite(time) ? new Date(time).toISOString() : '..')).join('/');

/** Charges through `once` under `periods: 'each'`, and holds the charges against the model: promise 10. */
export class Billing {
  /** Nothing before this date is owed. It is undefined while the job must wait for an approval. */
  from: string | undefined;
  private readonly accounts = new Map<string, Books>();
  /** What each task was told of the stores whose records it has not written yet. */
  private readonly told = new WeakMap<Invocation, Map<string, Store[]>>();

  constructor(
    private readonly world: World,
    private readonly witness: Witness,
    fleet: Fleet,
    private readonly count: Count,
  ) {
    fleet.charge = (call) => this.charge(call);
    world.on('listed', (stores: Store[], to: Invocation) => {
      if (world.job.periods !== 'each' || !['select', 'skip'].includes(to.event.action)) return;
      const told = this.told.get(to) ?? new Map<string, Store[]>();
      for (const store of stores) {
        told.set(store.id as string, [...(told.get(store.id as string) ?? []), store]);
      }
      this.told.set(to, told);
    });
    world.on('record', (record, from, changed) => this.wrote(record, from, changed));
    // A Select that finds the record up to date writes nothing, and has seen the lifetime all the same.
    world.on('roster', (ids: string[], from: Invocation) => {
      for (const id of ids) {
        if ((this.of(id).seen?.at ?? 0) < from.startedAt - STALENESS) this.see(id, from);
      }
    });
    world.on('write', ({ pk, sk, status }, from) => {
      if (!sk.startsWith('step#') || status !== 'COMPLETED') return;
      const charge = this.of(pk.slice(2)).charges.findLast(
        ({ id, by }) => by === from && sk.includes(`:${id}#`),
      );
      if (charge) charge.savedAt ??= world.clock.now();
    });
  }

  /** The end of all that has been charged. */
  get chargedUpTo() {
    return Math.max(
      0,
      ...[...this.accounts.values()].flatMap(({ charges }) => charges.map(({ end }) => end)),
    );
  }

  approve(date: string) {
    this.from = date;
    for (const books of this.accounts.values()) books.open = undefined;
  }

  /** The customers remember what they paid, and Daywheel remembers nothing. */
  loseLedger() {
    this.from = undefined;
    for (const [id, { charges }] of this.accounts) {
      this.accounts.set(id, Object.assign(new Books(), { charges }));
    }
  }

  /** What the account certainly owes by now: it has not been charged, and its period has ended. */
  overdue(id: string, time = this.world.clock.now()) {
    const books = this.of(id);
    const { model, charges, waived, forgiven, schedules } = books;
    const longest = [...schedules.values()].some(({ unit }) => unit === 'week') ? 9 * DAY : 2 * DAY;
    // The last period of a lifetime is due as soon as the lifetime ends.
    const isOver = model.may.every(({ end }) => end <= time);
    const notDue = after(isOver ? time : time - longest);
    return without(model.must, [
      before(Math.max(...this.starts(books))),
      notDue,
      ...charges,
      ...waived,
      ...forgiven,
    ]);
  }

  /** What `erase` must say that it forgives. An account that was erased before owes nothing until a slot has seen it again. */
  toForgive(id: string) {
    return this.of(id).model.isForgotten ? [] : this.overdue(id);
  }

  /** @param periods How many periods `erase` says that it forgave. The first is the open one, even if that had charged. */
  erased(id: string, forgiven: Span[], periods = 0) {
    const books = this.of(id);
    books.forgiven.push(...forgiven);
    // Like a write-off, this settles a part of the lifetime, so a later start is no longer a correction.
    for (const span of forgiven) books.model.settle(span);
    if (periods > 0 && books.open) books.model.settle(books.open);
    books.model.forget(this.world.clock.now());
    books.open = undefined;
  }

  /** Once all is well again, all that must be charged has been, up to the visit before the last tick. */
  checkNothingOwed(ids: string[], lastTick: number) {
    for (const id of ids) {
      const [span] = this.overdue(id, lastTick - DAY);
      if (span) this.witness.fail(10, `${id} was never charged for ${nameOf(span)}`);
      if (this.of(id).charges.length > 0) this.count('account checked');
    }
  }

  private of(id: string) {
    return this.accounts.get(id) ?? this.accounts.set(id, new Books()).get(id)!;
  }

  /** When billing starts in each zone that the account has had. */
  private starts({ schedules }: Books) {
    return [...schedules.values()].map(({ zone }) => (this.from ? midnight(this.from, zone) : Infinity));
  }

  /** A task may ask the source twice, and get two answers. `noted` says which of them it went by. */
  private see(id: string, task: Invocation, noted?: { from: number; until?: number }) {
    const answers = this.told.get(task)?.get(id) ?? [];
    const isNoted = ({ start, end }: Span) => start === noted?.from && end === (noted.until ?? Infinity);
    const store = answers.find((answer) => isNoted(lifetimeOf(answer))) ?? answers[0];
    if (!store) return;
    this.told.get(task)!.delete(id);
    const books = this.of(id);
    const now = this.world.clock.now();
    const schedule = {
      zone: store.timeZone ?? 'UTC',
      unit: store.every === 'week' ? 'week' : 'day',
    } as const;
    books.schedules.set(JSON.stringify(schedule), schedule);
    const lifetime = lifetimeOf(store);
    books.model.see(lifetime, { start: task.startedAt - MAX_SKEW, end: now + MAX_SKEW });
    books.seen = { lifetime: nameOf(lifetime), at: now };
    if (books.open && !books.model.must.some((span) => overlaps(span, books.open!))) {
      this.count('unfinished period left outside the lifetime');
      books.open = undefined;
    }
  }

  private wrote(
    { storeId, account, lease, runs }: StoreRecord,
    from: Invocation | undefined,
    changed: StoreRecord['runs'],
  ) {
    const books = this.of(storeId);
    const { model } = books;
    // Under 'latest' no lifetime is followed, so billing begins again from what the source then says, as with a new ledger.
    if (this.world.job.periods !== 'each') model.forget();
    if (from && account) this.see(storeId, from, account.given);
    const begin = (span: Span) => {
      model.begin(span);
      if (without([span], model.may).length === 0) books.begun.add(nameOf(span));
      return books.begun.has(nameOf(span)) && model.may.some((other) => overlaps(other, span));
    };
    if (lease && isOwed(lease.period) && lease.token !== books.claim?.token) {
      books.claim = { token: lease.token, isOwed: begin(lease.period) };
    }
    for (const run of runs) if (isOwed(run.period) && !isFinished(run)) begin(run.period);
    for (const run of changed) {
      const isWriteOff =
        from?.event.action === 'skip' && run.status === 'skipped' && /operator/.test(run.reason);
      if (!isOwed(run.period) || !isFinished(run) || !(isWriteOff || from?.name === 'run')) continue;
      model.settle(run.period);
      books.settled.add(nameOf(run.period));
      if (books.open && overlaps(books.open, run.period)) books.open = undefined;
      if (run.status === 'skipped') books.waived.push(run.period);
      // A write-off for a store that has left the source closes its account.
      if (isWriteOff && !account?.given) model.forget();
    }
  }

  private async charge({ context, invocation, log }: Call) {
    if (!isOwed(log.period)) return;
    const { storeId, period, idempotencyKey: key } = context;
    const books = this.of(storeId);
    const span = { start: +period.start, end: +period.end };
    const fail = (what: string) => this.witness.fail(10, `${storeId} in ${nameOf(span)} ${what}`);
    const isRedone = books.settled.has(nameOf(span));
    const startedAt = this.world.clock.now();
    if (!isRedone) {
      if (books.open && nameOf(books.open) !== nameOf(span)) {
        fail(`ran while ${nameOf(books.open)} was unsettled`);
      }
      books.open = span;
    }
    this.checkShare(books, span, period.share, fail);
    const isAllowed = isRedone || books.claim?.isOwed;
    const [start, approved] = [Math.min(...this.starts(books)), this.from];

    let isCharged = false;
    await context.once('charge', () => {
      isCharged = true;
      this.count('charged');
      if (!approved) fail('was charged with no approval');
      else if (span.start < start && !isRedone) fail(`was charged, though billing starts on ${approved}`);
      if (!isAllowed) fail(`was charged, though it may owe only ${books.model.may.map(nameOf).join(', ')}`);
      if (!isRedone && books.waived.some((other) => overlaps(other, span))) {
        fail('was written off, and charged');
      }
      if (books.forgiven.some((other) => overlaps(other, span))) {
        this.witness.fail(13, `${storeId} was charged for ${nameOf(span)}, which erase had forgiven`);
      }
      for (const other of books.charges.filter((charge) => overlaps(charge, span))) {
        // A step that was cut off before it was saved does run again, and then the key must stop the charge.
        const isRetry = other.key === key && !(other.savedAt! < startedAt);
        if (isRetry) this.count('charge repeated under its key');
        else fail(`was charged, and so was ${nameOf(other)}`);
      }
      books.charges.push({ ...span, id: period.id, key, by: invocation });
    });
    if (!isCharged) this.count(isRedone ? 'force charged nothing again' : 'retry charged nothing again');
  }

  private checkShare({ shares, schedules }: Books, span: Span, share: number, fail: (what: string) => void) {
    const known = shares.get(nameOf(span));
    const right =
      known === undefined
        ? [...schedules.values()].map(({ zone, unit }) => shareOf(span, zone, unit))
        : [known];
    if (!right.some((one) => Math.abs(one - share) < 1e-9)) {
      fail(`has the share ${share}, not ${right.join(' or ')}`);
    }
    if (share !== 1) this.count('period with a share other than 1');
    shares.set(nameOf(span), share);
  }
}
