// The script that finds our version of the program on another machine and hands the link to it.
import packageJson from "../../../package.json" with { type: "json" };
import { shellQuoted } from "./quote.ts";
import { LINE_PREFIX } from "./shell.ts";

export const VERSION: string = packageJson.version;
/** Below the home folder. Each version has its own, since the nodes of a cluster may share a home. */
export const INSTALL_FOLDER = `.local/share/gpubench-tui/portable-${VERSION}`;

const IN_HOME = `${INSTALL_FOLDER} .local/bin bin gpubench-tui-linux-* .npm-global/bin .volta/bin .nvm/versions/node/*/bin`;

/**
 * A command run by ssh seldom has the PATH of a login, so the usual places are tried too, and then that PATH. The
 * Node that the program was installed with comes first, since the system's is often too old. The
 * block is read whole before it runs. When nothing is found, the shell stays, and reads further commands.
 */
export function locateScript(options: readonly string[]): string {
  return `{
other= broken=
start() {
  found=$(PATH="$2" "$1" --version </dev/null 2>/dev/null | tail -n 1)
  [ "$found" = ${shellQuoted(VERSION)} ] || return
  PATH="$2"; export PATH
  exec "$1" ${options.map(shellQuoted).join(" ")} agent
}
try() {
  program="$1/gpubench-tui" found=
  [ -f "$program" ] && [ -x "$program" ] || return
  real=$(readlink -f "$program" 2>/dev/null)
  for own in "\${real%/lib/node_modules/*}/bin" "$1"; do
    [ -z "$found" ] && [ -x "$own/node" ] && start "$program" "$own:$PATH"
  done
  [ -z "$found" ] && start "$program" "$PATH:$1"
  for own in "$HOME"/.nvm/versions/node/*/bin; do
    [ -z "$found" ] && [ -x "$own/node" ] && start "$program" "$own:$PATH"
  done
  [ -z "$found" ] && broken=$(PATH="$PATH:$1" "$program" --version </dev/null 2>&1 | tail -n 1)
  other=\${found:-$other}
}
along() { IFS=:; for folder in $PATH; do unset IFS; try "$folder"; done; }
along
for folder in ${IN_HOME.replace(/\S+/g, '"$HOME"/$&')} /usr/local/bin /opt/homebrew/bin; do try "$folder"; done
login=$(echo env | "\${SHELL:-sh}" -l 2>/dev/null | sed -n 's/^PATH=//p' | tail -n 1)
PATH="\${login:+$login:}$PATH"
along
echo "${LINE_PREFIX}absent \${other:-\${broken:+! $broken}}"
}`;
}

/** `other` is the version that was found in place of ours, or `! ` and what a copy that did not start said. */
export function whyProgramIsMissing(host: string, other: string): string {
  const what = other.startsWith("! ")
    ? `gpubench-tui does not start there: ${other.slice(2, 300).replace(/^gpubench-tui: |\.$/g, "")}.`
    : other
      ? `It has gpubench-tui ${other.slice(0, 40)}, and this is ${VERSION}.`
      : "gpubench-tui is not installed there, or does not start.";
  return `${what} \`gpubench-tui setup --host ${host}\` copies this version there.`;
}
