import { suites } from "../../bench/plans/suites.ts";
import { cpuDevice } from "../../core/device.ts";
import { EXIT } from "../../core/errors.ts";
import { type Param, withDefaults } from "../../core/params.ts";
import { unknownHost } from "../../core/unknown.ts";
import { WORKLOADS } from "../../workloads/list.ts";
import type { Workload } from "../../workloads/workload.ts";
import { Output } from "../output.ts";
import type { Settings } from "../settings.ts";

function describeParams({ params }: Workload): {
  name: string;
  help: string;
  type: Param["type"];
  default: unknown;
  choices: readonly string[] | null;
}[] {
  const defaults = withDefaults(params, {}, { device: cpuDevice(unknownHost()), engine: "ort-cpu", quick: false });
  return params.map((param) => {
    const { name, help, type } = param;
    return {
      name,
      help,
      type,
      default: defaults[name] ?? null,
      choices: "choices" in param ? param.choices : null,
    };
  });
}

export function workloads(settings: Settings): number {
  const output = new Output(settings);
  const all = WORKLOADS.map((workload) => ({
    name: workload.name,
    summary: workload.summary,
    params: describeParams(workload),
    data: workload.data?.help ?? null,
  }));
  const shipped = suites();
  if (settings.json) {
    output.json({ workloads: all, suites: shipped });
    return EXIT.done;
  }
  for (const { name, summary, params, data } of all) {
    output.line(`${name}: ${summary}`);
    const rows = params.map((param) => [
      param.default === null ? param.name : `${param.name}=${param.default}`,
      param.choices ? `${param.help} (${param.choices.join(", ")})` : param.help,
    ]);
    output.table(["", ""], data ? [...rows, ["--data", data]] : rows, "  ");
    output.line();
  }
  output.line("Suites, which `run` takes by name:");
  output.table(
    ["", ""],
    shipped.map(({ name, summary }) => [name, summary]),
    "  ",
  );
  output.line();
  output.line("These defaults are for the CPU; a GPU may get larger ones. Change one with `run --set NAME=VALUE`.");
  return EXIT.done;
}
