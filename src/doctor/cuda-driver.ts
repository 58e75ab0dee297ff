// Why CUDA itself does not start, whatever the framework.
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import type { Gpu } from "../core/reading.ts";
import { whyHidden } from "../core/visible.ts";
import type { PythonFacts } from "./probe.ts";
import { MIN_DRIVER } from "./wheels.ts";

export interface Cause {
  message: string;
  advice: string | null;
}

/** Google's Kubernetes mounts the driver here, off the loader's path. */
const MOUNTED = "/usr/local/nvidia/lib64";
/** cuInit's statuses. */
const STATUS = { stub: 34, noDevice: 100, notReady: 802, mismatch: 803, noForwardCompatibility: 804 };

/** The newest CUDA that the driver supports, as in 124. A compat library raises it above the kernel module's. */
export function driverCuda({ driver }: PythonFacts, gpus: readonly Gpu[]): number | null {
  const told = driver?.version ? Math.floor(driver.version / 1000) * 10 + (driver.version % 1000) / 10 : null;
  const release = Number.parseInt(gpus[0]?.driverVersion ?? "", 10);
  const major = Object.entries(MIN_DRIVER).findLast(([, least]) => release >= least)?.[0];
  return told ?? (major ? 10 * Number(major) : null);
}

export function whyAllHidden(gpus: readonly Gpu[], env: NodeJS.ProcessEnv, cudaSeesNone = false): Cause | null {
  const [first] = gpus;
  const given = env.CUDA_VISIBLE_DEVICES;
  const hidden = gpus.every((gpu) => whyHidden(gpu, gpus, env));
  if (first?.vendor === "amd") return hidden ? { message: `${whyHidden(first, gpus, env)}`, advice: null } : null;
  if (given === undefined || !(hidden || cudaSeesNone)) return null;
  return {
    message: `CUDA_VISIBLE_DEVICES=${JSON.stringify(given)} hides every GPU.`,
    advice: env.SLURM_JOB_ID
      ? "Ask Slurm for GPUs, as with `--gpus=1`, and leave that variable as Slurm sets it."
      : `Run \`unset CUDA_VISIBLE_DEVICES\`, or set it to some of ${gpus.map(({ index }) => index).join(",")}.`,
  };
}

/** `gpus` are NVIDIA's. */
export function whyCudaDoesNotStart(facts: PythonFacts, gpus: readonly Gpu[], env: NodeJS.ProcessEnv): Cause | null {
  const { error = null, status = null, path = null } = facts.driver ?? {};
  const version = gpus[0]?.driverVersion ?? "the driver's version";
  const hidden = whyAllHidden(gpus, env, status === STATUS.noDevice);
  if (hidden) return hidden;
  if (error)
    return {
      message: `This Python cannot load the CUDA driver (${error}).`,
      advice: existsSync(`${MOUNTED}/libcuda.so.1`)
        ? `Run \`export LD_LIBRARY_PATH=${MOUNTED}:$LD_LIBRARY_PATH\`.`
        : "Install the driver's libcuda, or add its folder to LD_LIBRARY_PATH. Start a container with `-e NVIDIA_DRIVER_CAPABILITIES=compute,utility`.",
    };
  if (status === STATUS.notReady || gpus.some(({ fabric }) => fabric && fabric.state !== "completed"))
    return {
      message: "The GPUs have not joined their NVLink fabric, and CUDA cannot start until its fabric manager runs.",
      advice: `On the host, run \`sudo systemctl enable --now nvidia-fabricmanager\`. If it is not installed, install nvidia-fabricmanager in exactly ${version}.`,
    };
  if (!status) return null;
  const offPath = `Take ${path ? dirname(path) : "its folder"} off LD_LIBRARY_PATH, or out of /etc/ld.so.conf.d and run \`sudo ldconfig\`.`;
  if (status === STATUS.stub) return { message: `${path} is the toolkit's stub, and not the driver.`, advice: offPath };
  if (status === STATUS.mismatch || status === STATUS.noForwardCompatibility)
    return {
      message: `${path} does not go with the driver that is loaded, ${version} (CUDA error ${status}).`,
      advice: path?.includes("compat") ? offPath : "Run `sudo reboot`, to load the driver that was installed.",
    };
  if (status === STATUS.noDevice && gpus.every(({ migInstances }) => migInstances?.length === 0))
    return {
      message: "MIG is on and has no instance, so CUDA sees no GPU.",
      advice: "Create one with `sudo nvidia-smi mig -cgi 0 -C`, or turn it off with `sudo nvidia-smi -mig 0`.",
    };
  return {
    message: `CUDA does not start: cuInit gives error ${status}.`,
    advice:
      "`gpubench-tui check --passive` looks for a fault of the cards, and `sudo dmesg` has the driver's messages.",
  };
}
