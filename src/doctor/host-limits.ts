// What training needs of the host: shared and locked memory, cores, memory and disk.
import { existsSync, statfsSync, statSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { isVgpu } from "../core/device.ts";
import { finding } from "../core/finding.ts";
import { grouped } from "../core/pairing.ts";
import { hostMemory } from "../core/series.ts";
import { plural } from "../core/strings.ts";
import { formatBytes, GIB, KIB } from "../core/units.ts";
import { readText } from "../telemetry/kernel-files.ts";
import { shellWord } from "./find-python.ts";
import type { HostRule } from "./machine.ts";

/** NCCL's guide starts containers with this much. Docker's default is 64 MiB. */
const MIN_SHM_BYTES = GIB;
/** RDMA locks every buffer that it sends. The usual limits are 64 KiB and 8 MiB. */
const MIN_LOCKED_BYTES = GIB;
/** The smallest cloud machines have four cores for each whole GPU and half its memory. Notebooks have two cores for their one. */
const MIN_CORES = { forEach: 4, forOne: 2 };
const MIN_MEMORY_SHARE = 0.4;
/** A disk is nearly full under both of the first two, or under the last. */
const MIN_FREE = { share: 0.05, bytes: 50 * GIB, alwaysBytes: GIB };

function spaceOf(path: string): { freeBytes: number; totalBytes: number } | null {
  try {
    const { bavail, blocks, bsize } = statfsSync(path);
    return blocks > 0 ? { freeBytes: bavail * bsize, totalBytes: blocks * bsize } : null;
  } catch {
    return null;
  }
}

export const sharedMemory: HostRule = ({ sysroot, contained }) => {
  const mounts = readText(join(sysroot, "proc/mounts")) ?? "";
  // A mount names its size unless that is the default, half of the memory.
  const kib = [...mounts.matchAll(/^\S+ \/dev\/shm tmpfs \S*\bsize=(\d+)k/gm)].at(-1)?.[1];
  const bytes = Number(kib) * KIB || spaceOf(join(sysroot, "dev/shm"))?.totalBytes;
  if (!bytes) return [finding("shared-memory", "not-judged", "The size of /dev/shm is unknown.")];
  const advice = contained
    ? "Start the container with `--shm-size=16g` or `--ipc=host`. In Kubernetes, mount an emptyDir of medium Memory there."
    : "Run `sudo mount -o remount,size=50% /dev/shm`.";
  const message = `/dev/shm has ${formatBytes(bytes)}; data loaders and NCCL need at least ${formatBytes(MIN_SHM_BYTES)}.`;
  return [finding("shared-memory", bytes < MIN_SHM_BYTES ? "warn" : "pass", message, advice)];
};

/** CUDA's pinned memory is not held to this limit, so it matters only with RDMA. */
export const lockedMemory: HostRule = ({ sysroot, contained, hasRdma, env }) => {
  if (!hasRdma) return [];
  const limit = /^Max locked memory +(\w+)/m.exec(readText(join(sysroot, "proc/self/limits")) ?? "")?.[1];
  if (!limit) return [finding("locked-memory", "not-judged", "The limit on locked memory is unknown.")];
  if (limit === "unlimited") return [finding("locked-memory", "pass", "Locked memory is unlimited, as RDMA needs.")];
  const advice = contained
    ? "Start the container with `--ulimit memlock=-1`."
    : env.SLURM_JOB_ID
      ? "Start the job with `--propagate=NONE`, or have slurmd's own limit raised."
      : "Run `echo '* - memlock unlimited' | sudo tee /etc/security/limits.d/memlock.conf`, and log in again.";
  const message = `Locked memory is limited to ${formatBytes(Number(limit))}; NCCL over RDMA needs at least ${formatBytes(MIN_LOCKED_BYTES)}.`;
  return [finding("locked-memory", Number(limit) < MIN_LOCKED_BYTES ? "warn" : "pass", message, advice)];
};

export const cores: HostRule = ({ host: { cpu }, gpus, env }) => {
  const count = cpu.limitCores ?? cpu.count;
  if (count === null) return [finding("cores", "not-judged", "The count of cores is unknown.")];
  const needed = gpus.length === 1 || gpus.every(isVgpu) ? MIN_CORES.forOne : MIN_CORES.forEach * gpus.length;
  const raise = env.SLURM_JOB_ID
    ? `Ask Slurm for \`--cpus-per-gpu=${MIN_CORES.forEach}\` or more.`
    : `Raise the limit, as with Docker's \`--cpus=${needed}\`.`;
  const advice = `Loading data may leave the GPUs idle. ${cpu.limitCores === null ? "Prepare it beforehand, or take a larger machine." : raise}`;
  const message = `${plural(Number(count.toFixed(1)), "core")} for ${plural(gpus.length, "GPU")}; at least ${needed} are expected.`;
  return [finding("cores", count < needed ? "warn" : "pass", message, advice)];
};

export const memory: HostRule = ({ host, gpus, env }) => {
  const { totalBytes } = hostMemory(host);
  const cardBytes = gpus.reduce((sum, gpu) => sum + (gpu.memoryShared ? 0 : (gpu.memoryTotalBytes ?? 0)), 0);
  if (cardBytes === 0) return [];
  if (totalBytes === null) return [finding("host-memory", "not-judged", "The host's memory is unknown.")];
  const needed = MIN_MEMORY_SHARE * cardBytes;
  const option = env.SLURM_JOB_ID ? "Slurm's `--mem" : "Docker's `--memory";
  const raise = `Raise the limit, as with ${option}=${Math.ceil(cardBytes / GIB)}G\`.`;
  const advice = `Loading or saving a model that fills them may run out of it. ${host.memory.limitBytes === null ? "Load it in shards, or take a larger machine." : raise}`;
  const message = `${formatBytes(totalBytes)} of memory for GPUs with ${formatBytes(cardBytes)}; at least ${formatBytes(needed)} is expected.`;
  return [finding("host-memory", totalBytes < needed ? "warn" : "pass", message, advice)];
};

/** A folder that is not there yet will be made on its parent's disk. */
const existing = (path: string): string => (existsSync(path) ? path : existing(dirname(path)));

export const disks: HostRule = ({ env }) => {
  const home = env.HOME || homedir();
  const hub =
    env.HF_HUB_CACHE || join(env.HF_HOME || join(env.XDG_CACHE_HOME || join(home, ".cache"), "huggingface"), "hub");
  const places = [
    { what: "the home", path: home, variable: null },
    { what: "temporary files", path: env.TMPDIR || tmpdir(), variable: "TMPDIR" },
    { what: "the model cache", path: hub, variable: env.HF_HUB_CACHE ? "HF_HUB_CACHE" : "HF_HOME" },
  ].map((place) => ({ ...place, path: existing(resolve(place.path)) }));
  return [...grouped(places, ({ path }) => String(statSync(path).dev)).values()].map((same) => {
    const [{ path }] = same;
    const disk = `The disk of ${same
      .map(({ what }) => what)
      .join(", ")
      .replace(/, (?!.*,)/, " and ")} (${path})`;
    const space = spaceOf(path);
    if (!space) return finding("disk", "not-judged", `${disk} does not give its size.`);
    const { freeBytes, totalBytes } = space;
    const full = freeBytes < Math.max(MIN_FREE.alwaysBytes, Math.min(MIN_FREE.bytes, MIN_FREE.share * totalBytes));
    const movable = same.flatMap(({ variable }) => variable ?? []).join(" and ");
    const advice = `\`du -xh -d 2 ${shellWord(path)} | sort -h | tail\` shows what fills it.${movable && ` Or point ${movable} at a larger disk.`}`;
    const message = `${disk} has ${formatBytes(freeBytes)} free, of ${formatBytes(totalBytes)}.`;
    return finding("disk", full ? "warn" : "pass", message, advice);
  });
};
