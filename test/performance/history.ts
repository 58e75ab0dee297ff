// A large store: copies of one real result.
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { ResultIndex } from "../../src/results/result-index.ts";
import { type Figure, median } from "./figure.ts";
import { startDelay } from "./response.ts";
import { rig } from "./rig.ts";

async function timed(count: number, result) {
  const { stateDir, env, json } = rig();
  mkdirSync(join(stateDir, "results"));
  const copies = Array.from({ length: count }, (_, at) => ({
    ...result,
    id: `a${String(at).padStart(11, "0")}`,
    tag: `tag${at % 1000}`,
  }));
  for (const copy of copies)
    writeFileSync(join(stateDir, "results", `${copy.id}.json`), JSON.stringify({ schema: 1, result: copy }));
  new ResultIndex(stateDir).add(copies);
  const typical = async (measure: () => Promise<number>) => {
    const times: number[] = [];
    for (let round = 0; round < 7; round++) times.push(await measure());
    return median(times);
  };
  const history = (...args: string[]) =>
    typical(async () => {
      const start = performance.now();
      await json("history", ...args);
      return performance.now() - start;
    });
  return {
    plain: await history(),
    filtered: await history("--tag", "tag7"),
    env,
  };
}

export async function benchHistory(): Promise<Figure[]> {
  const [result] = (await rig().json("run", "matmul", "--quick", "--device", "cpu")).results;
  const [none, many, more] = [await timed(0, result), await timed(10_000, result), await timed(100_000, result)];
  const slowest = ({ plain, filtered }: typeof none) => Math.max(plain, filtered);
  const both = ({ plain, filtered }: typeof none) => `${plain.toFixed(0)} ms plain, ${filtered.toFixed(0)} ms filtered`;
  return [
    {
      name: "`history` with 10,000 results",
      value: slowest(many),
      unit: "ms",
      target: { atMost: 500 },
      detail: both(many),
    },
    {
      name: "`history` with 100,000 results, against 10,000",
      value: slowest(more) / slowest(many),
      unit: "×",
      target: { atMost: 10 },
      detail: both(more),
    },
    {
      name: "The screen's first reading with 10,000 results, against none",
      ...(await startDelay(many.env, none.env, "GiB")),
    },
  ];
}
