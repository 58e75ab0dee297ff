// Writes test/fixtures/model-outputs.json, given a Python that has PyTorch, torchvision and transformers:
//   node scripts/run-ts.mjs test/workloads/models/write-expected.ts PYTHON
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { weightsOf, weightValues } from "../../../src/graph/weights.ts";
import { seededBatch } from "../../../src/workloads/models/batch.ts";
import { MODELS } from "../../../src/workloads/models/list.ts";
import { graphOf } from "../../../src/workloads/models/workload.ts";
import { paramsFor, sampled } from "./samples.ts";

const lines = MODELS.map((model) => {
  const folder = mkdtempSync(join(tmpdir(), "gpubench-expected-"));
  try {
    const graph = graphOf(model, paramsFor(model.name));
    const [weights, input] = [weightsOf(graph), Object.values(seededBatch(graph, 2))[0]!];
    for (const [at, weight] of weights.entries()) writeFileSync(join(folder, `${at}`), weightValues(weight).data);
    writeFileSync(join(folder, "input"), input.data);
    const shapes = { weights: weights.map(({ shape }) => shape), input: input.shape };
    writeFileSync(join(folder, "shapes.json"), JSON.stringify(shapes));
    const command = ["-B", "test/workloads/models/expected.py", model.name, folder];
    const outputs: number[][] = JSON.parse(
      execFileSync(process.argv[2]!, command, { encoding: "utf8", maxBuffer: 1e8 }),
    );
    const short = outputs.map((values) => sampled(values).map((value) => Number(value.toPrecision(6))));
    return `  "${model.name}": ${JSON.stringify(short)}`;
  } finally {
    rmSync(folder, { recursive: true });
  }
});
writeFileSync("test/fixtures/model-outputs.json", `{\n${lines.join(",\n")}\n}\n`);
