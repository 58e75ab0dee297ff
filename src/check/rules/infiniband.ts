import type { Finding } from "../../core/check.ts";
import type { Port } from "../../core/fault-record.ts";
import { finding, note } from "../../core/finding.ts";
import { plural } from "../../core/strings.ts";
import { type MachineRule, rise } from "../evidence.ts";

/** Azure's health checks allow five in a day. This count is since boot. */
const FLAPS = 5;
/** A port that nothing uses still gets the subnet manager's packets. One all-reduce sends far more. */
const USED_PACKETS = 100_000;
const CABLE = "Check its cable, transceiver and switch port, or tell the provider.";

function faultOf(port: Port, before: Port | undefined): Finding[] {
  const { name, state, rate, timesDown, receivedPackets, infiniband } = port;
  const said = (verdict: "warn" | "fail", words: string, advice = CABLE): Finding[] => [
    finding("infiniband", verdict, `Port ${name} ${words}.`, advice),
  ];
  const errors = rise(before?.errors, port.errors);
  const flapped = (timesDown ?? 0) >= FLAPS ? said("warn", `has gone down ${timesDown} times since boot`) : [];
  if (state === "DOWN") {
    if (before?.state === "ACTIVE") return said(infiniband ? "fail" : "warn", "went down during the check");
    if (port.disabled) return [];
    if ((receivedPackets ?? 0) >= USED_PACKETS) return said(infiniband ? "fail" : "warn", "was in use, and is down");
    return timesDown && receivedPackets === null ? said("warn", "was up, and is down") : flapped;
  }
  if (state !== "ACTIVE")
    return said("warn", `has a link and is ${state}, not ACTIVE`, "See that a subnet manager runs on its fabric.");
  if (rise(before?.timesDown, timesDown)) return said("warn", "went down during the check");
  if (errors) return said("warn", `had ${plural(errors, "error")} during the check`);
  if (infiniband && /\(1X|SDR/.test(rate ?? "")) return said("warn", `runs at only ${rate}`);
  return flapped;
}

export const infiniband: MachineRule = ({ record, check }) => {
  const ports = record?.ports ?? [];
  if (ports.length === 0) return [];
  const faults = ports.flatMap((port) =>
    faultOf(
      port,
      check.recordBefore?.ports.find(({ name }) => name === port.name),
    ),
  );
  if (faults.length > 0) return faults;
  const unused = ports.filter(({ state }) => state === "DOWN").map(({ name }) => name);
  const active = `${ports.length - unused.length} of ${plural(ports.length, "port")} active`;
  return [
    unused.length > 0
      ? note("infiniband", `${active}; disabled or unused: ${unused.join(", ")}.`)
      : finding("infiniband", "pass", `${active}.`),
  ];
};
