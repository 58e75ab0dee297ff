// Our speed as a share of PyTorch's, on the same GPU and in the same run.
import * as z from "zod";
import { formatRate } from "../core/units.ts";
import type { VerifyContext } from "./context.ts";
import type { Finding } from "./finding.ts";
import { askPeer } from "./peer.ts";
import { runWorkload, type Target } from "./workloads.ts";

export interface PeerComparison {
  name: string;
  workload: string;
  /** The loop that pytorch_peer.py runs. */
  peer: "matmul" | "bandwidth";
  /** Both sides measure for this long, so that they meet the same power limit and heat. */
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
    seconds: 5,
    targetRatio: 0.98,
    size: 8192,
    set: ["size=8192", "dtype=bf16"],
    rate: "flopsPerSecond",
  },
  {
    name: "copy of 1 GiB",
    workload: "bandwidth",
    peer: "bandwidth",
    seconds: 5,
    targetRatio: 0.98,
    size: 1024,
    set: ["mib=1024", "kernel=copy"],
    rate: "bytesPerSecond",
  },
  {
    name: "sustained bf16 burn at 8192",
    workload: "burn",
    peer: "matmul",
    seconds: 15,
    targetRatio: 0.97,
    size: 8192,
    set: ["size=8192", "dtype=bf16"],
    rate: "flopsPerSecond",
  },
];

const answerSchema = z.object({ torch: z.string(), perSecond: z.number().positive() });

export async function compareWithPyTorch(
  bench: VerifyContext,
  target: Target,
  contest: PeerComparison,
  python: string,
): Promise<Finding> {
  const { workload, size, set, rate, seconds, targetRatio } = contest;
  const asked = await askPeer(bench, {
    python,
    script: "pytorch_peer.py",
    args: [contest.peer, `${size}`, `${seconds}`],
    gpuId: target.device.id,
    answer: answerSchema,
  });
  if (!("answer" in asked)) return asked;
  const peer = asked.answer;

  const args = [workload, ...set.flatMap((each) => ["--set", each]), "--duration", `${seconds}s`];
  const { finding, result } = await runWorkload(bench, target, args);
  const ours = result?.[rate];
  if (!result || !ours)
    return finding.status === "pass" ? { status: "fail", detail: "Our run gave no rate." } : finding;
  const unit = rate === "flopsPerSecond" ? "FLOP/s" : "B/s";
  const ratio = ours / peer.perSecond;
  const speeds = `Ours ${formatRate(ours, unit)}, PyTorch ${peer.torch} ${formatRate(peer.perSecond, unit)}`;
  const detail = `${speeds}: a ratio of ${(Math.floor(ratio * 1000) / 1000).toFixed(3)}, and the target is ${targetRatio}.`;
  // A burn times its products alone, so gaps between them would not show in its speed.
  const busy = result.burn ? (result.telemetry?.meanGpuPercent ?? null) : null;
  const met = ratio >= targetRatio && (busy === null || busy >= 100 * targetRatio);
  return {
    ...finding,
    status: met ? "pass" : "fail",
    detail: busy === null ? detail : `${detail} The GPU was ${busy.toFixed(1)}% busy.`,
  };
}
