import type { Command } from "commander";
import { duration, wholeNumber } from "../core/option-values.ts";
import type { WhyFlags } from "./commands/why.ts";
import { runs } from "./define.ts";

export function addWhy(program: Command): void {
  runs<WhyFlags>(
    program
      .command("why")
      .description("say why a job died or is stuck; by default, your jobs that failed lately or are stuck now")
      .usage("[options] [<id> | <file...> | --pid <pid>]")
      .argument("[what...]", "a job's id, or any job's log, plain or gzipped; - is stdin")
      .option("--pid <pid>", "watch a program that is running, without pausing it", wholeNumber("--pid", 1, 2 ** 31))
      .option(
        "--duration <time>",
        "how long to watch what is running (default: 5s)",
        duration("--duration", "1s", "10m"),
      ),
    "why slurm-4021.out",
    async () => (await import("./commands/why.ts")).why,
  );
}
