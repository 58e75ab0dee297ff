// The script that finds our version of the program on another machine and hands the link to it.
import packageJson from "../../../package.json" with { type: "json" };
import { LINE_PREFIX, shellQuoted } from "./shell.ts";

export const VERSION: string = packageJson.version;
/** Below the home folder. Each version has its own, since the nodes of a cluster may share a home. */
export const INSTALL_FOLDER = `.local/share/gpubench-tui/portable-${VERSION}`;

const IN_HOME = `${INSTALL_FOLDER} .local/bin bin gpubench-tui-linux-x64 .npm-global/bin .volta/bin .nvm/versions/node/*/bin`;

/**
 * A command run by ssh seldom has the PATH of a login, so the usual places are tried too, and then that PATH. The
 * block is read whole before it runs. When nothing is found, the shell stays, and reads further commands.
 */
export function locateScript(options: readonly string[]): string {
  return `{
other=
try() {
  [ -f "$1/gpubench-tui" ] && [ -x "$1/gpubench-tui" ] || return
  found=$(PATH="$PATH:$1" "$1/gpubench-tui" --version </dev/null 2>/dev/null | tail -n 1)
  if [ "$found" = ${shellQuoted(VERSION)} ]; then
    PATH="$PATH:$1"; export PATH
    exec "$1/gpubench-tui" ${options.map(shellQuoted).join(" ")} agent
  fi
  other=\${found:-$other}
}
along() { IFS=:; for folder in $PATH; do unset IFS; try "$folder"; done; }
along
for folder in ${IN_HOME.replace(/\S+/g, '"$HOME"/$&')} /usr/local/bin /opt/homebrew/bin; do try "$folder"; done
login=$(echo env | "\${SHELL:-sh}" -l 2>/dev/null | sed -n 's/^PATH=//p' | tail -n 1)
PATH="\${login:+$login:}$PATH"
along
echo "${LINE_PREFIX}absent $other"
}`;
}

/** `other` is the version that was found in place of ours. */
export function whyProgramIsMissing(host: string, other: string): string {
  const what = other
    ? `It has gpubench-tui ${other.slice(0, 40)}, and this is ${VERSION}.`
    : "gpubench-tui is not installed there, or does not start.";
  return `${what} \`gpubench-tui setup --host ${host}\` copies this version there.`;
}
