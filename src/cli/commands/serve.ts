import type { AddressInfo } from "node:net";
import { EXIT, UserError } from "../../core/errors.ts";
import type { Snapshot } from "../../core/reading.ts";
import { printable } from "../../core/strings.ts";
import { Recorder } from "../../record/recorder.ts";
import { Exposition } from "../../serve/exposition.ts";
import { addReadings, keepingLost } from "../../serve/readings.ts";
import { listen } from "../../serve/server.ts";
import { addServers } from "../../serve/servers.ts";
import { StoredMetrics } from "../../serve/stored.ts";
import { isLoopback } from "../../system/network.ts";
import { watchSampler } from "../../telemetry/feed.ts";
import { Output } from "../output.ts";
import type { Settings } from "../settings.ts";

export async function serve(settings: Settings, _args: string[], flags: { listen: string }): Promise<number> {
  if (settings.replay !== null)
    throw new UserError("Prometheus would store a recording's readings as today's. Leave out --replay.");
  const stored = new StoredMetrics(settings.stateDir);
  // A scrape takes what the sampler last sent, so it never waits for a driver.
  let latest: Snapshot | null = null;
  const server = await listen(flags.listen, () => {
    const out = new Exposition();
    addReadings(out, latest);
    addServers(out, latest);
    stored.addTo(out);
    return out.text();
  });
  const recorder = new Recorder({ ...settings, role: "serve" });
  recorder.onReported = ({ kind, message }) => kind === "hook-failed" && console.error(printable(message));
  const feed = watchSampler({ ...settings.sampler, stateDir: settings.stateDir }, (snapshot) => {
    recorder.add(snapshot);
    latest = keepingLost(latest, snapshot);
  });
  const ended = new Promise<number>((resolve) => {
    process.once("SIGINT", () => resolve(EXIT.interrupted)).once("SIGTERM", () => resolve(EXIT.done));
  });
  const { address, family, port } = server.address() as AddressInfo;
  const url = `http://${family === "IPv6" ? `[${address}]` : address}:${port}/metrics`;
  const output = new Output(settings);
  if (settings.json) output.json({ url });
  else output.line(`Serving ${url}`);
  if (!isLoopback(address)) output.warn("Whoever reaches this address can read the metrics: there is no password.");
  const status = await ended;
  feed.stop();
  server.close().closeAllConnections();
  await recorder.close();
  return status;
}
