// What Slurm tells the processes of a job.
import { readlinkSync } from "node:fs";
import { MIB } from "../core/units.ts";
import { identityOf } from "./process-identity.ts";
import { processStat } from "./process-stat.ts";

/** Step numbers from here up stand for the batch script, the interactive shell and the like. */
const FIRST_SPECIAL_STEP = 0xff_ff_ff_f0;

export interface Allocation {
  jobId: string;
  /** Differs between any two that may hold different resources. It is safe as a file name. */
  key: string;
  /** Numbers on the whole node, or UUIDs. */
  gpus: string[];
  cores: number | null;
  memoryBytes: number | null;
}

const positive = (text: string | undefined): number | null => (/^[1-9]\d*$/.test(text ?? "") ? Number(text) : null);
const gpuList = (text = ""): string[] => [
  ...new Set(text.split(",").filter((each) => /^(\d+|(GPU|MIG)-.+)$/.test(each))),
];

/** Whether srun started this process as one of a step's tasks. */
export const inStep = ({ SLURM_STEP_ID = "" }: NodeJS.ProcessEnv): boolean =>
  /^\d+$/.test(SLURM_STEP_ID) && Number(SLURM_STEP_ID) < FIRST_SPECIAL_STEP;

/** Null outside a job. The shell that salloc opens on a login node has a job's id, but is not on its node. */
export function allocationOf(env: NodeJS.ProcessEnv): Allocation | null {
  const jobId = env.SLURM_JOB_ID;
  if (jobId === undefined || positive(jobId) === null || !env.SLURMD_NODENAME) return null;
  // A step inherits SLURM_JOB_GPUS from the batch script, even with no GPU of its own or on another node.
  const granted = gpuList(env.SLURM_STEP_GPUS ?? (inStep(env) ? "" : env.SLURM_JOB_GPUS));
  const visible = gpuList(env.CUDA_VISIBLE_DEVICES);
  // With MIG, Slurm's numbers count instances, and only the UUIDs tell the card.
  const gpus = granted.length === 0 || visible.some((each) => each.startsWith("MIG-")) ? visible : granted;
  const cores = positive(env.SLURM_CPUS_ON_NODE);
  const mib =
    positive(env.SLURM_MEM_PER_NODE) ??
    ((positive(env.SLURM_MEM_PER_CPU) ?? 0) * (cores ?? 0) || (positive(env.SLURM_MEM_PER_GPU) ?? 0) * gpus.length);
  const place = inStep(env) ? `${Number(env.SLURM_STEP_ID)}.${positive(env.SLURM_LOCALID) ?? 0}` : "batch";
  const key = `${env.SLURMD_NODENAME.replace(/[^\w.-]/g, "_")}.${jobId}.${place}`;
  return { jobId, key, gpus, cores, memoryBytes: mib > 0 ? mib * MIB : null };
}

/** PIDs mean the same to two processes only when this is the same for both. */
export function pidNamespace(): string | null {
  try {
    return readlinkSync("/proc/self/ns/pid");
  } catch {
    return null;
  }
}

/** The slurmstepd above this process, which lives as long as the job step. A container can hide it. */
export function findStepDaemon(): { pid: number; identity: string } | null {
  for (let pid = process.ppid; pid > 1; ) {
    // /proc may be mounted so that other users' processes do not show.
    const stat = processStat(pid);
    if (stat?.name.startsWith("slurmstepd")) return { pid, identity: identityOf(pid) };
    pid = stat?.parentPid ?? 0;
  }
  return null;
}
