// Our speed as a share of PyTorch's, on the same GPU and in the same run.
import { median } from "simple-statistics";
import * as z from "zod";
import { joined } from "../core/strings.ts";
import { formatRate } from "../core/units.ts";
import type { VerifyContext } from "./context.ts";
import type { Finding } from "./finding.ts";
import { askPeer } from "./peer.ts";
import { inPairedRounds, isFinding, ratioText } from "./rounds.ts";
import { runWorkload, type Target } from "./workloads.ts";

export interface PeerComparison {
  name: string;
  workload: string;
  /** The loop that pytorch_peer.py runs. */
  peer: "matmul" | "bandwidth";
  /** Both sides measure for this long in each round, so that they meet the same power limit and heat. */
  seconds: number;
  targetRatio: number;
  /** The side of the matrices, or the MiB in each buffer. */
  size: number;
  set: string[];
  rate: "flopsPerSecond" | "bytesPerSecond";
}

export const PEER_COMPARISONS: readonly PeerComparison[] = [
  {
    name: "bf16 matmul at 8192",
    workload: "matmul",
    peer: "matmul",
    seconds: 3,
    targetRatio: 0.98,
    size: 8192,
    set: ["size=8192", "dtype=bf16"],
    rate: "flopsPerSecond",
  },
  {
    name: "copy of 1 GiB",
    workload: "bandwidth",
    peer: "bandwidth",
    seconds: 3,
    targetRatio: 0.98,
    size: 1024,
    set: ["mib=1024", "kernel=copy"],
    rate: "bytesPerSecond",
  },
  {
    name: "sustained bf16 burn at 8192",
    workload: "burn",
    peer: "matmul",
    seconds: 10,
    targetRatio: 0.97,
    size: 8192,
    set: ["size=8192", "dtype=bf16"],
    rate: "flopsPerSecond",
  },
];

const answerSchema = z.object({ torch: z.string(), perSecond: z.number().positive() });

const ROUNDS = { least: 2, most: 5 };

export async function compareWithPyTorch(
  bench: VerifyContext,
  target: Target,
  contest: PeerComparison,
  python: string,
): Promise<Finding> {
  const { workload, size, set, rate, seconds, targetRatio } = contest;
  const unit = rate === "flopsPerSecond" ? "FLOP/s" : "B/s";
  const args = [workload, ...set.flatMap((each) => ["--set", each]), "--duration", `${seconds}s`];
  const question = { python, script: "pytorch_peer.py", args: [contest.peer, `${size}`, `${seconds}`] };
  const table = [["Round", "Ours", "PyTorch"]];
  let [ran, torch] = [null as Finding | null, ""];
  const busy: number[] = [];
  const compared = await inPairedRounds(ROUNDS, { speed: targetRatio }, async (oursFirst) => {
    const early = oursFirst ? await runWorkload(bench, target, args) : null;
    const asked = await askPeer(bench, { ...question, gpuId: target.device.id, answer: answerSchema });
    if (!("answer" in asked)) return asked;
    const { finding, result } = early ?? (await runWorkload(bench, target, args));
    const ours = result?.[rate];
    if (!result || !ours)
      return finding.status === "pass" ? { status: "fail", detail: "Our run gave no rate." } : finding;
    [ran, torch] = [finding, asked.answer.torch];
    table.push([String(table.length), formatRate(ours, unit), formatRate(asked.answer.perSecond, unit)]);
    // A burn times its products alone, so gaps between them would not show in its speed.
    if (result.burn) busy.push(...[result.telemetry?.meanGpuPercent ?? []].flat());
    return { speed: ours / asked.answer.perSecond };
  });
  if (isFinding(compared)) return compared;
  const { status, medians, remark, rounds } = compared;
  const percent = busy.length > 0 ? median(busy) : null;
  const detail = [
    `Ours over PyTorch ${torch} in ${rounds.length} paired rounds: a ratio of ${ratioText(medians.speed ?? 0, 3)}, and the target is ${targetRatio}.`,
    percent !== null && `The GPU was ${percent.toFixed(1)}% busy.`,
    remark,
  ];
  const idle = percent !== null && percent < 100 * targetRatio;
  return { ...ran, status: idle ? "fail" : status, detail: joined(detail, " "), table };
}
