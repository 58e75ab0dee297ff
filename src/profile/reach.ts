// Which GPUs a command's processes can get at.
import type { Gpu } from "../core/reading.ts";
import { whyHidden } from "../core/visible.ts";
import { readText } from "../telemetry/kernel-files.ts";
import { descriptorsOf } from "../telemetry/processes/descriptors.ts";
import type { TreeProcess } from "./tree.ts";

/** These start the real program, and may set a variable for it first. */
const LAUNCHER = /^((ba|da|z|k|fi)?sh|env|time|timeout)$/;

/** Of its environment as it started, only what chooses devices. Null when that cannot be read. */
function deviceVariables(pid: number): NodeJS.ProcessEnv | null {
  const text = readText(`/proc/${pid}/environ`);
  const found = text?.matchAll(/(?:^|\0)(\w+_VISIBLE_DEVICES|CUDA_DEVICE_ORDER)=([^\0]*)/g);
  return text && found ? Object.fromEntries([...found].map(([, name, value]) => [name, value])) : null;
}

export interface Reach {
  consider(alive: readonly TreeProcess[]): void;
  /** Whether none of the processes so far could use it. */
  hides(gpu: Gpu, gpus: readonly Gpu[]): boolean;
}

/** `assumed` stands for an environment that cannot be read. */
export function followReach(assumed: NodeJS.ProcessEnv): Reach {
  const environments = new Map<string, NodeJS.ProcessEnv>();
  let seen = new Set<string>();
  return {
    consider(alive) {
      const keyOf = ({ pid, program }: TreeProcess): string => `${pid} ${program}`;
      for (const member of alive) {
        if (seen.has(keyOf(member)) || LAUNCHER.test(member.program)) continue;
        const variables = deviceVariables(member.pid);
        environments.set(JSON.stringify(variables), variables ?? assumed);
      }
      seen = new Set(alive.map(keyOf));
    },
    hides: (gpu, gpus) =>
      (environments.size > 0 ? [...environments.values()] : [assumed]).every((env) => whyHidden(gpu, gpus, env)),
  };
}

export function holdsGpuOpen(alive: readonly TreeProcess[]): boolean {
  return alive.some(({ pid }) =>
    descriptorsOf("/", pid).some(({ target }) => /^\/dev\/(nvidia\d|kfd)/.test(target ?? "")),
  );
}
