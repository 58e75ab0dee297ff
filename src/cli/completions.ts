// Each shell's script only asks the program what may come next, so completions cannot fall behind the commands.
import type { Command } from "commander";

export const SCRIPTS: Record<string, string> = {
  bash: `_gpubench_tui() {
  local IFS=$'\\n'
  COMPREPLY=($(gpubench-tui complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null))
}
complete -o default -F _gpubench_tui gpubench-tui`,
  zsh: `#compdef gpubench-tui
_gpubench-tui() {
  local -a offers
  offers=(\${(f)"$(gpubench-tui complete -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#offers )); then compadd -a offers; else _files; fi
}
if [[ $funcstack[1] == _gpubench-tui ]]; then _gpubench-tui "$@"; else compdef _gpubench-tui gpubench-tui; fi`,
  fish: `function __gpubench_tui_offers
    set -l current (commandline -ct)
    gpubench-tui complete -- (commandline -opc)[2..] "$current" 2>/dev/null | string match -r '.+'
    or __fish_complete_path $current
end
complete -c gpubench-tui -f -a '(__gpubench_tui_offers)'`,
};

/** The values that an option (by its flag) or a command's argument (by the command's name) may take. */
export type Values = (of: string, words: readonly string[]) => string[];

/** What may stand in place of the last word. Nothing leaves the shell to offer files. */
export function offers(program: Command, words: readonly string[], values: Values): string[] {
  const current = words.at(-1) ?? "";
  let command = program;
  let options = program.options;
  let awaiting: string | undefined;
  for (const word of words.slice(0, -1)) {
    if (word === "--") return [];
    // Bash makes three words of --option=value.
    if (word === "=") continue;
    const next = awaiting ? undefined : command.commands.find((each) => each.name() === word);
    if (next) options = [...program.options, ...next.options];
    command = next ?? command;
    awaiting = awaiting ? undefined : options.find((option) => option.long === word && option.required)?.long;
  }
  const subcommands = command
    .createHelp()
    .visibleCommands(command)
    .map((each) => each.name());
  const flags = [...options.flatMap((option) => (option.hidden ? [] : (option.long ?? []))), "--help"];
  const all = awaiting
    ? values(awaiting, words)
    : current.startsWith("-")
      ? flags
      : [...subcommands, ...values(command.name(), words)];
  // In a list with commas, only the last item is being typed.
  const done = current.slice(0, current.lastIndexOf(",") + 1);
  return [...new Set(all)].map((offer) => done + offer).filter((offer) => offer.startsWith(current));
}
