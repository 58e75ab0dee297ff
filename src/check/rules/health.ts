// What the driver reports of a card: throttling, power, heat and errors.
import type { Finding } from "../../core/check.ts";
import type { Gpu } from "../../core/reading.ts";
import { plural } from "../../core/strings.ts";
import { explainThrottles } from "../../core/throttle.ts";
import { formatWhole } from "../../core/units.ts";
import { restoreLimit } from "../../text/gpu-state.ts";
import { explainXid } from "../../text/xid.ts";
import { type CheckedGpu, finding, type Plan } from "../open-check.ts";

const FAILING_THROTTLES = ["hw-slowdown", "hw-thermal", "power-brake"];
const WARNING_THROTTLES = ["sw-thermal"];
/** Memory that is wearing, and has lost no data. */
const WARNING_XIDS = [63, 92];
/** The driver raises this when any process with work on the GPU is killed. */
const CLEANUP_XID = 45;

function throttling({ results }: CheckedGpu): Finding {
  const lists = Object.values(results).flatMap(({ workload, telemetry }) =>
    workload !== "peer-copy" && telemetry?.throttleReasons ? [telemetry.throttleReasons] : [],
  );
  if (lists.length === 0)
    return finding("throttling", "not-judged", "Its reasons for lower clocks were not read under load.");
  const reasons = [...new Set(lists.flat())];
  const any = (names: string[]): boolean => names.some((name) => reasons.includes(name));
  const verdict = any(FAILING_THROTTLES) ? "fail" : any(WARNING_THROTTLES) ? "warn" : "pass";
  if (reasons.length === 0) return finding("throttling", "pass", "Nothing held it back under load.");
  const expected = verdict === "pass" ? "none of which is a fault" : "and only the power cap is expected";
  const message = `Under load it was held back by ${reasons.join(", ")}, ${expected}.`;
  return finding("throttling", verdict, message, explainThrottles(reasons)[0]?.advice);
}

function power({ gpu, results }: CheckedGpu): Finding {
  const { powerLimitWatts: limit, powerDefaultLimitWatts: usual } = gpu;
  if (limit === null || usual === null) return finding("power", "not-judged", "Its power limits are unknown.");
  const reached = results.compute?.telemetry?.maxPowerWatts ?? null;
  const drew = reached === null ? "It has" : `It drew up to ${formatWhole(reached, " W")}, with`;
  return finding(
    "power",
    Math.round(limit) < Math.round(usual) ? "warn" : "pass",
    `${drew} a limit of ${formatWhole(limit, " W")}; the default is ${formatWhole(usual, " W")}.`,
    `Someone lowered the limit, which costs speed. ${restoreLimit(gpu, usual)}`,
  );
}

function temperature({ results }: CheckedGpu, { rules }: Plan): Finding {
  const celsius = results.compute?.telemetry?.maxTemperatureCelsius ?? null;
  if (celsius === null)
    return finding("temperature", "not-judged", "It was not read under load, so no limit could be enforced.");
  const { stopCelsius } = rules.limits;
  const message = `Up to ${formatWhole(celsius, "°C")} under load; under ${stopCelsius}°C is expected.`;
  return finding("temperature", celsius < stopCelsius ? "pass" : "fail", message, "Check the fans and the airflow.");
}

function ecc({ ecc: counts }: Gpu): Finding {
  const [recent, ever] = [counts?.uncorrectedVolatile ?? null, counts?.uncorrectedLifetime ?? 0];
  const errors = (count: number): string => plural(count, "uncorrectable memory error");
  if (recent) {
    const advice = "Its memory has lost data. Reset the GPU; if errors come back, have the card replaced.";
    return finding("ecc", "fail", `${errors(recent)} since the driver loaded; none is expected.`, advice);
  }
  if (ever)
    return finding(
      "ecc",
      "warn",
      `${errors(ever)} earlier in its life; none is expected.`,
      "Its memory has failed before. Watch for more.",
    );
  if (recent === null)
    return finding("ecc", "not-judged", counts?.enabled === false ? "ECC is off." : "It reports no ECC counts.");
  return finding("ecc", "pass", "No uncorrectable memory errors.");
}

function remapping({ remappedRows: rows }: Gpu): Finding[] {
  if (!rows) return [];
  if (rows.failed)
    return [
      finding(
        "row-remap",
        "fail",
        "A bad memory row could not be remapped.",
        "It has no spare for that row. Have the card replaced.",
      ),
    ];
  if (rows.pending)
    return [
      finding(
        "row-remap",
        "warn",
        "A bad memory row is waiting to be remapped.",
        "Reset the GPU, or restart the machine, to apply it.",
      ),
    ];
  return rows.failed === null
    ? []
    : [finding("row-remap", "pass", "No memory row is waiting for a remap, or has failed one.")];
}

function xids(gpu: Gpu, { startedAt }: Plan): Finding[] {
  if (gpu.vendor !== "nvidia") return [];
  if (gpu.xids === null) return [finding("xid", "not-judged", "Xid errors could not be watched.")];
  const recent = gpu.xids.filter(({ time, code }) => Date.parse(time) >= Date.parse(startedAt) && code !== CLEANUP_XID);
  if (recent.length === 0) return [finding("xid", "pass", "No Xid error during the check.")];
  return [...new Set(recent.map(({ code }) => code))].map((code) => {
    const { words, advice, fromProgram } = explainXid(code);
    const verdict = fromProgram || WARNING_XIDS.includes(code) ? "warn" : "fail";
    return finding("xid", verdict, `${words}, during the check; none is expected.`, advice);
  });
}

export function healthFindings(subject: CheckedGpu, plan: Plan): Finding[] {
  const { gpu } = subject;
  return [
    throttling(subject),
    power(subject),
    temperature(subject, plan),
    ecc(gpu),
    ...remapping(gpu),
    ...xids(gpu, plan),
  ];
}
