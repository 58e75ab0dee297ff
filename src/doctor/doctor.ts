// Whether a Python can use the GPUs, and whether the machine around them is set up. Nothing here loads a GPU.
import type { Finding, Verdict } from "../core/check.ts";
import type { Gpu } from "../core/reading.ts";
import { whyHidden } from "../core/visible.ts";
import { frameworkFindings } from "./frameworks.ts";
import { cores, disks, lockedMemory, memory, sharedMemory } from "./host-limits.ts";
import { type HostRule, readMachine } from "./machine.ts";
import { acs, iommu } from "./peer-paths.ts";
import { computeGpus } from "./pytorch.ts";

const HOST_RULES: readonly HostRule[] = [sharedMemory, lockedMemory, cores, memory, disks, acs, iommu];
const FRAMEWORK_RULES = ["pytorch", "jax", "tensorflow"];

export interface DoctorSetup {
  python: string | undefined;
  gpus: readonly Gpu[];
  sysroot: string;
  env: NodeJS.ProcessEnv;
}

/** Empty when no GPU is one that the frameworks compute on. */
export async function doctorFindings({ python, gpus: all, sysroot, env }: DoctorSetup): Promise<Finding[]> {
  const gpus = computeGpus(all);
  if (gpus.length === 0) return [];
  const visible = gpus.filter((gpu) => !whyHidden(gpu, gpus, env));
  const [software, machine] = await Promise.all([
    frameworkFindings(python, gpus, env),
    readMachine(sysroot, visible.length > 0 ? visible : gpus, env),
  ]);
  const rules = gpus[0]?.vendor === "apple" ? [disks] : HOST_RULES;
  return [...software, ...rules.flatMap((rule) => rule(machine))];
}

/** Nothing passes until a framework has been seen to use the GPUs. */
export function doctorVerdict(findings: readonly Finding[]): Verdict {
  const any = (verdict: Verdict): boolean => findings.some((each) => each.verdict === verdict);
  const first = findings.find(({ rule }) => FRAMEWORK_RULES.includes(rule));
  if (any("fail")) return "fail";
  if (!first || first.verdict === "not-judged") return "not-judged";
  return any("warn") ? "warn" : "pass";
}
