import { type Command, Option } from "commander";
import { RUN_OPTIONS } from "../bench/run-options.ts";
import { duration, wholeNumber } from "../core/option-values.ts";
import { runs } from "./define.ts";

function defineRun(program: Command): Command {
  const run = program
    .command("run")
    .description("queue workloads, follow them and print the results")
    .argument(
      "<workload...>",
      "a workload or suite as listed by `workloads`, an .onnx or .gguf file, a .toml plan, or a server's URL",
    );
  for (const { name, value, help, read } of RUN_OPTIONS) {
    const option = new Option(value ? `--${name} <${value}>` : `--${name}`, help);
    run.addOption(read ? option.argParser((text, earlier) => read(text, earlier as never)) : option);
  }
  return run
    .option(
      "--until-clear <time>",
      "repeat two sides until it is clear which is faster, for at most this long",
      duration("--until-clear", "1s", "168h"),
    )
    .option("--rendezvous <host[:port]>", "where the machines of an all-reduce meet (default: the first one's address)")
    .option(
      "--node-rank <n>",
      "this machine's place in an all-reduce whose nodes you start yourself",
      wholeNumber("--node-rank", 0, 1023),
    )
    .addOption(
      new Option("--rank-env <name=value>")
        .argParser((entry, earlier: string[] = []) => [...earlier, entry])
        .hideHelp(),
    )
    .option("--api-key-env <name>", "for a server's URL: the variable that holds its key")
    .option("--detach", "queue the jobs and return");
}

function defineFit(program: Command): Command {
  return program
    .command("fit")
    .description("say whether a language model fits, and for how many users")
    .argument("<model>", "a folder, config.json, GGUF file or Hub id")
    .option("--card <name>", "a card such as H100, or a size such as 24GiB (default: this machine's)")
    .option("--gpus <n>", "only this many cards (default: each count up to 8)", wholeNumber("--gpus", 1, 1024))
    .option("--context <n>", "tokens for each user (default: 8192)", wholeNumber("--context", 1, 2 ** 26));
}

export function addRunning(program: Command): void {
  runs(defineFit(program), "fit Qwen/Qwen3-32B --card H100", async () => (await import("./commands/fit.ts")).fit);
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
