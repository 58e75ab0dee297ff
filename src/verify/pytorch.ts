// Our speed as a share of PyTorch's, on the same GPU and in the same run.
import * as z from "zod";
import { formatRate } from "../core/units.ts";
import type { VerifyContext } from "./context.ts";
import type { Finding } from "./finding.ts";
import { askPeer } from "./peer.ts";
import { runWorkload, type Target } from "./workloads.ts";

const TARGET_RATIO = 0.98;
/** As long as our own runs measure, so that both meet the same power limit and heat. */
const SECONDS = 5;

export interface PeerComparison {
  name: string;
  workload: "matmul" | "bandwidth";
  /** The side of the matrices, or the MiB in each buffer. */
  size: number;
  set: string[];
  rate: "flopsPerSecond" | "bytesPerSecond";
}

export const PEER_COMPARISONS: readonly PeerComparison[] = [
  {
    name: "bf16 matmul at 8192",
    workload: "matmul",
    size: 8192,
    set: ["size=8192", "dtype=bf16"],
    rate: "flopsPerSecond",
  },
  {
    name: "copy of 1 GiB",
    workload: "bandwidth",
    size: 1024,
    set: ["mib=1024", "kernel=copy"],
    rate: "bytesPerSecond",
  },
];

const answerSchema = z.object({ torch: z.string(), perSecond: z.number().positive() });

export async function compareWithPyTorch(
  bench: VerifyContext,
  target: Target,
  contest: PeerComparison,
  python: string,
): Promise<Finding> {
  const { workload, size, set, rate } = contest;
  const asked = await askPeer(bench, {
    python,
    script: "pytorch_peer.py",
    args: [workload, `${size}`, `${SECONDS}`],
    gpuId: target.device.id,
    answer: answerSchema,
  });
  if (!("answer" in asked)) return asked;
  const peer = asked.answer;

  const args = [workload, ...set.flatMap((each) => ["--set", each]), "--duration", `${SECONDS}s`];
  const { finding, result } = await runWorkload(bench, target, args);
  const ours = result?.[rate];
  if (!ours) return finding.status === "pass" ? { status: "fail", detail: "Our run gave no rate." } : finding;
  const unit = rate === "flopsPerSecond" ? "FLOP/s" : "B/s";
  const ratio = ours / peer.perSecond;
  const speeds = `Ours ${formatRate(ours, unit)}, PyTorch ${peer.torch} ${formatRate(peer.perSecond, unit)}`;
  const detail = `${speeds}: a ratio of ${(Math.floor(ratio * 1000) / 1000).toFixed(3)}, and the target is ${TARGET_RATIO}.`;
  return { ...finding, status: ratio >= TARGET_RATIO ? "pass" : "fail", detail };
}
