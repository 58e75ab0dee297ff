// What we report, beside a bare ONNX Runtime loop and OpenBLAS; and what an open TUI does to it.
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { EXTRAS, ROOT } from "../support/paths.ts";
import { openTerminal } from "../support/terminal.ts";
import { type Figure, interleaved, median, range } from "./figure.ts";
import { movingGpus, output, rig } from "./rig.ts";

const SIZE = 2048;
const SECONDS = 2;
/** Where single runs differ by a tenth, the median of a few rounds is itself off by several percent. */
const ROUNDS = 16;

const OPENBLAS = `
import statistics, time, numpy
a, b, c = (numpy.random.uniform(-1, 1, (${SIZE}, ${SIZE})).astype("f") for _ in range(3))
times = []
while sum(times[1:]) < ${SECONDS}:
    start = time.perf_counter()
    numpy.matmul(a, b, out=c)
    times.append(time.perf_counter() - start)
print(statistics.median(times[1:]))`;

const gflops = (times: number[]) => `${((2 * SIZE ** 3) / median(times) / 1e9).toFixed(1)} GFLOP/s`;

function ratio(name: string, ours: number[], peer: number[], atLeast: number): Figure {
  const ratios = ours.map((seconds, round) => peer[round]! / seconds);
  return {
    name,
    value: median(ratios),
    unit: "×",
    target: { atLeast },
    detail: `${gflops(ours)} against ${gflops(peer)}; rounds ${range(ratios)}`,
  };
}

export async function benchThroughput(): Promise<Figure[]> {
  const { env, json } = rig();
  const ours = async (...more: string[]) =>
    (await json("run", "matmul", "--device", "cpu", "--set", `size=${SIZE}`, "--duration", `${SECONDS}s`, ...more))
      .results[0].seconds.median;
  const gpus = movingGpus();
  async function watched() {
    const tui = openTerminal({ env: { ...env, ...gpus.env }, columns: 160, rows: 48 });
    await tui.see("H100");
    // Its start is over before the measuring begins.
    await delay(500);
    const seconds = await ours();
    tui.close();
    return seconds;
  }
  const bare = async () =>
    Number(
      await output(process.execPath, [
        join(ROOT, "test/performance/bare-onnx.mjs"),
        ...[SIZE, availableParallelism(), SECONDS].map(String),
      ]),
    );
  const plainOpenBlas = { OPENBLAS_NUM_THREADS: "1", OPENBLAS_CORETYPE: undefined, OPENBLAS_L2_SIZE: undefined };
  const openBlas = async () => Number(await output(join(EXTRAS, "bin/python"), ["-c", OPENBLAS], plainOpenBlas));

  const [plain, open, closed] = await interleaved(ROUNDS, bare, watched, ours);
  const [single, blas] = await interleaved(ROUNDS, () => ours("--threads", "1"), openBlas);
  const effects = open!.map((seconds, round) => 100 * (seconds / closed![round]! - 1));
  const noise = 100 * median(closed!.slice(1).map((seconds, round) => Math.abs(seconds / closed![round]! - 1)));
  return [
    ratio("Reported throughput with the TUI open, against a bare ONNX Runtime loop", open!, plain!, 0.97),
    ratio(`f32 matmul at ${SIZE} on one thread, against OpenBLAS`, single!, blas!, 0.65),
    {
      name: "Effect of an open TUI on a result",
      value: median(effects),
      unit: "%",
      target: { atMost: Math.max(1, noise) },
      detail: `runs without it differ from each other by ${noise.toFixed(1)}%`,
    },
  ];
}
