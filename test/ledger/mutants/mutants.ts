/** A rule of the ledger, the edit that removes it, and the test that must then fail. */
export type Mutant = [rule: string, file: string, from: string, to: string, test: string];

const ATTENTION = 'ledger/store/attention.ts';
const CARRY = 'ledger/store/carry-over.ts';
const CUT = 'ledger/kinds/cut-periods.ts';
const LIFETIMES = 'ledger/kinds/lifetimes.ts';
const REQUESTS = 'ledger/store/requests.ts';
const REQUESTED = 'ledger/kinds/requested.ts';
const RESYNC = 'ledger/store/resync.ts';
const CLAIM = 'ledger/store/claim.ts';
const LOCKS = 'ledger/job/group-locks.ts';
const NO_HANDLER = 'ledger/store/without-handler.ts';
const OLDER = 'ledger/store/older-runs.ts';
const READ = 'ledger/store/read-record.ts';
const ROUND = 'ledger/store/round.ts';
const STATE = 'ledger/store/run-state.ts';
const STREAK = 'ledger/store/streak.ts';
const STEPS = 'ledger/store/run-step.ts';
const CHANGES = 'ledger/store/transitions.ts';
const WINDOW = 'ledger/kinds/window.ts';
const LATEST = 'ledger/kinds/latest.ts';
const OWED = 'ledger/kinds/owed.ts';
const WORK = 'ledger/store/work.ts';
const WRITE = 'ledger/store/write-record.ts';
const ATTEMPT = 'tasks/run/attempt-run.ts';
const CALL = 'tasks/run/call-handler.ts';
const CHECKPOINTS = 'tasks/run/checkpoints.ts';
const ONCE = 'tasks/run/once.ts';
const RETRY = 'tasks/run/retry-policy.ts';
const RUN_STORE = 'tasks/run/run-store.ts';
const RELEASE = 'tasks/record-failure/record-failure.ts';
const JUDGE = 'tasks/review/judge-slot.ts';

