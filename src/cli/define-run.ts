import { type Command, Option } from "commander";
import { RUN_OPTIONS } from "../bench/run-options.ts";
import { runs } from "./define.ts";

function defineRun(program: Command): Command {
  const run = program
    .command("run")
    .description("queue workloads, follow them and print the results")
    .argument("<workload...>", "a workload or suite as listed by `workloads`, or a .toml plan");
  for (const { name, value, help, read } of RUN_OPTIONS) {
    const option = new Option(value ? `--${name} <${value}>` : `--${name}`, help);
    run.addOption(read ? option.argParser((text, earlier) => read(text, earlier as never)) : option);
  }
  return run.option("--detach", "queue the jobs and return");
}

export function addRunning(program: Command): void {
  runs(
    program.command("workloads").description("list the workloads, with their parameters and defaults"),
    "workloads",
    async () => (await import("./commands/workloads.ts")).workloads,
  );
  runs(
    defineRun(program),
    "run matmul --device cpu,0 --set size=1024,4096",
    async () => (await import("./commands/run.ts")).run,
  );
}
