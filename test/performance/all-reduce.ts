// Our all-reduce beside a bare torch.distributed loop: two ranks of gloo, on loopback.
import { join } from "node:path";
import { need, REQUIRED } from "../support/extras.ts";
import { ROOT } from "../support/paths.ts";
import { type Figure, interleaved, median, range } from "./figure.ts";
import { folder, output, rig } from "./rig.ts";

const [MIB, REPEATS, ROUNDS] = [64, 60, 6];

export async function benchAllReduce(): Promise<Figure[]> {
  const python = need(REQUIRED, "torch");
  const { json } = rig({ GPUBENCH_TUI_PYTHON: python });
  const ours = async (): Promise<number> =>
    (await json("run", "all-reduce", "--device", "cpu", "--set", `mib=${MIB}`, "--duration", "2s")).results[0].seconds
      .median;
  async function bare(): Promise<number> {
    const start = [join(ROOT, "test/performance/bare_all_reduce.py"), join(folder(), "store")];
    const ranks = [0, 1].map((rank) =>
      output(python, [...start, ...[rank, MIB, REPEATS].map(String)], { GLOO_SOCKET_IFNAME: "lo" }),
    );
    return Math.max(...(await Promise.all(ranks)).map(Number));
  }
  const [own, peer] = await interleaved(ROUNDS, ours, bare);
  const ratios = own!.map((seconds, round) => peer![round]! / seconds);
  const speed = (times: number[]) => `${((MIB * 2 ** 20) / median(times) / 1e9).toFixed(2)} GB/s`;
  return [
    {
      name: `All-reduce of ${MIB} MiB on gloo, against a bare torch.distributed loop`,
      value: median(ratios),
      unit: "×",
      target: { atLeast: 0.95 },
      detail: `${speed(own!)} against ${speed(peer!)}; rounds ${range(ratios)}`,
    },
  ];
}
