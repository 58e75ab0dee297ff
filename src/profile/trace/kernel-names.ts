// What a kernel's name says of it. The marks are from the allowlist of PyTorch's TensorBoard plugin, and from the names
// that cuBLAS, cuDNN, CUTLASS, FlashAttention and AMD's Tensile give their kernels.

const COMMUNICATION = /^(void )?(nccl|rccl|msccl)/i;
const TENSOR_CORES =
  /[hs](884|1688|16816)|i(8816|16832)|hmma|wmma|gmma|tensor_?op|tensor\d+x\d+|warpgroupsize|nvjet|flash(_fwd|_bwd|::)|fmha_cutlass|_sdpa_|_MI\d+x\d+|xdl/i;
const MATRIX = /gemm(?!_gpu)|scudnn|[dw]grad|fprop|convolve|winograd|^Cijk_/i;
const NARROW = /f16|fp16|half|bfloat|[_ ]h(884|1688|gemm|cudnn)|16816|e[45]m[23]|fp8|int8|^Cijk_\w{4}_\w{4}_[HB]/i;
const SINGLE = /sgemm|scudnn|tf32|f32f32|<float|_s1688|^Cijk_\w{4}_\w{4}_S/;

export const isCommunication = (name: string): boolean => COMMUNICATION.test(name);
export const usesTensorCores = (name: string): boolean => TENSOR_CORES.test(name);
/** Work of the kind that tensor cores could do. */
export const isMatrix = (name: string): boolean => MATRIX.test(name) || usesTensorCores(name);
/** A matrix kernel on 32-bit floats, TF32 included, which autocast would give 16 bits. */
export const isSinglePrecision = (name: string): boolean => isMatrix(name) && SINGLE.test(name) && !NARROW.test(name);

/** Without its arguments and template parameters, unless all of it is in those, as with CUTLASS. */
export function shortKernelName(name: string): string {
  const inner = /^void cutlass\w*::Kernel2?<(\w+)>/.exec(name)?.[1];
  const bare = name.replace(/^void |\(anonymous namespace\)::|at::native::/g, "").replace(/[<(].*/s, "");
  const short = inner ?? (bare || name);
  return short.length > 60 ? `${short.slice(0, 59)}…` : short;
}
