import { toJson } from "../core/strings.ts";
import { comparisonDocument } from "../text/comparison.ts";
import type { Format } from "./format.ts";

export const json: Format = {
  name: "json",
  extensions: [".json"],
  kind: "data",
  compares: true,
  mostResults: 20_000,
  detailed: true,
  write({ results, check, ofCheck, comparison }) {
    const head = toJson({
      schema: 1,
      ...(ofCheck && check),
      ...(comparison && comparisonDocument(comparison.compared)),
    }).slice(0, -1);
    // A line for each result keeps diffs short, and no string grows past what V8 allows.
    const lines = results.map((result, at) => `${at > 0 ? "," : ""}\n${toJson(result)}`);
    return Buffer.concat([`${head},"results":[`, ...lines, "\n]}\n"].map((text) => Buffer.from(text)));
  },
};
