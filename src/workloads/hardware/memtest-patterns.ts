// What a memory test writes, and the proof that the device's kernels write and verify just that.
import { messageOf } from "../../core/errors.ts";
import { Declined } from "../../graph/backend.ts";
import { DeviceFault, type MemoryPattern, type MemoryTester, type Region } from "../../graph/capabilities.ts";
import type { Random } from "../../graph/random.ts";

const word = (value: bigint): bigint => BigInt.asUintN(64, value);
const randomWord = (random: Random): bigint => (BigInt(random.below(2 ** 32)) << 32n) | BigInt(random.below(2 ** 32));

/** Zeros, alternating bits, alternating pairs and alternating bytes. Each is followed by its complement. */
const CONSTANTS = [0n, 0x5555555555555555n, 0x3333333333333333n, 0x00ff00ff00ff00ffn];

/** Each pattern as it is in a round. All but `address` differ from one round to the next. */
export const PATTERNS: Record<string, (round: number, random: Random) => MemoryPattern> = {
  address: () => ({ shape: "address", seed: 0n }),
  "moving-inversion": (round) => ({ shape: "constant", seed: CONSTANTS[round % CONSTANTS.length] as bigint }),
  random: (_, random) => ({ shape: "random", seed: randomWord(random) }),
  "walking-bit": (round) => ({ shape: "walking-bit", seed: BigInt(round) }),
  "modulo-20": (round) => ({ shape: "modulo-20", seed: BigInt(round) }),
  "random-word": (_, random) => ({ shape: "constant", seed: randomWord(random) }),
};

/** What a word should hold. It shares no code with the kernels. */
export function patternWord({ shape, seed }: MemoryPattern, index: number): bigint {
  const at = BigInt(index);
  switch (shape) {
    case "constant":
      return seed;
    case "address":
      return (8n * at) ^ seed;
    case "walking-bit":
      return 2n ** ((at + seed) % 64n);
    case "modulo-20":
      return (at + seed) % 20n === 0n ? word(-1n) : 0n;
    case "random": {
      const state = word(seed + (at + 1n) * 0x9e3779b97f4a7c15n);
      const once = word((state ^ (state >> 30n)) * 0xbf58476d1ce4e5b9n);
      const twice = word((once ^ (once >> 27n)) * 0x94d049bb133111ebn);
      return twice ^ (twice >> 31n);
    }
  }
}

/** More than one block of threads, with a part of one left over, and indices that cross 32 bits. */
const PROOF_WORDS = 2310;
const PROOF_FIRST_WORD = 2 ** 32 - 1000;

/** What is wrong with the kernels, or null. */
function flawIn(tester: MemoryTester, region: Region, pattern: MemoryPattern, random: Random): string | null {
  const expected = new BigUint64Array(PROOF_WORDS).map((_, at) => patternWord(pattern, region.firstWord + at));
  tester.write([region], pattern);
  for (const pass of ["first", "second"] as const) {
    const held = tester.copyOut(region);
    if (held.some((value, at) => value !== (pass === "first" ? expected[at] : word(~(expected[at] as bigint)))))
      return `the driver's copy does not read back the ${pattern.shape} pattern`;
    const [at, bit] = [random.below(PROOF_WORDS), 1n << BigInt(random.below(64))];
    const planted = (held[at] as bigint) ^ bit;
    held[at] = planted;
    tester.copyIn(region, held);
    const { badWords, badBits, words } = tester.verify([region], pattern, pass);
    const [found] = words;
    if (badWords !== 1 || badBits !== bit || found?.index !== region.firstWord + at || found.actual !== planted)
      return `it did not find just the one error that was planted in the ${pattern.shape} pattern`;
  }
  return null;
}

/** Throws Declined unless the test works on a small buffer. Only then may a bad word be held against the card. */
export function proveTester(tester: MemoryTester, patterns: readonly MemoryPattern[], random: Random): void {
  let flaw: string | null = null;
  try {
    const region = tester.allocate(8 * PROOF_WORDS, PROOF_FIRST_WORD);
    if (!region) throw new Error("there is no free memory");
    for (const pattern of patterns) flaw ??= flawIn(tester, region, pattern, random);
    region.free();
  } catch (error) {
    if (error instanceof DeviceFault) throw error;
    flaw = messageOf(error).replace(/\.$/, "");
  }
  if (flaw) throw new Declined(`The memory test failed its own self-test, so the card was not judged: ${flaw}.`);
}
