import { parse as parseCsv } from "csv-parse/sync";
import fc from "fast-check";
import { marked } from "marked";
import { PNG } from "pngjs";
import sax from "sax";
import { describe, expect, test } from "vitest";
import type { Result } from "../../src/core/result.ts";
import { printable } from "../../src/core/strings.ts";
import type { Report } from "../../src/export/format.ts";
import { FORMATS } from "../../src/export/list.ts";
import { CPU, check, gpu, result, sweep } from "./results.ts";

const reportOf = (results: Result[], more: Partial<Report> = {}): Report => ({
  results,
  check: null,
  older: 0,
  anonymous: false,
  ...more,
});

async function written(name: string, report: Report) {
  return Buffer.from(await FORMATS.find((format) => format.name === name)!.write(report)).toString();
}

/** The names of a document's tags and attributes, and its text. A strict parser throws at what is not well-formed. */
function parsed(source: string, strict: boolean) {
  const found = { structure: [] as string[], text: "" };
  const parser = sax.parser(strict);
  parser.onopentag = ({ name, attributes }) => void found.structure.push([name, ...Object.keys(attributes)].join());
  parser.ontext = (text) => {
    found.text += text;
  };
  parser.onerror = (error) => {
    throw error;
  };
  parser.write(source).close();
  return found;
}

/** With `text` wherever a user or a machine has a say. */
function saying(text: string): Report {
  const more = {
    workload: text,
    tag: text,
    engine: text,
    warnings: [text],
    notes: [text],
    versions: { [text]: text, driver: text },
    machine: { name: text, os: text, cpu: text, gpus: [text] },
  };
  const card = { ...gpu(0), id: text, name: text };
  const results = [64, 128].flatMap((size) =>
    [CPU, card].map((device) => result(device, size, size, { ...more, params: { size, dtype: text } })),
  );
  const findings = [{ rule: text, verdict: "fail" as const, message: text, advice: text }];
  return reportOf([...results, result(card, 64, null, { ...more, reason: text })], {
    check: { ...check(), host: text, findings },
  });
}

const PIECES = [
  ...["<script>", "</svg>", "<b>", "<!--", "]]>", "&amp;", "&", '"', "'", " onload=x ", "\\", "|", "`", "*a*", "_a_"],
  ...["[a](b)", "![a](b)", "~~a~~", "# ", "http://a.example", "www.a.example", "a@b.example", "=1+1", "+", "-", "@A1"],
  ...["＝", ";", ",", " ", "\t", "\r", "\n", "\0", "\x1b[2J", "\x9b", "\u202e", "\ud800", "\uffff", "日本", "😀"],
];
const awkward = fc
  .array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 6 })
  .map((pieces) => `${pieces.join("")}z`);
const forAwkwardText = (holds: (text: string) => Promise<void>) =>
  fc.assert(fc.asyncProperty(awkward, holds), { seed: 7, numRuns: 40, examples: PIECES.map((each) => [`${each}z`]) });

