// A POSIX shell on another machine, through the user's ssh. The login shell is only ever given the word `sh`.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { codeOf, EXIT, UserError } from "../../core/errors.ts";

/** Starts each of our lines. Whatever lacks it is a banner, or the noise of a start-up file. */
export const LINE_PREFIX = "@gpubench:";
const MAX_LINE_MIB = 32;
const MAX_SAID_CHARS = 2000;
const SSH_OPTIONS = [
  "BatchMode=yes",
  "ConnectTimeout=10",
  "ServerAliveInterval=5",
  "ServerAliveCountMax=3",
  "RemoteCommand=none",
  "ClearAllForwardings=yes",
];

/** The link failed, and not what was asked over it. */
export class ConnectionError extends UserError {
  constructor(message: string) {
    super(message, EXIT.failed);
  }
}

export const shellQuoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

function explain(said: string, status: number | null): string {
  const lines = said.split(/[\r\n]+/).filter((line) => line.trim());
  const last = (lines.at(-1) ?? "").slice(0, 300).replace(/^gpubench-tui: |\.$/g, "");
  if (/Permission denied \(.*(password|keyboard)/.test(last))
    return "It asks for a password. Set up a key with ssh-copy-id, or load yours with ssh-add.";
  if (/Permission denied \(/.test(last))
    return "It refuses your key. Check the user name, and load the key with ssh-add.";
  if (/Host key verification failed/.test(said))
    return "Its host key is unknown or has changed. Connect once with plain ssh to look into that.";
  if (status === 255 || status === null) return `No link: ${last.replace(/^ssh: /, "") || "ssh ended"}.`;
  return last ? `${last}.` : `Its shell ended with status ${status}. Check that plain ssh can run \`sh\` there.`;
}

const open = new Set<SshShell>();
process.on("exit", () => {
  for (const shell of open) shell.close();
});

export class SshShell {
  /** Resolves to why it ended. */
  readonly ended: Promise<string>;
  readonly input: NodeJS.WritableStream;
  private readonly child: ChildProcessWithoutNullStreams;
  private end: (why: string) => void = () => {};

  constructor(host: string, onLine: (kind: string, text: string) => void) {
    this.ended = new Promise((resolve) => {
      this.end = resolve;
    });
    // With no terminal, a jump host cannot ask for a password either, and Ctrl-C leaves the link up for stopping jobs.
    this.child = spawn("ssh", ["-T", ...SSH_OPTIONS.flatMap((option) => ["-o", option]), "--", host, "sh"], {
      detached: true,
      env: { ...process.env, SSH_ASKPASS_REQUIRE: "never" },
    });
    open.add(this);
    this.input = this.child.stdin;
    this.child.on("error", (error) =>
      this.close(codeOf(error) === "ENOENT" ? "There is no ssh on the PATH. Install OpenSSH's client." : error.message),
    );
    // A process that could not be started for want of descriptors has no streams.
    if (!this.child.stdout) return;
    let [said, rest] = ["", ""];
    this.input.on("error", () => {});
    this.child.stderr.setEncoding("utf8").on("data", (text: string) => {
      said = (said + text).slice(-MAX_SAID_CHARS);
    });
    this.child.stdout.setEncoding("utf8").on("data", (text: string) => {
      const lines = text.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop() ?? "";
      for (const line of lines) {
        const at = line.indexOf(LINE_PREFIX);
        const gap = line.indexOf(" ", at);
        if (at >= 0 && gap > 0 && open.has(this)) onLine(line.slice(at + LINE_PREFIX.length, gap), line.slice(gap + 1));
      }
      if (rest.length > MAX_LINE_MIB * 2 ** 20) this.close(`It sent over ${MAX_LINE_MIB} MiB at once. Ask for less.`);
    });
    // A master connection that ssh leaves behind may hold the pipes open.
    this.child.on("exit", (status) => setTimeout(() => this.close(explain(said, status)), 1000).unref());
    this.child.on("close", (status) => this.close(explain(said, status)));
  }

  send(line: string): void {
    this.input?.write(`${line}\n`);
  }

  close(why = "The link was closed."): void {
    if (!open.delete(this)) return;
    this.end(why);
    for (const stream of this.child.stdio ?? []) stream?.destroy();
    this.child.kill();
  }
}
