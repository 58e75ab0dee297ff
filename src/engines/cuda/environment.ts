// The variables by which NVIDIA's libraries choose cards and formats. They are read when a library starts.
import type { Device } from "../../core/job.ts";

/** As the user set it, before `showCudaOnly` could. */
export const USERS_VISIBLE_DEVICES: string | undefined = process.env.CUDA_VISIBLE_DEVICES;

/** CUDA starts every GPU that it is shown, which takes seconds on a large machine and fails if one of them is dead. */
export function showCudaOnly(wanted: readonly Device[]): void {
  const ids = wanted.filter(({ vendor }) => vendor === "nvidia").map(({ id }) => id);
  if (ids.length > 0 && ids.every((id) => id.startsWith("GPU-"))) process.env.CUDA_VISIBLE_DEVICES ??= ids.join(",");
}

/** Each of these overrides the format that a product is asked for, and the result would still be named for that one. */
export function dropFormatOverrides(): void {
  for (const name of ["NVIDIA_TF32_OVERRIDE", "CUBLAS_EMULATE_SINGLE_PRECISION", "CUBLAS_EMULATE_DOUBLE_PRECISION"])
    delete process.env[name];
}

/** For an engine that would multiply f32 in TF32, and has no option against that. cuBLAS and cuDNN obey this. */
export function forbidTf32(): void {
  dropFormatOverrides();
  process.env.NVIDIA_TF32_OVERRIDE = "0";
}
