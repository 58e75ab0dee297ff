import { parse } from "plist";
import sax from "sax";
import type { Gpu } from "../../core/reading.ts";
import { boundedPercent } from "../rates.ts";

export interface PowerSample {
  timeMs: number | null;
  /** The Mac's model, as in Mac16,8. */
  model: string | null;
  /** In lower case: nominal, moderate, heavy, trapping or sleeping. */
  thermalPressure: string | null;
  /** Null when the gpu_power sampler was not on. */
  gpu: Pick<Gpu, "utilizationPercent" | "clockMhz" | "maxClockMhz" | "powerWatts"> | null;
  /** Over this sample alone. */
  gpuJoules: number | null;
}

type Dict = Record<string, unknown>;
const dict = (value: unknown): Dict | null => (typeof value === "object" && value !== null ? (value as Dict) : null);
const text = (value: unknown): string | null => (typeof value === "string" && value ? value : null);
const amount = (value: unknown): number | null =>
  typeof value === "number" && Number.isFinite(value) && value >= 0 ? value : null;

/** Despite its name, the GPU's `freq_hz` is in MHz. No clock lies between the two scales. */
const megahertz = (value: number | null): number | null => (value !== null && value > 1e5 ? value / 1e6 : value);

/** Reads one whole plist of `powermetrics -f plist`. Gives null for anything else. */
export function parsePowerSample(xml: string): PowerSample | null {
  const start = xml.lastIndexOf("<plist");
  const end = xml.indexOf("</plist>", start);
  if (start < 0 || end < 0) return null;
  let root: Dict | null;
  try {
    const document = xml.slice(start, end + "</plist>".length);
    if (document.includes("<?")) return null;
    // This throws on damage, which the plist parser would print to the terminal and then guess at.
    sax.parser(true).write(document).close();
    root = dict(parse(document));
  } catch {
    return null;
  }
  const elapsedNs = amount(root?.elapsed_ns);
  if (!root || elapsedNs === null) return null;

  const [gpu, processor] = [dict(root.gpu), dict(root.processor)];
  const millijoules = amount(processor?.gpu_energy) ?? amount(gpu?.gpu_energy);
  const milliwatts =
    amount(processor?.gpu_power) ?? (millijoules !== null && elapsedNs ? millijoules / (elapsedNs / 1e9) : null);
  const idle = amount(gpu?.idle_ratio);
  const levels = (Array.isArray(gpu?.dvfm_states) ? gpu.dvfm_states : []).flatMap(
    (state) => amount(dict(state)?.freq) ?? [],
  );
  return {
    timeMs: root.timestamp instanceof Date && root.timestamp.getTime() > 0 ? root.timestamp.getTime() : null,
    model: text(root.hw_model),
    thermalPressure: text(root.thermal_pressure)?.toLowerCase() ?? null,
    gpu: gpu && {
      // Time spent powered down is counted apart from idle time, and is not work either.
      utilizationPercent: idle === null ? null : boundedPercent(1 - idle - (amount(gpu.down_ratio) ?? 0), 1),
      clockMhz: megahertz(amount(gpu.freq_hz)),
      maxClockMhz: levels.length > 0 ? megahertz(levels.reduce((a, b) => Math.max(a, b))) : null,
      powerWatts: milliwatts === null ? null : milliwatts / 1000,
    },
    gpuJoules: millijoules === null ? null : millijoules / 1000,
  };
}
