// Readings of a machine that lacks the program, from its own nvidia-smi and /proc.
import { dropImpossible } from "../../core/impossible.ts";
import type { Gpu, Notice, Snapshot } from "../../core/reading.ts";
import { unknownHost } from "../../core/unknown.ts";
import {
  busyPercent,
  type CpuTimes,
  parseCpuName,
  parseCpuTimes,
  parseLoadAverages,
  parseMeminfo,
} from "../../telemetry/host/proc.ts";
import { smiColumns } from "../../telemetry/nvidia/smi-csv.ts";
import { smiErrorNotice } from "../../telemetry/nvidia/smi-errors.ts";
import { LINE_PREFIX } from "./shell.ts";

/** Only what every driver knows, since one unknown field fails the whole query. */
const GPU_FIELDS = `index uuid pci.bus_id pci.device_id name driver_version pstate fan.speed utilization.gpu
  utilization.memory memory.used memory.total temperature.gpu power.draw enforced.power.limit power.default_limit
  clocks.sm clocks.max.sm clocks.mem clocks_throttle_reasons.active pcie.link.gen.current pcie.link.gen.max
  pcie.link.width.current pcie.link.width.max ecc.mode.current ecc.errors.corrected.volatile.total
  ecc.errors.uncorrected.volatile.total`.split(/\s+/);
const PROCESS_FIELDS = ["pid", "gpu_uuid", "used_memory", "process_name"];

const part = (name: string, command: string): string =>
  `{ ${command}; } </dev/null 2>&1 | sed 's/^/${LINE_PREFIX}part ${name} /'`;
const smi = (query: string, fields: string[]): string =>
  `$limit nvidia-smi --query-${query}=${fields.join(",")} --format=csv,nounits`;

export const SAMPLE_SCRIPT: string = [
  "limit=; command -v timeout >/dev/null && limit='timeout -s KILL 10'",
  "if command -v nvidia-smi >/dev/null; then",
  part("gpus", `${smi("gpu", GPU_FIELDS)} || echo "it ended with status $?"`),
  part("apps", smi("compute-apps", PROCESS_FIELDS)),
  "fi",
  part("proc", "grep '^cpu' /proc/stat; cat /proc/meminfo; grep -m 1 '^model name' /proc/cpuinfo"),
  part("load", "cat /proc/loadavg"),
  part("uname", "uname -snrm"),
  `echo "${LINE_PREFIX}sampled "`,
].join("\n");

function table(
  lines: readonly string[],
  fields: readonly string[],
): { rows: string[][]; headed: boolean; said: string } {
  const cells = lines.map((line) => line.split(","));
  const full = cells.filter((row) => row.length >= fields.length);
  const rows = full.filter((row) => row[0]?.trim() !== fields[0]);
  const said = lines.filter((line) => line.trim() && line.split(",").length < fields.length).join("\n");
  return { rows, headed: rows.length < full.length, said };
}

function cards(parts: ReadonlyMap<string, string[]>): { gpus: Gpu[]; notices: Notice[] } {
  const lines = parts.get("gpus");
  if (!lines)
    return {
      gpus: [],
      notices: [{ kind: "no-gpu", message: "It has no nvidia-smi, so no GPU can be seen.", fix: null }],
    };
  const [listed, apps] = [table(lines, GPU_FIELDS), table(parts.get("apps") ?? [], PROCESS_FIELDS)];
  const [gpuColumns, appColumns] = [smiColumns(GPU_FIELDS), smiColumns(PROCESS_FIELDS)];
  const running = apps.rows.flatMap((row) => appColumns?.process(row, 0) ?? []);
  const gpus = listed.rows
    .flatMap((row, at) => gpuColumns?.gpu(row, at) ?? [])
    .map((gpu) => ({
      ...gpu,
      processes: apps.headed ? running.flatMap((app) => (app.gpu.id === gpu.id ? app.process : [])) : null,
    }));
  const message = `nvidia-smi has trouble: ${listed.said.split("\n")[0]?.slice(0, 300)}`;
  return { gpus, notices: listed.said ? [smiErrorNotice(listed.said) ?? { kind: "fault", message, fix: null }] : [] };
}

/** Gathers the lines of one sample after another. */
export class FallbackReader {
  private parts = new Map<string, string[]>();
  private before: CpuTimes | null = null;

  add(text: string): void {
    const [name = ""] = text.split(" ", 1);
    const lines = this.parts.get(name) ?? [];
    lines.push(text.slice(name.length + 1));
    this.parts.set(name, lines);
  }

  finish(absence: string): Snapshot {
    const { parts, before } = this;
    const text = (name: string): string => `${parts.get(name)?.join("\n") ?? ""}\n`;
    const times = parseCpuTimes(text("proc"));
    [this.parts, this.before] = [new Map(), times];
    const [os = null, name = null, kernel = null, arch = null] = parts.get("uname")?.[0]?.split(" ") ?? [];
    const blank = unknownHost();
    const cpu = {
      ...blank.cpu,
      name: parseCpuName(text("proc")),
      count: times.cores.size || null,
      utilizationPercent: busyPercent(before?.all, times.all),
      corePercents: before && [...times.cores].map(([core, now]) => busyPercent(before.cores.get(core), now)),
      loadAverages: parseLoadAverages(text("load")),
    };
    const host = { ...blank, os, name, kernel, arch, cpu, memory: { ...blank.memory, ...parseMeminfo(text("proc")) } };
    const { gpus, notices } = cards(parts);
    notices.unshift({ kind: "info", message: "Watched through its own nvidia-smi and /proc.", fix: absence });
    return dropImpossible({ schema: 1, time: new Date().toISOString(), stale: false, host, gpus, notices });
  }
}
