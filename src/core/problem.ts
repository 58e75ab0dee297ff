// Why a job did not end well. Code branches on these, and never on the sentence that a result keeps beside them.

export const PROBLEMS = [
  /** The engine does not do this kind of work. */
  "declined",
  /** The engine, or the device, cannot be used on this machine as it is set up. */
  "unavailable",
  /** A driver or library is there, and does not start or is of the wrong version. */
  "software",
  "no-room",
  "out-of-memory",
  "deadline",
  /** --stop-if-stuck ended a command. */
  "stuck",
  "too-hot",
  "gpu-lost",
  "crashed",
  /** By a signal that did not come from us. */
  "killed",
  "runner-died",
  /** A rank of an all-reduce on this machine died, hung or could not connect. */
  "rank-failed",
  /** An all-reduce failed for a cause on another machine, or between them. */
  "peer-failed",
  /** A command waited for a job that did not succeed. */
  "after-failed",
  /** Its check did not start it, for a reason that the check's report gives. */
  "left-out",
] as const;

export type Problem = (typeof PROBLEMS)[number];

/** A failure whose kind is known where it is thrown. */
export class JobError extends Error {
  readonly problem: Problem;

  constructor(problem: Problem, message: string) {
    super(message);
    this.problem = problem;
  }
}
