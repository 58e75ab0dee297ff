// Copies the portable build into the user's home on another machine.
import { spawn } from "node:child_process";
import { closeSync, createReadStream, existsSync, openSync, readSync } from "node:fs";
import { join } from "node:path";
import { EXIT, messageOf, UserError } from "../../core/errors.ts";
import { builtFile } from "../../system/programs.ts";
import { INSTALL_FOLDER, VERSION } from "./locate.ts";
import { shellQuoted } from "./quote.ts";
import { LINE_PREFIX, SshShell } from "./shell.ts";

const TARBALL = "gpubench-tui-linux-x64.tar.xz (or -arm64)";
const PARTS = ["gpubench-tui", "node", "bin", "dist", "docs", "node_modules", "package.json", "LICENSE"];
const TIMEOUT_MS = 120_000;

export interface Archive {
  /** tar's letter for its compression. Both kinds end in a checksum, so a copy that is cut short fails. */
  compression: "J" | "z";
  open(onError: (error: Error) => void): NodeJS.ReadableStream;
}

function tarballAt(path: string): Archive {
  const head = Buffer.alloc(2);
  try {
    const file = openSync(path, "r");
    readSync(file, head, 0, 2, 0);
    closeSync(file);
  } catch (error) {
    throw new UserError(`--tarball ${path} cannot be read (${messageOf(error)}). Name a copy of ${TARBALL}.`);
  }
  const compression = ({ fd37: "J", "1f8b": "z" } as const)[head.toString("hex")];
  if (!compression) throw new UserError(`--tarball ${path} is no compressed tarball. Name a copy of ${TARBALL}.`);
  return { compression, open: (onError) => createReadStream(path).on("error", onError) };
}

/** The tarball, or else this very build when it is the portable one. */
export function archiveToInstall(tarball: string | undefined): Archive {
  if (tarball !== undefined) return tarballAt(tarball);
  const root = builtFile("..");
  if (!existsSync(join(root, "node/node")))
    throw new UserError(
      `Only the portable build can copy itself. Add --tarball with version ${VERSION} of ${TARBALL}.`,
    );
  const parts = PARTS.filter((part) => existsSync(join(root, part))).map((part) => `./${part}`);
  return {
    compression: "z",
    open(onError) {
      const tar = spawn("tar", ["-czf", "-", ...parts], { cwd: root, stdio: ["ignore", "pipe", "ignore"] });
      tar.on("error", onError).on("exit", (status) => status && onError(new Error(`tar could not pack ${root}`)));
      return tar.stdout;
    },
  };
}

/** It is unpacked and tried beside its place, and then renamed into it. */
function script({ compression }: Archive): string {
  return `{
fail() { echo "${LINE_PREFIX}failed $*"; exit 1; }
works() { [ "$("$1/gpubench-tui" --version </dev/null 2>/dev/null)" = ${shellQuoted(VERSION)} ]; }
case $(uname -sm) in "Linux x86_64") arch=x64 ;; "Linux aarch64") arch=arm64 ;;
*) fail "It is $(uname -sm), and the portable build is for Linux x86_64 or aarch64. Install gpubench-tui there with npm." ;; esac
place="$HOME"/${shellQuoted(INSTALL_FOLDER)}
works "$place" && { echo "${LINE_PREFIX}done It was already in $place."; exit; }
mkdir -p "\${place%/*}" && work=$(mktemp -d "\${place%/*}/.incoming.XXXXXX") || fail "Nothing can be written in \${place%/*}. Check its permissions and free space."
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM PIPE
mkdir "$work/new"
echo "${LINE_PREFIX}send "
said=$(tar -x${compression}f - --strip-components=1 -C "$work/new" 2>&1) || fail "The tarball did not unpack: $(echo "$said" | grep . | head -n 1). Check it, the free space, and that tar and xz are installed."
found=$("$work/new/gpubench-tui" --version </dev/null 2>&1) || fail "The copy does not start: $(echo "$found" | head -n 1). It must be gpubench-tui-linux-$arch.tar.xz, which needs glibc 2.28."
[ "$found" = ${shellQuoted(VERSION)} ] || fail "The tarball holds version $found, and this is ${VERSION}. Name the tarball of this version."
works "$place" || { rm -rf "$place"; mv -T "$work/new" "$place"; } || works "$place" || fail "The copy could not be moved to $place."
rm -rf "$work"
echo "${LINE_PREFIX}done Installed in $place."
exit
}`;
}

/** Resolves to a line that says where it is. */
export async function install(host: string, source: Archive): Promise<string> {
  let done: string | undefined;
  const shell: SshShell = new SshShell(host, script(source), (kind, text) => {
    if (kind === "done") done = text.slice(0, 1000);
    if (kind === "done" || kind === "failed") shell.close(text.slice(0, 1000));
    if (kind !== "send" || !shell.input) return;
    const bytes = source.open((error) => shell.close(`The copy failed: ${error.message}.`));
    bytes.on("data", () => patience.refresh()).pipe(shell.input);
    void shell.ended.then(() => bytes.unpipe().resume());
  });
  const patience: NodeJS.Timeout = setTimeout(
    () => (shell.queued ? patience.refresh() : shell.close("The copy has stalled for two minutes. Try again.")),
    TIMEOUT_MS,
  ).unref();
  const why = await shell.ended;
  clearTimeout(patience);
  if (done === undefined) throw new UserError(why, EXIT.failed);
  return done;
}
