// Runs models on one engine, in a process of its own as a job does, and prints samples of their outputs as JSON.
import { findEngine } from "../../../src/engines/list.ts";
import { outputsOf } from "../../../src/workloads/models/inference.ts";
import { MODELS } from "../../../src/workloads/models/list.ts";
import { graphOf } from "../../../src/workloads/models/workload.ts";
import { paramsFor, sampled } from "./samples.ts";

const { engine, device, models } = JSON.parse(process.env.MODELS_TARGET!);
const backend = await (await findEngine(engine).load()).open(device, { threads: 1 });
const found: Record<string, number[][]> = {};
for (const model of MODELS.filter(({ name }) => models.includes(name)))
  found[model.name] = Object.values(await outputsOf(graphOf(model, paramsFor(model.name)), 2, backend)).map(sampled);
process.stdout.write(JSON.stringify(found), () => process.exit());
