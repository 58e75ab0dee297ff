// What the runner, the launcher and keeper.sh tell each other about one run of a command, through running/ID/.
import { existsSync, lchownSync, rmSync, statSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { makePrivateFolder, PRIVATE_FILE, parseJson, readIfThere, writePrivate, writeWhole } from "../system/files.ts";
import type { Limits } from "../system/limits.ts";

/** Written beforehand, so that how it started and ended can be told on a full disk. */
const BLANK = " ".repeat(2048);

/** `argv`, `cwd` and `variables` are bytes. */
export interface Plan {
  id: string;
  argv: string[];
  cwd: string;
  variables: string[];
  umask: number;
  limits: Limits | null;
  startedMark: string;
  log: string;
  logOffset: number;
}

export interface Launched {
  pid: number;
  identity: string;
  atMs: number;
  /** What the launcher had used before it became the command. */
  ownCpuSeconds: number;
  /** Of its submitter's limits, what it has in their place. */
  lacks: string[];
  /** The error of the exec, or `no-folder`. */
  refused?: string;
}

export interface Exit {
  /** Null when the command's parent was killed first. */
  exitCode: number | null;
  signal: string | null;
  cpuSeconds: number | null;
  wallSeconds: number;
}

export class RunFolder {
  readonly path: string;

  constructor(path: string) {
    this.path = path;
  }

  private file = (name: string): string => join(this.path, name);

  /** The plan holds secrets, and the launcher removes it as the command starts. */
  create(plan: Plan, owner: { uid: number; gid: number }): void {
    this.remove();
    makePrivateFolder(this.path);
    for (const name of ["launched", "exit"]) writePrivate(this.file(name), BLANK);
    writeFileSync(this.file("plan"), JSON.stringify(plan), { mode: PRIVATE_FILE, flag: "wx" });
    if (owner.uid !== process.geteuid?.()) lchownSync(this.file("plan"), owner.uid, owner.gid);
  }

  launched(): Launched | undefined {
    return this.read("launched");
  }

  /** Undefined until the keeper has seen it end. Both times are by the file system's clock. */
  exit(): Exit | undefined {
    const text = readIfThere(this.file("exit")) ?? "";
    if (!/^ended$/m.test(text)) return undefined;
    const [, said = "", status] = /^(.*?)^status (\d+)$/ms.exec(text) ?? [];
    const exitCode = status === undefined ? null : Number(status);
    const named = Object.entries(constants.signals).find(([, number]) => number + 128 === exitCode)?.[0];
    // A shell says nothing of these two.
    const signal = named && (said.trim() || named === "SIGINT" || named === "SIGPIPE") ? named : null;
    const times = [...text.matchAll(/(\d+)m([\d.]+)s/g)].map(
      ([, minutes, seconds]) => 60 * Number(minutes) + Number(seconds),
    );
    const [, , user, system] = times;
    const cpuSeconds =
      user === undefined ? null : Math.max(0, user + (system ?? 0) - (this.launched()?.ownCpuSeconds ?? 0));
    const wallMs = statSync(this.file("exit")).mtimeMs - statSync(this.file("launched")).mtimeMs;
    return { exitCode, signal, cpuSeconds, wallSeconds: Math.max(1, Math.round(wallMs)) / 1000 };
  }

  /** `drained`: all its output is in the log. `lost`: some could not be written. */
  has(mark: "drained" | "lost"): boolean {
    return existsSync(this.file(mark));
  }

  /** The rest are the runner's notes, for the next runner. */
  read<T>(name: string): T | undefined {
    return parseJson(readIfThere(this.file(name))) as T | undefined;
  }

  /** The command goes on whether or not the disk takes it. */
  note(name: string, value: unknown): void {
    try {
      writeWhole(this.file(name), JSON.stringify(value), { durable: false });
    } catch {
      // It is written again, or was only for a crash that has not come.
    }
  }

  remove(): void {
    rmSync(this.path, { recursive: true, force: true, maxRetries: 3 });
  }
}
