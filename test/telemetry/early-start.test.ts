// `snapshot`, `queue add` and the screen start their sampler before they have read their options.
import { expect, test } from "vitest";
import { gpuBox } from "../support/box.ts";

test("the sampler that was started early gives the readings, so the driver starts once", async (context) => {
  const { json, nvml, untilNothingRuns } = gpuBox(context);
  expect((await json("snapshot")).gpus).toHaveLength(8);
  await untilNothingRuns();
  expect(nvml.logged("init")).toHaveLength(1);
});

test.for([["snapshot"], ["queue", "add"]])(
  "%s with a wrong option never reaches the driver",
  async (words, context) => {
    const { cli, nvml, untilNothingRuns } = gpuBox(context);
    const { status, stderr } = await cli(...words, "--no-such-option");
    expect([status, stderr]).toEqual([2, expect.stringContaining("--no-such-option")]);
    await untilNothingRuns();
    expect(nvml.logged("init")).toEqual([]);
  },
);
