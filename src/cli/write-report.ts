// What the commands that write a report share.

import { randomInt } from "node:crypto";
import { hostname, userInfo } from "node:os";
import { extname } from "node:path";
import { UserError } from "../core/errors.ts";
import { suggest } from "../core/strings.ts";
import { anonymized, type Identity } from "../export/anonymous.ts";
import type { Format, Report } from "../export/format.ts";
import { FORMATS } from "../export/list.ts";
import { isSameFile } from "../system/output-file.ts";

export function formatOf(name: string | undefined, path: string | null): Format {
  const extension = name === undefined ? extname(path ?? "") : `.${name}`;
  const format = FORMATS.find(({ extensions }) => extensions.includes(extension.toLowerCase()));
  if (format) return format;
  const names = FORMATS.map((each) => each.name);
  if (name !== undefined) throw new UserError(`There is no format "${name}". ${suggest(name, names)}`);
  const why = path === null ? "No format is given" : `The name ${path} does not tell the format`;
  throw new UserError(`${why}. Give --format with one of ${names.join(", ")}, or an --output that ends in one.`);
}

export function refuseOverwrite(selectors: readonly string[], path: string): void {
  if (
    selectors.flatMap((selector) => [selector, selector.replace(/@[^@]*$/, "")]).some((each) => isSameFile(each, path))
  )
    throw new UserError(`${path} is both read and written, which could lose results. Give another --output.`);
}

function ownIdentity(): Identity {
  const { USER, LOGNAME, SUDO_USER } = process.env;
  const users = [USER, LOGNAME, SUDO_USER].flatMap((name) => name ?? []);
  try {
    users.push(userInfo().username);
  } catch {
    // A container's user may have no name at all.
  }
  return { hosts: [hostname()], users, salt: randomInt(36 ** 3, 36 ** 4).toString(36) };
}

export async function bytesOf(report: Report, format: Format, anonymous: boolean): Promise<Uint8Array> {
  return format.write(anonymous ? { ...anonymized(report, ownIdentity()), anonymous } : report);
}
