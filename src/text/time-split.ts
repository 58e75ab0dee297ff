import type { Result } from "../core/result.ts";
import { joined } from "../core/strings.ts";
import { formatSeconds, formatWhole } from "../core/units.ts";

const LIMIT = {
  device: "the device's work limits it",
  host: "the host limits it, by launching work: a larger size would use the device better",
  transfer: "the step is all transfer",
};

/** Where the time went, as labels and words. */
export function timeSplitRows({ timeSplit, seconds, device }: Result): [string, string | null][] {
  if (!timeSplit || !seconds) return [];
  const { deviceSeconds, hostSeconds, limitedBy, uploadSeconds, downloadSeconds } = timeSplit;
  const part = (name: string, value: number | null): string | false =>
    value !== null && `${name} ${formatSeconds(value)} (${formatWhole((100 * value) / seconds.median, "%")})`;
  const parts = joined([part(device.kind === "gpu" ? "device" : "kernels", deviceSeconds), part("host", hostSeconds)]);
  const moving = (uploadSeconds ?? 0) + (downloadSeconds ?? 0);
  const moves = `not in a step: inputs ${formatSeconds(uploadSeconds)}, outputs ${formatSeconds(downloadSeconds)}`;
  return [
    [
      "Split",
      limitedBy ? joined([parts, LIMIT[limitedBy]], "; ") : "this engine does not time the device apart from the host",
    ],
    [
      "Transfer",
      moving > 0
        ? joined([moves, moving > seconds.median && "done for every step, it would be the limit"], "; ")
        : null,
    ],
  ];
}
