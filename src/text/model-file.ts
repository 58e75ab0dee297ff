// What a result says about a user's ONNX file.
import type { Result } from "../core/result.ts";
import { joined, known } from "../core/strings.ts";
import { formatBytes } from "../core/units.ts";
import type { ModelReport } from "../core/workload-figures.ts";

const SHOWN_INPUTS = 6;
const SHOWN_OPS = 5;

export function describeInputs(inputs: ModelReport["inputs"]): string {
  const shown = inputs
    .slice(0, SHOWN_INPUTS)
    .map(({ name, type, shape, values }) => `${name} ${type} ${shape.join("×") || "scalar"} (${values})`);
  return joined([...shown, inputs.length > SHOWN_INPUTS && `and ${inputs.length - SHOWN_INPUTS} more`]);
}

function slowestOps(ops: ModelReport["ops"]): string {
  if (ops.some(({ provider }) => provider !== "cpu") && !ops.some((op) => op.provider !== "cpu" && op.seconds !== null))
    return "unknown, as the profiler cannot time this GPU's kernels";
  const shown = ops.slice(0, SHOWN_OPS).map(({ op, provider, count, percent }) => {
    return percent !== null && `${op}${count > 1 ? ` ×${count}` : ""} ${percent.toFixed(0)}% on ${provider}`;
  });
  return joined(shown);
}

export function modelFileFacts({ file, model }: Result): [string, string | null][] {
  return [
    [
      "File",
      known(file, ({ path, bytes, fingerprint }) => `${path}, ${formatBytes(bytes)}, fingerprint ${fingerprint}`),
    ],
    ["Inputs", known(model?.inputs, describeInputs)],
    ["Slowest ops", known(model?.ops, slowestOps)],
  ];
}
