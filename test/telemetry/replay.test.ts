import { execFileSync } from "node:child_process";
import { createWriteStream } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { UserError } from "../../src/core/errors.ts";
import type { Snapshot } from "../../src/core/reading.ts";
import { unknownHost } from "../../src/core/unknown.ts";
import { scratch } from "../support/cli.ts";
import { readingsOf, replayed } from "./replayed.ts";
import { LOGS, reading, SMI_CSV, smiReport } from "./samples.ts";

const busy = (readings: Snapshot[]) => readings.map(({ gpus }) => gpus.map((gpu) => gpu.utilizationPercent));
const said = (readings: Snapshot[]) =>
  readings
    .at(-1)!
    .notices.map(({ message }) => message)
    .join("\n");
const MISMATCH = "Failed to initialize NVML: Driver/library version mismatch";
const PROMPT = "ml@node7:~$ ";

describe.for(Object.entries(LOGS))("%s", ([, log]) => {
  test("gives each reading in order, with no notice", async () => {
    const readings = await replayed(log);
    expect(readings.map(({ gpus, notices }) => [gpus[0]!.utilizationPercent, notices])).toEqual([
      [97, []],
      [98, []],
    ]);
    expect(Date.parse(readings[1]!.time!) - Date.parse(readings[0]!.time!)).toBe(1000);
  });

  test.for(
    Object.entries({
      CRLF: log.replaceAll("\n", "\r\n"),
      CR: log.replaceAll("\n", "\r"),
      "a BOM": `\uFEFF${log}`,
      "PowerShell's UTF-16": Buffer.from(`\uFEFF${log.replaceAll("\n", "\r\n")}`, "utf16le"),
      "big-endian UTF-16": Buffer.from(`\uFEFF${log}`, "utf16le").swap16(),
      "prompts around it": `${PROMPT}nvidia-smi --query-gpu=timestamp,index,name,a,b,c,power.draw\n${log}^C\n${PROMPT}`,
      "blank lines": log.replaceAll("\n", "\n\n"),
    }),
  )("reads the same with %s", async ([, saved]) => {
    expect(await replayed(saved)).toEqual(await replayed(log));
  });

  test("drops a last record that is cut short, and says so", async () => {
    const readings = await replayed(log.slice(0, -12));
    expect(readings.map(({ gpus }) => gpus[0]!.utilizationPercent)).toEqual([97]);
    expect(said(readings)).toMatch(/cut short/);
  });

  test("reads from a pipe", async () => {
    const path = join(scratch(), "pipe");
    execFileSync("mkfifo", [path]);
    createWriteStream(path).end(log);
    expect(await readingsOf(path)).toEqual(await replayed(log));
  });
});

describe("CSV", () => {
  const lines = SMI_CSV.trimEnd().split("\n");
  const resaved = (change: (cell: string) => string, delimiter: string) =>
    `${lines.map((line) => line.split(", ").map(change).join(delimiter)).join("\r\n")}\r\n`;
  const bare = (cell: string) => cell.replace(/(\d) (%|MiB|W)$/, "$1");
  const without = (...columns: number[]) =>
    `${lines
      .map((line) =>
        line
          .split(", ")
          .filter((_, at) => !columns.includes(at))
          .join(", "),
      )
      .join("\n")}\n`;

  test("gives what the file says, and nothing of this machine", async () => {
    const [first] = await replayed(SMI_CSV);
    expect(first!.host).toEqual(unknownHost());
    expect(first!.time).toBe(new Date(2026, 0, 22, 3, 4, 5).toISOString());
    expect(first!.gpus).toMatchObject([
      {
        index: 0,
        memoryUsedBytes: 40_536 * 2 ** 20,
        powerWatts: 356.38,
        temperatureCelsius: 61,
        memoryTotalBytes: null,
      },
      { index: 1, powerWatts: null, processes: null },
    ]);
  });

  test.for(
    Object.entries({
      "no units": resaved(bare, ", "),
      quotes: resaved((cell) => `"${cell}"`, ","),
      tabs: resaved(bare, "\t"),
      "semicolons and decimal commas": `sep=;\r\n${resaved((cell) => bare(cell).replace(/(\d)\.(\d)/, "$1,$2"), ";")}`,
      "grouped thousands": resaved((cell) => bare(cell).replace(/^(\d+)(\d{3})$/, "$1.$2"), ";"),
      "each line as one cell": `${lines.map((line) => `"${line}"`).join("\n")}\n`,
      "empty columns and rows": `Run 7,,,,,,,,\n${lines.join(",,\n")},,\n,,,,,,,,\n`,
      "American dates": resaved((cell) => cell.replace(/2026\/01\/22 03:(.*)/, "1/22/2026 3:$1 AM"), ","),
      "German dates": resaved((cell) => cell.replace("2026/01/22", "22.01.26"), ";"),
      "a header for each sample": `${lines.toSpliced(3, 0, lines[0]!).join("\n")}\n`,
      "processes between samples": `${lines.toSpliced(3, 0, "pid, used_gpu_memory [MiB]", "77, 5 MiB", lines[0]!).join("\n")}\n`,
    }),
  )("reads the same with %s", async ([, saved]) => {
    expect(await replayed(saved)).toEqual(await replayed(SMI_CSV));
  });

  test.for(["01/02/2026 03:04", "04:05.0"])("leaves the time %s unknown, and says so", async (time) => {
    const readings = await replayed(SMI_CSV.replace(/2026[^,]+/g, time));
    expect(readings.map((snapshot) => snapshot.time)).toEqual([null, null]);
    expect(busy(readings)).toEqual([
      [97, 0],
      [98, 13],
    ]);
    expect(said(readings)).toMatch(/times are unknown/);
  });

  test("tells unnamed cards apart by the pause between samples, and says that it guessed", async () => {
    const readings = await replayed(without(1, 2));
    expect(busy(readings)).toEqual([
      [97, 0],
      [98, 13],
    ]);
    expect(said(readings)).toMatch(/read as 2 GPUs/);
    expect(busy(await replayed(without(0, 1, 2)))).toEqual([[97], [0], [98], [13]]);
    expect(busy(await replayed("name, utilization.gpu [%]\nA100, 1 %\nA100, 2 %\n"))).toEqual([[1, 2]]);
  });

  test("never reads a number that is cut as a smaller one", async () => {
    expect((await replayed(SMI_CSV.slice(0, -2))).at(-1)!.gpus[1]!.temperatureCelsius).toBe(31);
    const only = await replayed(`${lines[0]}\n${lines[1]!.slice(0, -1)}`);
    expect(only[0]!.gpus).toMatchObject([{ utilizationPercent: 97, temperatureCelsius: null }]);
    expect(await replayed(without(6).trimEnd())).toEqual(await replayed(without(6)));
  });

  test("stays in step after a damaged first row", async () => {
    const readings = await replayed(SMI_CSV.replace(", 40536 MiB, 356.38 W, 61", ""));
    expect(busy(readings)).toEqual([[0], [98, 13]]);
    expect(said(readings)).toMatch(/1 damaged record/);
  });

  test("keeps the row of a card that is lost", async () => {
    const lost = "Unable to determine the device handle for GPU0: 0000:07:00.0: Unknown Error";
    const readings = await replayed(`${lines.with(3, lost).join("\n")}\n`);
    expect(readings.map(({ gpus }) => gpus.map((gpu) => gpu.status))).toEqual([
      ["ok", "ok"],
      ["lost", "ok"],
    ]);
    expect(readings[1]!.notices[0]).toMatchObject({ kind: "fault", message: lost });
  });
});

