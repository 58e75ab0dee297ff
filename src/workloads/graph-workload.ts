import type { Params } from "../core/job.ts";
import type { Comparison } from "../core/step.ts";
import { type HostTensor, reader } from "../graph/host-tensor.ts";
import { type Graph, inputsOf } from "../graph/tensor.ts";
import { toleranceOn } from "./kernels/half-sums.ts";
import { type Elements, type Kernel, type KernelCase, kernelWorkload } from "./kernels/kernel.ts";
import type { Context, Workload } from "./workload.ts";

interface Description extends Omit<Kernel, "makeCase"> {
  /** Each output in float64, from the inputs and without the graph. It is asked for sampled elements only. */
  reference(input: (name: string) => Elements, params: Params): Record<string, Elements>;
}

function makeCase(description: Description, { backend, params, random }: Context, graph: Graph): KernelCase {
  const inputs = Object.fromEntries(
    inputsOf(graph).map(({ name, shape, dtype }) => [name, random.uniform(shape, dtype)]),
  );
  const reference = description.reference((name) => reader(inputs[name] as HostTensor), params);
  const { tolerance, notes } = toleranceOn(graph, backend);
  return {
    inputs,
    async check({ compare }) {
      const comparisons: Comparison[] = [];
      for (const [name, { dtype }] of Object.entries(graph)) {
        comparisons.push(await compare(name, reference[name] as Elements, { tolerance: tolerance(dtype) }));
      }
      return comparisons;
    },
    findings: () => ({ notes }),
  };
}

/** The plainest kind of kernel: uniform random inputs, and a formula for each element of each output. */
export function graphWorkload(description: Description): Workload {
  return kernelWorkload({ ...description, makeCase: (context, graph) => makeCase(description, context, graph) });
}
