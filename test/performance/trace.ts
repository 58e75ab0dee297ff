// Reads a PyTorch trace of 2 GB, and a tenth of it beside Python's json module, which the usual trace tools load with.
import { spawnSync } from "node:child_process";
import { closeSync, openSync, rmSync, writeSync } from "node:fs";
import { join } from "node:path";
import { event, launched } from "../profile/trace-events.ts";
import { need, REQUIRED } from "../support/extras.ts";
import { BIN } from "../support/paths.ts";
import type { Figure } from "./figure.ts";
import { folder, rig } from "./rig.ts";

const KERNELS_A_STEP = 1000;
const REPORT_PEAK = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';

/** Its events are half the size of real ones, so that there are twice as many to keep. Gives the kernels' count. */
function writeTrace(path: string, bytes: number): number {
  const file = openSync(path, "w");
  let steps = 0;
  for (let size = writeSync(file, '{"traceEvents":['); size < bytes; steps++) {
    const kernels = Array.from({ length: KERNELS_A_STEP }, (_, at) =>
      launched(`aten::op${at % 50}`, `kernel_${at % 200}`, steps * 1e5 + at * 100, 60),
    );
    const events = [event("user_annotation", `ProfilerStep#${steps}`, steps * 1e5, 1e5), ...kernels.flat()];
    size += writeSync(file, `${steps > 0 ? "," : ""}${JSON.stringify(events).slice(1, -1)}`);
  }
  writeSync(file, "]}");
  closeSync(file);
  return steps * KERNELS_A_STEP;
}

function timed(command: string, args: string[]) {
  const startMs = performance.now();
  const ran = spawnSync(command, args, { encoding: "utf8", env: { ...process.env, ...rig().env } });
  if (ran.status !== 0) throw new Error(ran.stderr);
  return { ...ran, seconds: (performance.now() - startMs) / 1000 };
}

function read(path: string, bytes: number) {
  const kernels = writeTrace(path, bytes);
  const { stdout, stderr, seconds } = timed(process.execPath, [
    "--import",
    REPORT_PEAK,
    BIN,
    "profile",
    "--trace",
    path,
    "--json",
    "-q",
  ]);
  if (JSON.parse(stdout).trace.kernelCount !== kernels) throw new Error("The kernels were miscounted.");
  return { kernels, seconds, megabytes: (Number(stderr) * 1024) / 1e6 };
}

export async function benchTrace(): Promise<Figure[]> {
  const path = join(folder(), "trace.json");
  const small = read(path, 2e8);
  const peer = timed(need(REQUIRED, "python"), ["-c", "import json, sys; json.load(open(sys.argv[1]))", path]);
  const large = read(path, 2 ** 31);
  rmSync(path);
  return [
    {
      name: "Peak memory for a trace of 2 GiB",
      value: large.megabytes,
      unit: "MB",
      target: { atMost: 500 },
      detail: `${large.kernels} kernels, in ${large.seconds.toFixed(0)} s`,
    },
    {
      name: "Time for a trace of 200 MB, over Python's `json.load` alone",
      value: small.seconds / peer.seconds,
      unit: "×",
      detail: `${small.seconds.toFixed(1)} s and ${peer.seconds.toFixed(1)} s`,
    },
  ];
}