describe("our own recordings", () => {
  const line = (second: number) => JSON.stringify(reading(second, second));

  test("go on after a record that was broken off and appended to", async () => {
    const readings = await replayed(
      `${line(1)}\n${line(2).slice(0, 90)}${line(3)}\n${line(4).slice(0, 90)}\n${line(5)}\n`,
    );
    expect(busy(readings)).toEqual([[1], [3], [5]]);
    expect(said(readings)).toMatch(/1 damaged record/);
  });

  test("show a wrong record in the middle as a gap", async () => {
    const readings = await replayed(`${line(1)}\n${line(2).replace('"index":0', '"index":"x"')}\n${line(3)}\n`);
    expect(busy(readings)).toEqual([[1], [], [3]]);
    expect(readings[1]!.notices[0]!.message).toMatch(/gpus\.0\.index/);
  });

  test("are read from an indented array, and across the edges of read buffers", async () => {
    expect(busy(await replayed(JSON.stringify([reading(1, 1), reading(2, 2)], null, 2)))).toEqual([[1], [2]]);
    const many = Array.from({ length: 9000 }, (_, at) => ({
      ...reading(0, at % 101),
      extra: "x".repeat(at === 5000 ? 3e6 : 0),
    }));
    expect(busy(await replayed(many.map((one) => JSON.stringify(one)).join("\r\n")))).toEqual(
      many.map((_, at) => [at % 101]),
    );
  });
});

test.for([
  ["alone", `${PROMPT}nvidia-smi -q -x\n${MISMATCH}\n`, MISMATCH],
  ["after reports", `${smiReport()}${MISMATCH}\n`, MISMATCH],
  ["after rows", `${SMI_CSV}${MISMATCH}\n`, MISMATCH],
  ["under a header", `index, power.draw [W]\n${MISMATCH}\n`, MISMATCH],
  [
    "of powermetrics",
    "powermetrics must be invoked as the superuser\n",
    "powermetrics must be invoked as the superuser",
  ],
])("the tool's error %s is a fault in its own words", async ([, content, message]) => {
  expect((await replayed(content!)).at(-1)!.notices).toMatchObject([
    { kind: "fault", message, fix: expect.any(String) },
  ]);
});

test.for([
  ["nothing", "", /is empty/],
  ["prose", "Dear all\n", /not a log of GPU readings/],
  ["a newer schema", '{"schema":2,"devices":[]}\n', /schema 2, from a newer gpubench-tui/],
  ["results", '{"schema":1,"results":[]}\n', /benchmark results/],
  ["no header", "0, Test GPU, 97 %\n", /no header/],
  ["only a header", "index, power.draw [W]\n", /no whole row/],
  ["processes", "pid, process_name\n1, python\n", /lists processes/],
  ["another plist", "<plist><dict></dict></plist>\n", /has no reading/],
  ["gzip", gzipSync(SMI_CSV), /compressed/],
  ["a huge line", `{"schema":1,"x":"${"x".repeat(17 * 2 ** 20)}"}\n`, /over 16 MiB/],
  ["a huge document", `<nvidia_smi_log>\n${`<a>${"x".repeat(1000)}</a>\n`.repeat(17_000)}`, /over 16 MiB/],
] as const)("%s is refused in one line that names the file and the cause", async ([, content, cause]) => {
  const error = await replayed(content).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UserError);
  expect(error.message).toMatch(/^\S+saved\.log [^\n]+$/);
  expect(error.message).toMatch(cause);
});

test("a missing file, a folder and an endless device are refused", async () => {
  await expect(readingsOf(join(scratch(), "none"))).rejects.toThrow(/does not exist/);
  await expect(readingsOf(scratch())).rejects.toThrow(/is a folder/);
  await expect(readingsOf("/dev/zero")).rejects.toThrow(/not a log of GPU readings/);
});
