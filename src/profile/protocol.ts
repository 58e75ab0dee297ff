export interface Start {
  type: "start";
  command: string[];
  /** Those above 2 that `profile` was given. */
  descriptors: number[];
  /** The soft limit of open files that it was given, where that is known. */
  openFiles: string | undefined;
}

/** What `profile` tells the subreaper. `elsewhere`: the command has left our process group. */
export type SubreaperCommand = Start | { type: "signal"; signal: NodeJS.Signals; elsewhere: boolean };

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
