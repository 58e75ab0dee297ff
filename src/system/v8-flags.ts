// V8's defaults suit a busy program. Ours wake once a second, for weeks. A V8 that lacks a flag refuses to start or prints a
// complaint over the screen, so each is given only to versions that are known to have it.
import { setFlagsFromString } from "node:v8";

/**
 * Node 20 optimises most of a tick's code in its first three minutes, which costs as much as running it. This spreads the
 * work out, as later versions do by themselves. Never optimising would cost more in the end.
 */
export const UNHURRIED_COMPILER: string[] = process.versions.v8.startsWith("11.3.")
  ? ["--interrupt-budget=500000"]
  : [];

/** V8 doubles its space for new objects now and then for as long as it runs, though a frame's garbage needs none of it. */
const FIXED_YOUNG_SPACE = Number.parseInt(process.versions.v8, 10) <= 13 ? ["--semi-space-growth-factor=1"] : [];

/** For the screen, once its code has loaded. */
export function tuneForIdling(): void {
  for (const flag of [...UNHURRIED_COMPILER, ...FIXED_YOUNG_SPACE]) setFlagsFromString(flag);
}
