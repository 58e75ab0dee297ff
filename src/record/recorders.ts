// Who records. Each process that could has a file under record/recorders/, which it touches to show that it is awake, and
// the first of those in line writes. It is no lock, so a screen that is suspended or stuck keeps nobody from recording.
import { rmSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../core/errors.ts";
import { listIfThere, parseJson, readIfThere, writeWhole } from "../system/files.ts";
import { isAlive, ownIdentity } from "../system/process-identity.ts";

export const HEARTBEAT_MS = 10_000;
const ASLEEP_AFTER_MS = 25_000;

export type Role = "screen" | "runner" | "serve" | "background";

export interface Candidate {
  pid: number;
  identity: string;
  role: Role;
  startedAt: string;
  /** It sees only a part of the machine, or seldom looks, so any other goes before it. */
  reluctant: boolean;
  /** It watches servers that the user named, which the others do not see, so it goes before them. */
  namesServers?: boolean;
  /** One more than the highest when it joined. */
  place: number;
  onEvent: string | null;
  /** What keeps it from writing. */
  trouble: string | null;
}

const folderOf = (recordFolder: string): string => join(recordFolder, "recorders");

/** Those that are alive, in line. `tidy` removes the files of those that are not. */
export function candidates(
  recordFolder: string,
  { tidy = false, except = 0 } = {},
): (Candidate & { awake: boolean })[] {
  const folder = folderOf(recordFolder);
  return listIfThere(folder)
    .filter((name) => /^\d+\.json$/.test(name) && name !== `${except}.json`)
    .flatMap((name) => {
      const path = join(folder, name);
      const stats = statSync(path, { throwIfNoEntry: false });
      const found = (stats?.isFile() ? parseJson(readIfThere(path)) : null) as Candidate | null | undefined;
      const touchedMs = stats?.mtimeMs ?? 0;
      if (
        `${found?.pid}.json` === name &&
        typeof found?.identity === "string" &&
        found.pid > 0 &&
        isAlive(found.pid, found.identity)
      )
        return { ...found, awake: Math.abs(Date.now() - touchedMs) < ASLEEP_AFTER_MS };
      if (tidy) rmSync(path, { force: true, recursive: true });
      return [];
    })
    .sort(inLine);
}

function inLine(a: Candidate, b: Candidate): number {
  return (
    Number(a.reluctant) - Number(b.reluctant) ||
    Number(b.namesServers ?? 0) - Number(a.namesServers ?? 0) ||
    a.place - b.place ||
    a.pid - b.pid
  );
}

/** This process's place in the line. Its methods throw what the file system does. */
export class Place {
  private readonly recordFolder: string;
  private readonly path: string;
  private own: Candidate;
  private touchedMs = Number.NEGATIVE_INFINITY;
  private names: string | undefined;

  constructor(recordFolder: string, about: Pick<Candidate, "role" | "reluctant" | "namesServers" | "onEvent">) {
    this.recordFolder = recordFolder;
    this.path = join(folderOf(recordFolder), `${process.pid}.json`);
    const startedAt = new Date().toISOString();
    this.own = { pid: process.pid, identity: ownIdentity(), ...about, startedAt, place: 0, trouble: null };
  }

  /** After a sleep another may have taken over, so it joins again at the end. */
  touch(): void {
    const nowMs = Date.now();
    if (Math.abs(nowMs - this.touchedMs) >= ASLEEP_AFTER_MS) {
      this.own = { ...this.own, place: Math.max(0, ...this.others().map(({ place }) => place || 0)) + 1 };
      this.write();
    }
    try {
      utimesSync(this.path, nowMs / 1000, nowMs / 1000);
    } catch (error) {
      if (codeOf(error) !== "ENOENT") throw error;
      this.write();
    }
    this.touchedMs = nowMs;
  }

  others(): Candidate[] {
    return candidates(this.recordFolder, { tidy: true, except: this.own.pid }).filter(({ awake }) => awake);
  }

  isFirst(among: (other: Candidate) => boolean = () => true): boolean {
    this.touch();
    return this.others()
      .filter(among)
      .every((other) => inLine(this.own, other) < 0);
  }

  /** Whether one has come or gone since the last call. It opens none of their files, so it can be asked at each reading. */
  lineHasChanged(): boolean {
    const before = this.names;
    this.names = listIfThere(folderOf(this.recordFolder)).join();
    return this.names !== before;
  }

  report(trouble: string | null): void {
    if (trouble === this.own.trouble) return;
    this.own = { ...this.own, trouble };
    this.write();
  }

  announce(onEvent: string | null): void {
    this.own = { ...this.own, onEvent };
    this.write();
  }

  leave(): void {
    rmSync(this.path, { force: true });
  }

  private write(): void {
    writeWhole(this.path, JSON.stringify(this.own), { durable: false });
  }
}
