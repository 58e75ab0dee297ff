import type { SamplerOptions } from "../source.ts";

/** Where a sampler that was started with no argument reads its request. */
export const REQUEST_FD = 4;

/** The sampler's one argument, as JSON. */
export interface SamplerRequest extends SamplerOptions {
  /** Hold the first snapshot until the machine's inventory is in. */
  withInventory?: boolean;
  /** It is wanted for a few readings only. */
  brief?: boolean;
  /** The name of a source whose driver hangs or crashes. Its fallback is used, if it has one. */
  avoid?: string;
}

/**
 * Starts a line on the sampler's stderr that names the source it is about to use for the first time, or none when
 * that is over. If the sampler then falls silent, its parent knows which driver to blame.
 */
export const ENTERING = "entering source:";
