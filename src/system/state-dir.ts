import { causeOf, codeOf, UserError } from "../core/errors.ts";

/** Turns what the file system refuses into a line for the user. */
export function usingStateDir<T>(stateDir: string, use: () => T): T {
  try {
    return use();
  } catch (error) {
    if (!codeOf(error)?.match(/^E[A-Z]+$/)) throw error;
    const cause = causeOf(error);
    throw new UserError(
      `Cannot use the state directory ${stateDir}: ${cause}. Fix that, or choose another with --state-dir.`,
    );
  }
}
