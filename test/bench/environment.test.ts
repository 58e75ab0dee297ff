import { relative, resolve } from "node:path";
import { expect, test } from "vitest";
import { carriedEnv } from "../../src/bench/job/environment.ts";

test("relative paths mean in a job what they meant in the shell that queued it", () => {
  const python = relative(".", process.execPath);
  const env = { GPUBENCH_TUI_PYTHON: python, LD_LIBRARY_PATH: "lib::/opt/lib", VK_DRIVER_FILES: "./icd.json" };
  expect(carriedEnv({ ...env, CUDA_VISIBLE_DEVICES: "0" })).toEqual({
    GPUBENCH_TUI_PYTHON: process.execPath,
    LD_LIBRARY_PATH: `${resolve("lib")}::/opt/lib`,
    VK_DRIVER_FILES: resolve("icd.json"),
    CUDA_VISIBLE_DEVICES: "0",
  });
});

test("a variable that may hold a password is not written to disk", () => {
  expect(carriedEnv({ GPUBENCH_TUI_NUGET_INDEX: "https://me:secret@mirror/", HF_TOKEN: "secret" })).toEqual({});
});
