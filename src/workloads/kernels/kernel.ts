// A workload whose step is one run of a graph, over inputs that stay on the device.
import type { Params } from "../../core/job.ts";
import type { Measurement, Products, Work } from "../../core/result.ts";
import type { Comparison } from "../../core/step.ts";
import type { CompileOptions } from "../../graph/backend.ts";
import { uploadAll } from "../../graph/backend.ts";
import { countFlops, inputBytes, movedBytes, peakBytes } from "../../graph/cost.ts";
import type { HostTensor } from "../../graph/host-tensor.ts";
import { elementCount, type Graph, type Tensor } from "../../graph/tensor.ts";
import { measureParts } from "../parts.ts";
import type { Context, Outline, Prepared, Workload } from "../workload.ts";

/** How many elements of an output are compared, each time it is checked. */
const VERIFIED_ELEMENTS = 2048;

/** An element's value by its row-major index. */
export type Elements = (index: number) => number;

/** The graph on its device. */
export interface LoadedGraph {
  /** Runs it once, and brings back these elements of some outputs. */
  read<Name extends string>(wanted: Record<Name, Int32Array>): Promise<Record<Name, Float64Array>>;
  /** Elements from all over an output, beside their float64 values. */
  compare(output: string, expected: Elements, limits: Pick<Comparison, "tolerance" | "scale">): Promise<Comparison>;
}

/** One job's data, and what is right for it. */
export interface KernelCase {
  inputs: Readonly<Record<string, HostTensor>>;
  compile?: CompileOptions;
  check(loaded: LoadedGraph): Promise<Comparison[]>;
  findings?(): Partial<Measurement>;
  products?(loaded: LoadedGraph): Promise<Products>;
}

export interface Kernel extends Pick<Workload, "name" | "summary" | "params" | "data"> {
  headline: Work["headline"];
  graph(params: Params): Graph;
  /** Items, and any count that the graph's own would get wrong. */
  work?(params: Params): Partial<Work>;
  /** The memory that the check holds, besides the inputs. */
  checkBytes?(params: Params): number;
  makeCase(context: Context, graph: Graph): KernelCase | Promise<KernelCase>;
}

function outline(kernel: Kernel, params: Params): Outline {
  const graph = kernel.graph(params);
  const counted = { flopsPerStep: countFlops(graph), bytesPerStep: movedBytes(graph), headline: kernel.headline };
  return {
    work: { ...counted, ...kernel.work?.(params) },
    demand: { graphs: [graph] },
    hostBytes: inputBytes(graph) + (kernel.checkBytes?.(params) ?? 0),
    deviceBytes: peakBytes(graph),
    inPlaceBytes: inputBytes(graph),
  };
}

async function prepare(kernel: Kernel, context: Context): Promise<Prepared> {
  const { backend, params, random } = context;
  const graph = kernel.graph(params);
  const kernelCase = await kernel.makeCase(context, graph);
  const inputs = await uploadAll(backend, kernelCase.inputs);
  const program = await backend.compile(graph, kernelCase.compile);
  const flopsPerStep = countFlops(graph) + (program.addedFlops ?? 0);
  const loaded: LoadedGraph = {
    read: async (read) => (await program.run({ inputs, repeats: 1, read })).values as Record<string, Float64Array>,
    async compare(output, expected, limits) {
      const indices = random.indices(elementCount((graph[output] as Tensor).shape), VERIFIED_ELEMENTS);
      const actual = (await loaded.read({ [output]: indices }))[output] ?? [];
      return { actual, expected: Float64Array.from(indices, (at) => expected(at)), against: "float64", ...limits };
    },
  };
  return {
    step: (repeats) => program.run({ inputs, repeats }),
    check: () => kernelCase.check(loaded),
    findings: ({ median }) => ({
      ...(program.threads && { threads: program.threads }),
      ...(program.addedFlops && { flopsPerStep, flopsPerSecond: flopsPerStep / median }),
      ...kernelCase.findings?.(),
    }),
    products: async () => (await kernelCase.products?.(loaded)) ?? {},
    parts: (stepSeconds) => measureParts(context, { graph, program, inputs, data: kernelCase.inputs, stepSeconds }),
  };
}

export function kernelWorkload(kernel: Kernel): Workload {
  const { name, summary, params, data } = kernel;
  return {
    name,
    summary,
    params,
    data,
    outline: (values) => outline(kernel, values),
    prepare: (context) => prepare(kernel, context),
  };
}
