/** In the order that they run. */
export const STAGE_NAMES = [
  "compute",
  "pulse",
  "memtest",
  "memory",
  "to-device",
  "to-host",
  "all-to-device",
  "pairs",
  "all-reduce",
] as const;

export type StageName = (typeof STAGE_NAMES)[number];
