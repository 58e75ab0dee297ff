// A jump host sees every login, and by default its sshd starts to drop them when ten are under way (MaxStartups).

const MAX_LOGINS = 8;
/** A login that takes longer is most likely waiting for a dead host, which should not hold up the others. */
const MAX_HOLD_MS = 4000;

let free = MAX_LOGINS;
const waiting: (() => void)[] = [];

/** Resolves, when it is the caller's turn, to a function that gives the slot back. */
export async function takeLoginSlot(): Promise<() => void> {
  if (free > 0) free--;
  else await new Promise<void>((resolve) => waiting.push(resolve));
  let held = true;
  const timer = setTimeout(release, MAX_HOLD_MS);
  function release(): void {
    if (!held) return;
    held = false;
    clearTimeout(timer);
    const next = waiting.shift();
    if (next) next();
    else free++;
  }
  return release;
}
