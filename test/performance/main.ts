// npm run bench [-- PART...]: measures, and prints a Markdown table. It needs an idle Linux machine.

import { cpus } from "node:os";
import { benchAllReduce } from "./all-reduce.ts";
import { benchBystanders } from "./bystanders.ts";
import { benchCheck } from "./check.ts";
import { benchCompare } from "./compare.ts";
import { benchDoctor } from "./doctor.ts";
import { benchEndurance } from "./endurance.ts";
import type { Figure } from "./figure.ts";
import { benchFleet } from "./fleet.ts";
import { benchFootprint } from "./footprint.ts";
import { benchHistory } from "./history.ts";
import { benchHook } from "./hook.ts";
import { benchKernels } from "./kernels.ts";
import { benchLlm } from "./llm.ts";
import { benchModels } from "./models.ts";
import { benchPeers } from "./peers.ts";
import { benchQueue } from "./queue.ts";
import { benchRecording } from "./recording.ts";
import { benchReplay } from "./replay.ts";
import { benchResponse } from "./response.ts";
import { benchServing } from "./serving.ts";
import { benchSoak } from "./soak.ts";
import { benchThroughput } from "./throughput.ts";
import { benchTrace } from "./trace.ts";
import { benchWhy } from "./why.ts";

const PARTS: Record<string, () => Promise<Figure[]>> = {
  throughput: benchThroughput,
  bystanders: benchBystanders,
  peers: benchPeers,
  queue: benchQueue,
  response: benchResponse,
  footprint: benchFootprint,
  recording: benchRecording,
  soak: benchSoak,
  endurance: benchEndurance,
  replay: benchReplay,
  trace: benchTrace,
  hook: benchHook,
  history: benchHistory,
  compare: benchCompare,
  kernels: benchKernels,
  models: benchModels,
  llm: benchLlm,
  "all-reduce": benchAllReduce,
  fleet: benchFleet,
  check: benchCheck,
  doctor: benchDoctor,
  why: benchWhy,
  serving: benchServing,
};

const met = ({ value, target }: Figure): boolean =>
  value <= (target?.atMost ?? Number.POSITIVE_INFINITY) && value >= (target?.atLeast ?? Number.NEGATIVE_INFINITY);
const short = (value: number): string => String(Number(value.toPrecision(3)));

function row(figure: Figure): string {
  const { name, value, unit, target, detail = "" } = figure;
  const bound = target && (target.atMost === undefined ? `≥ ${short(target.atLeast!)}` : `≤ ${short(target.atMost)}`);
  return `| ${name} | ${short(value)} ${unit} | ${bound ? `${bound}${met(figure) ? "" : ", **missed**"}` : ""} | ${detail} |`;
}

process.env.ORT_DISABLE_TELEMETRY = "1";
// It adds the same 50 ms or so to every start of Node, which would flatter a ratio to a bare one.
delete process.env.NODE_EXTRA_CA_CERTS;
process.setMaxListeners(0);
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
const unknown = chosen.find((name) => !(name in PARTS));
if (unknown) {
  console.error(`There is no part "${unknown}". The parts are ${Object.keys(PARTS).join(", ")}.`);
  process.exit(2);
}
console.log(
  `${cpus()[0]?.model} × ${cpus().length}, Node ${process.versions.node}\n\n| Measure | Result | Target | Detail |\n|---|---|---|---|`,
);
let missed = 0;
for (const name of chosen) {
  for (const figure of await PARTS[name]!()) {
    console.log(row(figure));
    if (!met(figure)) missed++;
  }
}
console.log(`\n${missed} missed`);
process.exit(missed > 0 ? 1 : 0);
