// Which GPUs a process with a given environment can use.
import type { Gpu } from "./reading.ts";

function whyRocmCannot(
  { accessible, firstDevice, partitions, uuid }: NonNullable<Gpu["rocm"]>,
  env: NodeJS.ProcessEnv,
): string | null {
  if (accessible === false)
    return "Its render node in /dev/dri cannot be opened. In a container, pass it in with /dev/kfd; elsewhere, join the render group.";
  if (firstDevice === null) return null;
  let numbers = Array.from({ length: partitions }, (_, at) => firstDevice + at);
  // HIP numbers what ROCr leaves, from 0 again. Each stops reading at the first entry that names nothing.
  for (const name of ["ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES"]) {
    const visible = env[name];
    if (visible === undefined || (visible === "" && name.startsWith("HIP"))) continue;
    const entries =
      /^((\d+|GPU-[\da-f]+)(,|$))*/i.exec(visible.replaceAll(" ", ""))?.[0].split(",").filter(Boolean) ?? [];
    const names = (entry: string): boolean =>
      /^\d/.test(entry)
        ? numbers.includes(Number(entry))
        : (uuid?.toLowerCase().startsWith(entry.toLowerCase()) ?? true);
    numbers = entries.flatMap((entry, at) => (names(entry) ? at : []));
    if (numbers.length === 0) return `${name}=${visible} hides this GPU. Unset it, or add the GPU to it.`;
  }
  return null;
}

/** Null when it is not hidden, or when that cannot be told. */
export function whyHidden(gpu: Gpu, gpus: readonly Gpu[], env: NodeJS.ProcessEnv): string | null {
  if (gpu.rocm) return whyRocmCannot(gpu.rocm, env);
  const visible = env.CUDA_VISIBLE_DEVICES;
  if (gpu.vendor !== "nvidia" || visible === undefined) return null;
  const entries = visible.split(",").map((entry) => entry.trim());
  // CUDA stops reading the list at the first entry that names nothing.
  const end = entries.findIndex((entry) => !/^(\d+|(GPU|MIG)-.+)$/.test(entry));
  const listed = end < 0 ? entries : entries.slice(0, end);
  // It numbers the fastest card first, so among unlike cards a number says nothing here, and the engine must judge.
  const alike = gpus.every((other) => other.vendor !== "nvidia" || other.name === gpu.name);
  const numbersAgree = alike || env.CUDA_DEVICE_ORDER === "PCI_BUS_ID";
  const names = (entry: string): boolean =>
    /^\d/.test(entry)
      ? !numbersAgree || Number(entry) === gpu.index
      : [gpu, ...(gpu.migInstances ?? [])].some(({ id }) => id?.startsWith(entry));
  return listed.some(names) ? null : `CUDA_VISIBLE_DEVICES=${visible} hides this GPU. Unset it, or add the GPU to it.`;
}
