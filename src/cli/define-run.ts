import type { Command } from "commander";
import { assignment, duration, list, tag, wholeNumber } from "../core/option-values.ts";

/** Each of its options, but --detach, is also a key of a plan. */
export function defineRun(program: Command): Command {
  return program
    .command("run")
    .description("queue workloads, follow them and print the results")
    .argument("<workload...>", "a workload or suite as listed by `workloads`, or a .toml plan")
    .option("--device <list>", "auto (the default), cpu, a GPU's index or UUID, all, or software", list("--device"))
    .option("--engine <list>", "auto (the default), or an engine such as ort-cpu", list("--engine"))
    .option("--set <name=list>", "a workload parameter; several values make a sweep", assignment)
    .option("--quick", "small inputs and few samples: a smoke test")
    .option("--samples <n>", "take this many samples", wholeNumber("--samples", 1, 1_000_000))
    .option("--duration <time>", "measure for this long", duration("--duration", "1ms", "168h"))
    .option("--warmup <n>", "untimed steps before measuring", wholeNumber("--warmup", 0, 1_000_000))
    .option(
      "--timeout <time>",
      "fail a job that takes longer (default: 10m more than --duration)",
      duration("--timeout", "1ms", "336h"),
    )
    .option("--threads <n>", "CPU threads (default: all allowed cores)", wholeNumber("--threads", 1, 1024))
    .option("--data <path>", "a file or folder of real input, for the workloads that take it")
    .option("--tag <name>", "a label to store with the results", tag)
    .option("--wait-free", "start each job only once nobody else is using its GPU")
    .option("--together", "run on all the devices at once")
    .option("--repeat <n>", "run it all this many times, in interleaved rounds", wholeNumber("--repeat", 1, 1000))
    .option("--detach", "queue the jobs and return");
}
