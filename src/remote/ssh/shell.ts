// A POSIX shell on another machine, through the user's ssh. The login shell is only ever given the word `sh`.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { setTimeout as delay } from "node:timers/promises";
import { codeOf, EXIT, messageOf, UserError } from "../../core/errors.ts";
import { neverMasterOptions } from "./control-master.ts";
import { takeLoginSlot } from "./login-slots.ts";

/** Starts each of our lines. Whatever lacks it is a banner, or the noise of a start-up file. */
export const LINE_PREFIX = "@gpubench:";
const MAX_LINE_MIB = 32;
const MAX_SAID_CHARS = 2000;
/** The pauses before a dropped login is tried again. Each is stretched at random, up to twice, to spread the hosts out. */
const RETRY_MS = [200, 400, 800, 1600];
/** In ssh's words, which are all that it gives: a connection that was cut, and causes that another try cannot mend. */
const DROPPED = /closed|reset|broken pipe|MaxStartups/i;
const LASTING = /Permission denied|Host key verification|open failed|timed out|refused|resolve|No route/i;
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

function explain(said: string, status: number | null): string {
  const lines = said.split(/[\r\n]+/).filter((line) => line.trim());
  const last = (lines.find((line) => line.includes("open failed")) ?? lines.at(-1) ?? "")
    .slice(0, 300)
    .replace(/^gpubench-tui: |\.$/g, "");
  if (/Permission denied \(.*(password|keyboard)/.test(said))
    return "It asks for a password. Set up a key with ssh-copy-id, or load yours with ssh-add.";
  if (/Permission denied \(/.test(said))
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

type OnLine = (kind: string, text: string) => void;

export class SshShell {
  /** Resolves to why it ended. */
  readonly ended: Promise<string>;
  /** It waits for its turn to log in, so its silence is not the host's. */
  queued = true;
  private child: ChildProcessWithoutNullStreams | undefined;
  private readonly closed = new AbortController();
  private end: (why: string) => void = () => {};

  /** Until `script` has printed a line it must have changed nothing, since a dropped login runs it again. */
  constructor(host: string, script: string, onLine: OnLine) {
    this.ended = new Promise((resolve) => {
      this.end = resolve;
    });
    open.add(this);
    this.logIn(host, script, onLine).catch((error) => this.close(messageOf(error)));
  }

  get input(): NodeJS.WritableStream | undefined {
    return this.child?.stdin;
  }

  send(line: string): void {
    this.input?.write(`${line}\n`);
  }

  close(why = "The link was closed."): void {
    if (!open.delete(this)) return;
    this.end(why);
    this.closed.abort();
    this.stopSsh();
  }

  private stopSsh(): void {
    for (const stream of this.child?.stdio ?? []) stream?.destroy();
    this.child?.kill();
  }

  private async logIn(host: string, script: string, onLine: OnLine): Promise<void> {
    for (const pauseMs of [...RETRY_MS, null]) {
      const release = await takeLoginSlot();
      let answered = false;
      const { said, status } = await this.runSsh(host, script, (kind, text) => {
        release();
        if (kind === "login") return;
        answered = true;
        onLine(kind, text);
      }).finally(release);
      if (answered || pauseMs === null || status !== 255 || !DROPPED.test(said) || LASTING.test(said))
        return this.close(explain(said, status));
      this.stopSsh();
      this.queued = true;
      await delay(pauseMs * (1 + Math.random()), null, { signal: this.closed.signal });
    }
  }

  private async runSsh(host: string, script: string, onLine: OnLine): Promise<{ said: string; status: number | null }> {
    this.closed.signal.throwIfAborted();
    const options = [...SSH_OPTIONS.flatMap((option) => ["-o", option]), ...(await neverMasterOptions(host))];
    this.closed.signal.throwIfAborted();
    // With no terminal, a jump host cannot ask for a password either, and Ctrl-C leaves the link up for stopping jobs.
    const child = spawn("ssh", ["-T", ...options, "--", host, "sh"], {
      detached: true,
      env: { ...process.env, SSH_ASKPASS_REQUIRE: "never" },
    });
    [this.child, this.queued] = [child, false];
    return new Promise((resolve, reject) => {
      child.on("error", (error) =>
        reject(codeOf(error) === "ENOENT" ? "There is no ssh on the PATH. Install OpenSSH's client." : error),
      );
      // A process that could not be started for want of descriptors has no streams.
      if (!child.stdout) return;
      let [said, rest] = ["", ""];
      child.stdin.on("error", () => {});
      this.send(`echo "${LINE_PREFIX}login "\n${script}`);
      child.stderr.setEncoding("utf8").on("data", (text: string) => {
        said = (said + text).slice(-MAX_SAID_CHARS);
      });
      child.stdout.setEncoding("utf8").on("data", (text: string) => {
        const lines = text.split("\n");
        lines[0] = rest + lines[0];
        rest = lines.pop() ?? "";
        for (const line of lines) {
          const at = line.indexOf(LINE_PREFIX);
          const gap = line.indexOf(" ", at);
          if (at >= 0 && gap > 0 && open.has(this))
            onLine(line.slice(at + LINE_PREFIX.length, gap), line.slice(gap + 1));
        }
        if (rest.length > MAX_LINE_MIB * 2 ** 20) this.close(`It sent over ${MAX_LINE_MIB} MiB at once. Ask for less.`);
      });
      // A proxy or a master connection may hold the pipes open.
      child.on("exit", (status) => setTimeout(() => resolve({ said, status }), 1000).unref());
      child.on("close", (status) => resolve({ said, status }));
    });
  }
}
