import type { Params } from "../../core/job.ts";
import { numberParam, type Param, type Setting } from "../../core/params.ts";
import { inputBytes, peakBytes, productFlops } from "../../graph/cost.ts";
import { Layers } from "../../graph/layers.ts";
import { byteCount, type Graph, type Tensor } from "../../graph/tensor.ts";
import { crossEntropy } from "../../graph/training.ts";
import { parameterCount, weightsOf } from "../../graph/weights.ts";
import { dtypeOf, dtypeParam, length } from "../common-params.ts";
import { defaultMatmulType } from "../kernels/matmul.ts";
import type { Outline, Workload } from "../workload.ts";
import { distinctItems } from "./batch.ts";
import { outputsOf, prepareInference } from "./inference.ts";
import type { Model } from "./model.ts";
import { firstStepOf, fullStep, prepareTraining } from "./training.ts";

const UNIFIED_MEMORY_BATCH = 16;

const trains = (params: Params): boolean => params.mode === "train";
const distinct = (params: Params): number => distinctItems(numberParam(params, "batch"), trains(params));
const lossOf = (graph: Graph): Tensor => crossEntropy(Object.values(graph)[0] as Tensor);

export function graphOf(model: Model, params: Params): Graph {
  return model.build(new Layers(dtypeOf(params), trains(params)), params);
}

function defaultBatch({ batch }: Model, { device, quick }: Setting): number {
  if (quick) return 2;
  if (device.kind === "software") return 1;
  if (device.kind === "cpu") return batch.cpu;
  return device.memoryShared ? Math.min(UNIFIED_MEMORY_BATCH, batch.gpu) : batch.gpu;
}

function outline(model: Model, params: Params): Outline {
  const forward = graphOf(model, params);
  const graph = trains(params) ? fullStep(lossOf(forward)).graph : forward;
  const weightBytes = weightsOf(forward).reduce((sum, weight) => sum + byteCount(weight), 0);
  return {
    work: {
      flopsPerStep: productFlops(graph),
      itemsPerStep: numberParam(params, "batch"),
      itemName: model.itemName,
      parameterCount: parameterCount(forward),
      headline: "items",
    },
    demand: { graphs: [graph] },
    // An engine reads the weights, and lays them out anew for its kernels.
    hostBytes: inputBytes(forward) + weightBytes,
    // In training, the peak counts the state twice, which leaves room for the gradients.
    deviceBytes: peakBytes(graph) + (trains(params) ? 0 : weightBytes),
    inPlaceBytes: inputBytes(forward),
  };
}

export function modelWorkload(model: Model): Workload {
  const mode: Param = {
    name: "mode",
    help: model.trains ? "infer: a forward pass; train: forward, backward and update" : "a forward pass",
    type: "choice",
    choices: model.trains ? ["infer", "train"] : ["infer"],
    default: () => "infer",
    implied: true,
  };
  return {
    name: model.name,
    summary: model.summary,
    params: [
      length("batch", `${model.itemName} in a step`, (setting) => defaultBatch(model, setting)),
      model.size,
      dtypeParam(["f32", "tf32", "f16", "bf16"], defaultMatmulType),
      mode,
    ],
    outline: (params) => outline(model, params),
    prepare(context) {
      const { params } = context;
      const graph = graphOf(model, params);
      if (trains(params)) return prepareTraining(lossOf(graph), distinct(params), context);
      return prepareInference(graph, distinct(params), context);
    },
    reference({ params, backend }) {
      const batch = distinct(params);
      const graph = graphOf(model, { ...params, batch, dtype: "f32" });
      if (trains(params)) return firstStepOf(lossOf(graph), batch, backend);
      return outputsOf(graph, batch, backend, { unoptimized: true });
    },
  };
}
