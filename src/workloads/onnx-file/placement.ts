// Where a model's ops ran, and which took the time.
import { UserError } from "../../core/errors.ts";
import { grouped } from "../../core/pairing.ts";
import type { ModelReport } from "../../core/workload-figures.ts";
import type { Profile } from "../../graph/model-file.ts";

const NAMED_OPS = 8;

/** Each kind of op on each provider, slowest first. */
export function summarizeOps({ ops, seconds: runSeconds }: Profile): ModelReport["ops"] {
  return [...grouped(ops, ({ op, provider }) => `${op} ${provider}`).values()]
    .map((alike) => {
      const timed = alike.flatMap(({ seconds }) => seconds ?? []);
      const seconds = timed.length > 0 ? timed.reduce((sum, each) => sum + each) : null;
      const percent = seconds === null ? null : Math.min(100, (100 * seconds) / runSeconds);
      return { op: alike[0].op, provider: alike[0].provider, count: alike.length, seconds, percent };
    })
    .sort((a, b) => (b.seconds ?? 0) - (a.seconds ?? 0));
}

/** For a job on a GPU. Throws when the GPU did none of the work. */
export function fallbackWarnings(ops: ModelReport["ops"]): string[] {
  const onCpu = ops.filter(({ provider }) => provider === "cpu");
  const named = onCpu.slice(0, NAMED_OPS).map(({ op, count }) => (count > 1 ? `${op} ×${count}` : op));
  const list = named.join(", ") + (onCpu.length > NAMED_OPS ? ` and ${onCpu.length - NAMED_OPS} more kinds` : "");
  if (onCpu.length === ops.length) {
    const which = list && ` (${list})`;
    throw new UserError(
      `The whole model ran on the CPU${which}, so this would not be a GPU result. Use another engine, or --device cpu.`,
    );
  }
  if (onCpu.length === 0) return [];
  const percent = onCpu.reduce((sum, op) => sum + (op.percent ?? 0), 0);
  const share = percent < 1 ? "under 1" : Math.round(percent);
  return [`Some ops ran on the CPU, for ${share}% of a profiled run, not counting the copies to and fro: ${list}.`];
}
