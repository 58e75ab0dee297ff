import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { inRounds } from "../../src/bench/place/rounds.ts";
import { expand, validateRequests } from "../../src/bench/plans/expand.ts";
import { PlanError } from "../../src/bench/plans/mistakes.ts";
import { suites } from "../../src/bench/plans/suites.ts";
import { messageOf } from "../../src/core/errors.ts";
import type { Job } from "../../src/core/job.ts";
import { WORKLOADS } from "../../src/workloads/list.ts";
import { box } from "../support/box.ts";
import { scratch } from "../support/cli.ts";
import { screen } from "../support/screen.ts";

const PAGE_DOWN = "\x1b[6~";
const PLAN = `tag = "café"
repeat = 2
samples = 3
set.dtype = "f32"

[[run]]
workload = "matmul"
set = { size = [16, 32] }
devices = ["cpu"]

[[run]]
workload = "add"
tag = "own"
quick = true
`;

function saved(content: string | Buffer) {
  const path = join(scratch(), "plan.toml");
  writeFileSync(path, content);
  return path;
}

const requestsOf = (path: string, flags = {}) => expand([path], flags).map(({ request }) => request);

function mistakesIn(text: string) {
  const path = saved(text);
  try {
    validateRequests(expand([path], {}));
  } catch (error) {
    return (error instanceof PlanError ? error.mistakes : [messageOf(error)]).map((line) => line.replace(path, "plan"));
  }
  return [];
}

test("rounds alternate their order, and each has its own ids and groups", () => {
  const job = (id: string, group: string | null = null) => ({ id, tag: id, group }) as Job;
  const jobs = inRounds([
    { jobs: [job("a"), job("b", "g"), job("c", "g")], repeat: 3 },
    { jobs: [job("d")], repeat: 2 },
  ]);
  expect(jobs.map(({ tag }) => tag).join("")).toBe("abcddcbaabc");
  expect(new Set(jobs.map(({ id }) => id)).size).toBe(11);
  const groups = [...new Set(jobs.map(({ group }) => group))];
  expect(jobs.map(({ group }) => groups.indexOf(group)).join("")).toBe("01100220033");
});

test("a plan is queued whole and interleaved, and a faulty one queues nothing", async () => {
  const machine = box();
  await machine.cli("queue", "pause");
  const faulty = await machine.cli("run", saved(`${PLAN}\n[[run]]\nworkload = "add"\ndevice = "cpuu"\n`));
  expect(faulty).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/plan\.toml, line 18: .*Did you mean "cpu"/),
  });
  const { jobs } = await machine.json("run", saved(PLAN), "--detach");
  expect(jobs.map(({ workload, params, tag }) => `${tag} ${workload === "add" ? workload : params.size}`)).toEqual([
    "café 16",
    "café 32",
    "own add",
    "own add",
    "café 32",
    "café 16",
  ]);
  expect((await machine.json("queue")).jobs.map(({ id }) => id)).toEqual(jobs.map(({ id }) => id));
});

test("--repeat runs a sweep again, within the limit on jobs", async () => {
  const machine = box();
  const sweep = ["run", "matmul", "--quick", "--set", "size=8,16", "--repeat"];
  expect((await machine.cli(...sweep, "501")).stderr).toMatch(/1002 jobs, and the limit is 1000/);
  const { results, exit } = await machine.json(...sweep, "2");
  expect([exit, ...results.map(({ params }) => params.size)]).toEqual([0, 8, 16, 16, 8]);
});

test("flags win over a run, and a run over the top of its plan", () => {
  const path = saved(PLAN);
  expect(requestsOf(path)).toMatchObject([
    { tag: "café", devices: ["cpu"], set: { dtype: ["f32"], size: ["16", "32"] }, options: { samples: 3 } },
    { tag: "own", options: { samples: 3, quick: true } },
  ]);
  const flags = { tag: "flag", device: ["0"], set: { size: ["8"] }, duration: 2000, repeat: 5 };
  for (const { request, repeat } of expand([path], flags)) {
    expect(repeat).toBe(5);
    expect(request).toMatchObject({ tag: "flag", devices: ["0"], options: { samples: null, durationSeconds: 2 } });
  }
  expect(requestsOf(path, flags)[0]?.set).toEqual({ dtype: ["f32"], size: ["8"] });
  expect(() => expand([path], { set: { sise: ["8"] } })).toThrow(/Did you mean "size"/);
});

test("paths are relative to the plan", () => {
  const folder = join(scratch(), "plans");
  mkdirSync(folder);
  writeFileSync(join(folder, "a.toml"), 'workload = "image-normalize"\ndata = "../photos"');
  expect(requestsOf(join(folder, "a.toml"))[0]?.options.data).toBe(join(folder, "../photos"));
  writeFileSync(join(folder, "b.toml"), 'workload = "models/absent.onnx"');
  expect(() => requestsOf(join(folder, "b.toml"))).toThrow(join(folder, "models/absent.onnx"));
});