describe.for(FORMATS.map((format) => [format.name, format] as const))("%s", ([name, format]) => {
  test("gives the same bytes for the same report, and leaves the report as it was", async () => {
    const report = reportOf(sweep(), { check: check() });
    const before = structuredClone(report);
    const bytes = Buffer.from(await format.write(report));
    expect(bytes.equals(await format.write(report))).toBe(true);
    expect(report).toEqual(before);
    expect(format.extensions).toContain(`.${name}`);
    if (format.binary) return;
    expect(bytes.toString()).toMatch(/matmul.*H100.*software/s);
    expect(bytes.includes("x4 of x16")).toBe(Boolean(format.showsCheck));
  });

  test("takes no results, results with no time, and results that know nothing of their machine", async () => {
    const bare = result(CPU, 1, 1e-9, { machine: null, finishedAt: "", detail: {} });
    for (const results of [[], [result(CPU, 1, null)], [bare]]) {
      const bytes = Buffer.from(await format.write(reportOf(results)));
      expect(bytes.length).toBeGreaterThan(0);
      if (!format.binary) expect(bytes.toString()).not.toMatch(/NaN|Infinity|undefined|\[object/);
    }
  });

  if (format.binary) return;
  test("writes nothing that a terminal would act on", async () => {
    expect(await written(name, saying("\x1b[2J\x9b\u202e\0"))).not.toMatch(/(?!\n)[\p{Cc}\p{Bidi_Control}]/u);
  });
});

test("CSV has a row for each result, and no time for a run that has none", async () => {
  const stale = result(CPU, 8, 1, { status: "wrong" });
  const all = [result(gpu(0), 64, 0.5), result(CPU, 64, null), stale];
  const rows = parseCsv(await written("csv", reportOf(all)), { columns: true });
  expect(rows).toMatchObject([
    {
      time_utc: "2026-01-02T03:04:05.678Z",
      device: "NVIDIA H100 80GB HBM3",
      workload: "matmul",
      size: "64",
      seconds: "0.5",
      peak_memory_bytes: String(2 ** 28),
      peak_gpu_memory_bytes: "",
    },
    { status: "failed", seconds: "", flops_per_second: "", reason: "It ran out of memory." },
    { status: "wrong", seconds: "" },
  ]);
});

test("text is never a formula in CSV, whether commas or semicolons part the cells", () =>
  forAwkwardText(async (text) => {
    const source = await written("csv", saying(text));
    const rows: Record<string, string>[] = parseCsv(source, { columns: true });
    expect(rows).toHaveLength(5);
    for (const cell of rows.flatMap(Object.values)) expect(cell).not.toMatch(/(^|;)[\s"]*[=+\-@＝]/);
    const unquoted = (cell = "") => Buffer.from(cell.replaceAll("'", "")).toString();
    expect(unquoted(rows[0]?.tag)).toBe(unquoted(printable(text)));
  }));

test("text comes back from JSON as it was", () =>
  forAwkwardText(async (text) => {
    const report = saying(text);
    expect(JSON.parse(await written("json", report))).toEqual({ schema: 1, results: report.results });
  }));

test.for(["html", "svg", "md"])("text adds no markup to %s", async (name) => {
  const read = async (text: string) => {
    const source = await written(name, saying(text));
    return parsed(name === "md" ? await marked.parse(source) : source, name === "svg");
  };
  // Longer text may take more lines of a picture, so the kinds of tag are compared, and elsewhere their number too.
  const shape = ({ structure }: { structure: string[] }) => {
    return name === "md" ? structure : [...new Set(structure)].sort();
  };
  const plain = shape(await read("z"));
  await forAwkwardText(async (text) => {
    const found = await read(text);
    expect(shape(found)).toEqual(plain);
    if (/^[!-~]+$/.test(text) && text.length < 30) expect(found.text).toContain(text);
  });
});

test("the page has the machine, the verdict, both charts and timelines with gaps, and refers to nothing outside", async () => {
  const page = await written("html", reportOf(sweep(), { check: check() }));
  expect(parsed(page, false).text).toMatch(
    /2 × NVIDIA H100.*Check: FAIL.*reseated.*Speed-up over the CPU.*crossover.*ran out of memory.*Temperature/s,
  );
  expect(page.replaceAll('xmlns="http://www.w3.org/2000/svg"', "")).not.toMatch(/<script|src=|url\(|href="[^#]|\/\//);
  const power = /aria-label="Power".*?<path d="([^"]*)" fill="none"/.exec(page)?.[1];
  expect(power?.match(/M/g)).toHaveLength(2);
  expect(await written("html", reportOf([result(CPU, 8, 1)]))).not.toContain("Power");
});

test("PNG has its text drawn, and stays within bounds for any number of results", async () => {
  const png = FORMATS.find(({ name }) => name === "png")!;
  // With no time to chart, there is nothing but text.
  const { data } = PNG.sync.read(Buffer.from(await png.write(reportOf([result(CPU, 8, null)]))));
  expect(data.filter((level) => level < 128).length).toBeGreaterThan(5000);
  const many = Array.from({ length: 400 }, (_, at) =>
    result(at % 2 ? CPU : gpu(0), 8 << (at & 2), 1 + (at % 7), { workload: `w${at >> 2}`, detail: {} }),
  );
  const picture = await written("svg", reportOf(many));
  expect(picture).toContain("Left out for room: 40 bars, 88 charts.");
  expect(Number(/height="(\d+)/.exec(picture)?.[1])).toBeLessThan(10_000);
});
