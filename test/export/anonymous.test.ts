import { expect, test } from "vitest";
import { resultSchema } from "../../src/core/result.ts";
import { anonymized } from "../../src/export/anonymous.ts";
import { speedCharts } from "../../src/text/speed-charts.ts";
import { CPU, check, gpu, result, sweep } from "./results.ts";

const IDENTITY = { hosts: ["login3.corp.example"], users: ["marta"], salt: "s" };

/** Text, and the parts of it that must go. */
const PLANTED: [string, RegExp][] = [
  ["It was in use: secret train.py (PID 41877), ray::Secret, x (host PID 41878) and 2 more.", /secret|4187/i],
  ["killed pid=41877 (secret)", /secret|4187/],
  ["on node7, or node7_b, or login3 (login3.corp.example)", /node7|login3|corp/],
  ["marta ran it as secret@node7", /marta|secret|node7/],
  ["ENOENT: open '/data/secret plans/a b.png'", /secret|plans|b\.png/],
  ["see /home/secret/My Secret/x.py:12, says secret.", /secret/i],
  ["LD_LIBRARY_PATH=/opt/secret:/usr/secret2 ~/secret ../secret C:\\secret\\a secret/model.onnx", /secret/],
  [`CUDA_VISIBLE_DEVICES=GPU-8f6a1b2c,${gpu(1).id},MIG-0badc0de-1111-2222-3333-444444444444`, /8f6a|0bad|1111/],
  ["Xid (PCI:0000:3b:00) at 00000000:3B:00.0 or 3b:00.1", /3b:00/i],
];

function planted(value: unknown, text: string): unknown {
  if (typeof value === "string") return `${text} ${value}`;
  if (Array.isArray(value)) return [text, ...value.map((item) => planted(item, text))];
  if (!value || typeof value !== "object") return value;
  const own = Object.entries(value).map(([key, item]) => [key, planted(item, text)]);
  return { ...Object.fromEntries(own), [text]: text, addedLater: { words: [text] } };
}

test.for(PLANTED)("wherever it is, nothing private is left of: %s", ([text, secret]) => {
  const report = { results: [result(gpu(0), 8, 1), result(CPU, 8, null)], check: check() };
  const document = JSON.stringify(anonymized([report, planted(report, text)], IDENTITY));
  expect(text).toMatch(secret);
  expect(document).not.toMatch(secret);
});

test("a path with spaces goes whole, and so does its file's name where that stands alone", () => {
  const data = "/mnt/Acme Corp/Q3 scans.wav";
  const found = anonymized({ options: { data }, report: [`1 clip from ${data}.`, "Q3 scans.wav is cut"] }, IDENTITY);
  expect(found).toEqual({ options: { data: "path-s-1" }, report: ["1 clip from path-s-1.", "path-s-2 is cut"] });
});

test("fields that name a process go whole", () => {
  const found = anonymized({ pid: 41877, user: "lee", command: "train --key abc", note: "ask lee" }, IDENTITY);
  expect(found).toEqual({ pid: null, user: "user-s-1", command: "command-s-1", note: "ask user-s-1" });
});

test("two GPUs stay two, each with one name throughout, and every figure stays", () => {
  const results = sweep();
  const found = anonymized({ results, check: check() }, IDENTITY);
  const ids = new Set(found.results.map(({ device }) => device.id));
  expect([...ids]).toEqual(["cpu", "gpu-s-1", "software", "gpu-s-2"]);
  expect(found.check.devices[0]?.id).toBe("gpu-s-1");
  expect(found.check.host).toBe(found.results[0]?.machine?.name);
  const speedUps = (all: typeof results) => speedCharts(all).bars.map(({ speedUp }) => speedUp);
  expect(speedUps(found.results)).toEqual(speedUps(results));
});

test("what only looks private stays", () => {
  const words = [
    "712 TFLOP/s, 24/80 GiB, n/a, 688 / 700 W, 12 images/s and/or 3 MiB/epoch; see docs/check.md",
    "at 2026-01-02T03:04:05.6Z or 03:04:05.6, driver 580.105.08, 10de:2330, NVIDIA H100 on GPU 0, node70",
  ];
  expect(anonymized({ host: "node7", words }, { ...IDENTITY, users: ["nvidia", "root"] }).words).toEqual(words);
});

test.for(["gpu", "ok", "cuda", "matmul", "node", "a.b(c"])("a host called %s leaves a valid result", (name) => {
  const picture = { width: 1, height: 1, levels: "/+gpu+ok/AAA=" };
  const original = result(gpu(0), 8, 1, { machine: { name }, versions: { node: "24" }, detail: { picture } });
  const { status, engine, workload, versions, detail } = original;
  expect(resultSchema.parse(anonymized(original, IDENTITY))).toMatchObject({
    ...{ status, engine, workload, versions, detail },
    machine: { name: "host-s-1" },
  });
});
