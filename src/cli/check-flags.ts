import { existsSync } from "node:fs";
import { dirname, extname } from "node:path";
import type { CheckRequest } from "../core/check.ts";
import { UserError } from "../core/errors.ts";

export interface CheckFlags {
  quick?: boolean;
  passive?: boolean;
  /** In milliseconds. */
  duration?: number;
  device?: string[];
  expectGpus?: number;
  force?: boolean;
  saveBaseline?: boolean;
  rules?: string;
  last?: boolean;
  all?: boolean;
  output?: string;
  anonymous?: boolean;
}

/** Before the check, so that a slip does not cost its minute. */
function refuseBadOutput({ output, anonymous }: CheckFlags): void {
  if (output === undefined) {
    if (anonymous) throw new UserError("--anonymous is for the file that --output writes. Add --output FILE.");
  } else if (!/^\.(html?|md|markdown|json)$/i.test(extname(output)))
    throw new UserError(
      `The name ${output} does not tell the format. Give an --output that ends in .html, .md or .json.`,
    );
  else if (!existsSync(dirname(output)))
    throw new UserError(`Cannot write ${output}: its folder does not exist. Make it, or give another --output.`);
}

export function refuseOutputOfMany({ output }: CheckFlags): void {
  if (output !== undefined)
    throw new UserError(
      "--output holds one machine's evidence. Check that one alone, or run `export` there with its check's id.",
    );
}

/** Null for --last, which starts no check. */
export function checkRequestFrom(flags: CheckFlags): CheckRequest | null {
  refuseBadOutput(flags);
  const { quick, passive, duration, device, expectGpus, force, saveBaseline, rules } = flags;
  const durationSeconds = duration === undefined ? undefined : duration / 1000;
  const request = {
    quick,
    passive,
    durationSeconds,
    devices: device,
    expectGpus,
    force,
    saveBaseline,
    rulesPath: rules,
  };
  if (flags.last && Object.values(request).some((value) => value !== undefined))
    throw new UserError("--last prints the latest check and starts none. Give it alone, or with --all and --output.");
  if (passive && (quick || duration || force || saveBaseline))
    throw new UserError("--passive loads nothing. Leave out --quick, --duration, --force and --save-baseline.");
  if (quick && duration)
    throw new UserError("--quick and --duration both set the length of the check. Give one of them.");
  return flags.last ? null : request;
}
