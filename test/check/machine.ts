import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { TestContext } from "vitest";
import { checkSaved } from "../../src/check/passive.ts";
import type { CheckedDevice, CheckRequest } from "../../src/core/check.ts";
import { readEvidence } from "../../src/telemetry/replay/evidence.ts";
import { standinCuda } from "../standins/cuda.ts";
import type { Settings } from "../standins/nvml.ts";
import { box } from "../support/box.ts";
import { scratch } from "../support/cli.ts";

const SMALL =
  "matrixSize = 64\nmemoryShare = 0\ncopySeconds = 0.1\nmemoryMib = 1\ntransferMib = 1\npairMib = 1\nallReduceMib = 1";

/** A kernel's log and counters of the test's own, since those of the machine that runs it may be unreadable. */
export function kernelFiles() {
  const root = scratch();
  const put = (path: string, text: string) => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), `${text}\n`);
  };
  mkdirSync(join(root, "sys"));
  const log = (...lines: string[]) =>
    put("dev/kmsg", ["Linux version 6.8.0", ...lines].map((line, at) => `4,${at},${at}000000,-;${line}`).join("\n"));
  log();
  return { root, put, log };
}

/** Stand-in cards, with rules whose sizes and figures suit them. */
export function checkBox(
  context: TestContext,
  settings: Settings = {},
  { burnSeconds = 1.5, patienceSeconds = 60, settleSeconds = 2 } = {},
) {
  const cuda = standinCuda(context, { "all.name": "Stand-in", "all.pcieGbs": 50, "all.peerGbs": 50, ...settings });
  const rules = join(scratch(), "rules.toml");
  const work = `burnSeconds = ${burnSeconds}\n${SMALL}`;
  const limits = `settleSeconds = ${settleSeconds}\npatienceSeconds = ${patienceSeconds}`;
  writeFileSync(
    rules,
    `[limits]\n${limits}\n[quick]\n${work}\n[full]\n${work}\n[cards.Stand-in]\nbf16 = 0.001\nmemory = 1\n`,
  );
  const machine = box(cuda.env);
  const sysroot = kernelFiles();
  const options = ["--rules", rules, "--sysroot", sysroot.root];
  return {
    ...machine,
    cuda,
    rules,
    sysroot,
    options,
    check: (...more: string[]) => machine.json("check", ...options, ...more),
  };
}

/** `rule: message` for each of a device's findings with this verdict. */
export const said = (device: Pick<CheckedDevice, "findings">, verdict: string): string =>
  device.findings.flatMap((each) => (each.verdict === verdict ? `${each.rule}: ${each.message}` : [])).join("\n");

export const verdicts = (report: { devices: CheckedDevice[] }) => report.devices.map(({ verdict }) => verdict);

/** What `check --passive --replay` makes of a file. */
export const replayed = async (path: string, request: CheckRequest = {}) =>
  checkSaved({ passive: true, ...request }, await readEvidence(path));
