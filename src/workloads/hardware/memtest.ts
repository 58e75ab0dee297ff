import { UserError } from "../../core/errors.ts";
import type { Params } from "../../core/job.ts";
import { numberParam } from "../../core/params.ts";
import type { Measurement } from "../../core/result.ts";
import type { Step } from "../../core/step.ts";
import { plural } from "../../core/strings.ts";
import { formatBytes, GIB, MIB } from "../../core/units.ts";
import type { Memtest } from "../../core/workload-figures.ts";
import { Declined } from "../../graph/backend.ts";
import type { MemoryPattern, MemoryTester, Region, Verified } from "../../graph/capabilities.ts";
import { length } from "../common-params.ts";
import type { Context, Prepared, Workload } from "../workload.ts";
import { freeOf, safeShare } from "./memory-share.ts";
import { PATTERNS, proveTester } from "./memtest-patterns.ts";

const BASIC = ["address", "moving-inversion", "random"];
/** A launch over this much ends long before a display's watchdog would end it. */
const REGION_BYTES = GIB;
/** A pattern is written, read, inverted and read again. */
const TRIPS_PER_PATTERN = 4;
const REPORTED_WORDS = 16;

function patternNames({ patterns }: Params): string[] {
  if (patterns === "all") return Object.keys(PATTERNS);
  return patterns === "basic" ? BASIC : [String(patterns)];
}

const leastBytes = ({ mib = 0 }: Params): number => Number(mib) * MIB;

/** As much of `wantedBytes` as the driver gives. Free memory may be in pieces, so a refusal halves the request. */
function takeMemory(tester: MemoryTester, wantedBytes: number): Region[] {
  const regions: Region[] = [];
  for (let taken = 0, most = REGION_BYTES; taken < wantedBytes && most >= MIB; ) {
    const region = tester.allocate(Math.min(most, wantedBytes - taken), taken / 8);
    if (region) regions.push(region);
    else most /= 2;
    taken += region?.bytes ?? 0;
  }
  return regions;
}

const hex = (value: bigint): string => `0x${value.toString(16).padStart(16, "0")}`;
const bitsOf = (mask: bigint): number[] =>
  [...mask.toString(2)].reverse().flatMap((bit, at) => (bit === "1" ? at : []));

/** The bad words of all passes. One word fails in many of them, and counts once. */
class BadWords {
  private readonly seen = new Map<number, Memtest["errors"][number]>();
  private mostInAPass = 0;
  private bits = 0n;

  add(pattern: string, { badWords, badBits, words }: Verified): void {
    this.mostInAPass = Math.max(this.mostInAPass, badWords);
    this.bits |= badBits;
    for (const { index, expected, actual } of words) {
      const error = { offsetBytes: 8 * index, pattern, expected: hex(expected), actual: hex(actual) };
      if (!this.seen.has(index)) this.seen.set(index, { ...error, bits: bitsOf(expected ^ actual) });
    }
  }

  summary(): Pick<Memtest, "badWords" | "badBits" | "errors"> {
    const errors = [...this.seen.values()].sort((a, b) => a.offsetBytes - b.offsetBytes).slice(0, REPORTED_WORDS);
    return { badWords: Math.max(this.mostInAPass, this.seen.size), badBits: bitsOf(this.bits), errors };
  }
}

function eccWarnings({ ecc }: Memtest): string[] {
  return (["corrected", "uncorrected"] as const).flatMap((kind) => {
    const [before = null, after = null] = [ecc?.before[kind], ecc?.after[kind]];
    if (before === null || after === null || after <= before) return [];
    return `The driver counted ${plural(after - before, `${kind} ECC error`)} during the test.`;
  });
}

