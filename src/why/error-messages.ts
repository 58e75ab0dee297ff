// What the frameworks print when something goes wrong. The first row that matches a line names its cause.
import type { Cause } from "../core/why.ts";

export interface Rule {
  cause: Cause;
  kind: string;
  pattern: RegExp;
  /** What happened, as a sentence without its full stop. */
  says: string;
  advice?: string;
  /** The line itself shows that a process ended. Without this, the program may have caught the error. */
  ends?: true;
  /** It follows from another process's failure, and is the cause only when nothing else is. */
  echo?: true;
}

export const ADVICE = {
  doctor: "`gpubench-tui doctor`, in the job's environment and on its machine, gives the command that fixes it.",
  gpuMemory:
    "Use a smaller batch or shorter sequences, with gradient accumulation or checkpointing, or split the model over more GPUs.",
  hostMemory: "Give it more RAM, or use fewer DataLoader workers and load less of the data or the checkpoint at once.",
  shm: "Enlarge /dev/shm (docker run --shm-size=16g or --ipc=host), or use fewer DataLoader workers.",
  disk: "Free some space or quota, keep fewer checkpoints, or point the output, HF_HOME and TMPDIR at a larger disk.",
  blocking: "Run it with CUDA_LAUNCH_BLOCKING=1: the error is reported late, and that shows the call that caused it.",
  check: "Run `gpubench-tui check` on that machine, and move the job to another card until it passes.",
  port: "Another job, or what is left of an earlier one, has the port. Choose another, or use torchrun --standalone.",
  reach:
    "Check that every node has started and can reach MASTER_ADDR and its port, and that NCCL_SOCKET_IFNAME is right.",
  lateRank:
    "One rank came late or never. Look for code that only some ranks run, and uneven data. If one evaluates or saves for that long, raise init_process_group's timeout.",
};

export const SHARED_MEMORY: Omit<Rule, "pattern"> = {
  cause: "shared-memory",
  kind: "",
  says: "Shared memory (/dev/shm) ran out",
  advice: ADVICE.shm,
};

const rows = (cause: Cause, ...rules: Omit<Rule, "cause">[]): Rule[] => rules.map((rule) => ({ cause, ...rule }));

