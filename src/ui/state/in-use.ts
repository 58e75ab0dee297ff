// Asks before a benchmark loads a GPU that someone else is using.

import { anyUse, listedUse } from "../../core/in-use.ts";
import type { Gpu } from "../../core/reading.ts";
import type { RunRequest } from "../../core/request.ts";
import { joined } from "../../core/strings.ts";
import { isBenchmark, programOf } from "../../text/program.ts";
import { commandOn } from "../jobs/model.ts";
import type { State } from "./state.ts";

/** The readings go on showing the load of our own job for a moment after it ends. */
const LINGERS_MS = 2000;

function othersUse(gpu: Gpu, { queue, results, history }: State): string | null {
  // The queue keeps a benchmark off a command's GPU, so there is nothing to ask.
  if (commandOn(queue, gpu.id)) return null;
  const running = queue.jobs.flatMap((entry) => (entry.status === "running" ? [entry] : []));
  const sinceMs = (history.latestMs ?? 0) - history.intervalMs - LINGERS_MS;
  const oursToo =
    running.some(({ job }) => job.devices.some(({ id }) => id === gpu.id)) ||
    results.some(
      ({ devices, startedAt, finishedAt }) =>
        devices.some(({ id }) => id === gpu.id) && startedAt && Date.parse(finishedAt) > sinceMs,
    );
  const processes = gpu.processes
    // In a container, our own job is listed under a PID of the host's.
    ?.filter(
      (each) =>
        !(oursToo && (each.foreign || isBenchmark(each))) &&
        !running.some(({ progress }) => progress?.pid === each.pid),
    )
    .map((each) => ({ ...each, name: joined([programOf(each).name, each.user], " of ") || null }));
  return (oursToo ? listedUse : anyUse)({ ...gpu, processes: processes ?? null });
}

/** Who is using the GPUs that it would load, in words, or null when it may go ahead. */
export function whoIsUsing({ devices, options }: RunRequest, state: State): string | null {
  if (options.waitUntilFree) return null;
  const used = (state.snapshot?.gpus ?? []).flatMap((gpu) => {
    const use = (devices.includes("all") || devices.includes(gpu.id)) && othersUse(gpu, state);
    return use ? [{ index: gpu.index, use }] : [];
  });
  const [first, ...more] = used;
  if (!first) return null;
  return `GPU ${first.index} is in use: ${first.use}.${more.length > 0 ? ` So is GPU ${more.map(({ index }) => index).join(", ")}.` : ""}`;
}
