// No parser throws on, or invents a number from, input that is cut or whose lines are out of order.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { UserError } from "../../src/core/errors.ts";
import { snapshotSchema } from "../../src/core/reading.ts";
import { parseProcessStat } from "../../src/system/process-stat.ts";
import { parsePowerSample } from "../../src/telemetry/apple/powermetrics-plist.ts";
import { parseIoreg } from "../../src/telemetry/apple/reports.ts";
import { parseFdinfo } from "../../src/telemetry/drm/fdinfo.ts";
import { parseCpuTimes, parseLoadAverages, parseMeminfo } from "../../src/telemetry/host/proc.ts";
import { scratch } from "../support/cli.ts";
import { replayed } from "./replayed.ts";
import { IOREG, LOGS, powerPlist, SMI_CSV } from "./samples.ts";
import { statLine } from "./tree.ts";

/** Each number with the name of its field. Places in a list are left out, as order may change. */
function numbersIn(value: unknown, path = ""): string[] {
  if (typeof value === "number") return [`${path}=${value}`];
  if (Array.isArray(value)) return value.flatMap((item) => numbersIn(item, path));
  if (typeof value !== "object" || value === null) return [];
  const entries = value instanceof Map ? [...value] : Object.entries(value);
  return entries.flatMap(([key, item]) => numbersIn(item, `${path}.${key}`));
}

function damaged(text: string) {
  const lines = text.split(/(?<=\n)/);
  const place = fc.nat(lines.length - 1);
  const swapped = fc.tuple(place, place).map(([a, b]) => lines.with(a, lines[b]!).with(b, lines[a]!).join(""));
  const shuffled = fc.shuffledSubarray(lines).map((some) => some.join(""));
  return fc
    .tuple(fc.oneof(fc.constant(text), swapped, shuffled), fc.option(fc.nat(text.length), { freq: 2 }))
    .map(([changed, length]) => changed.slice(0, length ?? undefined));
}

async function inventsNothing(text: string, parse: (text: string) => unknown) {
  const known = numbersIn(await parse(text));
  expect(known.length).toBeGreaterThan(2);
  const property = fc.asyncProperty(damaged(text), async (input) => {
    expect(numbersIn(await parse(input)).filter((number) => !known.includes(number))).toEqual([]);
  });
  await fc.assert(property, { seed: 7, numRuns: 400 });
}

const FDINFO =
  "drm-client-id:\t12\ndrm-pdev:\t0000:03:00.0\ndrm-resident-vram0:\t1536 MiB\ndrm-engine-render:\t123456 ns\n" +
  "drm-cycles-rcs:\t777\ndrm-total-cycles-rcs:\t9999\n";

test.for([
  ["/proc/stat", "cpu  110 2 20 50 40 3 4 5 90 0\ncpu0 110 2 20 55 40 3 4 15 90 0\nintr 5 6\n", parseCpuTimes],
  ["/proc/meminfo", "MemTotal: 1000 kB\nMemAvailable: 600 kB\nSwapTotal: 88 kB\nSwapFree: 66 kB\n", parseMeminfo],
  ["/proc/loadavg", "1.55 0.25 10.75 1/200 99\n", parseLoadAverages],
  ["/proc/PID/stat", `${statLine(42, "a) S 1 (b", 123, 4567)}\n`, parseProcessStat],
  ["fdinfo", FDINFO, parseFdinfo],
  ["ioreg", IOREG, (text: string) => [parseIoreg(text), 0]],
  ["a powermetrics sample", powerPlist(), parsePowerSample],
] as const)("%s", ([, text, parse]) => inventsNothing(text, parse));

describe("replay", () => {
  test.for(Object.entries({ ...LOGS, "csv without units": SMI_CSV.replace(/(\d) (%|MiB|W)/g, "$1") }))(
    "%s",
    ([, log]) => {
      const folder = scratch();
      return inventsNothing(log, async (text) => {
        const readings = await replayed(text, folder).catch((error) =>
          error instanceof UserError ? [] : Promise.reject(error),
        );
        // A report's cards are numbered by their place, which is no reading.
        return readings.flatMap((snapshot) =>
          snapshotSchema.parse(snapshot).gpus.map((gpu) => ({ ...gpu, index: null })),
        );
      });
    },
  );
});