export const ERROR_MESSAGES: readonly Rule[] = [
  ...rows(
    "hardware",
    {
      kind: "ecc",
      pattern: /uncorrectable ECC error|CUDA_ERROR_ECC_UNCORRECTABLE|(?:cudaErrorECCUn|hipErrorECCNot)[cC]orrectable/,
      says: "A GPU had an uncorrectable memory error",
      advice: ADVICE.check,
    },
    {
      kind: "nvlink",
      pattern: /uncorrectable NVLink error|CUDA_ERROR_NVLINK_UNCORRECTABLE|cudaErrorNvlinkUncorrectable/,
      says: "An NVLink had an uncorrectable error",
      advice: ADVICE.check,
    },
    {
      kind: "lost",
      pattern: /GPU has fallen off the bus|GPU is lost|NVMLError_GpuIsLost|NVML_ERROR_GPU_IS_LOST/,
      says: "A GPU fell off the bus",
      advice: ADVICE.check,
    },
  ),
  ...rows(
    "shared-memory",
    {
      ...SHARED_MEMORY,
      pattern:
        /insufficient shared memory \(shm\)|workers are out of shared memory|unable to allocate shared memory\(shm\)|unable to (?:write to|resize) file <\/torch_/,
    },
    {
      ...SHARED_MEMORY,
      pattern:
        /Error while creating shared memory segment|failed to extend \/dev\/shm\/|posix_fallocate failed : No space left|No space left on device:? \W?\/(?:dev\/shm|psm_)/,
    },
  ),
  ...rows(
    "disk-full",
    { kind: "quota", pattern: /Disk quota exceeded/i, says: "The disk quota is used up", advice: ADVICE.disk },
    {
      kind: "full",
      // inotify gives the same error number for its own limit.
      pattern: /No space left on device(?<!inotify.{0,100})|OSError: Not enough disk space|database or disk is full/,
      says: "The disk is full",
      advice: ADVICE.disk,
    },
    {
      kind: "short-write",
      pattern:
        /PytorchStreamWriter failed writing file .{0,200}file write failed|inline_container.cc.{0,20}unexpected pos \d+ vs/,
      says: "torch.save could not write its file, most likely because the disk or the quota is full",
      advice: ADVICE.disk,
    },
  ),
  ...rows(
    "host-out-of-memory",
    {
      kind: "killed",
      // Slurm, the kernel, Kubernetes, LSF, PBS and Ray.
      pattern:
        /Detected \d+ oom[-_]kill event|task \d+: Out Of Memory|[Ee]xceeded (?:job|step) memory limit|exceeded memory limit \(|[Oo]ut of memory: Kill(?:ed)? process|(?<!")OOMKilled(?!")|TERM_MEMLIMIT|job killed: v?mem .{0,40}exceeded limit|killed due to the node running low on memory|killed due to memory pressure/,
      says: "It was killed for using more host memory than it may",
      advice: ADVICE.hostMemory,
      ends: true,
    },
    {
      kind: "refused",
      pattern:
        /DefaultCPUAllocator: (?:can't allocate|not enough) memory|(?<![A-Za-z])(?:Array)?MemoryError(?::|$)(?!.*(?:CUDA|cuda|GPU))|\[Errno 12\]|unable to mmap .{0,300}Cannot allocate memory|fork: Cannot allocate memory|std::bad_alloc(?!.*(?:CUDA|cuda|out_of_memory))|ArrowMemoryError|OOM when allocating tensor.{0,200}device:CPU|RayOutOfMemoryError|ray\.exceptions\.OutOfMemoryError/,
      says: "Host memory ran out",
      advice: ADVICE.hostMemory,
    },
  ),
  ...rows(
    "gpu-out-of-memory",
    {
      kind: "neighbour",
      pattern: /on startup is less than desired GPU memory utilization/,
      says: "Less GPU memory was free at the start than vLLM was told to take",
      advice: "Use a card that is free, stop what holds this one, or lower --gpu-memory-utilization.",
    },
    {
      kind: "too-large",
      pattern:
        /No available memory for the cache blocks|larger than the (?:available KV cache memory|maximum number of tokens that can be stored in KV cache)|Not enough memory\. Please try to increase --mem-fraction-static/,
      says: "The model leaves too little GPU memory for its KV cache",
      advice:
        "Shorten the context, give the server a larger share of the card, or use more GPUs. `gpubench-tui fit` says what fits.",
    },
    {
      kind: "",
      pattern:
        /(?:CUDA|HIP|XPU|MPS backend) out of memory|(?:CUDA|HIP|Cuda|cuda)(?: runtime)? (?:[Ee]rror|failure)\b.{0,60}out of memory|Triton Error \[\w+\]: out of memory|CUDA_ERROR_OUT_OF_MEMORY|cudaErrorMemoryAllocation|hipErrorOutOfMemory|HSA_STATUS_ERROR_OUT_OF_RESOURCES|cudaMalloc\w*(?: retry)? failed: out of memory|CUDA: out of memory|Out of memory error on GPU|CU(?:BLAS|DNN|SPARSE|SOLVER)_STATUS_ALLOC_FAILED|Failed to CUDA [cm]alloc|(?:RESOURCE_EXHAUSTED|Resource exhausted): .{0,200}(?:[Oo]ut of memory|[Ff]ailed to allocate)|OOM when allocating|ResourceExhaustedError:|ran out of memory trying to allocate|(?:torch|cuda|cuda\.memory)\.OutOfMemoryError(?::|$)|Failed to allocate memory for requested buffer|No executable batch size found/,
      says: "It ran out of GPU memory",
      advice: ADVICE.gpuMemory,
    },
  ),
  ...rows(
    "software-mismatch",
    {
      kind: "architecture",
      pattern:
        /no kernel image is available|CUDA_ERROR_NO_BINARY_FOR_GPU|hipErrorNoBinaryForGpu|(?:CUDA|HIP) error: invalid device function|device kernel image is invalid|is not compatible with the current PyTorch installation|Unsupported gpu architecture|is not defined for option 'gpu-name'|CU(?:BLAS|DNN)_STATUS_ARCH_MISMATCH|FlashAttention only supports Ampere|only supported on GPUs with compute capability|too old to be supported by the triton GPU compiler/,
      says: "Its GPU code was not built for this card's architecture",
      advice: ADVICE.doctor,
    },
    {
      kind: "driver",
      pattern:
        /Driver\/library version mismatch|driver version is insufficient|CUDA_ERROR_(?:INSUFFICIENT_DRIVER|SYSTEM_DRIVER_MISMATCH|UNSUPPORTED_PTX_VERSION|COMPAT_NOT_SUPPORTED)|driver on your system is too old|unsupported display driver \/ cuda driver combination|forward compatibility was attempted|PTX was compiled with an unsupported toolchain|not supported in the installed CUDA driver|CUDA driver is a stub library|system not yet initialized|unsatisfied condition: cuda>=/,
      says: "The GPU driver does not fit the CUDA libraries, or is not ready",
      advice: ADVICE.doctor,
    },
    {
      kind: "no-gpu",
      pattern:
        /No (?:CUDA|HIP) GPUs are available|no (?:CUDA|ROCm)-capable device is detected|CUDA_ERROR_NO_DEVICE|Found no NVIDIA driver|Torch not compiled with CUDA enabled|ProcessGroupNCCL is only supported with GPUs|doesn't have NCCL built in|No supported gpu backend found|CUDA (?:driver )?initialization failed|CUDA unknown error - this may be due to|Error: Unable to initialize backend '(?:cuda|gpu|rocm)'|Unknown backend: 'gpu' requested|but torch\.cuda\.is_available\(\) is False|Failed to infer device type|your machine only has: \[\]|CUDAAccelerator`? can not run|Total available GPUs 0(?:\.0)? is less|setup doesn't support bf16\/gpu|couldn't communicate with the NVIDIA driver|could not select device driver/,
      says: "It found no GPU that it can use",
      advice: ADVICE.doctor,
    },
    {
      kind: "library",
      pattern:
        /lib(?:cu|nv|nccl|torch|c10|amdhip|hip|roc|rccl)[\w-]*\.so[\w.]*: (?:cannot open shared object file|undefined symbol|version)|(?:Import|OS)Error: .{0,400}(?:undefined symbol: |version `(?:GLIBC|CXXABI))|Could not load library libcu|Unable to load any of \{libcu|cuDNN version incompatibility|Loaded runtime CuDNN library|CUDNN_STATUS_\w*VERSION_MISMATCH|compiled with different CUDA (?:major )?versions|detected CUDA version .{0,20}mismatches|Installed CUDA version .{0,20}does not match|operator torchvision::nms does not exist|CUDA Setup failed despite GPU|CUDA_HOME (?:does not exist|environment variable is not set)|libdevice not found|Unsupported \.version [\d.]+; current version/,
      says: "A native library is missing, or was built for another version",
      advice: ADVICE.doctor,
    },
  ),
  ...rows(
    "kernel-fault",
    {
      kind: "assert",
      // PyTorch's hint under every CUDA error says "device-side assertions".
      pattern: /thread: \[\d+,\d+,\d+\] Assertion |device-side assert triggered|CUDA_ERROR_ASSERT/,
      says: "An assertion failed in a GPU kernel",
      advice: `Most often a label or token id is out of range. ${ADVICE.blocking}`,
    },
    {
      kind: "illegal-access",
      pattern:
        /illegal memory access was encountered|CUDA_ERROR_(?:ILLEGAL|MISALIGNED)_ADDRESS|(?:cuda|hip)ErrorIllegalAddress|error: misaligned address|Memory access fault by GPU|HSA_STATUS_ERROR_MEMORY_(?:APERTURE_VIOLATION|FAULT)|Invalid access of peer GPU memory/,
      says: "A GPU kernel used memory that is not its own",
      advice: ADVICE.blocking,
    },
    {
      kind: "launch",
      pattern:
        /unspecified launch failure|illegal instruction was encountered|launch timed out and was terminated|too many resources requested for launch|error: (?:invalid configuration argument|invalid program counter|hardware stack error)|CUDA_ERROR_(?:LAUNCH_|ILLEGAL_INSTRUCTION)|hipErrorLaunchFailure|HSA_STATUS_ERROR_(?:EXCEPTION|ILLEGAL_INSTRUCTION)/,
      says: "A GPU kernel failed to run",
      advice: ADVICE.blocking,
    },
  ),
  ...rows(
    "collective-timeout",
    {
      kind: "watchdog",
      pattern:
        /Watchdog caught collective operation timeout|watchdog got stuck for|Heartbeat monitor timed out|Termination timeout for `.{0,400}` of \d+ seconds exceeded/,
      says: "A collective timed out, with no earlier error in this log",
      advice: ADVICE.lateRank,
      ends: true,
    },
    {
      kind: "wait",
      pattern:
        /Timed out waiting \d+ms for (?:send|recv) operation|failed to pass monitoredBarrier|timed out in monitoredBarrier|ran for \d+ milliseconds before timing out|DEADLINE_EXCEEDED: Barrier timed out/,
      says: "A collective timed out, with no earlier error in this log",
      advice: ADVICE.lateRank,
    },
    {
      kind: "peer",
      pattern: /[Rr]eceived a (?:global )?(?:timeout|dump signal)|Observed flight recorder dump signal/,
      says: "Another rank reported that a collective timed out",
      advice: "Read the other nodes' logs: the first error is there.",
      ends: true,
      echo: true,
    },
  ),
  ...rows(
    "network",
    {
      kind: "port-in-use",
      pattern: /EADDRINUSE|[Aa]ddress already in use|server socket has failed to listen/,
      says: "Its port is already in use",
      advice: ADVICE.port,
    },
    {
      kind: "peer-gone",
      pattern:
        /Connection (?:closed|reset) by (?:remote )?peer|[Ff]ailed to (?:recv|send), (?:got|sent) 0 bytes|ncclRemoteError|remote process exited or there was a network error|RendezvousC(?:losed|onnection)Error|DistNetworkError: (?:Broken pipe|Connection reset)|Socket closed|JAX distributed service detected fatal errors/,
      says: "The other end closed a connection, and this log does not say why",
      advice: "If that was another rank, the first error is in its node's log.",
      echo: true,
    },
    {
      kind: "rendezvous",
      pattern:
        /client socket has (?:timed out|failed to connect to any)|Timed out after \d+ seconds waiting for clients|RendezvousTimeoutError|Dist(?:Network|Store)Error:|Timed out initializing process group|Socket Timeout|wait timeout after \d+ms, keys|connectFullMesh failed|connect\(\) timed out|no socket interface found|socket\w*: [Cc]onnect to .{0,100}(?:failed|exceeded error retry)|DEADLINE_EXCEEDED.{0,200}(?:RegisterTask|connect)/,
      says: "Its ranks could not reach each other",
      advice: ADVICE.reach,
    },
    {
      kind: "infiniband",
      pattern:
        /NET\/IB ?: Got completion (?:from peer|with error)|Call to ibv_\w+ failed|Transport retry count exceeded/,
      says: "InfiniBand or RoCE failed between its nodes",
      advice: "Run `gpubench-tui check` on both nodes, and see that `ulimit -l` is unlimited there.",
    },
    {
      kind: "connection",
      pattern:
        /Connection(?:Refused)?Error: |ConnectError: |(?:Connect|Read)Timeout(?:Error)?: |MaxRetryError: |gaierror: |ProxyError: |URLError: <urlopen error|Temporary failure in name resolution|Network is unreachable|No route to host|couldn't connect to 'https?:/,
      says: "It could not reach a server",
      advice:
        "Check the address, and this machine's DNS and proxy. With no internet, download first and set HF_HUB_OFFLINE=1.",
    },
  ),
  ...rows("nan-loss", {
    kind: "stopped",
    // Keras's TerminateOnNaN and Lightning's EarlyStopping, which end a run without an error.
    pattern: /Invalid loss, terminating training|Monitored metric \S+ = (?:nan|inf) is not finite/,
    says: "It stopped early because its loss was nan",
    ends: true,
  }),
];
