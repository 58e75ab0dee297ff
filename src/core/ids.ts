import { randomInt } from "node:crypto";

let lastMs = 0;

/** Twelve letters and digits that sort by time, and within one process by order of making. */
export function newId(): string {
  lastMs = Math.max(Date.now(), lastMs + 1);
  return (
    lastMs.toString(36).padStart(8, "0") +
    randomInt(36 ** 4)
      .toString(36)
      .padStart(4, "0")
  );
}
