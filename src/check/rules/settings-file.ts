import { messageOf, UserError } from "../../core/errors.ts";
import { suggest } from "../../core/strings.ts";
import { readTomlFile } from "../../system/toml.ts";
import { namesIn, type Rules, rulesSchema } from "./settings.ts";

function readToml(path: string): unknown {
  try {
    return readTomlFile(path).table;
  } catch (error) {
    throw new UserError(`--rules ${messageOf(error)}. Give a TOML file like the one in docs/check.md.`);
  }
}

/** The default rules, with what the file at `path` overrides. */
export function readRules(path: string | undefined): Rules {
  const parsed = rulesSchema.safeParse(path === undefined ? {} : readToml(path));
  if (parsed.success) return parsed.data;
  const [issue] = parsed.error.issues;
  const at = issue?.path.map(String) ?? [];
  if (issue?.code !== "unrecognized_keys") throw new UserError(`--rules ${path}: ${at.join(".")}: ${issue?.message}.`);
  const [name = ""] = issue.keys;
  throw new UserError(`--rules ${path}: there is no "${[...at, name].join(".")}". ${suggest(name, namesIn(at[0]))}`);
}
