// What the workloads that test the hardware found, in words.
import type { Result } from "../core/result.ts";
import { joined, known, plural } from "../core/strings.ts";
import { formatBytes, formatRate, formatSeconds, formatWhole } from "../core/units.ts";
import type { CollectiveFigures, Memtest } from "../core/workload-figures.ts";
import type { Tone } from "./facts.ts";

type Row = [label: string, value: string | null, tone?: Tone];

const SHOWN_WORDS = 4;
/** One bad bit suggests a cell or a data line. This many suggest a wrong address, and are not worth listing. */
const MANY_BITS = 8;

const bitWords = (bits: number[]): string =>
  bits.length > MANY_BITS ? `${bits.length} of 64 bits` : `${bits.length === 1 ? "bit" : "bits"} ${bits.join(", ")}`;

function eccWords({ before, after }: NonNullable<Memtest["ecc"]>): string {
  const kinds = ["corrected", "uncorrected"] as const;
  return joined(
    kinds.map((kind) => `${kind} ${formatWhole(before[kind], "")} before and ${formatWhole(after[kind], "")} after`),
  );
}

function memtestRows({ testedBytes, freeBytes, patterns, rounds, badWords, badBits, errors, ecc }: Memtest): Row[] {
  const share = formatWhole((100 * testedBytes) / freeBytes, "%");
  return [
    [
      "Tested",
      `${formatBytes(testedBytes)}, ${share} of what was free; ${plural(rounds, "round")} of ${patterns.join(", ")}`,
    ],
    badWords > 0 ? ["Bad words", `${badWords}, in ${bitWords(badBits)}`, "bad"] : ["Bad words", "none"],
    ...errors
      .slice(0, SHOWN_WORDS)
      .map(
        ({ offsetBytes, actual, expected, bits, pattern }): Row => [
          "Bad word",
          `at byte ${offsetBytes}: ${actual} for ${expected} (${bitWords(bits)}; ${pattern})`,
        ],
      ),
    ["ECC errors", known(ecc, eccWords) ?? "not counted"],
  ];
}

function powerWords({ telemetry, energy }: Result): string | null {
  const { maxPowerWatts: most = null, powerLimitWatts: limit = null } = telemetry ?? {};
  if (most === null || !limit) return null;
  const reached = `reached ${formatWhole(most, " W")}, ${formatWhole((100 * most) / limit, "%")} of its limit of ${formatWhole(limit, " W")}`;
  return joined([reached, known(energy, ({ meanWatts }) => `mean ${formatWhole(meanWatts, " W")}`)]);
}

const perSecond = (bytes: number): string => formatRate(bytes, "B/s");

export const busWords = ({ busBytesPerSecond }: CollectiveFigures): string =>
  `${perSecond(busBytesPerSecond)} bus bandwidth`;

function collectiveRows(collective: CollectiveFigures): Row[] {
  const { ranks, nodes, backend, transports, sizes, busBytesPerSecond, healthyBusBytesPerSecond } = collective;
  return [
    ["Speed", `${busWords(collective)}, ${perSecond(collective.algorithmBytesPerSecond)} algorithm bandwidth`],
    [
      "Reference",
      known(
        healthyBusBytesPerSecond,
        (healthy) =>
          `${formatWhole((100 * busBytesPerSecond) / healthy, "%")} of ${perSecond(healthy)}, which healthy machines of this kind reach`,
      ),
    ],
    ["Ranks", `${ranks} on ${plural(nodes, "node")}, through ${backend}`],
    ["Transport", transports?.join(", ") ?? "unknown: NCCL's log did not say"],
    ...sizes.map(
      (size, at): Row => [
        at === 0 ? "Sizes" : "",
        [
          formatBytes(size.bytes),
          formatSeconds(size.seconds),
          `algbw ${perSecond(size.algorithmBytesPerSecond).padStart(9)}`,
          `busbw ${perSecond(size.busBytesPerSecond).padStart(9)}`,
        ]
          .map((cell) => cell.padStart(8))
          .join("  "),
      ],
    ),
  ];
}

export function hardwareFacts(result: Result): Row[] {
  const { memtest, burn, collective } = result;
  return [
    ...(collective ? collectiveRows(collective) : []),
    ...(memtest ? memtestRows(memtest) : []),
    ["Power", burn ? powerWords(result) : null],
    ["Pulses", burn?.pulses ? `${plural(burn.pulses, "step")} from idle to full load` : null],
  ];
}
