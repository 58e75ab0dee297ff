import { deviceLabel } from "../core/device.ts";
import type { SpeedUpCurve, SpeedUpPoint } from "../core/speed-up.ts";
import { joined, known } from "../core/strings.ts";
import { formatNumber, formatSeconds } from "../core/units.ts";
import type { Fact } from "./facts.ts";
import { jobTitle } from "./result.ts";

const subject = ({ device }: SpeedUpCurve): string =>
  device.kind === "gpu" ? deviceLabel(device) : "the software adapter";

function pointWords({ speedUp, speedUpWithTransfers, seconds, cpu, reason }: SpeedUpPoint): string {
  if (speedUp === null || !cpu) return `not compared: ${reason}`;
  return joined([
    `${formatNumber(speedUp)}× the CPU's speed (${formatSeconds(seconds)} against ${formatSeconds(cpu.seconds)} through ${cpu.engine})`,
    known(speedUpWithTransfers, (ratio) => `${formatNumber(ratio)}× with transfers`),
  ]);
}

export function speedUpVerdict(curve: SpeedUpCurve): string | null {
  const { axis, points, winsFrom } = curve;
  const compared = points.filter(({ speedUp }) => speedUp !== null);
  if (compared.length === 0) return null;
  const sometimes = compared.some(({ speedUp }) => (speedUp ?? 0) > 1);
  if (axis === null) return `${sometimes ? subject(curve) : "the CPU"} wins`;
  if (winsFrom === null) return `the CPU wins at ${sometimes ? "the largest" : "every"} size compared`;
  const lost = compared.findLast(({ size }) => (size ?? 0) < winsFrom);
  return `${subject(curve)} wins from ${axis}=${winsFrom}, ${lost ? `and loses at ${lost.size}` : "the smallest compared"}`;
}

/** A speed-up curve in words, for the CLI and the TUI alike. */
export function describeSpeedUp(curve: SpeedUpCurve): { title: string; facts: Fact[] } {
  const { axis, points, device, engine } = curve;
  const facts = points.map(
    (point): Fact => ({
      label: axis === null ? "Speed-up" : `${axis}=${point.size}`,
      value: pointWords(point),
    }),
  );
  const outcome = speedUpVerdict(curve);
  if (outcome) facts.push({ label: "Verdict", value: outcome });
  if (device.kind === "software")
    facts.push({
      label: "Warning",
      value: "A software adapter runs on the CPU, so this says nothing of a GPU.",
      tone: "warn",
    });
  return { title: `${jobTitle(curve)}: ${subject(curve)} (${engine}) against the CPU`, facts };
}
