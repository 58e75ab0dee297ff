import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { box } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { need } from "../support/extras.ts";
import { withstandFaults } from "../support/faults.ts";
import { FULL_MATRIX } from "../support/matrix.ts";
import { BIN } from "../support/paths.ts";

const count = Number(process.env.FAULTS ?? (FULL_MATRIX ? 1000 : 60));
const seed = Number(process.env.FAULT_SEED ?? (FULL_MATRIX ? 2 : 1));

test(`${count} faults among two users kill no command, run nothing twice and leave nothing behind`, {
  timeout: 240_000 + count * 3000,
}, async (context) => {
  expect((await withstandFaults(context, count, seed)).size).toBeGreaterThan(count >= 1000 ? 10 : 5);
});

test("a run opens no network socket, in any of its processes", async (context) => {
  const log = join(scratch(), "calls");
  const env = { ...process.env, ...box().env, ORT_DISABLE_TELEMETRY: undefined };
  const traced = [
    "-f",
    "-s",
    "500",
    "--seccomp-bpf",
    "-o",
    log,
    "-e",
    "trace=socket,execve",
    process.execPath,
    BIN,
    "run",
    "matmul",
    "--quick",
  ];
  await promisify(execFile)(need(context, "strace"), traced, { env });
  const calls = readFileSync(log, "utf8");
  for (const program of ["sampler", "runner", "job"]) expect(calls).toMatch(new RegExp(`execve.*${program}\\.js`));
  expect(calls).not.toMatch(/socket\(AF_INET/);
});
