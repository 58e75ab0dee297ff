// Joins a command to its code, which is loaded only when it runs.
import type { Command } from "commander";
import { UserError } from "../core/errors.ts";
import { suggest } from "../core/strings.ts";
import { PYTHON_SETTING } from "../engines/torch/find-python.ts";
import { type GlobalFlags, type Settings, settingsFrom } from "./settings.ts";

/** Resolves to the exit status. */
type Action<Flags> = (settings: Settings, args: string[], flags: Flags) => Promise<number> | number;

/** Commander takes a parent's option after a subcommand too. Ignoring that of `history rerun ID --tag x` would mislead. */
export function refuseParentsOptions(parent: Command, command: Command): void {
  const given = parent.options.find((option) => parent.getOptionValueSource(option.attributeName()) === "cli");
  if (!given) return;
  throw new UserError(
    `${given.long} is an option of \`${parent.name()}\`, and not of \`${parent.name()} ${command.name()}\`. Leave it out.`,
  );
}

/** Commander lets the last of a repeated option win, without a word. One that gathers its values has a list of them. */
function refuseRepeats(command: Command): void {
  for (const option of command.options.filter(({ required }) => required)) {
    const given = new Set<string>();
    command.on(`option:${option.name()}`, (value: string) => {
      if (given.add(value).size > 1 && typeof command.getOptionValue(option.attributeName()) !== "object")
        throw new UserError(`${option.long} is given more than once, and takes one value. Give it once.`);
    });
  }
}

export function runs<Flags>(command: Command, example: string, load: () => Promise<Action<Flags>>): void {
  if (command.parent) refuseRepeats(command);
  const program = command.parent?.parent;
  if (program) command.configureHelp({ ...program.configureHelp(), visibleGlobalOptions: () => [...program.options] });
  command.addHelpText("after", `\nExample:\n  ${`gpubench-tui ${example}`.trim()}`).action(async () => {
    const flags = command.optsWithGlobals<GlobalFlags>();
    if (flags.host || flags.hostsFile) {
      process.exitCode = await (await import("./remote/dispatch.ts")).onHosts(command);
      return;
    }
    if (command.opts().tarball !== undefined) throw new UserError("--tarball is for another machine. Add --host.");
    const settings = settingsFrom(flags, process.env);
    // Probes and jobs find it there.
    if (settings.python) process.env[PYTHON_SETTING] = settings.python;
    process.exitCode = await (await load())(settings, command.args, command.opts() as Flags);
  });
}

/** What a command with subcommands does when given none. */
export function byDefault<Flags>(command: Command, example: string, load: () => Promise<Action<Flags>>): void {
  runs(command.allowExcessArguments().helpCommand(true), example, () => {
    const [unknown] = command.args;
    if (unknown === undefined) return load();
    const names = command
      .createHelp()
      .visibleCommands(command)
      .map((each) => each.name());
    throw new UserError(`There is no command "${unknown}". ${suggest(unknown, names)}`);
  });
}
