// Adds to a log's answer what only the machine knows: kills for memory, Xids and full file systems.
import { statfsSync } from "node:fs";
import { dirname } from "node:path";
import { joined, known } from "../core/strings.ts";
import { formatBytes, MIB } from "../core/units.ts";
import type { Answer } from "../core/why.ts";
import { formatTime } from "../text/facts.ts";
import { explainXid } from "../text/xid.ts";
import { ADVICE } from "./error-messages.ts";
import { quoted } from "./explain-log.ts";
import type { MemoryKill, XidRecord } from "./kernel-records.ts";

/** Uncorrectable memory and NVLink errors, and a card that is gone. A program can cause most others, even fatal ones. */
const HARDWARE_XIDS = [48, 64, 74, 79, 94, 95, 140, 171, 172];
const NVLINK_5_XIDS = { from: 144, to: 150 };
/** NCCL's watchdog waits ten minutes before it reports a rank that is gone. */
export const XID_BEFORE_END_MS: number = 12 * 60_000;
const FULL_BYTES = MIB;
const FULL_SHM_SHARE = 0.9;

export interface Space {
  path: string;
  totalBytes: number;
  freeBytes: number;
  outOfInodes: boolean;
}

/** What is known of a run's end on this machine. */
export interface MachineEvidence {
  /** Of one of its processes. */
  kill: MemoryKill | null;
  /** Its cgroup counted a kill for memory as it ended. */
  cgroupKill: boolean;
  memoryLimitBytes: number | null;
  /** On its cards, from its last progress to its end. */
  xids: (XidRecord & { gpuIndex: number })[];
  lostGpus: number[];
  /** Where it worked and wrote, as it ended. */
  disks: Space[];
  /** At its fullest. */
  sharedMemory: Space | null;
}

export const NO_EVIDENCE: MachineEvidence = {
  kill: null,
  cgroupKill: false,
  memoryLimitBytes: null,
  xids: [],
  lostGpus: [],
  disks: [],
  sharedMemory: null,
};

/** Of the nearest folder on the path that exists. */
export function spaceAt(path: string): Space | null {
  try {
    const { blocks, bavail, bsize, files, ffree } = statfsSync(path);
    return blocks > 0
      ? { path, totalBytes: blocks * bsize, freeBytes: bavail * bsize, outOfInodes: files > 0 && ffree === 0 }
      : null;
  } catch {
    return dirname(path) === path || path.startsWith("/proc/") ? null : spaceAt(dirname(path));
  }
}

const spaceWords = ({ path, freeBytes, totalBytes, outOfInodes }: Space): string =>
  quoted(
    `${path} had ${outOfInodes ? "no inodes left, and " : ""}${formatBytes(freeBytes)} free of ${formatBytes(totalBytes)}.`,
  );

/** The log says that something ended it from outside or below, and not what. */
export const isOpen = ({ cause, kind }: Answer): boolean =>
  cause === "unknown" || kind === "peer-gone" || kind === "echo";

function withKill(answer: Answer, { kill, cgroupKill, memoryLimitBytes }: MachineEvidence): Answer {
  const fits =
    isOpen(answer) ||
    ["killed", "host-out-of-memory"].includes(answer.cause) ||
    (kill && answer.cause === "collective-timeout");
  if (!(kill || cgroupKill) || !fits) return answer;
  const limit = kill?.byCgroup === false ? null : memoryLimitBytes;
  const message = joined([
    `The kernel killed ${known(kill, ({ pid }) => `PID ${pid}`) ?? "it"} because host memory ran out`,
    known(kill?.residentBytes, (bytes) => `when it held ${formatBytes(bytes)}`),
    known(limit, (bytes) => `under a cgroup's limit of ${formatBytes(bytes)}`),
  ]);
  const record = kill ? quoted(kill.line) : "Its cgroup's oom_kill count went up as it ended.";
  const evidence = [...answer.evidence, record];
  return {
    ...answer,
    cause: "host-out-of-memory",
    kind: "killed",
    message: `${message}.`,
    evidence,
    advice: ADVICE.hostMemory,
  };
}

