// Reads ONNX Runtime's profile of a model.
import { grouped } from "../../core/pairing.ts";
import type { Profile, RanOp } from "../../graph/model-file.ts";
import { isNodeRun, type TraceEvent } from "./trace.ts";

/** Copies, and ops whose time is that of the nodes inside them. */
const NOT_WORK = /^(Memcpy(To|From)Host|If|Loop|Scan)$/;
/** On these a node's own event is only its launch. */
const ASYNCHRONOUS = ["webgpu", "cuda"];

const shapes = (typed: Record<string, number[]>[] = []): number[][] => typed.flatMap((one) => Object.values(one));

/** The device's own seconds for each kind of op in one run. WebGPU names a kernel `node&op&program`. */
function kernelSeconds(events: readonly TraceEvent[], runs: number): Map<string, number> {
  const kernels = events.filter(({ cat }) => cat === "Api" || cat === "Kernel").sort((a, b) => a.ts - b.ts);
  const last = kernels.slice(kernels.length - Math.floor(kernels.length / runs));
  const byOp = grouped(last, ({ name, args }) => args.op_name ?? name.split("&").at(-2) ?? "");
  return new Map([...byOp].map(([op, alike]) => [op, alike.reduce((sum, { dur }) => sum + dur, 0) / 1e6]));
}

export function lastRun(events: readonly TraceEvent[]): Profile {
  const runs = events.filter(({ name }) => name === "model_run");
  const run = runs.at(-1);
  if (!run) throw new Error("its profile is incomplete. Check that TMPDIR has room");
  const ops = events
    .filter((event) => isNodeRun(event) && event.ts >= run.ts)
    .map(({ dur, args }): RanOp => {
      const provider = (args.provider ?? "").replace("ExecutionProvider", "").toLowerCase();
      return {
        op: args.op_name ?? "",
        provider,
        seconds: ASYNCHRONOUS.includes(provider) ? null : dur / 1e6,
        inputShapes: shapes(args.input_type_shape),
        outputShapes: shapes(args.output_type_shape),
      };
    })
    .filter(({ op }) => !NOT_WORK.test(op));
  const kernels = kernelSeconds(events, runs.length);
  const launched = ops.filter(({ seconds }) => seconds === null);
  for (const [op, alike] of grouped(launched, (each) => each.op)) {
    const seconds = kernels.get(op);
    if (seconds !== undefined) for (const each of alike) each.seconds = seconds / alike.length;
  }
  return { seconds: Math.max(1, run.dur) / 1e6, ops };
}
