// Reads results that `export`, `run`, `history` or `show` wrote as JSON, perhaps on another machine.
import * as z from "zod";
import { messageOf, UserError } from "../core/errors.ts";
import { type Result, resultSchema } from "../core/result.ts";
import { formatBytes, MIB } from "../core/units.ts";
import { readTextFile } from "../system/text-file.ts";

/** Tens of thousands of results. */
const MAX_BYTES = 256 * MIB;
const FIX = "Give a file from `gpubench-tui export --format json`.";

/** A script that passes results on may keep only the fields that the JSON promises. */
const trimmedSchema = z.looseObject({
  id: z.string().default(""),
  correctness: z.looseObject({}).nullish(),
});

function complete(entry: unknown): z.ZodSafeParseResult<Result> {
  const trimmed = trimmedSchema.safeParse(entry).data;
  if (!trimmed) return resultSchema.safeParse(entry);
  const parsed = resultSchema.safeParse({
    queuedAt: "",
    finishedAt: "",
    ...trimmed,
    id: "x",
    correctness: trimmed.correctness && "checkedValues" in trimmed.correctness ? trimmed.correctness : null,
  });
  if (parsed.success) parsed.data.id = trimmed.id;
  return parsed;
}

function parse(path: string): unknown {
  try {
    const text = readTextFile(path, MAX_BYTES);
    // A terminal's copy may have a prompt or progress lines around the document.
    if (text !== null) return JSON.parse(text.slice(Math.max(0, text.search(/^\s*\{/m)), text.lastIndexOf("}") + 1));
  } catch (error) {
    const cause = error instanceof SyntaxError ? "it is not JSON, or is cut short" : messageOf(error);
    throw new UserError(`Cannot read ${path}: ${cause}. ${FIX}`);
  }
  throw new UserError(`${path} is over ${formatBytes(MAX_BYTES)}, which is the limit. Export fewer results.`);
}

export function readExported(path: string): Result[] {
  const { schema, results } = (parse(path) ?? {}) as { schema?: unknown; results?: unknown };
  if (typeof schema === "number" && schema > 1)
    throw new UserError(`${path} is in format ${schema}, from a newer gpubench-tui. Upgrade to read it.`);
  if (!Array.isArray(results) || results.length === 0) throw new UserError(`${path} holds no results. ${FIX}`);
  return results.map((entry, position) => {
    const { data, error } = complete(entry);
    if (data) return data;
    throw new UserError(
      `Result ${position + 1} of ${path} has a missing or wrong "${error.issues[0]?.path.join(".")}". ${FIX}`,
    );
  });
}
