// V8's defaults suit a busy program. Ours wake once a second, for weeks.
import { setFlagsFromString } from "node:v8";

/**
 * Without this, optimising a tick's code costs a third as much as running it in the first minutes, and the screen takes more
 * CPU than btop. Never optimising would cost more still.
 */
export const CHEAP_COMPILING = "--no-turbo-inlining";

/**
 * V8 doubles its space for new objects now and then for as long as it runs, though a frame's garbage needs none of it. One
 * that lacks a flag complains over the screen, so this goes only to those that are known to have it.
 */
const FIXED_YOUNG_SPACE = Number.parseInt(process.versions.v8, 10) <= 13 ? ["--semi-space-growth-factor=1"] : [];

/** For the screen and the recorder, once their code has loaded. */
export function tuneForIdling(): void {
  for (const flag of [CHEAP_COMPILING, ...FIXED_YOUNG_SPACE]) setFlagsFromString(flag);
}
