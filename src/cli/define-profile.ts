import type { Command } from "commander";
import { duration, tag, wholeNumber } from "../core/option-values.ts";
import type { ProfileFlags } from "./commands/profile.ts";
import { runs } from "./define.ts";
import type { GlobalFlags } from "./settings.ts";

export function addProfile(program: Command): void {
  runs<ProfileFlags>(
    program
      .command("profile")
      .description("say where the time of your own program goes")
      .usage("[options] -- <command...> | --pid <pid> | --trace <file...>")
      .argument("[command...]", "the command and its options, after --")
      .option("--pid <pid>", "watch a program that is running already", wholeNumber("--pid", 1, 2 ** 31))
      .option("--duration <time>", "for how long, with --pid (default: 10s)", duration("--duration", "1s", "24h"))
      .option("--torch", "also trace a few steps of the command's PyTorch, after warm-up")
      .option("--trace", "read the arguments as traces of PyTorch's profiler, or folders of them")
      .option("--tag <name>", "a label, for history and compare", tag)
      .option("--no-py-spy", "do not attach py-spy to Python"),
    "profile -- python train.py --epochs 1",
    async () => {
      const { profile } = await import("./commands/profile.ts");
      const { interval } = program.opts<GlobalFlags>();
      return (settings, args, flags) => profile(settings, args, { ...flags, interval });
    },
  );
}