/** By the file that holds the test. For the simulation, the last field is the promise that it must see broken. */
// prettier-ignore
export const MUTANTS: Record<string, Mutant[]> = {
  'ledger/claims': [
    ['A short run costs two writes', CHECKPOINTS, 'at - this.savedAt >= SAVE_INTERVAL', 'true', 'costs two writes'],
    ['A healthy run needs no query', READ, '= record.includesFormat1', '= false', 'costs two writes'],
    ['A claim respects a success', STATE, 'if (outcome) return outcome;', '', 'a succeeded run cannot'],
    ['A claim respects a skip', STATE, '&& !isFinishedStatus(state))', "&& state !== 'succeeded')", 'a skipped run cannot'],
    ['A claim needs no lease to be present', CLAIM, '[NOT_LEASED, ', '[', 'keeps rivals out'],
    ['A lease outlasts its invocation', 'tasks/run/task.ts', '+ LEASE_MARGIN', '- LEASE_MARGIN', 'keeps rivals out'],
    ['A completion needs the token', CLAIM, 'if (this.latest.lease?.token !== lease.token) return false;', '', 'commits nothing'],
    ['The record is written by compare-and-set', WRITE, "'#rev = :revision'", "'#rev >= :revision'", 'late checkpoint'],
    ['A repeated claim knows its token', CLAIM, 'record.lease?.token === token;', 'item !== undefined;', 'knows its own token'],
    ['A claim starts after the last release', CLAIM, "'NOT #released >= :startedAt'", "'NOT #released = :startedAt AND :zero = :zero OR #released = :startedAt'", 'does not undo'],
    ["Another period's lease is respected", STATE, "if (record.lease) return 'locked';", '', 'a live lease of another period'],
    ['A run that comes behind finds its window in history', LATEST, ' && time < until', '', 'last earlier success'],
  ],
  'ledger/attempts': [
    ['The ledger counts attempts', RETRY, 'withUsage(uncounted, round, { attempts })', 'uncounted', 'the ledger counts them'],
    ['Attempts are kept for each execution', ROUND, "'sha256', executionArn,", "'sha256', '',", 'rounds that overlap'],
    ['A redrive is a round of its own', ROUND, '-${redriveCount}`', '-0`', 'due again in any other'],
    ['A failure is final in its round', STATE, "if (usageIn(run, round).failed) return 'failed';", '', 'final in its round'],
    ['Dying alone is an attempt', CHANGES, 'round, alone ? {', 'round, false ? {', 'dying alone'],
    ['A death fails only at maxAttempts', CHANGES, 'attempts + 1 >= maxAttempts', 'true', 'releases the lease'],
    ['Being cut off in a pack is no attempt', CHANGES, 'round, alone ? {', 'round, true ? {', 'cut off in a pack'],
    ['An amendment needs an unchanged record', WRITE, "'#rev = :revision'", "'#rev >= :revision'", 'between its read and its write'],
    ['Review leaves a success', NO_HANDLER, '!period || isDoneInSlot(state) || ', '!period || ', 'Review leaves a success'],
    ['Select leaves a live lease', NO_HANDLER, 'if (latest.lease) return undefined;', '', 'a store that has left'],
    ['Only the dead request is released', RELEASE, 'message.includes(requestId)', 'true', "another request's lease"],
    ['The dead request is released', RELEASE, 'message.includes(requestId)', 'false', 'releases the lease'],
  ],
  'ledger/resuming': [
    ['A checkpoint keeps its window', WORK, 'if (resumed) return', 'if (false) return', 'in its own window'],
    ['A failure keeps the checkpoint', CHANGES, "status: 'failed', error }", "status: 'failed', error, checkpoint: undefined }", 'a failure keeps'],
    ['The claim respects notBefore', STATE, '(run.notBefore ?? 0) > now', 'false', 'the claim respects'],
    ['Force redoes a success only once', STATE, '(runIn(record, period)?.at ?? 0) < redo.before', 'true', 'succeeded store once more'],
    ['Force redoes a skip', LATEST, "force || status === 'skipped'", "force && status !== 'skipped'", 'skipped store once more'],
    ['A failed force pulls the window back', LATEST, 'run.replaces ? {', 'false ? {', 'the next window covers it'],
    ["Force covers the old success's window", LATEST, 'replaces?.until ?? 0', '0', 'covers at least the window'],
    ['Force starts afresh', CARRY, 'checkpoint.at < redo.before', 'false', 'starts afresh'],
    ['A force ends with retention', 'tasks/run/run-stores.ts', 'if (round.redo?.force)', 'if (false)', 'may have left history'],
    ['Force keeps the key', ATTEMPT, 'jobName, store.id, period,', "jobName, store.id + (round.redo?.before ?? ''), period,", 'keeps the idempotency key'],
    ['A TTL is in seconds', OLDER, 'ttlAt(expiry)', 'expiry', 'TTL is in seconds'],
    ['Reads ignore expired items', 'ledger/table/check-item.ts', 'export function isUnexpired(', 'export const isUnexpired = () => true; function unused(', 'reads ignore'],
    ['A period before the mark is refused', STATE, "state !== 'forgotten' && !isFinishedStatus(state)", '!isFinishedStatus(state)', 'before the mark'],
    ['The mark never moves back', WRITE, 'Math.max(record.forgottenBefore, ', 'Math.max(0, ', 'before the mark'],
  ],
  'ledger/record': [
    ['A displaced run is copied', WRITE, 'await saveDisplacedRun(ledger, record, run)', '', 'keeps its attempts'],
    ['A copy needs a lower revision', OLDER, '#rev < :rev', '#rev <> :rev', 'copy that was delayed'],
    ['A copy is ignored once its period is done', 'ledger/store/read-record.ts', '=> isUnfinishedStatus(recordedStatus(record, period))', '=> true', 'copy that is ignored'],
    ['An expired lease is written off', CHANGES, '!lease || lease.until >= now', 'true', 'shows as a crash'],
    ['A crash counts only if its run was due', CHANGES, "dueState({ ...released, pause: undefined }, period, round, startedAt) !== 'due'", 'false', 'was not due'],
    ['The holder merges', CLAIM, 'return saved ? true : CONFLICT;', 'return true;', 'the holder merges'],
    ['Older rows move out before 1 KB', WRITE, '1024 - 240', '1024', 'within one write unit'],
    ['Rows are copied before they are dropped', WRITE, 'await archiveRuns(ledger, record, archived);', '', 'loses no row'],
    ["A writer that loses leaves the winner's history", OLDER, '${digest(JSON.stringify(done))}', '0', 'has lost the race'],
    ['A large result has an item of its own', WRITE, '<= MAX_INLINE_RESULT_BYTES', '< Infinity', "that store's partition"],
    ['History names every version', CHANGES, '...run.codes.filter((other) => other !== code), ', '', 'names every version'],
    ['Old ranges collapse into the mark', WRITE, '.endingAfter(forgottenBefore)', '', 'stays bounded'],
    ['The end of the last window only advances', WINDOW, 'Math.max(windowEnd, window.until)', 'window.until', 'a backfill does not move'],
    ['The index lists a failed store', WRITE, '...attentionKeys(next, clock.now()),', '', 'lists a store while'],
    ['The index lists a failure that has moved out', ATTENTION, "periodsThatAre('failed')", 'periodsThatAre()', 'lists a store while'],
    ['A label is written only when it changes', WRITE, ' && label !== stored.label', '', 'present label alone'],
    ['A hit on a label is confirmed', 'ledger/store/labels.ts', ' && foldLabel(label) === foldLabel(typed)', '', 'present label alone'],
    ["Steps are in the store's partition", STEPS, 'staticPkValue: pk', "staticPkValue: 'steps'", "that store's partition"],
    ['A step is never deleted', STEPS, 'new StepLayer(', 'new DynamoDBPersistenceLayer(', 'leaves no delete'],
    ['A completed step is not run again', STEPS, "saved?.getStatus() === 'COMPLETED'", 'false', 'runs again in the next period'],
    ['A step belongs to its period', STEPS, "'step', periodKey(period))", "'step')", 'runs again in the next period'],
    ['Calls of one name share a step', ONCE, 'this.begun.get(name) ?? this.take', 'this.take', 'overlap share one step'],
    ['A result that cannot be stored completes the step', ONCE, 'dropped = `The result was not JSON', 'throw error; dropped = `', 'cannot be stored'],
  ],
  'simulation/books': [
    ['A new round puts its slot in the index', 'ledger/slots/slot-records.ts', '...round, ...index,', '...round,', 'turns red later'],
  ],
  'simulation/other-jobs': [
    ['A lock is not taken after its own release', LOCKS, "'NOT #released >= :startedAt'", "'attribute_not_exists(#never)'", 'delayed past its release'],
    ["Record failure releases the group's lock", RELEASE, 'if (group)', 'if (false)', 'frees a store at once'],
  ],
  'simulation/owed-periods': [
    ['A round runs at most 31 owed periods', 'ledger/store/next-run.ts', 'period.end <= owedUntil', 'true', 'runs 31 of them'],
    ['An owed period does not lapse', OWED, 'lapses: false', 'lapses: true', 'writes each step twice'],
    ['Nothing makes up for an owed period', OWED, 'isMadeUpFor: () => false', 'isMadeUpFor: () => true', 'after three days of outage'],
    ['Erasure keeps the cursor', 'ledger/store/erase.ts', 'account?.cursor !== undefined', 'false', 'not billed again'],
  ],
  'simulation/requests': [
    ['A run on demand does not lengthen the streak', STREAK, 'if (isRequestRound(key))', 'if (false)', 'do not count as failed days'],
    ['Requests: one that comes during a run gets another', REQUESTS, 'now + CLOCK_MARGIN > lastDueAt(known)', 'false', 'during a run cause one more'],
    ['Requests: a redrive keeps the failed run', REQUESTS, 'const after = requestedAt(run);', 'const after = now;', 'a redrive goes on with the failed run'],
    ['Requests: a delayed claim does not start a merged run again', REQUESTED, "isOvertaken ? 'skipped'", "false ? 'skipped'", 'a claim that was delayed'],
  ],
  'simulation/charges': [
    ['Billing: a cut period has the key of the whole', OWED, "['each', wholeStart]", "['each', start]", 'owes its share'],
    ['Billing: a lifetime that was billed stays owed', LIFETIMES, '(hasEnded || cursor > old.from)', 'false', 'still owes its old part'],
    ['Billing: a dropped period comes back as it was', CUT, 'if (back && back.start <= next.start) return back;', 'if (back) return next;', 'a dropped part of a day'],
    ["Billing: a follower goes on only through its leader's successes", 'tasks/select/follow-leader.ts', "leadersState(leaders, period) !== 'succeeded'", 'false', 'passes over what its leader skipped'],
    ["Billing: a failure under 'latest' no longer counts", WINDOW, '!runsEachPeriod(record)', 'true', 'an account is healthy under'],
    ['Billing: a rerun leaves a period whose steps may have expired', OWED, 'run.at <= keptFrom', 'false', 'once the steps may have expired'],
    ['Billing: a stuck period stays in the record', OWED, 'mayMoveOut: false', 'mayMoveOut: true', 'do not hold each other up'],
    ['Billing: a write that reopens a period keeps its steps', WRITE, 'of newlyOpened(record))', 'of [])', 'whichever write reopens it'],
    ['Billing: a task heeds a new first date', 'tasks/run/run-stores.ts', 'if (round.billsFrom && ', 'if (false && ', 'stopped before it'],
    ["Billing: a leader's force leaves its follower's write-off", 'tasks/select/find-store.ts', 'isWriteOff && services.leader', 'false', 'keeps its write-off'],
    ['Billing: a force leaves a write-off', OWED, ' && !isWrittenOffByOperator(run)', '', "operator's write-off alone"],
  ],
  'simulation/redoing': [
    ["A force keeps a resync's key", ATTEMPT, 'doesResyncOf ?? begun.resyncAt', 'doesResyncOf', 'keeps the key and steps'],
    ['A forced skip pulls the window back', LATEST, '...booked, ...pulled,', '...booked,', 'turned into a skip'],
    ['A failed rerun pulls the window back', REQUESTED, 'advanceWindow(record, run) : pulled', 'advanceWindow(record, run) : {}', 'rerun on demand that failed'],
  ],
  'simulation/long-work': [
    ['Long work: a new checkpoint gives the attempts back', RETRY, 'round, { attempts: 0 })', 'round, {})', 'count from the last new checkpoint'],
    ['Long work: a recent cursor is not new', CHECKPOINTS, 'CURSORS_REMEMBERED = 8', 'CURSORS_REMEMBERED = 1', 'goes round in circles'],
    ['Long work: a cursor that is refused for good is given up', CARRY, 'isPermanent || ', '', 'refused for good'],
    ['Long work: a run that is stuck for a day is given up', CARRY, 'at - carriedAt > PATIENCE', 'false', 'after more than a day'],
    ['Long work: a short outage loses no import', CARRY, 'const PATIENCE = DAY;', 'const PATIENCE = 0;', 'outlasts an outage'],
    ['Long work: the earliest since wins', RESYNC, 'Math.min(since, pending)', 'since', 'takes the earliest since'],
    ['Long work: a resync has a key of its own', WORK, 'if (resyncAt) parts', 'if (false) parts', 'stops a running import'],
    ['Long work: needing action lengthens the streak', STREAK, " && !needsAction(run))", ')', 'turns no slot red'],
  ],
  'simulation/steering': [
    ['Long work: a force does not use up a resync', WINDOW, 'Math.max(windowEnd, pulledBackFrom)', 'windowEnd', 'does not use up a resync'],
    ['Long work: a first attempt counts as a run', 'ledger/store/record.ts', '(record.windowEnd ?? record.lease)', 'record.windowEnd', 'very first attempt'],
  ],
  'simulation/upgrade': [
    ['Format 1 items are folded in', 'ledger/older-formats/format-1.ts', 'isUnexpired(item, now)', 'false', 'seed'],
  ],
  'simulation/simulation': [
    ['Review records every failure', NO_HANDLER, 'if (!withFailure(read)) return', 'if (true) return', 'Promise 1:'],
    ['A claim respects a success', CLAIM, "if (state !== 'due') {", "if (state !== 'due' && !(isOurs && state === 'succeeded')) {", 'Promise 2:'],
    ["A group's lock is respected", RUN_STORE, 'return isLocked ?', 'return true ?', 'Promise 3:'],
    ['A store that kills its pack runs alone', 'tasks/shared/breaker.ts', 'store.alone || store.probe', 'store.probe', 'Promise 4:'],
    ['A failed store makes the slot red', JUDGE, 'if (!reportKey) return', 'if (true) return', 'Promise 5:'],
    ['A return after the abort is no success', CALL, '(this.timedOut && this.tookSignal) ||', '', 'Promise 5:'],
    ['A stray rejection is no success', CALL, 'return resultOfError(this.stray.error);', 'return own;', 'Promise 5:'],
    ['Only a success moves since on', LATEST, 'return { since: windowEnd, until };', 'return { since: until - 1000, until };', 'Promise 6:'],
    ['A stray rejection drops checkpoints', CHECKPOINTS, 'this.reached = this.start;', '', 'Promise 6:'],
    ['New code starts afresh', 'workflows/job/job.ts', '`code:${codeVersion}`', "'code'", 'Promise 6:'],
    ['A task keeps to its parallelism', 'tasks/run/run-stores.ts', 'concurrency = settings.parallelism', 'concurrency = 4', 'Promise 7:'],
    ['A turn is waited for', 'tasks/run/throttle-calls.ts', 'Math.ceil(turn - this.clock.now())', '0', 'Promise 7:'],
    ['Ticks catch up', 'tasks/open/open-slot.ts', '(isTick || (trigger', '(false || (trigger', 'Promise 8:'],
    ['Failures are found by store', WRITE, '...attentionKeys(next, clock.now()),', '', 'Promise 9:'],
    ['An owed period starts at the cursor', OWED, 'cursor: end,', 'cursor: end + 3_600_000,', 'Promise 10:'],
    ['A request is served only by a later run', REQUESTED, 'request.again === undefined || time >= request.again', 'true', 'Promise 11:'],
    ['An unfinished run comes before the next', CARRY, 'usableCheckpoint(record, run, round, round.carriedVersion)', 'false', 'Promise 12:'],
    ['A paused store is not called', STATE, "if (isPaused(record, now)) return 'paused';", '', 'Promise 13:'],
  ],
};
