import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { snapshotSchema } from "../../src/core/reading.ts";
import { MIB } from "../../src/core/units.ts";
import { smiColumns } from "../../src/telemetry/nvidia/smi-csv.ts";
import { lostCard, smiErrorNotice } from "../../src/telemetry/nvidia/smi-errors.ts";
import { parseSmiXml } from "../../src/telemetry/nvidia/smi-xml.ts";
import { captures } from "../support/extras.ts";

const SEEDED = { seed: 418, numRuns: 300 };

function files(context: Parameters<typeof captures>[0], folder: string, pattern: RegExp) {
  const path = join(captures(context), folder);
  const names = readdirSync(path).filter((name) => pattern.test(name));
  expect(names).not.toEqual([]);
  return names.map((name) => ({ name, text: readFileSync(join(path, name), "utf8") }));
}

/** The first of these texts that starts with a number. */
function figure(factor: number, ...texts: (string | undefined)[]): number | null {
  const value = texts.map((text) => Number.parseFloat(text ?? "")).find((one) => !Number.isNaN(one));
  return value === undefined ? null : value * factor;
}

/** Every number in a reading, as `path=value`. */
function numbersIn(value: unknown, path = ""): string[] {
  if (typeof value === "number") return [`${path}=${value}`];
  return Object.entries(typeof value === "object" && value ? value : {}).flatMap(([key, part]) =>
    numbersIn(part, `${path}.${key}`),
  );
}

const notIn = (whole: string[], part: string[]) => part.filter((one) => !whole.includes(one));

