// While commands run, a runner that dies is followed by another, so that their timeouts hold and their ends are told.
import { type ChildProcess, spawn } from "node:child_process";
import { programPath } from "../system/programs.ts";

// It is told everything on its input, so that a `pkill -f` which is meant for Node does not match it.
const SCRIPT = `trap '' HUP INT TERM; IFS= read -r n && IFS= read -r p && IFS= read -r d || exit; read -r _; sleep 1; exec "$n" "$p" "$d"`;

export class Watchdog {
  private readonly stateDir: string;
  private shell: ChildProcess | null = null;

  constructor(stateDir: string) {
    this.stateDir = stateDir;
  }

  set(needed: boolean): void {
    if (!needed) {
      this.shell?.kill("SIGKILL");
      this.shell = null;
    } else if (!this.shell) {
      const shell = spawn("/bin/sh", ["-c", SCRIPT], { detached: true, stdio: ["pipe", "inherit", "inherit"] });
      const forget = (): void => {
        if (this.shell === shell) this.shell = null;
      };
      this.shell = shell.on("error", forget).on("exit", forget);
      shell.stdin?.on("error", () => {}).write(`${process.execPath}\n${programPath("runner")}\n${this.stateDir}\n`);
    }
  }
}
