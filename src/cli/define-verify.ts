import type { Command } from "commander";
import { duration, list } from "../core/option-values.ts";
import { runs } from "./define.ts";

export function addVerification(program: Command): void {
  runs(
    program
      .command("verify-gpu")
      .description("test this program against the machine's GPUs, nvidia-smi and PyTorch, and write a report")
      .option(
        "--device <list>",
        "auto (the default: the best GPU), an index or UUID, all, or software",
        list("--device"),
      )
      .option("--workload <list>", "only these workloads (default: all)", list("--workload"))
      .option("--quick", "only the readings and the small sizes")
      .option("--budget <time>", "stop after this long (default: 7.5m)", duration("--budget", "1s", "24h"))
      .option("--output <dir>", "the folder for the report (default: a new one here)"),
    "verify-gpu --python ~/venv/bin/python",
    async () => (await import("./commands/verify-gpu.ts")).verifyGpu,
  );
}
