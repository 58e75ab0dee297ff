export const EXIT = { done: 0, failed: 1, badInput: 2, nothingRan: 3, interrupted: 130 } as const;

/** A problem that the user can fix. The message is one line that gives the cause and the fix. */
export class UserError extends Error {
  readonly exitStatus: number;

  constructor(message: string, exitStatus: number = EXIT.badInput) {
    super(message);
    this.exitStatus = exitStatus;
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The `code` of a system error, such as ENOENT. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

/** A system error's words without its code, call and path, as in "permission denied". Any other error's message. */
export function causeOf(error: unknown): string {
  return messageOf(error).replace(/^E[A-Z]+: ([^,]*).*/s, "$1");
}

/** Undefined if it throws. */
export function attempt<T>(act: () => T): T | undefined {
  try {
    return act();
  } catch {
    return undefined;
  }
}
