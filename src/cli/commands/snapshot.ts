import { EXIT } from "../../core/errors.ts";
import type { Snapshot } from "../../core/reading.ts";
import { serversOn } from "../../core/server.ts";
import { joined, known } from "../../core/strings.ts";
import { formatBytes, formatWhole, UNKNOWN } from "../../core/units.ts";
import { takeSnapshot } from "../../telemetry/feed.ts";
import { type DeviceRow, hostRow, servedRow } from "../../text/device-row.ts";
import { formatTime } from "../../text/facts.ts";
import { gpuConditions } from "../../text/gpu-state.ts";
import { serverLine } from "../../text/server.ts";
import { type CardTrouble, cardTroubles, failedCheckLines, withTrouble } from "../card-troubles.ts";
import { type Cell, Output } from "../output.ts";
import type { Settings } from "../settings.ts";

async function current({ sampler, json }: Settings): Promise<Snapshot> {
  const reading = await takeSnapshot(sampler, "with-rates", { details: json });
  const { servers = [] } = reading;
  if (!sampler.servers || servers.length + sampler.servers.urls.length === 0) return reading;
  const { readServers } = await import("../../telemetry/servers/watch.ts");
  return { ...reading, servers: await readServers(servers, sampler.servers) };
}

async function lastRecorded(path: string): Promise<Snapshot> {
  const recording = await (await import("../../telemetry/replay/open.ts")).openRecording(path);
  try {
    return recording.at(recording.length - 1);
  } finally {
    recording.close();
  }
}

function cells({ index, name, busyPercent, memory, temperature, power, clock, state }: DeviceRow): Cell[] {
  return [
    index,
    name,
    formatWhole(busyPercent, "%"),
    memory,
    temperature,
    power,
    clock,
    { text: state.words, tone: state.tone },
  ];
}

export function printSnapshot(output: Output, snapshot: Snapshot, troubles: readonly CardTrouble[]): void {
  const { time, stale, host, gpus, servers = [], notices } = snapshot;
  const driver = known(gpus.find((gpu) => gpu.driverVersion)?.driverVersion, (version) => `driver ${version}`);
  const heading = joined([host.name, driver, known(time, formatTime)], " · ");
  if (heading) output.line(heading);
  output.table(
    ["#", "Name", ">Busy", ">Memory", ">Temp", ">Power", ">Clock", "State"],
    [
      ...gpus.map((gpu) => withTrouble(servedRow(gpu, serversOn(snapshot, gpu)[0]), troubles)),
      hostRow(host, stale),
    ].map(cells),
  );
  const processes = gpus.flatMap((gpu) =>
    (gpu.processes ?? []).map(({ pid, foreign, user, memoryBytes, command, name }) => [
      String(pid),
      user ?? UNKNOWN,
      String(gpu.index),
      formatBytes(memoryBytes),
      joined([foreign && "(host PID)", (command ?? name)?.slice(0, 200)], " "),
    ]),
  );
  if (processes.length > 0) {
    output.line();
    output.table([">PID", "User", ">GPU", ">Memory", "Command"], processes);
  }
  if (servers.length > 0) output.line();
  for (const server of servers) output.line(serverLine(server));
  const alarms = gpus.flatMap((gpu) =>
    gpuConditions(gpu).flatMap(({ tone, words, advice }) =>
      tone === "bad" ? `GPU ${gpu.index}, ${words}: ${advice}` : [],
    ),
  );
  alarms.unshift(...failedCheckLines(gpus, troubles));
  if (alarms.length + notices.length > 0) output.line();
  for (const alarm of alarms) output.line(alarm, "bad");
  for (const { message, fix, kind } of notices)
    output.line(joined([message, fix], " "), kind === "fault" ? "bad" : undefined);
}

export async function snapshot(settings: Settings): Promise<number> {
  const pending = settings.replay === null ? current(settings) : lastRecorded(settings.replay);
  const [reading, troubles] = await Promise.all([pending, settings.json ? [] : cardTroubles(settings, pending)]);
  const output = new Output(settings);
  if (settings.json) output.json(reading);
  else printSnapshot(output, reading, troubles);
  return EXIT.done;
}