async function prepare(context: Context): Promise<Prepared> {
  const { backend, params, random } = context;
  if (!backend.memoryTester || !backend.memory) throw new Declined("This engine cannot test memory.");
  const tester = backend.memoryTester();
  const names = patternNames(params);
  const patternOf = (name: string, round: number): MemoryPattern => PATTERNS[name]?.(round, random) as MemoryPattern;
  proveTester(
    tester,
    names.map((name) => patternOf(name, 1)),
    random,
  );

  const freeBytes = freeOf(context);
  const least = Math.max(MIB, leastBytes(params));
  const wantedBytes = Math.max(least, MIB * Math.floor((freeBytes * numberParam(params, "share")) / MIB));
  const regions = takeMemory(tester, wantedBytes);
  const testedBytes = regions.reduce((sum, { bytes }) => sum + bytes, 0);
  const shortfall = `The driver gave ${formatBytes(testedBytes)} of the ${formatBytes(wantedBytes)} that was to be tested.`;
  if (testedBytes < least) throw new Declined(`${shortfall} Free some memory, or lower mib.`);
  const before = tester.eccCounts();
  const bad = new BadWords();
  let rounds = 0;

  const step: Step = async () => {
    let [seconds, wrongValues] = [0, 0];
    for (const name of names) {
      // All of the memory is written before any is read, so nothing comes from the cache, and an alias has done its harm.
      const pattern = patternOf(name, rounds);
      const order = rounds % 2 === 0 ? regions : regions.toReversed();
      seconds += tester.write(order, pattern);
      for (const pass of ["first", "second"] as const) {
        const verified = tester.verify(order, pattern, pass);
        bad.add(name, verified);
        seconds += verified.seconds;
        wrongValues += verified.badWords;
      }
    }
    rounds++;
    const checkedValues = (2 * names.length * testedBytes) / 8;
    return { seconds, comparisons: [{ against: "the patterns written", checkedValues, wrongValues }] };
  };

  function memtest(): Memtest {
    const after = tester.eccCounts();
    return {
      testedBytes,
      freeBytes,
      patterns: names,
      rounds,
      ...bad.summary(),
      ecc: before && after && { before, after },
    };
  }

  function findings(): Partial<Measurement> {
    const found = memtest();
    return { memtest: found, warnings: [...(testedBytes < wantedBytes ? [shortfall] : []), ...eccWarnings(found)] };
  }

  function whenWrong(): Partial<Measurement> {
    const found = memtest();
    const first = found.errors[0];
    const where = first && `, such as ${first.actual} for ${first.expected} at byte ${first.offsetBytes}`;
    const reason = `${plural(found.badWords, "word")} of memory read back wrong in ${formatBytes(testedBytes)}${where ?? ""}.`;
    return { memtest: found, reason };
  }

  return {
    step,
    work: { bytesPerStep: TRIPS_PER_PATTERN * names.length * testedBytes },
    check: async () => [],
    findings,
    whenWrong,
  };
}

export const memtest: Workload = {
  name: "memtest",
  summary: "writes patterns over most of a GPU's free memory and verifies them; says which words and bits are bad",
  together: true,
  params: [
    length("mib", "MiB to test; with share, the least", ({ quick }) => (quick ? 4 : undefined)),
    {
      name: "share",
      help: "the share of free memory to test, unless only mib is given",
      type: "number",
      min: 0,
      max: 1,
      default: ({ device }, { mib }) => (mib === undefined ? safeShare(device, 0.9) : 0),
      implied: true,
    },
    {
      name: "patterns",
      help: `basic: ${BASIC.join(", ")}; all: three more, for a soak; or one by name`,
      type: "choice",
      choices: ["basic", "all", ...Object.keys(PATTERNS)],
      default: () => "basic",
      implied: true,
    },
  ],
  outline(params) {
    if (params.mib === undefined && params.share === 0)
      throw new UserError("share=0 leaves no memory to test. Give a larger share, or mib.");
    return {
      work: { headline: "bytes" },
      demand: { graphs: [], ability: "own-kernels" },
      hostBytes: 0,
      deviceBytes: leastBytes(params),
      inPlaceBytes: 0,
      schedule: { warmup: 0, samples: 10, unbatched: true },
      quickSchedule: { warmup: 0, samples: 1, unbatched: true },
    };
  },
  prepare,
};
