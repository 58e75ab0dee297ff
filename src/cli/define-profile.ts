import type { Command } from "commander";
import { runs } from "./define.ts";
import type { GlobalFlags } from "./settings.ts";

export function addProfile(program: Command): void {
  runs<{ pySpy: boolean }>(
    program
      .command("profile")
      .description("run your own command and say where its time went")
      .usage("[options] -- <command...>")
      .argument("<command...>", "the command and its options, after --")
      .option("--no-py-spy", "do not attach py-spy to Python"),
    "profile -- python train.py --epochs 1",
    async () => {
      const { profile } = await import("./commands/profile.ts");
      const { interval } = program.opts<GlobalFlags>();
      return (settings, command, { pySpy }) => profile(settings, command, { pySpy, interval });
    },
  );
}
