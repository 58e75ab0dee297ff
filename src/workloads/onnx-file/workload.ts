// A user's ONNX file as a workload.
import { basename } from "node:path";
import { numberParam } from "../../core/params.ts";
import { printable } from "../../core/strings.ts";
import { ELEMENT_ARRAYS } from "../../graph/model-file.ts";
import { elementCount } from "../../graph/tensor.ts";
import type { Workload } from "../workload.ts";
import { axesOf } from "./axes.ts";
import { prepare } from "./prepare.ts";
import { readModel } from "./read.ts";

/** Throws a UserError for a file that cannot run. `path` is absolute. */
export function fileWorkload(path: string): Workload {
  const model = readModel(path);
  const axes = axesOf(model);
  return {
    name: printable(basename(path)),
    summary: "an ONNX file",
    file: model.file,
    params: axes.params,
    outline(params) {
      // The least that it takes: what lies between the layers is not known until it runs.
      const bytes = model.inputs.reduce(
        (sum, input) => sum + elementCount(axes.shapeOf(input, params)) * ELEMENT_ARRAYS[input.type].BYTES_PER_ELEMENT,
        model.file.bytes,
      );
      return {
        work: axes.batch ? { itemsPerStep: numberParam(params, axes.batch), headline: "items" } : { headline: "time" },
        demand: { graphs: [], ability: "onnx-file" },
        hostBytes: bytes,
        deviceBytes: bytes,
        inPlaceBytes: bytes,
      };
    },
    prepare: (context) => prepare(model, axes, context),
  };
}
