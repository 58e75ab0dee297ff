import type { Gpu } from "../../core/reading.ts";
import { leaseKey, overlaps, readLeases } from "../../system/leases.ts";
import { openUserNames } from "../processes/users.ts";

/** Gives a function that notes on each GPU whose queue has a lease on it. */
export function openReservations(): (gpus: Gpu[]) => void {
  const userName = openUserNames("/");
  return (gpus) => {
    const leases = gpus.length > 0 ? readLeases(({ kind }) => kind === "hold") : [];
    for (const gpu of gpus) {
      const holders = leases.filter((lease) => overlaps(lease.gpu, leaseKey(gpu))).map(({ uid }) => userName(uid));
      gpu.reservedBy = holders.length > 0 ? [...new Set(holders)] : undefined;
    }
  };
}
