import { finding } from "../../core/finding.ts";
import { formatRate } from "../../core/units.ts";
import { type MachineRule, verifiedRate, whyNotComparable } from "../evidence.ts";

/** The figures are of nccl-tests at its largest sizes, and NCCL's versions differ by a tenth. A fall back to PCIe loses far more. */
const BAND = { warnPercent: 75, failPercent: 40 };

const SLOW =
  "See the pairs' speeds. If those pass, look at the NCCL_* variables, and at the transport that NCCL_DEBUG=INFO names.";

export const allReduceSpeed: MachineRule = ({ check, gpus, results }) => {
  const result = results["all-reduce"];
  if (check.quick && gpus.length > 1)
    return [finding("all-reduce", "not-judged", "--quick leaves it out, since PyTorch is slow to start.")];
  if (!result?.collective || verifiedRate(result) === null) return [];
  const { ranks, busBytesPerSecond, healthyBusBytesPerSecond: healthy, transports } = result.collective;
  const over = transports?.length ? ` over ${transports.join(" and ")}` : "";
  const measured = `${formatRate(busBytesPerSecond, "B/s")} of bus bandwidth on ${ranks} GPUs${over}`;
  const [unfair] = gpus
    .filter(({ gpu }) => result.devices.some(({ id }) => id === gpu.id))
    .flatMap((card) => whyNotComparable(card, result) ?? []);
  if (unfair || !healthy)
    return [
      finding(
        "all-reduce-speed",
        "not-judged",
        `${measured}, but ${unfair ?? "there is no figure for such a machine"}.`,
      ),
    ];
  const percent = (100 * busBytesPerSecond) / healthy;
  const verdict = percent < BAND.failPercent ? "fail" : percent < BAND.warnPercent ? "warn" : "pass";
  const against = `${Math.floor(percent)}% of a healthy machine's ${formatRate(healthy, "B/s")}`;
  return [
    finding("all-reduce-speed", verdict, `${measured}, ${against}; at least ${BAND.warnPercent}% is expected.`, SLOW),
  ];
};
