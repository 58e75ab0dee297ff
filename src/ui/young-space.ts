import { setFlagsFromString } from "node:v8";

/** The last V8 that is known to have the flag. One that lacks it would print a complaint over the screen. */
const LAST_V8 = 13;

/** V8 doubles its space for new objects now and then for as long as it runs, though a frame's garbage needs none of it. */
export function holdYoungSpace(): void {
  if (Number.parseInt(process.versions.v8, 10) <= LAST_V8) setFlagsFromString("--semi-space-growth-factor=1");
}