describe("CSV", () => {
  test("every query-gpu capture is read", (context) => {
    for (const { name, text } of files(context, "nvidia-csv", /(query-gpu|timeseries)\.csv$/)) {
      const [header, ...rows] = text
        .trim()
        .split("\n")
        .map((line) => line.split(","));
      const columns = smiColumns(header!)!;
      const records = parse<Record<string, string>>(text, { columns: true, trim: true });
      expect(records, name).toHaveLength(rows.length);
      for (const [at, row] of records.entries()) {
        const gpu = columns.gpu(rows[at]!, 0)!;
        const capped = row["clocks_event_reasons.sw_power_cap"] ?? row["clocks_throttle_reasons.sw_power_cap"];
        expect(gpu, name).toMatchObject({
          name: row.name ?? null,
          driverVersion: row.driver_version ?? null,
          pciAddress: row["pci.bus_id"]?.slice(4).toLowerCase() ?? null,
          computeCapability: row.compute_cap ?? null,
          performanceState: row.pstate,
          utilizationPercent: figure(1, row["utilization.gpu [%]"]),
          memoryUsedBytes: figure(MIB, row["memory.used [MiB]"]),
          memoryTotalBytes: figure(MIB, row["memory.total [MiB]"]),
          temperatureCelsius: figure(1, row["temperature.gpu"]),
          memoryTemperatureCelsius: figure(1, row["temperature.memory"]),
          powerWatts: figure(1, row["power.draw [W]"]),
          powerLimitWatts: figure(1, row["enforced.power.limit [W]"]),
          clockMhz: figure(1, row["clocks.current.sm [MHz]"]),
          fanPercent: figure(1, row["fan.speed [%]"]),
          migInstances: name.includes("-mig-") ? [] : null,
        });
        expect(gpu.throttleReasons?.includes("power-cap"), name).toBe(capped && capped === "Active");
        expect(gpu.pcie?.maxGeneration ?? null, name).toBe(figure(1, row["pcie.link.gen.max"]));
        expect(columns.timeMs(rows[at]!), name).toBe(Date.parse(row.timestamp!.replaceAll("/", "-").replace(" ", "T")));
      }
    }
  });

  test("every compute-apps capture is read", (context) => {
    for (const { name, text } of files(context, "nvidia-csv", /compute-apps\.csv$/)) {
      const [header, ...rows] = text
        .trim()
        .split("\n")
        .map((line) => line.split(","));
      const columns = smiColumns(header!)!;
      expect(
        rows.map((row) => columns.process(row, 0)),
        name,
      ).toMatchObject(
        parse<Record<string, string>>(text, { columns: true, trim: true }).map((row) => ({
          gpu: { id: row.gpu_uuid, name: row.gpu_name },
          process: {
            pid: Number(row.pid),
            name: row.process_name,
            memoryBytes: figure(MIB, row["used_gpu_memory [MiB]"]),
          },
        })),
      );
    }
  });

  test("captures that are no table are not taken for one, and one without a header is read given its fields", (context) => {
    for (const { name, text } of files(context, "nvidia-csv", /\.txt$|noheader/)) {
      expect(smiColumns(text.split("\n")[0]!.split(",")), name).toBeNull();
    }
    const columns = smiColumns(
      "index,name,memory.total,memory.used,utilization.gpu,temperature.gpu,pci.bus_id".split(","),
    )!;
    const last = files(context, "nvidia-csv", /noheader/)[0]!
      .text.split("\n")
      .at(-1)!;
    expect(columns.gpu(last.split(","), 0)).toMatchObject({
      id: "0000:1d:00.0",
      index: 3,
      memoryUsedBytes: 290 * MIB,
      temperatureCelsius: 75,
    });
  });

  test("no spelling of a missing value is a number, and a lost GPU is a fault", () => {
    const columns = smiColumns(["index", "power.draw [W]"])!;
    for (const text of ["[N/A]", "N/A", "", "ERR!", "[Not Supported]", "4294967295", "0x10", "1e3", "12 MiB"]) {
      expect(columns.gpu(["0", text], 0), text).toMatchObject({ powerWatts: null, status: "ok" });
    }
    expect(columns.gpu(["0", " [GPU requires reset]"], 0)).toMatchObject({
      status: "lost",
      statusReason: "GPU requires reset",
    });
    expect(columns.gpu(["0", "56,38"], 0)!.powerWatts).toBe(56.38);
    expect(columns.gpu(["index", " power.draw [W]"], 0)).toBeNull();
    expect(smiColumns("$ nvidia-smi --query-gpu=index,name,power.draw --format=csv".split(","))).toBeNull();
  });

  test("a command line keeps its commas", () => {
    const row = smiColumns(["pid", "process_name", "used_memory"])!.process("7, run a,b, c, 12 MiB".split(","), 0);
    expect(row!.process).toMatchObject({ pid: 7, name: "run a,b, c", memoryBytes: 12 * MIB });
  });

  const ROW = Object.entries({
    "utilization.gpu [%]": "98 %",
    "memory.used [MiB]": "24311",
    "temperature.gpu": "71",
    "power.draw [W]": "688.15 W",
    "clocks.sm": "1755",
    "pcie.link.width.current": "16",
    "ecc.errors.corrected.volatile.total": "120",
    index: "12",
  });
  const read = (row: typeof ROW, line = row.map(([, value]) => value).join(", "), ended = true) =>
    smiColumns(row.map(([name]) => name))!.gpu(line.split(","), 12, ended);

  test("columns in any order give the same reading, and a row cut anywhere gives no new number", () => {
    const whole = read(ROW);
    expect(numbersIn(whole)).toHaveLength(ROW.length);
    fc.assert(
      fc.property(fc.shuffledSubarray(ROW, { minLength: ROW.length }), (row) => {
        expect(read(row)).toEqual(whole);
        const line = row.map(([, value]) => value).join(", ");
        for (let cut = 0; cut < line.length; cut++) {
          expect(notIn(numbersIn(whole), numbersIn(read(row, line.slice(0, cut), false)))).toEqual([]);
        }
      }),
      { ...SEEDED, numRuns: 60 },
    );
  });

  test("any text in any cell gives a valid reading or none", () => {
    fc.assert(
      fc.property(fc.array(fc.string(), { minLength: ROW.length, maxLength: ROW.length }), (cells) => {
        smiColumns(cells)?.gpu(cells, 0);
        snapshotSchema.parse({ schema: 1, gpus: [read(ROW, cells.join(",")) ?? []].flat() });
      }),
      SEEDED,
    );
  });
});

