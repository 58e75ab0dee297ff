// What `record start` leaves running, until `record stop` sends it SIGTERM.
import { existsSync } from "node:fs";
import { tuneForIdling } from "../system/v8-flags.ts";
import { watchSampler } from "../telemetry/feed.ts";
import type { SamplerOptions } from "../telemetry/source.ts";
import { Recorder } from "./recorder.ts";

const { stateDir, sampler, onEvent }: { stateDir: string; sampler: SamplerOptions; onEvent: string | null } =
  JSON.parse(process.argv[2] ?? "");

tuneForIdling();
const recorder = new Recorder({ stateDir, role: "background", sampler, onEvent });
// `record status` tells of it.
recorder.onTrouble = () => {};
recorder.join();

const feed = watchSampler({ ...sampler, stateDir }, (snapshot) => {
  // Nobody could find or stop a recorder whose state directory is gone.
  if (existsSync(stateDir)) recorder.add(snapshot);
  else end();
});

function end(): void {
  feed.stop();
  process.exit(0);
}

process.once("SIGTERM", end).once("SIGINT", end);
