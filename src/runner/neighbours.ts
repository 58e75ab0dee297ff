// This queue among the machine's others: whose GPUs are whose, and whose turn it is.

import { closeSync } from "node:fs";
import type { Device } from "../core/job.ts";
import { HOUR_MS } from "../core/units.ts";
import { type Lease, type Leases, leaseKey, overlaps } from "../system/leases.ts";
import { openUserNames } from "../telemetry/processes/users.ts";

const TIDY_MS = HOUR_MS;

export class Neighbours {
  private readonly leases: Leases;
  private readonly userName = openUserNames("/");
  /** The descriptors of the leases that the runner holds itself, for benchmarks and checks. */
  private readonly held = new Map<string, { descriptor: number; token: string }>();
  private others: Lease[] = [];
  /** Since when this queue has waited, without a job of its own starting or ending. The longest wait is served first. */
  private sinceMs = Date.now();
  private inLine = false;
  private taken = 0;
  private tidiedMs = Number.NEGATIVE_INFINITY;

  constructor(leases: Leases) {
    this.leases = leases;
  }

  look(): void {
    if (performance.now() - this.tidiedMs > TIDY_MS) {
      this.tidiedMs = performance.now();
      this.leases.tidy();
    }
    this.others = this.leases.others();
    if (!this.inLine) this.sinceMs = Date.now();
  }

  /** The ids of the GPUs and MIG instances that they hold. */
  heldIds(): string[] {
    return this.others.flatMap(({ kind, gpu }) => (kind === "hold" ? gpu.split("+").slice(-1) : []));
  }

  holderOf(device: Pick<Device, "id" | "cardId">): string | null {
    const key = leaseKey(device);
    const lease = this.others.find(({ kind, gpu }) => kind === "hold" && overlaps(gpu, key));
    return lease ? `reserved by ${this.userName(lease.uid)}` : null;
  }

  /** One who holds it, or is before this queue in line for it. */
  obstacle(device: Device): string | null {
    if (this.others.length === 0 || this.held.has(device.id)) return null;
    const key = leaseKey(device);
    const ahead = this.others.find(
      (each) => each.kind === "wait" && overlaps(each.gpu, key) && this.leases.isAhead(each, this.sinceMs),
    );
    return this.holderOf(device) ?? (ahead ? `it is ${this.userName(ahead.uid)}'s turn` : null);
  }

  waitFor(devices: readonly Device[]): void {
    this.inLine = devices.length > 0;
    this.leases.waitFor(devices.map(leaseKey), this.sinceMs);
  }

  /** Goes to the back of the line. */
  served(): void {
    this.sinceMs = Date.now();
  }

  /** Holds these and no others. False when another queue has some of them. */
  hold(devices: readonly Device[]): boolean {
    for (const [id, { descriptor, token }] of this.held) {
      if (devices.some((device) => device.id === id)) continue;
      this.held.delete(id);
      this.leases.release(token);
      closeSync(descriptor);
      this.served();
    }
    const outcomes = devices.map((device) => {
      if (this.held.has(device.id)) return true;
      const token = `runner${this.taken++}`;
      const descriptor = this.leases.take([leaseKey(device)], token);
      if (typeof descriptor === "number") this.held.set(device.id, { descriptor, token });
      return descriptor !== "taken";
    });
    return outcomes.every(Boolean);
  }
}
