// What a kernel's name, and the operator that launched it, say of it. The marks are from the allowlist of PyTorch's
// TensorBoard plugin, and from the names that NVIDIA's and AMD's libraries, vLLM, SGLang and DeepEP give their kernels.

const COMMUNICATION =
  /[nr]ccl|msccl|(nv|roc)shmem|(?<!sm)all_?(reduce|gather|to_?all|2all)|reduce_?scatter|send_?recv|cross_device_reduce|quick_?reduce|deep_?ep|::ep::|int(er|ra)node|(?<![a-z])(mori|pplx)(?![a-z])|moe_?(comm|a2a)|mnnvl|multimem|userbuffers/i;
const COMMUNICATING_OPERATOR = /^(_?c10d\w*|symm_mem|\w*custom_ar)::|^Fused(Dispatch|Combine)/;
/** Inductor names a kernel after the operators around it, collectives among them. */
const GENERATED = /^triton_(poi|red|per|tem|for|spl|unk)?_/;
const COMPUTE =
  /at::native|2at6native|at_cuda_detail|cub::|rocprim|cudnn|miopen|cublas|cutlass|ck_tile|fbgemm|elementwise|norm|softmax|rotary|rope|act_and_mul|[sg][ie]lu|quant|top_?k|routing|embedding|sampling|cache|adam|multi_tensor_apply|entropy|transpose|nchw|nhwc|splitKreduce|moe::dev|moe_(align|sum)/i;
const COMPUTING_OPERATOR = /^(aten|torchvision|quantized|fbgemm)::|^triton_/;

const MATRIX =
  /gemm(?!_gpu)|gemv|matmul|(?<![a-z])(b|scaled_)mm_|scudnn|[dw]grad|fprop|convolve|winograd|^Cijk_|attention|attn|fused_moe|^triton_(tem|mm)/i;
const MATRIX_OPERATOR = /^aten::(b?mm|addb?mm|baddbmm|_int_mm|_grouped_mm|\w*convolution\w*)$|scaled_(grouped_)?mm/;
const TENSOR_CORES =
  /[hs](884|1688|16816)|i(8816|16832)|[hwgu]mma|mfma|tcgen05|tensor_?op|tensor\d+x\d+|warpgroupsize|TmaWarpSpecialized|nvjet|flash(_fwd|_bwd|::)|fmha|_sdpa_|_MI\d+x\d+|xdl|marlin|machete|deep_gemm/i;
/** Products in these types exist only on tensor cores. */
const EIGHT_BITS_OR_FEWER = /e[45]m[23]|e2m[13]|fp?[48](?!\d)|a8w8|w8a8/i;
const PLAIN_CORES = /[sdcz]gemm|gemv|scudnn|ffma|simt|<(float|double)|^Cijk_/;
const NARROW =
  /f16|fp16|half|bfloat|[_ ]h(884|1688|gemm|cudnn)|16816|e[45]m[23]|e2m1|fp[48]|int8|^Cijk_\w{4}_\w{4}_[HBF]/i;
const SINGLE = /sgemm|scudnn|tf32|f32f32|<float|_s1688|^Cijk_\w{4}_\w{4}_S/;

export type KernelKind = "compute" | "communication" | "unknown";

/** Work of the kind that tensor cores could do. */
export const isMatrix = (name: string, operator = ""): boolean =>
  MATRIX.test(name) || TENSOR_CORES.test(name) || (MATRIX_OPERATOR.test(operator) && !COMPUTE.test(name));

export function kindOf(name: string, operator = ""): KernelKind {
  if (GENERATED.test(name)) return "compute";
  // A product that is fused with its collective does both.
  if (COMMUNICATION.test(name)) return /gemm|matmul/i.test(name) ? "unknown" : "communication";
  if (isMatrix(name)) return "compute";
  if (COMMUNICATING_OPERATOR.test(operator) || (COMMUNICATION.test(operator) && !GENERATED.test(operator)))
    return "communication";
  const computes = COMPUTING_OPERATOR.test(operator) || isMatrix(operator) || COMPUTE.test(`${name} ${operator}`);
  return computes ? "compute" : "unknown";
}

/** Null when neither the name nor the operator tells. */
export function usesTensorCores(name: string, operator = ""): boolean | null {
  if (TENSOR_CORES.test(name)) return true;
  if (!isMatrix(name, operator)) return kindOf(name, operator) === "unknown" ? null : false;
  if (!/gemv/i.test(name) && (EIGHT_BITS_OR_FEWER.test(name) || /scaled_(grouped_)?mm/.test(operator))) return true;
  return PLAIN_CORES.test(name) ? false : null;
}

/** A matrix kernel on 32-bit floats, TF32 included, which autocast would give 16 bits. */
export const isSinglePrecision = (name: string): boolean => isMatrix(name) && SINGLE.test(name) && !NARROW.test(name);

/** Without its arguments and template parameters, unless all of it is in those, as with CUTLASS. */
export function shortKernelName(name: string): string {
  const inner = /^void cutlass\w*::Kernel2?<(\w+)>/.exec(name)?.[1];
  const bare = name
    .replace(/^std::enable_if<.*?>::type |^void |\(anonymous namespace\)::|at::native::/g, "")
    .replace(/[<(].*/s, "");
  const short = inner ?? (bare || name);
  return short.length > 60 ? `${short.slice(0, 59)}…` : short;
}
