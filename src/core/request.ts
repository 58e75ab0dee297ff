import { UserError } from "./errors.ts";
import type { JobOptions, Order } from "./job.ts";
import { isUrl } from "./server.ts";

/** What the user asked to run, still as text. */
export interface RunRequest {
  targets: string[];
  /** Either list may be empty, which leaves it to the user's settings. */
  devices: string[];
  engines: string[];
  /** Each parameter's values. More than one makes a sweep. */
  set: Record<string, string[]>;
  options: JobOptions;
  tag: string | null;
  together: boolean;
}

export const NO_OPTIONS: JobOptions = {
  quick: false,
  samples: null,
  durationSeconds: null,
  warmup: null,
  timeoutSeconds: null,
  threads: null,
  data: null,
};

/** The request that gives the same job again. */
export function requestAgain({
  kind,
  workload,
  file,
  params,
  device,
  devices,
  engine,
  options,
  tag,
}: Order): RunRequest {
  if (kind === "profile")
    throw new UserError("A profile is not run again from the history. Use `gpubench-tui profile`.");
  const set = Object.fromEntries(Object.entries(params).map(([name, value]) => [name, [String(value)]]));
  return {
    targets: [file?.path ?? workload],
    devices: (isUrl(workload) ? devices : [device]).map(({ id }) => id),
    engines: [engine],
    set,
    options,
    tag,
    together: false,
  };
}
