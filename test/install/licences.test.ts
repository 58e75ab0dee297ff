import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { licenceOf } from "../../scripts/licences.mjs";
import { scratch } from "../support/cli.ts";
import { ROOT } from "../support/paths.ts";

test("every bundled library has its licence text and source, and ONNX Runtime points to its own notices", () => {
  const entries = readFileSync(join(ROOT, "dist/THIRD-PARTY-LICENSES.txt"), "utf8").split(`\n${"-".repeat(80)}\n`);
  for (const entry of entries) expect(entry).toMatch(/^\S+ \S+ \(.*\)\nSource: https:\S+\n\n.{400}/s);
  const entry = (name: string) => entries.find((each) => each.startsWith(`${name} `));
  expect(entry("onnxruntime-node")).toMatch(/Microsoft Corporation.*ThirdPartyNotices.*Permission is hereby granted/s);
  expect(entry("@resvg/resvg-wasm")).toMatch(/resvg-js\n.*yisibl.*Mozilla Public License Version 2.0/s);
  expect(entry("@bufbuild/protobuf")).toMatch(/Apache License.*Neither the name of/s);
});

test("a library with no licence text stops the build", () => {
  const folder = scratch();
  writeFileSync(join(folder, "package.json"), JSON.stringify({ name: "bare", version: "1.0.0", license: "MIT" }));
  writeFileSync(join(folder, "LICENSE"), "\n");
  expect(() => licenceOf(folder)).toThrow(/bare has no licence text/);
});