test.for([
  ["a BOM and CRLF", Buffer.from(`\uFEFF${PLAN.replaceAll("\n", "\r\n")}`)],
  ["CR alone", Buffer.from(PLAN.replaceAll("\n", "\r"))],
  ["UTF-16 LE", Buffer.from(`\uFEFF${PLAN}`, "utf16le")],
  ["UTF-16 BE", Buffer.from(`\uFEFF${PLAN}`, "utf16le").swap16()],
] as const)("%s is no mistake", ([, bytes]) => {
  expect(requestsOf(saved(bytes))).toEqual(requestsOf(saved(PLAN)));
});

test("every mistake is told at once, with its line and the nearest name", () => {
  const text = `repaet = 2
duration = 30
[[run]]
workload = "matmull"
engine = "ort-cup"
[[run]]
workload = "matmul"
size = 4
quick = "yes"
[run.set]
sise = 4
dtype = "f33"
[[run]]
tag = "x"`;
  expect(mistakesIn(text.replaceAll("\n", "\r\n"))).toEqual(
    [
      /^plan, line 1: .*Did you mean "repeat"/,
      /^plan, line 2: duration: /,
      /^plan, line 4: .*Did you mean "matmul"/,
      /^plan, line 5: .*Did you mean "ort-cpu"/,
      /^plan, line 8: .*set\.size/,
      /^plan, line 9: quick is true or false/,
      /^plan, line 11: .*Did you mean "size"/,
      /^plan, line 12: .*Did you mean "f32"/,
      /^plan, line 13: This run names no workload/,
    ].map((pattern) => expect.stringMatching(pattern)),
  );
});

test.for([
  ["", /^plan: It lists no run/],
  ['[[run]]\nworkload = "add\n', /^plan, line 2: /],
  ['[[runs]]\nworkload = "add"', /line 1: .*\[\[run\]\]/],
  ['run = [\n{ workload = "add" },\n{ workload = "ad" },\n]', /line 3: .*"add"/],
  ['workload =\u00a0"add"', /line 1: .*no-break space/],
  ["\nworkload = \u201cadd\u201d", /line 2: .*curly quote/],
  ["run = [1]", /line 1: This is not a table/],
  ['set.sise = 1\n[[run]]\nworkload = "matmul"', /line 1: .*"size"/],
  ['workload = "add"\ndevice = "cpu"\ndevices = [0]', /line 3: devices and device are the same key/],
  ['workload = "add"\ntag = 2026-01-01', /line 2: tag cannot be a date/],
  ['workload = "add"\nset.__proto__ = 1', /line 2: .*"__proto__"/],
  ['repeat = 600\n[[run]]\nworkload = "add"\n[[run]]\nworkload = "add"', /line 4: That makes 1200 jobs/],
  ["#".repeat(2 ** 20 + 1), /at most 1 MiB/],
] as const)("faulty plan %# is refused", ([text, pattern]) => {
  expect(mistakesIn(text)).toEqual([expect.stringMatching(pattern)]);
});

test("the suites are valid, and cover every workload but llm and those that test the hardware", async () => {
  const named = (suite: string) => requestsOf(suite).flatMap(({ targets }) => targets);
  for (const { name } of suites()) validateRequests(expand([name], {}));
  const covered = suites().flatMap(({ name }) => (name === "suite-quick" ? [] : named(name)));
  const apart = ["llm", "all-reduce", "memtest", "bandwidth", "transfer", "peer-copy", "leak", "burn"];
  expect([...new Set(covered), ...apart].sort(), "Add a new workload to a file in src/bench/suites").toEqual(
    WORKLOADS.map(({ name }) => name).sort(),
  );
  expect(() => expand(["suite-kernel"], {})).toThrow(/Did you mean "suite-kernels"/);
  const listed = await box().json("workloads");
  expect(listed.suites.map(({ name }) => name)).toContain("suite-quick");
  expect(listed.workloads).toHaveLength(WORKLOADS.length);
});

test("the picker offers the suites, and queues one with its own settings", async () => {
  const machine = box();
  await machine.cli("queue", "pause");
  const tui = screen({ env: machine.env });
  await tui.see("No GPU");
  tui.press("a");
  await tui.see("Workloads");
  tui.press(PAGE_DOWN.repeat(10));
  await tui.see(/›suite-quick/);
  tui.press("\r");
  await tui.see(/Queued \d+ jobs/);
  const { jobs } = await machine.json("queue");
  const wanted = requestsOf("suite-quick").flatMap(({ targets }) => targets);
  expect(jobs).toMatchObject(wanted.map((workload) => ({ workload, options: { quick: true } })));
});
