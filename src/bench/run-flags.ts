import type { RunRequest } from "../core/request.ts";

export interface RunFlags {
  device?: string[];
  engine?: string[];
  set?: Record<string, string[]>;
  quick?: boolean;
  samples?: number;
  /** These two are in milliseconds. */
  duration?: number;
  timeout?: number;
  warmup?: number;
  threads?: number;
  data?: string;
  tag?: string;
  waitFree?: boolean;
  together?: boolean;
  repeat?: number;
  detach?: boolean;
}

export function requestFrom(targets: string[], flags: RunFlags): RunRequest {
  const seconds = (ms: number | undefined): number | null => (ms === undefined ? null : ms / 1000);
  return {
    targets,
    devices: flags.device ?? [],
    engines: flags.engine ?? [],
    set: flags.set ?? {},
    options: {
      quick: flags.quick ?? false,
      samples: flags.samples ?? null,
      durationSeconds: seconds(flags.duration),
      warmup: flags.warmup ?? null,
      timeoutSeconds: seconds(flags.timeout),
      threads: flags.threads ?? null,
      waitUntilFree: flags.waitFree,
      data: flags.data ?? null,
    },
    tag: flags.tag ?? null,
    together: flags.together ?? false,
  };
}
