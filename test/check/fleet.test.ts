import { expect, test } from "vitest";
import { mergeChecks } from "../../src/check/fleet.ts";
import { checkReportSchema } from "../../src/core/check.ts";
import { fleetLines, fleetTable } from "../../src/text/fleet-check.ts";

function checked(host: string, tflops: number[], card = {}) {
  const devices = tflops.map((rate, index) => ({
    ...{ id: `${host}-${index}`, index, name: "NVIDIA H100", verdict: "pass", findings: [] },
    ...{ figures: { compute: rate * 1e12 }, work: { compute: "bf16" }, ...card },
  }));
  const report = { id: host, startedAt: "", finishedAt: "", quick: false, verdict: "pass", findings: [], jobIds: [] };
  return { host, report: checkReportSchema.parse({ ...report, devices }) };
}

test("names a slow card that its own host had nothing to hold against", () => {
  const merged = mergeChecks([checked("a", [600, 605]), checked("b", [480]), checked("c", [598])]);
  expect(merged.hosts.map(({ verdict }) => verdict)).toEqual(["pass", "fail", "pass"]);
  expect(fleetTable(merged).rows).toHaveLength(4);
  const lines = fleetLines(merged).map(({ text }) => text);
  expect(lines[0]).toContain("b GPU 0, compute-fleet: 80% of the 600 TFLOP/s of 3 identical cards");
  expect(lines.at(-1)).toMatch(/FAIL.*Slower than identical cards: b GPU 0\.$/);
});

test.each([{ name: "NVIDIA T4" }, { work: { compute: "f32" } }, { work: {} }])("does not compare with %j", (card) => {
  expect(mergeChecks([checked("a", [600, 600]), checked("b", [50], card)]).verdict).toBe("pass");
});

test("a host with no report fails the whole", () => {
  const merged = mergeChecks([checked("a", [600]), { host: "b", report: null, problem: "It is down." }]);
  expect(merged.verdict).toBe("fail");
  expect(fleetLines(merged)[0]?.text).toBe("b: It is down.");
});