describe("XML", () => {
  /** The text inside nested tags, by plain search. */
  const inside = (text: string | undefined, ...tags: string[]) =>
    tags.reduce((outer, tag) => outer?.split(`<${tag}>`)[1]?.split(`</${tag}>`)[0], text);

  test("every capture is read", (context) => {
    for (const { name, text } of files(context, "nvidia-xml", /\.xml$/)) {
      const { gpus, time } = parseSmiXml(text);
      const cards = text.split("<gpu id=").slice(1);
      expect(snapshotSchema.parse({ schema: 1, gpus }).gpus, name).toEqual(gpus);
      expect(time && new Date(time).toTimeString().slice(0, 8), name).toBe(
        inside(text, "timestamp")?.match(/\d\d:\d\d:\d\d/)?.[0] ?? null,
      );
      expect(new Set(gpus.map((gpu) => gpu.id)).size, name).toBe(cards.length);
      for (const [index, whole] of cards.entries()) {
        const card = whole.replace(/<mig_devices>.*<\/mig_devices>/s, "");
        const power = inside(card, "gpu_power_readings") ?? inside(card, "power_readings");
        expect(gpus[index], name).toMatchObject({
          index,
          name: inside(card, "product_name"),
          status: card.includes("GPU is lost") ? "lost" : "ok",
          driverVersion: inside(text, "driver_version") ?? null,
          utilizationPercent: figure(1, inside(card, "gpu_util")),
          memoryUsedBytes: figure(MIB, inside(card, "fb_memory_usage", "used")),
          memoryTotalBytes: figure(MIB, inside(card, "fb_memory_usage", "total")),
          temperatureCelsius: figure(1, inside(card, "gpu_temp")),
          slowdownTemperatureCelsius: figure(1, inside(card, "gpu_temp_slow_threshold")),
          powerWatts: figure(
            1,
            ...["power_draw", "average_power_draw", "instant_power_draw"].map((tag) => inside(power, tag)),
          ),
          powerLimitWatts: figure(1, inside(power, "current_power_limit"), inside(power, "enforced_power_limit")),
          clockMhz: figure(1, inside(card, "clocks", "sm_clock")),
          maxClockMhz: figure(1, inside(card, "max_clocks", "sm_clock")),
          fanPercent: figure(1, inside(card, "fan_speed")),
        });
        expect(gpus[index]!.pcie?.width ?? null, name).toBe(figure(1, inside(card, "current_link_width")));
        expect(gpus[index]!.remappedRows?.uncorrectable ?? null, name).toBe(
          figure(1, inside(card, "remapped_row_unc")),
        );
        expect(gpus[index]!.migInstances?.length ?? 0, name).toBe(whole.split("<mig_device>").length - 1);
        expect(gpus[index]!.processes?.map((process) => process.pid) ?? [], name).toEqual(
          [...(inside(card, "processes") ?? "").matchAll(/<pid>(\d+)/g)].map((match) => Number(match[1])),
        );
      }
    }
  });

  test("the captures of faults and of MIG say so", (context) => {
    const report = (pattern: RegExp) => parseSmiXml(files(context, "nvidia-xml", pattern)[0]!.text);
    expect(report(/lost/).notices).toMatchObject([{ kind: "fault", message: "GPU 1 is lost." }]);
    expect(report(/lost/).gpus[1]!.ecc?.uncorrectedVolatile ?? null).toBeNull();
    expect(report(/ecc-injected/).gpus[0]!.ecc!.uncorrectedVolatile).toBe(5);
    expect(report(/a100-mig/).notices[0]!.message).toContain("MIG is on");
  });

  const PARTS = [
    "<product_name>007</product_name>",
    "<fb_memory_usage><total>24576 MiB</total><used>1234 MiB</used></fb_memory_usage>",
    "<bar1_memory_usage><total>256 MiB</total><used>9 MiB</used></bar1_memory_usage>",
    "<pci><replay_counter>150</replay_counter></pci>",
    "<ecc_errors><volatile><sram_correctable>11</sram_correctable><dram_correctable>22</dram_correctable></volatile></ecc_errors>",
    "<module_power_readings><instant_power_draw>467.10 W</instant_power_draw></module_power_readings>",
    "<gpu_power_readings><instant_power_draw>166.25 W</instant_power_draw></gpu_power_readings>",
    "<processes><process_info><pid>4187</pid><process_name>a && b</process_name><used_memory>550 MiB</used_memory></process_info></processes>",
  ];
  const document = (parts: string[]) =>
    `<nvidia_smi_log><gpu id="00000000:01:00.0">${parts.join("\n")}</gpu></nvidia_smi_log>`;
  const whole = parseSmiXml(document(PARTS));

  test("text stays text, and names that repeat are told apart by their path", () => {
    expect(whole.gpus).toMatchObject([
      {
        name: "007",
        memoryUsedBytes: 1234 * MIB,
        powerWatts: 166.25,
        ecc: { correctedVolatile: 33 },
        processes: [{ name: "a && b" }],
      },
    ]);
  });

  test("elements in any order give the same reading, and a document cut anywhere gives no new number", () => {
    fc.assert(
      fc.property(fc.shuffledSubarray(PARTS, { minLength: PARTS.length }), (parts) => {
        const text = document(parts);
        expect(parseSmiXml(text)).toEqual(whole);
        for (let cut = 0; cut < text.length; cut++) {
          // The second is a cut that something else then closed.
          for (const end of ["", "</gpu></nvidia_smi_log>"]) {
            expect(notIn(numbersIn(whole), numbersIn(parseSmiXml(text.slice(0, cut) + end)))).toEqual([]);
          }
        }
      }),
      { ...SEEDED, numRuns: 8 },
    );
  });

  test("tags in any order give a valid reading", () => {
    fc.assert(
      fc.property(fc.shuffledSubarray(PARTS.join("").split(/(?=<)/)), (pieces) => {
        snapshotSchema.parse({ schema: 1, ...parseSmiXml(document(pieces)) });
      }),
      SEEDED,
    );
  });

  test("error text in place of a report is shown", () => {
    expect(parseSmiXml("No devices were found\n")).toMatchObject({
      gpus: [],
      notices: [{ kind: "no-gpu", message: "No devices were found" }],
    });
  });
});

