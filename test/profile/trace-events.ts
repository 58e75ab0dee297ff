// Events as PyTorch's profiler writes them, for traces that the tests and the benchmark make up. Times are in µs.
let launches = 0;

export const event = (cat: string, name: string, ts: number, dur: number, args: object = {}) => ({
  ph: "X",
  cat,
  name,
  pid: 7,
  tid: 7,
  ts: 1.7e15 + ts,
  dur,
  args,
});

/** An operator, the launch within it, and the kernel, which starts as the operator does. */
export function launched(operator: string, kernel: string, ts: number, dur: number) {
  const args = { "External id": ++launches, correlation: launches };
  return [
    event("cpu_op", operator, ts, 4, args),
    event("cuda_runtime", "cudaLaunchKernel", ts + 1, 2, args),
    event("kernel", kernel, ts, dur, { ...args, device: 0, stream: 7, grid: [64, 1, 1], block: [256, 1, 1] }),
  ];
}
