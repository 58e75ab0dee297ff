// Replays logs of a million lines, beside a plain line-by-line read of the same file in Node.

import { spawnSync } from "node:child_process";
import { closeSync, mkdtempSync, openSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buildSync } from "esbuild";
import type { Snapshot } from "../../src/core/reading.ts";
import { unknownGpu, unknownHost } from "../../src/core/unknown.ts";
import { BIN, ROOT } from "../support/paths.ts";
import type { Figure } from "./figure.ts";

const LINES = 1_000_000;
const CARDS = 8;
const START_MS = Date.UTC(2026, 0, 1);
const busyAt = (line: number) => line % 101;

function csvLine(line: number) {
  const time = new Date(START_MS + Math.floor(line / CARDS) * 1000).toISOString();
  const stamp = `${time.slice(0, 10).replaceAll("-", "/")} ${time.slice(11, 23)}`;
  return `${stamp}, ${line % CARDS}, NVIDIA H100 80GB HBM3, ${busyAt(line)} %, 40536 MiB, 81559 MiB, 61, 356.38 W\n`;
}

/** A line with every field that `stream` writes for a machine with one GPU. */
const JSON_LINE = JSON.stringify({
  schema: 1,
  time: "TIME",
  stale: false,
  host: unknownHost(),
  gpus: [
    { ...unknownGpu({ id: "GPU-0", index: 0, vendor: "nvidia" }), utilizationPercent: "BUSY", powerWatts: 356.38 },
  ],
  notices: [],
}).split(/TIME|"BUSY"/);
const jsonLine = (line: number) =>
  `${JSON_LINE[0]}${new Date(START_MS + line * 1000).toISOString()}${JSON_LINE[1]}${busyAt(line)}${JSON_LINE[2]}\n`;

const CSV_HEADER =
  "timestamp, index, name, utilization.gpu [%], memory.used [MiB], memory.total [MiB], temperature.gpu, power.draw [W]\n";
const LOGS = [
  { format: "CSV", header: CSV_HEADER, lineAt: csvLine },
  { format: "JSON Lines", header: "", lineAt: jsonLine },
];

const REPORT_PEAK = 'process.on("exit", () => console.error(process.resourceUsage().maxRSS));';
const PLAIN_READ = `let lines = 0;
require("readline").createInterface({ input: require("fs").createReadStream(process.argv[1]) })
  .on("line", () => lines++).on("close", () => console.log(lines));`;
const WALK = `import { openRecording } from "./src/telemetry/replay/open.ts";
const recording = await openRecording(process.argv[2]);
let sum = 0;
for (let at = 0; at < recording.length; at++) for (const gpu of recording.at(at).gpus) sum += gpu.utilizationPercent;
console.log(sum);`;

function writeLog(path: string, { header, lineAt }: (typeof LOGS)[number]) {
  const file = openSync(path, "w");
  writeFileSync(file, header);
  for (let from = 0; from < LINES; from += 1000) {
    writeFileSync(file, Array.from({ length: 1000 }, (_, at) => lineAt(from + at)).join(""));
  }
  closeSync(file);
}

function timed(folder: string, args: string[]) {
  const startMs = performance.now();
  const ended = spawnSync(process.execPath, ["--require", join(folder, "peak.cjs"), ...args], { encoding: "utf8" });
  const seconds = (performance.now() - startMs) / 1000;
  if (ended.status !== 0) throw new Error(`node ${args.join(" ")} failed: ${ended.stderr}`);
  return { seconds, megabytes: (Number(ended.stderr.trim().split("\n").at(-1)) * 1024) / 1e6, stdout: ended.stdout };
}

function measure(folder: string, log: (typeof LOGS)[number]): Figure[] {
  const path = join(folder, "log");
  writeLog(path, log);
  const plain = timed(folder, ["-e", PLAIN_READ, path]);
  const replay = timed(folder, [BIN, "snapshot", "--replay", path, "--json"]);
  const walk = timed(folder, [join(folder, "walk.mjs"), path]);

  const last: Snapshot = JSON.parse(replay.stdout);
  let sum = 0;
  for (let line = 0; line < LINES; line++) sum += busyAt(line);
  if (last.gpus.at(-1)?.utilizationPercent !== busyAt(LINES - 1) || Number(walk.stdout) !== sum) {
    throw new Error(`The ${log.format} log was misread.`);
  }
  const peer = `a plain read of its ${Math.round(statSync(path).size / 1e6)} MB`;
  return Object.entries({ replay, "every reading": walk }).flatMap(([what, { seconds, megabytes }]) => [
    {
      name: `million-line ${log.format}, ${what}: time`,
      value: seconds,
      unit: "s",
      target: { atMost: 10 },
      detail: `${(seconds / plain.seconds).toFixed(1)} times ${peer}, which took ${plain.seconds.toFixed(2)} s`,
    },
    {
      name: `million-line ${log.format}, ${what}: peak memory`,
      value: megabytes,
      unit: "MB",
      target: { atMost: 300 },
      detail: `${peer} took ${Math.round(plain.megabytes)} MB`,
    },
  ]);
}

export async function benchReplay(): Promise<Figure[]> {
  const folder = mkdtempSync(join(tmpdir(), "gpubench-bench-"));
  try {
    writeFileSync(join(folder, "peak.cjs"), REPORT_PEAK);
    buildSync({
      stdin: { contents: WALK, resolveDir: ROOT },
      outfile: join(folder, "walk.mjs"),
      bundle: true,
      platform: "node",
      format: "esm",
      banner: { js: 'import{createRequire as __cr}from"node:module";const require=__cr(import.meta.url);' },
    });
    return LOGS.flatMap((log) => measure(folder, log));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
