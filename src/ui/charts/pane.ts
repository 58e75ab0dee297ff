import type { Order } from "../../core/job.ts";
import { formatBytes, formatElapsed, formatWhole, UNKNOWN } from "../../core/units.ts";
import { cpuPercent, hostMemory } from "../../text/device-row.ts";
import { chartedGpu } from "../devices/model.ts";
import { paintFrame } from "../paint/frame.ts";
import { clip, widthOf } from "../screen/cells.ts";
import type { Surface } from "../screen/grid.ts";
import { BLUE, DIM, GREEN, MAGENTA } from "../screen/style.ts";
import type { State } from "../state/state.ts";
import { paintSparkline } from "./sparkline.ts";

export type ChartName = "gpu-busy" | "gpu-memory" | "cpu-busy" | "cpu-memory";

interface Chart {
  /** The longest that fits is used. */
  titles: string[];
  deviceId: string;
  metric: "busy" | "memory";
}

function chartFor(name: ChartName, state: State): Chart {
  const live = state.snapshot?.stale === false ? state.snapshot : undefined;
  if (name === "cpu-busy") {
    return {
      titles: [`CPU ${formatWhole(live ? cpuPercent(live.host) : null, "%")}`],
      deviceId: "cpu",
      metric: "busy",
    };
  }
  if (name === "cpu-memory") {
    return {
      titles: [`Memory ${formatBytes(live ? hostMemory(live.host).usedBytes : null)}`, "Memory"],
      deviceId: "cpu",
      metric: "memory",
    };
  }
  const gpu = chartedGpu(state);
  const [label, deviceId] = [`GPU ${gpu?.index}`, gpu?.id ?? ""];
  const read = gpu?.status === "ok" ? gpu : undefined;
  if (name === "gpu-busy") {
    const busy = formatWhole(read?.utilizationPercent ?? null, "%");
    return { titles: [`${label} busy ${busy}`, `${label} ${busy}`], deviceId, metric: "busy" };
  }
  const used = formatBytes(read?.memoryUsedBytes ?? null);
  return {
    titles: [`${label} memory ${used}`, `${label} mem ${used.replace(/\.\d+/, "")}`, `${label} memory`],
    deviceId,
    metric: "memory",
  };
}

interface Run {
  deviceId: string;
  workload: string;
  startMs: number;
  /** Infinite while it runs. */
  endMs: number;
}

let listed: (Pick<State, "results" | "queue"> & { runs: Run[] }) | undefined;

/** Every chart asks on every reading, so the times are parsed only when the lists are new. */
function runsOf({ results, queue }: State): Run[] {
  if (listed?.results === results && listed.queue === queue) return listed.runs;
  const run = ({ device, workload }: Order, startedAt: string | null | undefined, endMs: number): Run[] =>
    startedAt ? [{ deviceId: device.id, workload, startMs: Date.parse(startedAt), endMs }] : [];
  const runs = [
    ...results.flatMap((result) => run(result, result.startedAt, Date.parse(result.finishedAt))),
    ...queue.jobs.flatMap((entry) =>
      entry.status === "running" ? run(entry.job, entry.progress?.startedAt, Number.POSITIVE_INFINITY) : [],
    ),
  ];
  listed = { results, queue, runs };
  return runs;
}

/** Marks on the bottom edge when each run began and ended. Every run shows on the host's charts, since each uses it. */
function markRuns(axis: Surface, state: State, charted: string): number {
  const { latestMs, intervalMs } = state.history;
  let leftmost = axis.width;
  if (latestMs === null) return leftmost;
  const column = (ms: number): number =>
    Math.min(axis.width - 1, axis.width - 1 - Math.floor((latestMs - ms) / intervalMs / 2));
  let lastEnd: number | undefined;
  const oldestMs = latestMs - axis.width * intervalMs * 2;
  for (const { deviceId, workload, startMs, endMs } of runsOf(state).filter((run) => run.endMs > oldestMs)) {
    if (charted !== "cpu" && deviceId !== charted) continue;
    const end = Number.isFinite(endMs) ? column(endMs) : axis.width;
    const start = column(startMs);
    const from = Math.max(0, start + 1);
    axis.text(from, 0, "─".repeat(Math.max(0, end - from)), MAGENTA);
    if (end - from >= 2)
      axis.text(from, 0, end - from > 4 ? clip(workload, end - from) : workload.slice(0, end - from), MAGENTA);
    axis.put(end, 0, "┤", MAGENTA);
    axis.put(start, 0, start === end || start === lastEnd ? "┼" : "├", MAGENTA);
    lastEnd = end;
    leftmost = Math.min(leftmost, start);
  }
  return leftmost;
}

export function paintChart(surface: Surface, state: State, name: ChartName): void {
  const { titles, deviceId, metric } = chartFor(name, state);
  const inside = paintFrame(surface, {
    title: titles.find((title) => widthOf(title) <= surface.width - 4) ?? titles.at(-1) ?? "",
  });
  const values = state.history.last(deviceId, metric, inside.width * 2);
  if (values.every(Number.isNaN))
    inside.text((inside.width - UNKNOWN.length) >> 1, (inside.height - 1) >> 1, UNKNOWN, DIM);
  else paintSparkline(inside, values, 100, metric === "busy" ? GREEN : BLUE, state.unicode);
  const axis = surface.part(1, surface.height - 1, inside.width, 1);
  const span = `-${formatElapsed((values.length * state.history.intervalMs) / 1000)} `;
  const timed = state.history.latestMs !== null && values.length * state.history.intervalMs >= 1000;
  if (markRuns(axis, state, deviceId) > span.length && timed) axis.text(0, 0, ` ${span}`, DIM);
}
