import { toJson } from "../core/strings.ts";
import type { Format } from "./format.ts";

export const json: Format = {
  name: "json",
  extensions: [".json"],
  kind: "data",
  mostResults: 20_000,
  detailed: true,
  write({ results }) {
    // A line for each result keeps diffs short, and no string grows past what V8 allows.
    const lines = results.map((result, at) => `${at > 0 ? "," : ""}\n${toJson(result)}`);
    return Buffer.concat(['{"schema":1,"results":[', ...lines, "\n]}\n"].map((text) => Buffer.from(text)));
  },
};
