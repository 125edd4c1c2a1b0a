// What other folders may ask of a slot's record, and do to it. Start with `slotStanding`.

export { readTooManyNeedingAction } from './action-share.ts';
export { noteIfComplete, readCompletePeriods } from './complete-periods.ts';
export { isLeftByBucketChange, missedIn, missedSlots } from './missed-slots.ts';
export { pinPlacement, readPlacement } from './placements.ts';
export {
  addTime,
  copyTimes,
  percentile,
  SLOWEST_KEPT,
  versionsOf,
  type RunTimes,
  type VersionTally,
} from './run-times.ts';
export {
  addToSlotRecord,
  endSlotRecord,
  isSummarized,
  noteForce,
  openSlotRecord,
  readSlotRecord,
  readSlotRecords,
  slotId,
  sumOf,
  takeSlotRecord,
  unfinishedForce,
  type RoundRef,
  type SlotRecord,
  type Summary,
  type Tally,
} from './slot-records.ts';
export {
  endedEarly,
  endedState,
  isAtWork,
  isBackfilling,
  isStillOnFirstRound,
  isUnjudged,
  neverRan,
  roundsOf,
  slotStanding,
  startGrace,
  withStoresNow,
  type SlotCheck,
  type SlotStanding,
  type SlotState,
} from './slot-standing.ts';
