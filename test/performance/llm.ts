// llm beside transformers' own model on the CPU, with the same shape, lengths, dtype and threads.
import { spawn } from "node:child_process";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { llmPeerRequest } from "../../src/verify/llm.ts";
import { need, REQUIRED } from "../support/extras.ts";
import { ROOT } from "../support/paths.ts";
import { type Figure, interleaved, median, range } from "./figure.ts";
import { rig } from "./rig.ts";

/** Most of a prefill is the same products on both sides, so the difference is far smaller than that between rounds. */
const [ROUNDS, SECONDS] = [11, 4];
const PARAMS = { model: "qwen2.5-0.5b", dtype: "f32", batch: 1, prompt: 128, generate: 16 };

type Times = Record<"firstTokenSeconds" | "tokenSeconds", number>;

export async function benchLlm(): Promise<Figure[]> {
  const [python, threads] = [need(REQUIRED, "torch"), `${availableParallelism()}`];
  const { json } = rig({ GPUBENCH_TUI_PYTHON: python });
  const start = performance.now();
  await json("run", "llm", "--quick", "--device", "cpu");
  const quickSeconds = (performance.now() - start) / 1000;

  const peer = spawn(python, [join(ROOT, "src/verify/plain_llm.py"), "cpu", threads, `${SECONDS}`], {
    stdio: ["pipe", "pipe", "inherit"],
  });
  const answers = createInterface(peer.stdout)[Symbol.asyncIterator]();
  async function theirs(): Promise<Times> {
    peer.stdin.write(`${llmPeerRequest({ params: PARAMS })}\n`);
    const answer = JSON.parse((await answers.next()).value);
    if (answer.skipped) throw new Error(answer.skipped);
    return answer;
  }
  const set = Object.entries(PARAMS).map(([name, value]) => `--set=${name}=${value}`);
  const how = ["--device", "cpu", "--threads", threads, "--duration", `${SECONDS}s`];
  const ours = async (): Promise<Times> => (await json("run", "llm", ...set, ...how)).results[0].llm;
  try {
    const [other = [], own = []] = await interleaved(ROUNDS, theirs, ours);
    const figure = (phase: string, field: keyof Times, tokens: number): Figure => {
      const ratios = own.map((times, round) => other[round]![field] / times[field]);
      const speed = (all: Times[]) => `${(tokens / median(all.map((times) => times[field]))).toFixed(1)} tokens/s`;
      return {
        name: `llm's ${phase} of ${PARAMS.model} on the CPU, speed over transformers'`,
        value: median(ratios),
        unit: "×",
        target: { atLeast: 1 },
        detail: `${speed(own)} against ${speed(other)}; rounds ${range(ratios)}`,
      };
    };
    return [
      figure("decode", "tokenSeconds", 1),
      figure("prefill", "firstTokenSeconds", PARAMS.prompt),
      { name: "`run llm --quick` on the CPU", value: quickSeconds, unit: "s", target: { atMost: 20 } },
    ];
  } finally {
    peer.kill();
  }
}