describe("error text", () => {
  test.for([
    [
      "Failed to initialize NVML: Driver/library version mismatch\r\nNVML library version: 550.144",
      /mismatch \(.*550.144\)/,
      /Reboot/,
    ],
    ["$ nvidia-smi\nFailed to initialize NVML: Unknown Error", /^Failed.*Unknown Error$/, /container/],
    ["Failed to initialize NVML: Insufficient Permissions", /Permissions/, /\/dev\/nvidia/],
    ['Field "x" is not a valid field to query.', /"x"/, /help-query-gpu/],
    ["Unable to determine the device handle for GPU0000:C2:00.0: Unknown Error", /C2/, /nvidia-smi -r/],
    ["bash: nvidia-smi: command not found", /not found/, /Install/],
  ] as const)("%s", ([text, message, fix]) => {
    expect(smiErrorNotice(text)).toEqual({
      kind: "fault",
      message: expect.stringMatching(message),
      fix: expect.stringMatching(fix),
    });
  });

  test("a lost card is found in both spellings, and other text is no error", () => {
    const start = "Unable to determine the device handle for GPU";
    expect(lostCard(`${start}0000:C2:00.0: Unknown Error`)).toEqual({
      index: null,
      pciAddress: "0000:c2:00.0",
      reason: "Unknown Error",
    });
    expect(lostCard(`${start}6: 0000:C1:00.0: Unknown Error`)).toMatchObject({ index: 6, pciAddress: "0000:c1:00.0" });
    fc.assert(
      fc.property(fc.string(), (text) => smiErrorNotice(text) === null && lostCard(start + text) === null),
      SEEDED,
    );
  });
});
