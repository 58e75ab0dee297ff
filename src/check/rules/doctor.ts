// The rules of `doctor`, in a check. They warn at most, so that a wrong wheel drains no node.
import type { Finding } from "../../core/check.ts";
import { note } from "../../core/finding.ts";
import { doctorFindings } from "../../doctor/doctor.ts";
import { findPython } from "../../engines/torch/find-python.ts";
import type { OpenCheck } from "../open-check.ts";

/** A small machine is what was rented, and no fault of it. */
const OF_SIZE = ["cores", "host-memory"];

export async function doctorWarnings(
  { before, gpuIds, sysroot }: OpenCheck,
  env: NodeJS.ProcessEnv,
): Promise<Finding[]> {
  if (gpuIds.length === 0) return [];
  const findings = await doctorFindings({ python: findPython(env), gpus: before.gpus, sysroot, env });
  // A check needs no Python, and judges CUDA's start for itself.
  return findings
    .filter(({ rule, verdict }) => verdict !== "not-judged" && rule !== "cuda")
    .map((each): Finding => {
      if (each.verdict === "pass") return each;
      return OF_SIZE.includes(each.rule) ? note(each.rule, each.message, each.advice) : { ...each, verdict: "warn" };
    });
}
