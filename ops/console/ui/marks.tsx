import {
  Check,
  CircleDashed,
  CornerDownRight,
  Hand,
  History,
  Hourglass,
  LoaderCircle,
  Pause,
  RotateCw,
  SkipForward,
  TimerOff,
  TriangleAlert,
  Wrench,
  X,
  type LucideIcon,
} from 'lucide-react';
import type { ReactNode } from 'react';
import type { SlotStatus } from '../../../client/views/index.ts';
import type { Marked } from '../marked.ts';

/** Each state has a shape and a word of its own, so that colour never has to be seen. */
export const MARKS: Record<Marked, { label: string; tone: string; Icon: LucideIcon }> = {
  green: { label: 'Succeeded', tone: 'good', Icon: Check },
  succeeded: { label: 'Succeeded', tone: 'good', Icon: Check },
  mended: { label: 'Mended', tone: 'good', Icon: Wrench },
  recovering: { label: 'Redriving', tone: 'warn', Icon: RotateCw },
  backfilling: { label: 'Backfilling', tone: 'busy', Icon: History },
  expired: { label: 'Expired', tone: 'bad', Icon: TimerOff },
  notReached: { label: 'Not reached', tone: 'bad', Icon: CircleDashed },
  unselected: { label: 'Left the source', tone: 'quiet', Icon: SkipForward },
  red: { label: 'Failed', tone: 'bad', Icon: X },
  failed: { label: 'Failed', tone: 'bad', Icon: X },
  running: { label: 'Running', tone: 'busy', Icon: LoaderCircle },
  waiting: { label: 'Waiting', tone: 'busy', Icon: Hourglass },
  paused: { label: 'Paused', tone: 'quiet', Icon: Pause },
  'needs-action': { label: 'Needs action', tone: 'warn', Icon: Hand },
  skipped: { label: 'Skipped', tone: 'quiet', Icon: SkipForward },
  missed: { label: 'Missed', tone: 'warn', Icon: TriangleAlert },
  caught: { label: 'Error caught', tone: 'warn', Icon: CornerDownRight },
  'never-started': { label: 'Never started', tone: 'warn', Icon: CircleDashed },
};

/** A state as its shape and its word, or other words in the word's place. */
export function Badge({ state, children }: { state: Marked; children?: ReactNode }): ReactNode {
  const { label, tone, Icon } = MARKS[state];
  return (
    <span className={`badge ${tone}`}>
      <Icon strokeWidth={2.75} />
      {children ?? label}
    </span>
  );
}

/**
 * A slot that is running to make good a failure must not look like one that is running for the first time,
 * nor a green one look as if all its stores had succeeded when some have expired or still wait.
 */
export function markOf({ state, recovering, backfilling, greenBut }: SlotStatus): Marked {
  if (backfilling) return 'backfilling';
  return recovering ? 'recovering' : (greenBut ?? state);
}
