import type { Params } from "../../core/job.ts";
import type { Setting } from "../../core/params.ts";
import { MIB } from "../../core/units.ts";
import { add } from "../kernels/add.ts";
import type { Workload } from "../workload.ts";
import { bytesOf, mibParam, prepareOneCopy } from "./copying.ts";

const COLUMNS = 4096;

/** Several times the largest cache of its kind of device, and a small part of its memory. */
function defaultMib({ device, engine, quick }: Setting): number {
  if (quick) return 1;
  const wanted = engine === "cuda" ? 1024 : device.kind === "software" ? 64 : 256;
  return Math.max(1, Math.min(wanted, Math.floor((device.memoryBytes ?? Number.POSITIVE_INFINITY) / MIB / 8)));
}

const asSum = (params: Params): Params => ({ rows: bytesOf(params) / 4 / COLUMNS, cols: COLUMNS, dtype: "f32" });

export const bandwidth: Workload = {
  name: "bandwidth",
  summary: "the speed of the device's memory, beyond its cache; reads and writes both count",
  params: [
    mibParam("MiB in each buffer", defaultMib),
    {
      name: "kernel",
      help: "copy: one buffer to another; add: the sum of two into a third",
      type: "choice",
      choices: ["copy", "add"],
      default: ({ engine }) => (["cuda", "torch"].includes(engine) ? "copy" : "add"),
    },
  ],
  outline(params) {
    if (params.kernel === "add") return add.outline(asSum(params));
    const bytes = bytesOf(params);
    return {
      work: { bytesPerStep: 2 * bytes, headline: "bytes" },
      demand: { graphs: [], ability: "device-copy" },
      hostBytes: bytes,
      deviceBytes: 2 * bytes,
      inPlaceBytes: 0,
    };
  },
  prepare(context) {
    if (context.params.kernel === "add") return add.prepare({ ...context, params: asSum(context.params) });
    return prepareOneCopy(context, "device", "device");
  },
};
