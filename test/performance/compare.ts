// `run --until-clear` beside a neighbour that comes and goes: how often it cries wolf, and finds real extra work.
import { spawn } from "node:child_process";
import { availableParallelism } from "node:os";
import { type Figure, interleaved, median } from "./figure.ts";
import { rig } from "./rig.ts";

const TRIES = Number(process.env.COMPARE_TRIES ?? 20);
const BUDGET = "40s";

/** Busy in about half of all the spells of 0.7 s. All copies agree on which, since they go by the clock. */
const NEIGHBOUR = `const busy = () => require("crypto").createHash("md5").update(String(Math.floor(Date.now() / 700))).digest()[0] < 128;
process.stdin.on("end", process.exit).resume();
setInterval(() => { while (busy()); }, 20);`;

export async function benchCompare(): Promise<Figure[]> {
  const { json } = rig();
  const options = ["--device", "cpu", "--set", "size=256", "--threads", "1", "--warmup", "10", "--duration", "100ms"];
  const against = (length: number) => () =>
    json("run", "matmul", ...options, "--set", `k=320,${length}`, "--until-clear", BUDGET);
  const neighbours = Array.from({ length: availableParallelism() + 1 }, () =>
    spawn(process.execPath, ["-e", NEIGHBOUR]),
  );
  // The same product twice, and one whose sums are a fifth longer.
  const [alike = [], planted = []] = await interleaved(TRIES, against(320), against(384)).finally(() => {
    for (const neighbour of neighbours) neighbour.kill();
  });
  const share = (tries: typeof alike, ...verdicts: string[]) =>
    (100 * tries.filter(({ comparisons }) => verdicts.includes(comparisons[0].verdict)).length) / TRIES;
  const spans = alike.map(({ results }) => {
    const times = results.map(({ seconds }) => seconds.median);
    return Math.max(...times) / Math.min(...times);
  });
  return [
    {
      name: "A workload called faster or slower than itself",
      value: share(alike, "faster", "slower"),
      unit: "% of tries",
      target: { atMost: 5 },
      detail: `${TRIES} tries of at most ${BUDGET}; in the median try, the slowest run took ${median(spans).toFixed(2)} times the fastest`,
    },
    {
      name: "20% more work called slower",
      value: share(planted, "slower"),
      unit: "% of tries",
      target: { atLeast: 90 },
      detail: `the median try took ${median(planted.map(({ rounds }) => rounds))} rounds, and ${share(planted, "unclear").toFixed(0)}% were unclear`,
    },
  ];
}
