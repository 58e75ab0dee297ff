// The options of `run`. The command line and a plan's keys are both made from this list.
import { assignment, duration, list, tag, wholeNumber } from "../core/option-values.ts";
import type { RunFlags } from "./run-flags.ts";

export interface RunOption {
  name: string;
  flag: keyof RunFlags;
  /** What it takes, as `--help` shows it. A switch takes nothing. */
  value?: "list" | "name=list" | "n" | "time" | "path" | "name";
  help: string;
  read?(text: string, earlier?: never): unknown;
}

function option(name: keyof RunFlags, help: string, value?: RunOption["value"], read?: RunOption["read"]): RunOption {
  return { name: name.replace(/[A-Z]/, (letter) => `-${letter.toLowerCase()}`), flag: name, help, value, read };
}

export const RUN_OPTIONS: readonly RunOption[] = [
  option("device", "auto (the default), cpu, a GPU's index or UUID, all, or software", "list", list("--device")),
  option("engine", "auto (the default), or an engine such as ort-cpu", "list", list("--engine")),
  option("set", "a workload parameter; several values make a sweep", "name=list", assignment),
  option("quick", "small inputs and few samples: a smoke test"),
  option("samples", "take this many samples", "n", wholeNumber("--samples", 1, 1_000_000)),
  option("duration", "measure for this long", "time", duration("--duration", "1ms", "168h")),
  option("warmup", "untimed steps before measuring", "n", wholeNumber("--warmup", 0, 1_000_000)),
  option(
    "timeout",
    "fail a job that takes longer (default: 10m more than --duration)",
    "time",
    duration("--timeout", "1ms", "336h"),
  ),
  option("threads", "CPU threads (default: all allowed cores)", "n", wholeNumber("--threads", 1, 1024)),
  option("data", "a file or folder of real input, for the workloads that take it", "path"),
  option("tag", "a label to store with the results", "name", tag),
  option("waitFree", "start each job only once nobody else is using its GPU"),
  option("together", "run on all the devices at once"),
  option("repeat", "run it all this many times, in interleaved rounds", "n", wholeNumber("--repeat", 1, 1000)),
];
