// How long `doctor` takes, beside the least that any answer costs: starting the same Python and asking its PyTorch.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { buildCuda, cudaEnv } from "../standins/cuda.ts";
import { standinNvml } from "../standins/nvml.ts";
import { need, needExtra, REQUIRED } from "../support/extras.ts";
import { type Figure, interleaved, median } from "./figure.ts";
import { folder, rig } from "./rig.ts";

const timed = (work: () => Promise<unknown>) => async (): Promise<number> => {
  const startMs = performance.now();
  await work();
  return (performance.now() - startMs) / 1000;
};

export async function benchDoctor(): Promise<Figure[]> {
  const python = needExtra(REQUIRED, "torch-cuda/bin/python");
  const nvml = standinNvml({ header: need(REQUIRED, "nvmlHeader"), folder: folder() });
  const env = { ...cudaEnv(buildCuda(need(REQUIRED, "cudaHeader")), nvml.env), PYTORCH_NVML_BASED_CUDA_CHECK: "1" };
  const ask = ["-c", "import torch; assert torch.cuda.is_available()"];
  const times = await interleaved(
    3,
    timed(async () => {
      const { verdict } = await rig(env).json("doctor", "--python", python);
      if (verdict !== "pass" && verdict !== "warn") throw new Error(`doctor gave ${verdict} for a wheel that fits.`);
    }),
    timed(() => promisify(execFile)(python, ask, { env: { ...process.env, ...env } })),
  );
  const [ours, bare] = times.map(median) as [number, number];
  return [
    {
      name: "`doctor` over a bare `torch.cuda.is_available()`",
      value: ours / bare,
      unit: "×",
      target: { atMost: 1.5 },
      detail: `${ours.toFixed(1)} s against ${bare.toFixed(1)} s; PyTorch 2.9.1 for CUDA, on eight stand-ins`,
    },
  ];
}
