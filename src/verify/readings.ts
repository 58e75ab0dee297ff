import { setTimeout as delay } from "node:timers/promises";
import { snapshotSchema } from "../core/reading.ts";
import { QueueClient } from "../queue/client.ts";
import { parseJson } from "../system/files.ts";
import { findSmi } from "../telemetry/nvidia/locate.ts";
import { compareReadings, SMI_QUERY } from "./compare-readings.ts";
import { noAnswerFinding, type VerifyContext } from "./context.ts";
import type { Finding } from "./finding.ts";
import { runWorkload, type Target } from "./workloads.ts";

const LIMIT_SECONDS = 30;
const LOAD_SECONDS = 10;
/** Power and clocks need a moment to settle under load. */
const SETTLE_MS = 2000;
const POLL_MS = 100;
const NO_SMI: Finding = { status: "skipped", detail: "nvidia-smi is not on the PATH." };

export async function readingsNow(bench: VerifyContext): Promise<Finding> {
  const smi = findSmi();
  if (smi === null) return NO_SMI;
  const before = await bench.program([smi, ...SMI_QUERY], LIMIT_SECONDS);
  const ours = await bench.ours(["snapshot"], LIMIT_SECONDS);
  const after = await bench.program([smi, ...SMI_QUERY], LIMIT_SECONDS);
  // For the record only: the full report is what `--replay` and fixtures take.
  await bench.program([smi, "-q", "-x"], LIMIT_SECONDS);
  const broken = [before, ours, after].find(({ status }) => status !== 0);
  if (broken) return noAnswerFinding(broken);
  return compareReadings(snapshotSchema.parse(parseJson(ours.stdout)).gpus, before.stdout, after.stdout);
}

export async function readingsUnderLoad(bench: VerifyContext, target: Target): Promise<Finding> {
  if (findSmi() === null) return NO_SMI;
  let loading = true;
  const load = runWorkload(bench, target, ["matmul", "--duration", `${LOAD_SECONDS}s`]).finally(() => {
    loading = false;
  });
  const queue = new QueueClient(bench.stateDir, { readonly: true });
  const measuring = (): boolean =>
    queue.look().jobs.some((job) => job.status === "running" && job.progress?.phase === "measuring");
  while (loading && !measuring()) await delay(POLL_MS);
  if (loading) await delay(SETTLE_MS);
  const compared = loading ? await readingsNow(bench) : null;
  const { finding } = await load;
  if (finding.status !== "pass") return { ...finding, detail: `The load did not run. ${finding.detail}` };
  return compared ?? { status: "skipped", detail: "The load ended before a reading could be taken." };
}
