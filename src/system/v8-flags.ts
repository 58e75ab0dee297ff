// V8's defaults suit a busy program. The screen and the recorder wake once a second, for weeks, and with those defaults
// the screen takes more CPU than btop.
import { setFlagsFromString } from "node:v8";

const FLAGS = [
  // Optimising a tick's code costs a third as much as running it, for the first minutes. Never optimising costs more.
  "--no-turbo-inlining",
  // Otherwise an idle heap is collected three times over, to give back a megabyte. Whole collections of ours take 20 ms.
  "--no-incremental-marking",
  // The space for new objects would double now and then for ever. A V8 that lacks a flag complains over the screen.
  ...(Number.parseInt(process.versions.v8, 10) <= 13 ? ["--semi-space-growth-factor=1"] : []),
];

/** Once the program's code has loaded. */
export function tuneForIdling(): void {
  for (const flag of FLAGS) setFlagsFromString(flag);
}
