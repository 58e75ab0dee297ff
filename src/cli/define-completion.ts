import type { Command } from "commander";
import { runs } from "./define.ts";

export function addCompletion(program: Command): void {
  const load = (): Promise<typeof import("./commands/completion.ts")> => import("./commands/completion.ts");
  runs(
    program
      .command("completion")
      .description("print the completion script for a shell")
      .argument("<shell>", "bash, zsh or fish"),
    "completion bash > ~/.local/share/bash-completion/completions/gpubench-tui",
    async () => (await load()).completion,
  );
  runs(program.command("complete", { hidden: true }).argument("[word...]"), "complete -- run mat", async () => {
    const { complete } = await load();
    return (settings, words) => complete(program, settings, words);
  });
}
