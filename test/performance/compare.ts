// The comparison rule on real runs: how often it cries wolf, and how often it finds real extra work.
import { judge } from "../../src/core/compare.ts";
import { type Figure, median } from "./figure.ts";
import { rig } from "./rig.ts";

const TRIES = 40;
/** The same product twice, and one whose sums are a fifth longer. */
const LENGTHS = [320, 320, 384];

export async function benchCompare(): Promise<Figure[]> {
  const { json } = rig();
  const options = [
    "--device",
    "cpu",
    "--set",
    "size=256",
    "--set",
    `k=${LENGTHS}`,
    "--threads",
    "1",
    "--warmup",
    "10",
    "--duration",
    "100ms",
  ];
  const [alike, planted]: ReturnType<typeof judge>[][] = [[], []];
  const spans: number[] = [];
  for (let attempt = 0; attempt < TRIES; attempt++) {
    const { results } = await json("run", "matmul", ...options, "--repeat", "5");
    const short = results.filter(({ params }) => params.k === LENGTHS[0]);
    // Rounds alternate in direction, so each side takes its turn at being first.
    const [a, again] = [0, 1].map((side) => short.filter((_, at) => (at + (at >> 1)) % 2 === side));
    const times = short.map(({ seconds }) => seconds.median);
    spans.push(Math.max(...times) / Math.min(...times));
    alike!.push(judge(a, again));
    planted!.push(
      judge(
        a,
        results.filter(({ params }) => params.k === LENGTHS[2]),
      ),
    );
  }
  const share = (judged, ...verdicts: string[]) =>
    (100 * judged.filter(({ verdict }) => verdicts.includes(verdict)).length) / TRIES;
  return [
    {
      name: "A workload called faster or slower than itself",
      value: share(alike, "faster", "slower"),
      unit: "% of tries",
      target: { atMost: 5 },
      detail: `${TRIES} tries of five interleaved runs a side; in the median try, the slowest of ten like runs took ${median(spans).toFixed(2)} times the fastest`,
    },
    {
      name: "20% more work called slower",
      value: share(planted, "slower"),
      unit: "% of tries",
      target: { atLeast: 90 },
      detail: `the median ratio was ${median(planted!.map(({ ratio }) => ratio)).toFixed(2)}, and ${share(planted, "unclear")}% were unclear`,
    },
  ];
}
