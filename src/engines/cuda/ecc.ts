// ECC hides a single flipped bit from a memory test. The sampler reads its counts only every few seconds, so a test
// asks NVML itself, just before and just after.
import type { Device } from "../../core/job.ts";
import type { EccCounts } from "../../core/workload-figures.ts";
import { bind, type Call } from "./bind.ts";

export const NVML_SIGNATURES = {
  nvmlInit_v2: "",
  nvmlDeviceGetHandleByUUID: "const char *, nvmlDevice_t *",
  nvmlDeviceGetTotalEccErrors: "nvmlDevice_t, nvmlMemoryErrorType_t, nvmlEccCounterType_t, unsigned long long *",
} as const;

const [CORRECTED, UNCORRECTED, SINCE_DRIVER_LOAD] = [0, 1, 0];

let nvml: Call<keyof typeof NVML_SIGNATURES> | undefined;

/** Null on a card without ECC, and where there is no NVML. */
export function eccCounts({ id }: Device): EccCounts | null {
  try {
    nvml ??= bind("libnvidia-ml.so.1", NVML_SIGNATURES);
  } catch {
    return null;
  }
  const [handle, out] = [new BigUint64Array(1), new BigUint64Array(1)];
  if (nvml("nvmlInit_v2") || nvml("nvmlDeviceGetHandleByUUID", Buffer.from(`${id}\0`), handle)) return null;
  const [corrected = null, uncorrected = null] = [CORRECTED, UNCORRECTED].map((type) =>
    nvml?.("nvmlDeviceGetTotalEccErrors", handle[0] as bigint, type, SINCE_DRIVER_LOAD, out) ? null : Number(out[0]),
  );
  return corrected === null && uncorrected === null ? null : { corrected, uncorrected };
}
