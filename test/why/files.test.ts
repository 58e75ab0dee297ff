import { randomBytes } from "node:crypto";
import { mkdirSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import type { Gpu } from "../../src/core/reading.ts";
import { GIB } from "../../src/core/units.ts";
import { explainFile } from "../../src/why/explain-file.ts";
import { explainLog } from "../../src/why/explain-log.ts";
import { readLog, readLogFile } from "../../src/why/read-log.ts";
import { box } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { MINUTE, madeUpProcess, madeUpReading, recordPast } from "../support/recorded.ts";
import { outOfMemory, prefixed, steps, torchrunSummary, traceback, WATCHDOG } from "./logs.ts";

const LOG = [steps(1, 5), prefixed("[rank1]: ", traceback(outOfMemory())), WATCHDOG, torchrunSummary(1), ""].join("\n");
const ANSWER = { cause: "gpu-out-of-memory", rank: 1, frame: "forward (model.py:31)", output: { step: 5 } };

function saved(content: string | Buffer, name = "job.log"): string {
  const path = join(scratch(), name);
  writeFileSync(path, content);
  return path;
}

test.each([
  ["gzipped", gzipSync(LOG)],
  ["gzipped and cut short", gzipSync(LOG).subarray(0, -12)],
  ["with CRLF", LOG.replaceAll("\n", "\r\n")],
  ["in UTF-16", Buffer.from(`\ufeff${LOG}`, "utf16le")],
  ["in colour", LOG.replace(/torch\.OutOfMemoryError|"\/home\S+"|line \d+/g, "\x1b[1;35m$&\x1b[0m")],
  ["with a time on each line", prefixed("2025-01-01T10:00:00.000Z ", LOG.trimEnd())],
  ["with zeros where it was truncated", "\0".repeat(5000) + LOG],
  ["after an endless line", `${"x".repeat(5e6)}\n${LOG}`],
])("reads a log %s", async (_, content) => {
  expect(explainLog(await readLogFile(saved(content)))).toMatchObject(ANSWER);
});

test("the answer does not depend on where a log is cut into pieces", async () => {
  const bytes = Buffer.from(`█\n${LOG}`);
  const whole = explainLog(await readLog([bytes]));
  await fc.assert(
    fc.asyncProperty(fc.array(fc.integer({ min: 4, max: bytes.length })), async (cuts) => {
      const ends = [...cuts.sort((a, b) => a - b), bytes.length];
      expect(explainLog(await readLog(ends.map((end, at) => bytes.subarray(ends[at - 1] ?? 0, end))))).toEqual(whole);
    }),
    { seed: 1, numRuns: 40 },
  );
});

test("finds an error and a nan in the middle of a long log", async () => {
  const nan = steps(100_001, 200_000, 1e6).replaceAll("2.5", "nan");
  const log = await readLogFile(
    saved([steps(1, 100_000, 1e6), nan, traceback("KeyError: 'x'"), "noise\n".repeat(5e5)].join("\n")),
  );
  expect(explainLog(log)).toMatchObject({
    cause: "exception",
    line: 200_008,
    output: { nanSinceStep: 100_001, lossIsNan: true },
  });
});

test("the command answers for files and stdin, and names what is no log", async () => {
  const { json, cli, start } = box();
  const binary = saved(randomBytes(9000), "model.pt");
  const both = await json("why", saved(LOG), binary, saved(""));
  expect(both).toMatchObject({
    schema: 1,
    exit: 2,
    answers: [ANSWER, { cause: "none", message: "The log is empty." }],
  });
  expect(both.stderr).toContain(`${binary} is a binary file`);
  const piped = start("why", "-");
  piped.child.stdin!.end(gzipSync(LOG));
  expect(await piped.ended).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^Out of GPU memory at step 5: .*\n +Where +rank 1, forward/),
  });
  expect(await cli("why", "./missing.log")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("no such file"),
  });
});

