import { describe, expect, test } from "vitest";
import { WORKLOADS } from "../../src/workloads/list.ts";
import { box } from "../support/box.ts";
import { IN_CONTRACT, type Target } from "../support/targets.ts";

const NAMES = WORKLOADS.map(({ name }) => name).filter(IN_CONTRACT);
/** The first test of a target waits for all its workloads, which share one command, one runner and one probe. */
const timeout = 400_000;

/** Each target runs every workload correctly, or skips it with a reason. */
export function testContract(targets: Target[]) {
  describe.for(targets)("$engine on $device (target %#)", (target) => {
    let ran: ReturnType<ReturnType<typeof box>["json"]> | undefined;
    test.for(NAMES)("%s", { timeout }, async (workload, context) => {
      ran ??= box(target.env(context)).json(
        "run",
        ...NAMES,
        "--quick",
        "--engine",
        target.engine,
        "--device",
        target.device,
      );
      const results = (await ran).results.filter((result) => result.workload === workload);
      expect(results.length).toBeGreaterThan(0);
      for (const result of results) {
        expect(result).toMatchObject({ workload, engine: target.engine, device: { kind: target.kind } });
        if (target.declines(workload)) {
          expect(result).toMatchObject({ status: "skipped", reason: expect.stringMatching(/\w/), seconds: null });
          continue;
        }
        expect(result).toMatchObject({ status: "ok", reason: null, correctness: { passed: true, failRatio: 0 } });
        expect(result.versions.backend).toBe(target.backend);
        expect(result.correctness.checkedValues).toBeGreaterThan(0);
        expect(result.seconds.min).toBeGreaterThan(0);
        expect(result.seconds.median).toBeGreaterThanOrEqual(result.seconds.min);
        expect(result.seconds.p95).toBeGreaterThanOrEqual(result.seconds.median);
        expect(result.memory.peakProcessBytes).toBeGreaterThan(0);
      }
    });

    test("exits with 0 when anything ran, and with 3 when nothing did", async (context) => {
      if (!ran) context.skip("no workload was run");
      expect((await ran).exit).toBe(NAMES.every((name) => target.declines(name)) ? 3 : 0);
    });
  });
}
