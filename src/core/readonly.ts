import { UserError } from "./errors.ts";

/** `doing` completes "--readonly forbids". */
export function readonlyRefusal(doing = "starting and stopping runs"): UserError {
  return new UserError(`--readonly forbids ${doing}. Leave it out to do that.`);
}
