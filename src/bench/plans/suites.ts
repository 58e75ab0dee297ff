// The plans that ship with the program. The first line of each is a comment that sums it up.
import { readdirSync, readFileSync } from "node:fs";
import { builtFile } from "../../system/programs.ts";

export interface Suite {
  name: string;
  summary: string;
  path: string;
}

export function suites(): Suite[] {
  return readdirSync(builtFile("suites"))
    .sort()
    .map((file) => {
      const path = builtFile(`suites/${file}`);
      const summary = /^# (.*)/.exec(readFileSync(path, "utf8"))?.[1] ?? "";
      return { name: file.replace(/\.toml$/, ""), summary, path };
    });
}
