// Reads logs of 2 GB: plain, gzipped, full of errors, and as one endless line. The peer is `grep -c`, which only looks for one word.
import { spawnSync } from "node:child_process";
import { closeSync, openSync, rmSync, writeSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { BIN } from "../support/paths.ts";
import { outOfMemory, traceback } from "../why/logs.ts";
import type { Figure } from "./figure.ts";
import { folder, rig } from "./rig.ts";

const BYTES = Number(process.env.WHY_LOG_BYTES ?? 2e9);
const REPORT_PEAK = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';

/** Bars, losses and NCCL's remarks. Two lines in five have a word that makes the reader look at them. */
const training = (step: number): string =>
  `\r 12%|█▏        | ${step}/9000000 [10:00<1:13:20,  2.00it/s]\r{'loss': ${2 + Math.sin(step)}, 'l2 error': 0.${step}, 'epoch': 0.1}
n1:812:900 [3] NCCL INFO AllReduce: opCount ${step} sendbuff 0x7f0000000000 count 1048576 datatype 7 op 0 root 0
[rank3]: step ${step} | memory: 61.2GiB | tps: 10,303 | mfu: 41.2%
2025-01-01 10:00:00,000 - data - INFO - shard ${step} of the training set is open
`;

function write(path: string, block: Buffer, pack: (bytes: Buffer) => Buffer = (bytes) => bytes): void {
  const [file, packed] = [openSync(path, "w"), pack(block)];
  for (let size = 0; size < BYTES; size += block.length) writeSync(file, packed);
  writeSync(file, pack(Buffer.from(`\n${traceback(outOfMemory())}\n`)));
  closeSync(file);
}

let env: NodeJS.ProcessEnv;

function timed(command: string, args: string[]) {
  const startMs = performance.now();
  const ran = spawnSync(command, args, { encoding: "utf8", env: { ...process.env, ...env } });
  if (ran.status !== 0) throw new Error(ran.stderr);
  return { ...ran, seconds: (performance.now() - startMs) / 1000 };
}

export async function benchWhy(): Promise<Figure[]> {
  env = rig().env;
  const path = join(folder(), "job.log");
  const lines = Buffer.from(Array.from({ length: 20_000 }, (_, step) => training(step)).join(""));
  const logs: [string, Buffer, typeof gzipSync?][] = [
    ["a log", lines],
    ["a gzipped log", lines, gzipSync],
    ["a flood of tracebacks", Buffer.from(`${traceback("ValueError: bad sample", "load")}\n`.repeat(20_000))],
    ["one endless line", Buffer.from(lines.toString().replace(/[\r\n]/g, " "))],
  ];
  return logs.flatMap(([name, block, pack]): Figure[] => {
    write(path, block, pack);
    const { stdout, stderr, seconds } = timed(process.execPath, ["--import", REPORT_PEAK, BIN, "why", path, "--json"]);
    if (JSON.parse(stdout).answers[0].cause !== "gpu-out-of-memory")
      throw new Error(`The cause in ${name} was missed.`);
    const peer = block === lines && !pack ? timed("grep", ["-c", "OutOfMemoryError", path]).seconds : null;
    rmSync(path);
    const detail = `${BYTES / 1e9} GB in ${seconds.toFixed(0)} s${peer ? `, ${(seconds / peer).toFixed(0)}× the time of grep -c` : ""}`;
    return [
      { name: `\`why\` on ${name}`, value: BYTES / 1e6 / seconds, unit: "MB/s", target: { atLeast: 50 }, detail },
      { name: `Its peak memory on ${name}`, value: (Number(stderr) * 1024) / 1e6, unit: "MB", target: { atMost: 200 } },
    ];
  });
}