test("a log's words reach the terminal as text, without secrets", async () => {
  const { stdout } = await box().cli(
    "why",
    saved(traceback(`ValueError: \x1b]0;title\x07\x9b2J https://me:pw@host hf_${"a".repeat(30)}`)),
  );
  expect(stdout).toContain("https://***@host ***");
  expect(stdout.replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
});

/** A recording in which train.py runs for ten minutes on GPU 0, and a log that ends with it or else an hour later. */
function recorded(log: string, card: (minutes: number, timeMs: number) => Partial<Gpu>, { copied = false } = {}) {
  const [endMs, path] = [Date.now() - 120 * MINUTE, saved(log)];
  const past = recordPast(scratch(), endMs - 10 * MINUTE, endMs + 2 * MINUTE, 5000, (ms) =>
    madeUpReading(ms, [{ ...card(10 + (ms - endMs) / MINUTE, endMs), ...(ms > endMs && { processes: [] }) }]),
  );
  utimesSync(path, new Date(), new Date(endMs + (copied ? 60 * MINUTE : 0)));
  return explainFile(path, past);
}

const training = (gib: number, script = "train.py") =>
  madeUpProcess(4100, { command: `python ${script}`, memoryBytes: gib * GIB });

test("the recording shows memory that grew, and a neighbour", async () => {
  const log = `${steps(1, 500)}\n${traceback("RuntimeError: CUDA error: out of memory")}`;
  expect(await recorded(log, (minutes) => ({ processes: [training(20 + 6 * minutes)] }))).toMatchObject({
    kind: "growing",
  });
  expect(await recorded(log, () => ({ processes: [training(78)] }))).toMatchObject({ kind: "too-large" });
  const shared = await recorded(log, () => ({
    processes: [training(20), madeUpProcess(7, { command: "python serve.py", memoryBytes: 59 * GIB })],
  }));
  expect([shared.kind, shared.message]).toEqual([
    "neighbour",
    expect.stringMatching(/serve.py \(PID 7\) held 59.0 GiB/),
  ]);
});

test("an Xid blames the card only when the log is of a process on it at that time", async () => {
  const log = traceback("RuntimeError: CUDA error: unspecified launch failure");
  const card = (code: number, script?: string) => (minutes: number, endMs: number) => ({
    processes: [training(20, script)],
    xids: minutes > 9.9 ? [{ code, time: new Date(endMs - 3000).toISOString() }] : [],
  });
  expect(await recorded(log, card(79))).toMatchObject({
    cause: "hardware",
    message: expect.stringContaining("GPU 0 had Xid 79"),
  });
  const programs = await recorded(log, card(13));
  expect([programs.cause, programs.evidence.join()]).toEqual(["kernel-fault", expect.stringContaining("Xid 13")]);
  expect((await recorded(log, card(79, "other.py"))).cause).toBe("kernel-fault");
  expect((await recorded(log, card(79), { copied: true })).cause).toBe("kernel-fault");
  expect((await recorded(traceback("KeyError: 'x'"), card(79))).cause).toBe("exception");
});

test("the kernel's record of a kill counts only for the log's own PID", async () => {
  const sysroot = scratch();
  for (const folder of ["dev", "proc"]) mkdirSync(join(sysroot, folder));
  const micros = process.hrtime.bigint() / 1000n;
  writeFileSync(
    join(sysroot, "dev/kmsg"),
    `3,9,${micros},-;Out of memory: Killed process 812 (python) total-vm:9kB, anon-rss:2097152kB, file-rss:0kB\n`,
  );
  const causeFor = async (pid: number) =>
    (await box().json("why", saved(`run.sh: line 4: ${pid} Killed  python train.py`), "--sysroot", sysroot)).answers[0];
  expect(await causeFor(812)).toMatchObject({
    cause: "host-out-of-memory",
    message: expect.stringContaining("2.00 GiB"),
  });
  expect((await causeFor(813)).cause).toBe("killed");
});

test("an error that is the whole answer is not quoted again as its evidence", async () => {
  const { stdout } = await box().cli("why", saved(traceback("KeyError: 'label'")));
  expect(stdout.match(/KeyError: 'label'/g)).toHaveLength(1);
});
