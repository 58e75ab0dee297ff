// The variables that show a command its GPUs and no others. DeepSpeed and vLLM read them as integers, and Ray refuses
// ROCR_VISIBLE_DEVICES, so numbers are given wherever they are sure to mean the right cards.
import type { Device } from "../core/job.ts";
import type { Gpu } from "../core/reading.ts";

/**
 * With CUDA_DEVICE_ORDER=PCI_BUS_ID, CUDA counts the cards that it can use by their addresses. That is the index if it
 * can use every card up to this one. MIG, a card in trouble or one that is kept from us may shift the count.
 */
function cudaNumber({ id }: Device, cards: readonly Gpu[], allocated: readonly string[]): string | null {
  const place = cards.findIndex((card) => card.id === id);
  if (place < 0 || cards.some(({ migInstances }) => migInstances)) return null;
  const addresses = cards.map(({ pciAddress }) => pciAddress ?? "");
  if (addresses.some((address, at) => at > 0 && address <= (addresses[at - 1] as string))) return null;
  if (cards.slice(0, place).some((card) => card.status !== "ok" || (card.recoveryAction ?? "none") !== "none"))
    return null;
  const { index } = cards[place] as Gpu;
  // Only a Slurm job's own cards are read, and Slurm has numbered those.
  return index === place || cards.every((card) => allocated.includes(String(card.index))) ? String(index) : null;
}

function rocmNumbers({ rocm }: Gpu): number[] | null {
  if (!rocm || rocm.firstDevice === null) return null;
  const { firstDevice, partitions } = rocm;
  return Array.from({ length: partitions }, (_, at) => firstDevice + at);
}

/** Null unsets a variable. `gpus` is the latest reading, since a card may have been lost while the job waited. */
export function gpuVariables(
  devices: readonly Device[],
  gpus: readonly Gpu[],
  env: NodeJS.ProcessEnv,
): Record<string, string | null> {
  const own = devices.flatMap(({ id }) => gpus.find((gpu) => gpu.id === id) ?? []);
  const uuids = {
    GPUBENCH_TUI_GPU_UUIDS: devices.map(({ id }) => own.find((gpu) => gpu.id === id)?.rocm?.uuid ?? id).join(),
  };
  // HIP takes an empty list for no limit.
  if (devices.length === 0)
    return {
      ...uuids,
      CUDA_VISIBLE_DEVICES: "",
      ...(gpus.some(({ rocm }) => rocm) && {
        ROCR_VISIBLE_DEVICES: null,
        HIP_VISIBLE_DEVICES: "-1",
        CUDA_VISIBLE_DEVICES: "-1",
      }),
    };
  if (devices[0]?.vendor === "amd") {
    const numbers = own.map(rocmNumbers);
    const numbered = numbers.every((each) => each !== null);
    // HIP numbers from 0 what ROCr leaves. vLLM and Ray insist that the two lists agree.
    const visible = (numbered ? numbers.flat() : own.map((_, at) => at)).join();
    const ROCR_VISIBLE_DEVICES = numbered ? null : uuids.GPUBENCH_TUI_GPU_UUIDS;
    return { ...uuids, ROCR_VISIBLE_DEVICES, HIP_VISIBLE_DEVICES: visible, CUDA_VISIBLE_DEVICES: visible };
  }
  const cards = gpus.filter(({ vendor }) => vendor === "nvidia");
  const nvidias = devices.filter(({ vendor }) => vendor === "nvidia");
  const allocated = env.SLURM_JOB_ID ? (env.CUDA_VISIBLE_DEVICES?.split(",") ?? []) : [];
  const numbers = nvidias.map((device) => cudaNumber(device, cards, allocated));
  const names = nvidias.map(({ id, index }) => (/^(GPU|MIG)-/.test(id) ? id : String(index)));
  const visible = numbers.includes(null) ? names : numbers;
  return { ...uuids, CUDA_DEVICE_ORDER: "PCI_BUS_ID", CUDA_VISIBLE_DEVICES: visible.join() };
}