function isHardware({ code, line }: XidRecord): boolean {
  const isNvlink5 = code >= NVLINK_5_XIDS.from && code <= NVLINK_5_XIDS.to;
  return HARDWARE_XIDS.includes(code) || (isNvlink5 && explainXid(code, line).grade === "fail");
}

function withXids(answer: Answer, { xids, lostGpus }: MachineEvidence): Answer {
  const distinct = xids.filter(
    (xid, at) => xids.findIndex(({ code, gpuIndex }) => code === xid.code && gpuIndex === xid.gpuIndex) === at,
  );
  const words = ({ gpuIndex, code, line }: (typeof xids)[number]): string =>
    `GPU ${gpuIndex} had ${explainXid(code, line).words}`;
  const evidence = [
    ...answer.evidence,
    ...distinct.slice(0, 4).map((xid) => `${words(xid)}, at ${formatTime(xid.atMs)}.`),
  ];
  const fault = distinct.find(isHardware);
  const fits =
    isOpen(answer) ||
    ["hardware", "kernel-fault", "crashed", "collective-timeout"].includes(answer.cause) ||
    answer.kind === "no-gpu" ||
    (answer.cause === "exception" && /CUDA|cuda|CUBLAS|CUDNN|cuDNN|NCCL|Xla/.test(answer.message));
  const hardware = { ...answer, cause: "hardware", evidence } as const;
  if (!fault && fits && lostGpus.length > 0)
    return {
      ...hardware,
      kind: "lost",
      message: `The driver lost GPU ${lostGpus.join(", ")} as the job failed.`,
      advice: ADVICE.check,
    };
  if (!fault || !fits) return { ...answer, evidence };
  const advice = `${explainXid(fault.code, fault.line).advice} ${ADVICE.check}`;
  return { ...hardware, kind: "xid", message: `${words(fault)}, as the job failed.`, advice };
}

function withSpace(answer: Answer, { disks, sharedMemory: shm }: MachineEvidence): Answer {
  const full = disks.find(({ freeBytes, outOfInodes }) => freeBytes < FULL_BYTES || outOfInodes);
  const shmIsFull = shm !== null && shm.freeBytes <= (1 - FULL_SHM_SHARE) * shm.totalBytes;
  const adding = (space: Space): string[] => [...answer.evidence, spaceWords(space)];
  const mayBeShm =
    answer.kind === "bus" || (answer.kind === "full" && !full && !/: ['"]?\//.test(answer.evidence[0] ?? ""));
  if (shm && (answer.cause === "shared-memory" || (shmIsFull && mayBeShm))) {
    const message = `Shared memory ran out: /dev/shm holds ${formatBytes(shm.totalBytes)}.`;
    return {
      ...answer,
      cause: "shared-memory",
      message,
      evidence: shmIsFull ? adding(shm) : answer.evidence,
      advice: ADVICE.shm,
    };
  }
  if (!full) return answer;
  // A program may say nothing because it can no longer write its log.
  if (answer.cause !== "disk-full" && answer.cause !== "unknown") return { ...answer, evidence: adding(full) };
  const message = quoted(`The disk of ${full.path} is full.`);
  return { ...answer, cause: "disk-full", kind: "full", message, evidence: adding(full), advice: ADVICE.disk };
}

export function withMachineEvidence(answer: Answer, evidence: MachineEvidence): Answer {
  if (answer.cause === "none" || answer.cause === "nan-loss") return answer;
  return [withKill, withXids, withSpace].reduce((soFar, add) => add(soFar, evidence), answer);
}

/** The PIDs that launchers and shells name in these lines. */
export const pidsIn = (lines: readonly string[]): number[] =>
  [...lines.join("\n").matchAll(/(?:\b(?:pid|PID|[Pp]rocess)(?:\(s\))?[ :=]+|: line \d+: +)(\d+)/g)].map(([, pid]) =>
    Number(pid),
  );
