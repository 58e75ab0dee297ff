/** Where a queued command runs. It then has a session of its own, and none of our signals. */
export interface Surroundings {
  cwd: string;
  env: Record<string, string>;
  umask: number;
  /** Whoever queued it. The runner may be root's, after a `sudo`. */
  user: { uid: number; gid: number; groups: number[] };
}

/** What `profile` tells the subreaper. `elsewhere`: the command has left our process group. */
export type SubreaperCommand =
  | { type: "start"; command: string[]; surroundings?: Surroundings }
  | { type: "signal"; signal: NodeJS.Signals; elsewhere: boolean };

export interface CommandExit {
  /** As a shell gives it: 128 + n after signal n. */
  exitCode: number;
  signal: NodeJS.Signals | null;
  wallSeconds: number;
  /** Of every process that has ended and been collected. Null when the system will not say. */
  collectedCpuSeconds: number | null;
}

export type SubreaperEvent =
  | { type: "ready" }
  | { type: "started"; pid: number; adoptsOrphans: boolean }
  | { type: "refused"; code: string }
  | ({ type: "ended" } & CommandExit);

/** SIGUSR1 and SIGUSR2 are how Slurm and others ask a job for a checkpoint. */
export const PASSED_SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGALRM"] as const;
