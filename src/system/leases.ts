// Machine-wide leases on GPUs, between queues that know nothing of each other. A lease is a FIFO in a shared folder that
// its holder keeps open for reading, so the kernel ends it with the holder, and anyone can test it with one open().
// It is cooperative: nothing is read from it but its name and its owner.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import {
  chmodSync,
  closeSync,
  constants,
  existsSync,
  fstatSync,
  futimesSync,
  linkSync,
  lstatSync,
  lutimesSync,
  mkdirSync,
  openSync,
  readdirSync,
  unlinkSync,
} from "node:fs";
import { join } from "node:path";
import { causeOf, codeOf } from "../core/errors.ts";

/** Not under TMPDIR, which differs between users, nor in /dev/shm, which logind empties at logout. */
const leaseFolder = (): string => process.env.GPUBENCH_TUI_LEASE_DIR || "/tmp/gpubench-tui-leases";
const NAME = /^(hold|wait)~([\w:.+-]+)~(\w+)~(\w+)$/;
const MAX_LEASES = 4096;
/** A queue that is suspended does not renew its place in line, and so keeps nobody waiting. */
const TICKET_LIFE_MS = 30_000;
const RENEW_MS = 10_000;

export interface Lease {
  /** `wait` is a place in line for the GPU. */
  kind: "hold" | "wait";
  /** From `leaseKey`. */
  gpu: string;
  /** Tells one queue from another. */
  queue: string;
  /** A job's id, or for `wait` the time since which its queue has waited. */
  token: string;
  uid: number;
}

export function leaseKey({ id, cardId }: { id: string; cardId?: string }): string {
  return [cardId ?? [], id]
    .flat()
    .map((part) => part.replace(/[^\w:.-]/g, "_"))
    .join("+");
}

/** A card overlaps each of its MIG instances. */
export const overlaps = (a: string, b: string): boolean => a === b || a.startsWith(`${b}+`) || b.startsWith(`${a}+`);

function quietly<T>(act: () => T): T | undefined {
  try {
    return act();
  } catch {
    return undefined;
  }
}

const names = (): string[] =>
  (existsSync(leaseFolder()) && quietly(() => readdirSync(leaseFolder()).slice(0, MAX_LEASES))) || [];
const remove = (name: string): void => quietly(() => unlinkSync(join(leaseFolder(), name)));

/** Null when nobody holds it. */
function probe(name: string): { uid: number; mtimeMs: number } | null {
  const path = join(leaseFolder(), name);
  if (!quietly(() => lstatSync(path).isFIFO())) return null;
  const descriptor = quietly(() => openSync(path, constants.O_WRONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW));
  if (descriptor === undefined) return null;
  const stats = fstatSync(descriptor);
  closeSync(descriptor);
  return stats;
}

/** Those that are alive. */
export function readLeases(wanted: (lease: Omit<Lease, "uid">) => boolean): Lease[] {
  return names().flatMap((name) => {
    const [, kind, gpu, queue, token] = NAME.exec(name) ?? [];
    if (!gpu || !queue || !token) return [];
    const lease = { kind: kind as Lease["kind"], gpu, queue, token };
    const stats = wanted(lease) && probe(name);
    if (!stats || (kind === "wait" && Math.abs(Date.now() - stats.mtimeMs) > TICKET_LIFE_MS)) return [];
    return { ...lease, uid: stats.uid };
  });
}

function makeFolder(): void {
  const folder = leaseFolder();
  if (mkdirSync(folder, { recursive: true })) chmodSync(folder, 0o1777);
  if (!lstatSync(folder).isDirectory()) throw new Error("it is a link, and not a folder");
}

/** Null when leases can be taken. */
export function whyNoLeases(): string | null {
  try {
    makeFolder();
    const name = `probe${process.pid}`;
    closeSync(openSync(join(leaseFolder(), name), "wx"));
    remove(name);
    return null;
  } catch (error) {
    if (codeOf(error) === "EEXIST" && lstatSync(leaseFolder()).isDirectory()) return null;
    return `GPUs cannot be reserved in ${leaseFolder()} (${causeOf(error)}), so another user's queue may take the same one. Make it a folder with mode 1777.`;
  }
}

/** One queue's leases. */
export class Leases {
  private readonly queue: string;
  private line: { key: string; descriptor: number; token: string; renewedMs: number } | null = null;

  constructor(queueHome: string) {
    const { ino, dev } = lstatSync(`${queueHome}/.`);
    // Two containers may have their queues at the same path.
    this.queue = createHash("sha256").update(`${dev} ${ino} ${queueHome}`).digest("hex").slice(0, 12);
  }

  others(): Lease[] {
    return readLeases(({ queue }) => queue !== this.queue);
  }

  private create(kind: Lease["kind"], gpus: readonly string[], token: string): number {
    makeFolder();
    const side = `new~${this.queue}~${token}`;
    const path = join(leaseFolder(), side);
    remove(side);
    execFileSync("mkfifo", ["-m", "622", path], {
      env: { PATH: `/usr/bin:/bin:${process.env.PATH}` },
      stdio: "ignore",
    });
    const descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOFOLLOW);
    try {
      this.release(token);
      for (const gpu of gpus) linkSync(path, join(leaseFolder(), [kind, gpu, this.queue, token].join("~")));
      return descriptor;
    } catch (error) {
      closeSync(descriptor);
      throw error;
    } finally {
      remove(side);
    }
  }

  /**
   * A descriptor, and the lease lasts while any process has that open. Each taker shows its lease before it looks for
   * others, so of two at the same moment at least one withdraws, and is given "taken".
   */
  take(gpus: readonly string[], token: string): number | "taken" | "unavailable" {
    const descriptor = quietly(() => this.create("hold", gpus, token));
    const taken = this.others().some(({ kind, gpu }) => kind === "hold" && gpus.some((own) => overlaps(own, gpu)));
    if (!taken) return descriptor ?? "unavailable";
    this.release(token);
    if (descriptor !== undefined) closeSync(descriptor);
    return "taken";
  }

  release(token: string): void {
    for (const name of names()) if (NAME.test(name) && name.endsWith(`~${this.queue}~${token}`)) remove(name);
  }

  /** Stands in line for these GPUs, and for no others. */
  waitFor(gpus: readonly string[], sinceMs: number): void {
    const key = `${sinceMs} ${gpus.join()}`;
    if (this.line?.key === key) {
      const { descriptor, renewedMs } = this.line;
      if (performance.now() - renewedMs < RENEW_MS) return;
      this.line.renewedMs = performance.now();
      quietly(() => futimesSync(descriptor, new Date(), new Date()));
      return;
    }
    const [before, token] = [this.line, `${sinceMs}x${Math.round(performance.now() * 1000)}`];
    const descriptor = gpus.length > 0 ? quietly(() => this.create("wait", gpus, token)) : undefined;
    this.line = descriptor === undefined ? null : { key, descriptor, token, renewedMs: performance.now() };
    if (!before) return;
    this.release(before.token);
    closeSync(before.descriptor);
  }

  /** Whether that place in line is before ours. */
  isAhead({ token, queue }: Lease, sinceMs: number): boolean {
    const theirsMs = Number.parseInt(token, 10);
    return theirsMs < sinceMs || (theirsMs === sinceMs && queue < this.queue);
  }

  /** Removes this queue's dead leases, and keeps systemd-tmpfiles from clearing the live ones of a long job. */
  tidy(): void {
    for (const name of names().filter((each) => each.includes(`~${this.queue}~`))) {
      if (probe(name)) quietly(() => lutimesSync(join(leaseFolder(), name), new Date(), new Date()));
      else remove(name);
    }
  }
}
