import { describe, expect, type TestContext, test } from "vitest";
import { patternWord } from "../../src/workloads/hardware/memtest-patterns.ts";
import { standinCuda } from "../standins/cuda.ts";
import type { Settings } from "../standins/nvml.ts";
import { box } from "../support/box.ts";

const MIB = 2 ** 20;

function memtestOn(context: TestContext, settings: Settings = {}) {
  const machine = box(standinCuda(context, settings).env);
  return { ...machine, run: (line: string) => machine.json("run", "memtest", "--device", "all", ...line.split(" ")) };
}

// Each run holds the kernels to patternWord, and this holds patternWord to the definitions.
test("the patterns are what they are named", () => {
  const words = (shape, seed, indices) => indices.map((index) => patternWord({ shape, seed }, index));
  // The first outputs of SplitMix64 for the seed 1234567, as widely published.
  expect(words("random", 1234567n, [0, 1, 2])).toEqual([
    6457827717110365317n,
    3203168211198807973n,
    9817491932198370423n,
  ]);
  expect(words("address", 0n, [0, 1, 2 ** 33])).toEqual([0n, 8n, 0x1000000000n]);
  expect(words("walking-bit", 1n, [0, 62, 63])).toEqual([2n, 0x8000000000000000n, 1n]);
  expect(words("modulo-20", 3n, [16, 17, 37])).toEqual([0n, 0xffffffffffffffffn, 0xffffffffffffffffn]);
});

describe("memtest", () => {
  test("covers 90% of free memory, or at least mib, with every pattern", async (context) => {
    const { run } = memtestOn(context, { count: 1, "all.totalMib": 500, "all.reservedMib": 479, "all.memoryGbs": 2 });
    const [most] = (await run("--samples 2 --set patterns=all")).results;
    expect(most).toMatchObject({
      status: "ok",
      engine: "cuda",
      memtest: { testedBytes: 18 * MIB, badWords: 0, rounds: 2 },
    });
    expect(most.correctness.checkedValues).toBe((2 * 6 * 2 * 18 * MIB) / 8);
    expect(most.bytesPerSecond / 2e9).toBeCloseTo(1, 3);
    const { results } = await run("--samples 1 --set share=0.25 --set mib=3,7,30");
    expect(results.map((result) => result.memtest?.testedBytes)).toEqual([5 * MIB, 7 * MIB, undefined]);
    expect(results[2]).toMatchObject({ status: "skipped", reason: expect.stringMatching(/gave 20.* of the 30/) });
  });

  test("finds a stuck bit anywhere, and says where it is", async (context) => {
    const shares = [0, 0.3333333, 0.5, 1];
    const stuck = Object.fromEntries(shares.map((share, gpu) => [`gpu${gpu}.stuckBit`, share]));
    const { results, exit } = await memtestOn(context, { count: 5, ...stuck }).run("--quick");
    for (const [gpu, share] of shares.entries()) {
      const bit = Math.min(Math.floor(share * 32 * MIB), 32 * MIB - 1);
      const errors = [{ offsetBytes: 8 * Math.floor(bit / 64), bits: [bit % 64] }];
      expect(results[gpu]).toMatchObject({ status: "wrong", memtest: { badWords: 1, badBits: [bit % 64], errors } });
    }
    expect(results[4].status).toBe("ok");
    expect(exit).toBe(1);
  });

  test("counts ECC errors before and after, where the card has ECC", async (context) => {
    const { results } = await memtestOn(context, { "gpu0.correctedVolatile": 3, "gpu1.ecc": 0 }).run("--quick");
    const counts = { corrected: 3, uncorrected: 0 };
    expect(results.map(({ memtest }) => memtest.ecc)).toEqual([{ before: counts, after: counts }, null]);
  });

  test("finds an aliased address, low or high", async (context) => {
    const { results } = await memtestOn(context, { "gpu0.aliasedBit": 4, "gpu1.aliasedBit": 21 }).run(
      "--quick --set patterns=address",
    );
    for (const { status, memtest } of results) {
      expect(status).toBe("wrong");
      expect(memtest.badWords).toBeGreaterThanOrEqual((2 * MIB) / 8);
    }
    expect(results).toHaveLength(2);
  });

  test("blames the card only once it has proved itself, and gives the driver's code", async (context) => {
    const { results } = await memtestOn(context, {
      count: 6,
      "gpu0.ptxLoad": 221,
      "gpu1.ptxFault": 1,
      ...{ "gpu2.ptxFault": 1, "gpu2.ptxFaultFrom": 1 },
      "gpu3.ptxFault": 700,
      ...{ "gpu4.ptxFault": 700, "gpu4.ptxFaultFrom": 9 },
      "gpu5.ptxFault": 214,
    }).run("--quick");
    expect(results.map(({ status, reason }) => `${status}: ${reason}`)).toEqual([
      expect.stringMatching(/^skipped: .*JIT_COMPILER_NOT_FOUND.*ptxjitcompiler/),
      expect.stringMatching(/^skipped: .*self-test.*does not read back/),
      expect.stringMatching(/^skipped: .*self-test.*planted/),
      expect.stringMatching(/^skipped: .*self-test.*ILLEGAL_ADDRESS/),
      expect.stringMatching(/^failed: .*CUDA_ERROR_ILLEGAL_ADDRESS.*700/),
      expect.stringMatching(/^failed: .*CUDA_ERROR_ECC_UNCORRECTABLE/),
    ]);
  });
});
