import type { Device } from "../../core/job.ts";
import type { MemoryPattern, MemoryTester, Region } from "../../graph/capabilities.ts";
import type { Block, Context } from "./context.ts";
import { eccCounts } from "./ecc.ts";
import { BLOCK_THREADS, type KernelModule } from "./module.ts";

const SHAPES: MemoryPattern["shape"][] = ["constant", "address", "random", "walking-bit", "modulo-20"];
/** The Log of kernels.cu: three counters, then three words for each bad one. */
const LOGGED_WORDS = 64;
const LOG_LENGTH = 3 + 3 * LOGGED_WORDS;
/** Enough blocks to fill each multiprocessor several times over, so that the last few do not run alone. */
const BLOCKS_PER_SM = 32;
/** So that a small region takes the same loop as a large one. */
const LEAST_PAIRS_PER_THREAD = 4;
const ALL_BITS = 2n ** 64n - 1n;

export function memoryTester(context: Context, kernels: KernelModule, device: Device): MemoryTester {
  const log = context.allocate(8 * LOG_LENGTH);

  function launchOver(
    regions: readonly Region[],
    kernel: "writePattern" | "verifyPattern",
    { shape, seed }: MemoryPattern,
    ...more: bigint[]
  ): number {
    return context.time(1, () => {
      for (const { address, bytes, firstWord } of regions as (Region & Block)[]) {
        const pairs = bytes / 16;
        const wanted = Math.ceil(pairs / BLOCK_THREADS / LEAST_PAIRS_PER_THREAD);
        const blocks = Math.min(wanted, BLOCKS_PER_SM * context.card.smCount);
        kernels.launch(kernel, blocks, address, pairs, firstWord, SHAPES.indexOf(shape), seed, ...more);
      }
    });
  }

  function copyOut({ address, bytes }: Block): BigUint64Array {
    const words = new BigUint64Array(bytes / 8);
    context.enter().call("cuMemcpyDtoH_v2", words, address, bytes);
    return words;
  }

  return {
    allocate(bytes, firstWord) {
      const block = context.allocateIfRoom(bytes);
      return block && { ...block, firstWord };
    },
    write: (regions, pattern) => launchOver(regions, "writePattern", pattern),
    verify(regions, pattern, pass) {
      context.enter().call("cuMemsetD8_v2", log.address, 0, log.bytes);
      const [flip, invert] = pass === "first" ? [0n, 1n] : [ALL_BITS, 0n];
      const seconds = launchOver(regions, "verifyPattern", pattern, flip, invert, log.address);
      const [badWords = 0n, badBits = 0n, offered = 0n, ...logged] = copyOut(log);
      const words = Array.from({ length: Math.min(LOGGED_WORDS, Number(offered)) }, (_, at) => {
        const [index = 0n, expected = 0n, actual = 0n] = logged.slice(3 * at);
        return { index: Number(index), expected, actual };
      });
      return { seconds, badWords: Number(badWords), badBits, words };
    },
    eccCounts: () => eccCounts(device),
    copyOut: (region) => copyOut(region as Region & Block),
    copyIn(region, words) {
      context.enter().call("cuMemcpyHtoD_v2", (region as Region & Block).address, words, words.byteLength);
      context.finish();
    },
  };
}
