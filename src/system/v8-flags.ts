// V8's defaults suit a busy program. The screen and the recorder wake once a second, for weeks, and with those defaults
// the screen takes a third more CPU, and in time half as much memory again.
import { setFlagsFromString } from "node:v8";

const FLAGS = [
  // At many readings a second, garbage would pile up to several times what is in use before it was collected.
  "--heap-growing-percent=30",
  // The space for new objects would double now and then for ever. A V8 that lacks a flag complains over the screen.
  ...(Number.parseInt(process.versions.v8, 10) <= 13 ? ["--semi-space-growth-factor=1"] : []),
  // Node 20 optimises early, and collects an idle heap three times over.
  ...(process.versions.v8.startsWith("11.3.") ? ["--interrupt-budget=250000", "--memory-reducer-single-gc"] : []),
];

/** Before the bulk of the program's code loads, which is when the heap takes its size. */
export function tuneForIdling(): void {
  for (const flag of FLAGS) setFlagsFromString(flag);
}
