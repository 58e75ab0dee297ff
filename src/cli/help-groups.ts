// --help lists the commands by the job that they are for.
import type { Command } from "commander";

const GROUPS: Record<string, string[]> = {
  "Watch a machine:": ["snapshot", "usage", "events", "record", "stream", "serve"],
  "Is it healthy, and as fast as it should be?": ["check", "doctor", "verify-gpu"],
  "Your own program:": ["queue", "why", "profile"],
  "Benchmarks and language models:": ["fit", "run", "workloads", "devices", "setup"],
  "Results:": ["history", "show", "compare", "chart", "export"],
};
const ORDER = Object.values(GROUPS).flat();

const rank = (command: Command): number =>
  ORDER.includes(command.name()) ? ORDER.indexOf(command.name()) : ORDER.length;

export function groupCommands(program: Command): void {
  for (const command of program.commands)
    command.helpGroup(Object.keys(GROUPS).find((heading) => GROUPS[heading]?.includes(command.name())) ?? "Other:");
  program.commandsGroup("Other:").helpCommand(true);
  // Commander lists commands, and their groups, in the order that it holds them.
  (program.commands as Command[]).sort((a, b) => rank(a) - rank(b));
}
