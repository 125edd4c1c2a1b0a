/**
 * A process that outlives the runtime by a moment, to kill its functions: one that spins never notices that its
 * parent has gone. Each line of input is a process ID to watch, or its negative to forget it. The input ends
 * when the runtime does, however that happens. It then also removes the functions' code, whose folder is its argument.
 */
import { createInterface } from 'node:readline';
import { killGroup } from './process-group.ts';
import { removeFolder } from './read-only.ts';

const watched = new Set<number>();

createInterface({ input: process.stdin })
  .on('line', (line) => {
    const pid = Number(line);
    if (pid > 0) watched.add(pid);
    else watched.delete(-pid);
  })
  .on('close', () => {
    watched.forEach(killGroup);
    removeFolder(process.argv[2]!);
  });
