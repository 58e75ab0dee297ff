import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { Cause } from "../../src/core/why.ts";
import { ENDING_MESSAGES } from "../../src/why/ending-messages.ts";
import { ERROR_MESSAGES } from "../../src/why/error-messages.ts";
import { explainLog } from "../../src/why/explain-log.ts";
import { readLogFile } from "../../src/why/read-log.ts";
import { captures } from "../support/extras.ts";
import { chatter, explained, outOfMemory, prefixed, steps, torchrunSummary, traceback, WATCHDOG } from "./logs.ts";

/** Each is the last line of a log. */
const LAST_LINES: Partial<Record<Cause, string[]>> = {
  hardware: [
    "RuntimeError: CUDA error: uncorrectable ECC error encountered",
    "RuntimeError: CUDA error: uncorrectable NVLink error detected during the execution",
    "Unable to determine the device handle for GPU 0000:3B:00.0: GPU is lost.  Reboot the system to recover this GPU",
  ],
  "shared-memory": [
    "ERROR: Unexpected bus error encountered in worker. This might be caused by insufficient shared memory (shm).",
    "RuntimeError: unable to write to file </torch_12_34_0>: No space left on device (28)",
    "Error while creating shared memory segment /dev/shm/nccl-Ab12 (size 9637888)",
    traceback("OSError: [Errno 28] No space left on device").replace(
      "torch/nn/modules/module",
      "multiprocessing/synchronize",
    ),
  ],
  "disk-full": [
    "OSError: [Errno 122] Disk quota exceeded",
    "cp: error writing 'model.pt': No space left on device",
    "RuntimeError: [enforce fail at inline_container.cc:603] . unexpected pos 704 vs 598",
  ],
  "host-out-of-memory": [
    "slurmstepd: error: Detected 1 oom_kill event in StepId=7.batch. Some of the step tasks have been OOM Killed.",
    "slurmstepd: error: Detected 2 oom-kill event(s) in step 7.0 cgroup.",
    "srun: error: n1: task 3: Out Of Memory",
    "ray.exceptions.OutOfMemoryError: Task was killed due to the node running low on memory.",
    "numpy._core._exceptions._ArrayMemoryError: Unable to allocate 74.5 GiB for an array with shape (100000, 100000)",
    "OSError: [Errno 12] Cannot allocate memory",
    "RuntimeError: [enforce fail at alloc_cpu.cpp:127] err == 0. DefaultCPUAllocator: can't allocate memory: you tried to allocate 4 bytes.",
  ],
  "gpu-out-of-memory": [
    "ValueError: Free memory on device (3.2/23.4 GiB) on startup is less than desired GPU memory utilization (0.9, 21.1 GiB).",
    "ValueError: No available memory for the cache blocks. Try increasing `gpu_memory_utilization`",
    "torch.OutOfMemoryError: HIP out of memory. Tried to allocate 2.00 GiB.",
    "jaxlib.xla_extension.XlaRuntimeError: RESOURCE_EXHAUSTED: Out of memory while trying to allocate 1024 bytes.",
    "RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`",
    "cupy.cuda.memory.OutOfMemoryError: Out of memory allocating 8,000 bytes",
    "ggml_backend_cuda_buffer_type_alloc_buffer: allocating 9000 MiB on device 0: cudaMalloc failed: out of memory",
  ],
  "software-mismatch": [
    "RuntimeError: CUDA error: no kernel image is available for execution on the device",
    "RuntimeError: HIP error: invalid device function",
    "RuntimeError: The NVIDIA driver on your system is too old (found version 11040).",
    "Failed to initialize NVML: Driver/library version mismatch",
    "AssertionError: Torch not compiled with CUDA enabled",
    "RuntimeError: No CUDA GPUs are available",
    "ImportError: libcudart.so.11.0: cannot open shared object file: No such file or directory",
    "ImportError: /venv/flash_attn_2_cuda.so: undefined symbol: _ZN3c104cuda9SetDeviceEi",
    "deepspeed.ops.op_builder.builder.CUDAMismatchException: >- DeepSpeed Op Builder: Installed CUDA version 11.8 does not match the version torch was compiled with 12.1",
  ],
  "kernel-fault": [
    "RuntimeError: CUDA error: device-side assert triggered",
    "RuntimeError: Triton Error [CUDA]: an illegal memory access was encountered",
    "Memory access fault by GPU node-2 (Agent handle: 0x55) on address 0x7f00. Reason: Unknown.",
    "RuntimeError: CUDA error: unspecified launch failure",
  ],
  "collective-timeout": [
    WATCHDOG,
    "RuntimeError: [/gloo/transport/tcp/unbound_buffer.cc:81] Timed out waiting 1800000ms for recv operation to complete",
    "[rank2]:[E101 ProcessGroupNCCL.cpp:1] [PG ID 0 Rank 2] Received a dump signal due to a collective timeout from rank 3",
  ],
  network: [
    "OSError: [Errno 98] Address already in use",
    "RuntimeError: [/gloo/transport/tcp/pair.cc:534] Connection closed by peer [10.0.0.2]:4021",
    "torch.distributed.DistStoreError: Timed out after 901 seconds waiting for clients. 1/2 clients joined.",
    "torch.distributed.DistBackendError: NET/IB: Got completion from peer 10.0.0.2<4> with status=IBV_WC_RETRY_EXC_ERR(12)",
    "socket.gaierror: [Errno -3] Temporary failure in name resolution",
  ],
  "nan-loss": ["Batch 7: Invalid loss, terminating training"],
  "time-limit": [
    "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2025-01-01T10:00:00 DUE TO TIME LIMIT ***",
    "=>> PBS: job killed: walltime 3610 exceeded limit 3600",
  ],
  interrupted: [
    "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2025-01-01T10:00:00 ***",
    "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2025-01-01T10:00:00 DUE TO PREEMPTION ***",
    "slurmstepd: error: *** JOB 7 ON n1 CANCELLED AT 2025-01-01T10:00:00 DUE TO NODE FAILURE, SEE SLURMCTLD LOG FOR DETAILS ***",
    "W0101 10:00:00.0 7 api.py:719] Received Signals.SIGHUP death signal, shutting down workers",
    "torch.distributed.elastic.multiprocessing.api.SignalException: Process 7 got signal: 15",
    "[rank: 0] Received SIGTERM: 15",
    "KeyboardInterrupt",
    "Terminated",
  ],
  killed: [
    "Killed",
    " 12%|█▏        | 12/100 [00:10<01:13,  1.20it/s]Killed",
    "run.sh: line 4:  812 Killed                  python train.py",
    "srun: error: n1: tasks 0-3: Killed",
    "[2025-01-01 10:00:00,000] [ERROR] [launch.py:325:sigkill_handler] ['python', 'train.py'] exits with return code = -9",
    "torch.multiprocessing.spawn.ProcessExitedException: process 1 terminated with signal SIGKILL",
    "subprocess.CalledProcessError: Command '['python', 'train.py']' died with <Signals.SIGKILL: 9>.",
    "RuntimeError: DataLoader worker (pid 12) is killed by signal: Killed. ",
    "mpirun noticed that process rank 2 with PID 0 on node n1 exited on signal 9 (Killed).",
    "=   KILLED BY SIGNAL: 9 (Killed)",
  ],
  crashed: [
    "Segmentation fault (core dumped)",
    "Fatal Python error: Segmentation fault",
    "[n1:812  :0:812] Caught signal 11 (Segmentation fault: address not mapped to object at address 0x8)",
    "[n1:00812] Signal: Bus error (7)",
    "*** SIGSEGV received at time=1700000000 on cpu 3 ***",
    "ERROR: Unexpected segmentation fault encountered in worker.",
    "free(): invalid pointer",
    torchrunSummary(-6),
  ],
  exception: [
    "ValueError: no such split",
    "train.py: error: unrecognized arguments: --lr",
    "/var/spool/slurmd/job7/slurm_script: line 12: torchrun: command not found",
    "python: can't open file '/home/a/tran.py': [Errno 2] No such file or directory",
    traceback("datasets.exceptions.WeirdlyNamed: it has no suffix"),
    traceback("ImportError: libGL.so.1: cannot open shared object file: No such file or directory"),
    traceback("OSError: [Errno 28] inotify watch limit reached: No space left on device"),
    traceback(
      "RuntimeError: CUDA error: invalid device ordinal\nCompile with `TORCH_USE_CUDA_DSA` to enable device-side assertions.",
    ),
  ],
  unknown: [
    torchrunSummary(1),
    "srun: error: n1: task 0: Exited with exit code 1",
    "slurmstepd: error: *** STEP 7.0 ON n1 CANCELLED AT 2025-01-01T10:00:00 DUE TO TASK FAILURE ***",
    'Traceback (most recent call last):\n  File "train.py", line 9, in <module>',
  ],
  none: [
    "n1:7:7 [0] ras/client_support.cc:160 NCCL WARN Call to bind failed: Address already in use",
    "n1:7:7 [0] NCCL INFO NET/Plugin: libnccl-net.so: cannot open shared object file: No such file or directory",
    "2025-01-01 10:00:00.0: E external/xla/xla/stream_executor/cuda/cuda_platform.cc:51] failed call to cuInit: CUDA_ERROR_NO_DEVICE",
    "10:00:00.160 [I] Unable to initialize backend 'rocm': it has no such attribute",
    "WARNING: CUDA out of memory, halving the batch",
    "CUDA out of memory. Retrying with batch 16",
    '    except torch.cuda.OutOfMemoryError:\n        print("CUDA out of memory")',
    "slurmstepd: error: couldn't chdir to `/x': No such file or directory: going to /tmp instead",
    "job.sh: line 30:  812 Terminated              nvidia-smi -l 5 > gpu.log",
    "step 5/1000 loss 2.1 step_avg:nanms",
    `Exception ignored in: <function Pool.__del__ at 0x7f>\n${traceback("AttributeError: no attribute", "close")}`,
    `Exception in thread Thread-3:\n${traceback("ValueError: closed file").replace('"/home/a/train.py", line 90, in <module>', '"/usr/lib/python3.12/threading.py", line 1, in _bootstrap_inner')}`,
    prefixed("W0101 10:00:00.0 7 torch/_dynamo/convert_frame.py:1] ", traceback("RuntimeError: cannot compile")),
  ],
};

describe("one message", () => {
  const cases = Object.entries(LAST_LINES).flatMap(([cause, lines]) => lines.map((line) => [cause, line] as const));

  test.each(cases.map(([cause, text]) => [cause, text.split("\n").at(-1), text]))(
    "%s: %s",
    async (cause, _, line = "") => {
      expect((await explained(steps(1, 4), line)).cause).toBe(cause);
    },
  );

  test("every row of the tables has an example here", () => {
    const lines = cases.flatMap(([cause, text]) => (cause === "none" ? [] : text.split("\n")));
    const patterns = [...ERROR_MESSAGES.map(({ pattern }) => pattern), ...ENDING_MESSAGES.map(([pattern]) => pattern)];
    expect(patterns.filter((pattern) => !lines.some((line) => pattern.test(line)))).toEqual([]);
  });
});

const CANCELLED = "slurmstepd: error: *** STEP 7.0 ON n1 CANCELLED AT 2025-01-01T10:00:00 ***";
const TIME_LIMIT = CANCELLED.replace(/\*+$/, "DUE TO TIME LIMIT ***");
const OOM_KILL = "slurmstepd: error: Detected 1 oom_kill event in StepId=7.0.";
const PEER_GONE = prefixed("[rank0]: ", traceback("RuntimeError: Connection closed by peer [10.0.0.2]:4"));
const HANDLING = "\nDuring handling of the above exception, another exception occurred:\n";

describe("the root among several errors", () => {
  test("is one rank's out-of-memory, with its rank, line and the user's frame", async () => {
    const answer = await explained(
      steps(1, 3),
      prefixed("[rank7]: ", traceback(outOfMemory())),
      WATCHDOG,
      torchrunSummary(-6, 0),
      CANCELLED,
    );
    expect(answer).toMatchObject({ cause: "gpu-out-of-memory", rank: 7, line: 11, frame: "forward (model.py:31)" });
    expect(answer.evidence[0]).toBe(outOfMemory());
  });

  test.each<[string, Cause, string[]]>([
    [
      "an exception that its peers' errors came before",
      "exception",
      [PEER_GONE, prefixed("[rank1]: ", traceback("KeyError: 'x'"))],
    ],
    ["the kill that closed the connections", "killed", [PEER_GONE, torchrunSummary(-9)]],
    ["Slurm's reason for a kill", "host-out-of-memory", [PEER_GONE, torchrunSummary(-9), OOM_KILL]],
    ["Slurm's reason for a SIGTERM", "time-limit", ["Received 15 death signal", TIME_LIMIT]],
    ["the time limit, not what the SIGTERM broke", "time-limit", [TIME_LIMIT, traceback("RuntimeError: closed")]],
    [
      "a failed task, not the cancellation of the rest",
      "unknown",
      ["srun: error: n1: task 0: Exited with exit code 1", CANCELLED],
    ],
    [
      "an assertion, not the cuBLAS error",
      "kernel-fault",
      [
        "Indexing.cu:1: block: [0,0,0], thread: [1,0,0] Assertion `i < n` failed.",
        traceback("RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED"),
      ],
    ],
    [
      "an ECC error, not the missing library",
      "hardware",
      ["E cuda_driver.cc:1] CUDA_ERROR_ECC_UNCORRECTABLE", traceback("XlaRuntimeError: DNN library is not found.")],
    ],
    [
      "NCCL's last error",
      "shared-memory",
      [
        traceback("torch.distributed.DistBackendError: NCCL error, unhandled system error"),
        "ncclSystemError: System call failed.",
        "Last error:",
        "Error while creating shared memory segment /dev/shm/nccl-x",
      ],
    ],
    [
      "NCCL's warning, before an error that gives no reason",
      "gpu-out-of-memory",
      [
        "n1:7:7 [0] alloc.h:1 NCCL WARN Cuda failure 2 'out of memory'",
        traceback("RuntimeError: NCCL Error 1: unhandled cuda error"),
      ],
    ],
    [
      "what C++ threw, not the abort",
      "host-out-of-memory",
      [
        "terminate called after throwing an instance of 'c10::Error'",
        "  what():  DefaultCPUAllocator: can't allocate memory",
        "Aborted (core dumped)",
      ],
    ],
    [
      "the error that a clean-up failed on",
      "disk-full",
      [
        traceback("OSError: [Errno 28] No space left on device", "save"),
        HANDLING,
        traceback("RuntimeError: close failed"),
      ],
    ],
    [
      "Ctrl-C, in a fallback",
      "interrupted",
      [traceback("KeyError: 1", "get"), HANDLING, traceback("KeyboardInterrupt")],
    ],
    [
      "a worker's error inside torch.multiprocessing's",
      "gpu-out-of-memory",
      [
        traceback("torch.multiprocessing.spawn.ProcessRaisedException: "),
        "",
        "-- Process 1 terminated with the following error:",
        traceback(outOfMemory(), "_wrap"),
      ],
    ],
    [
      "a task's error inside Ray's",
      "gpu-out-of-memory",
      [
        traceback("ray.exceptions.RayTaskError(OutOfMemoryError): ray::f() (pid=7)"),
        '  File "a.py", line 3, in f',
        "    g()",
        outOfMemory(),
      ],
    ],
    [
      "the engine's error, not vLLM's summary",
      "software-mismatch",
      [
        prefixed(
          "(EngineCore pid=7) ERROR 01-01 10:00:00 [core.py:1] ",
          traceback("RuntimeError: No CUDA GPUs are available", "run"),
        ),
        traceback("RuntimeError: Engine core initialization failed."),
      ],
    ],
    [
      "an exception, not an out-of-memory that was caught",
      "exception",
      [traceback(outOfMemory(), "find_batch"), traceback("KeyError: 'x'")],
    ],
    [
      "the time limit, long after a caught exception",
      "time-limit",
      [traceback("ValueError: bad sample", "load"), TIME_LIMIT],
    ],
    ["nothing, when steps follow a caught error", "none", [traceback(outOfMemory(), "find_batch"), steps(1, 3)]],
    ["nothing, when much follows a caught error", "none", [traceback("ValueError: bad sample", "load"), chatter(200)]],
    ["an error that buffered output came after", "exception", [traceback("KeyError: 'x'"), steps(1, 50)]],
    ["nothing, when a restart finished", "none", [traceback("KeyError: 'x'"), torchrunSummary(1), steps(1, 50, 50)]],
    ["the last attempt's", "time-limit", [traceback("KeyError: 'x'"), steps(1, 50), TIME_LIMIT]],
  ])("is %s", async (_, cause, parts) => {
    expect((await explained(...parts)).cause).toBe(cause);
  });

  test("is a DataLoader worker's own error and frame", async () => {
    const inner =
      'Original Traceback (most recent call last):\n  File "data.py", line 7, in __getitem__\n    x[9]\nIndexError: out of range';
    const answer = await explained(traceback("IndexError: Caught IndexError in DataLoader worker process 0."), inner);
    expect(answer).toMatchObject({ message: "IndexError: out of range", frame: "__getitem__ (data.py:7)" });
  });

  test("keeps interleaved ranks' frames apart", async () => {
    const [a, b] = [
      prefixed("1: ", traceback("KeyError: 'x'")),
      prefixed("2: ", traceback("KeyError: 'y'").replace("model.py", "other.py")),
    ];
    const lines = a.split("\n").flatMap((line, at) => [line, b.split("\n")[at]!]);
    expect(await explained(...lines)).toMatchObject({
      rank: 1,
      frame: "forward (model.py:31)",
      message: "KeyError: 'x'",
    });
  });
});

test.each([
  ["too-large", {}, "it asked for 4.00 GiB with 1.00 GiB free"],
  ["fragmented", { allocated: 56, spare: 21 }, "PyTorch held 21.0 GiB unused"],
  ["neighbour", { own: 30, allocated: 28 }, "held 49.0 GiB"],
])("PyTorch's figures tell an out-of-memory as %s", async (kind, figures, words) => {
  const answer = await explained(traceback(outOfMemory(figures)));
  expect([answer.kind, answer.message]).toEqual([kind, expect.stringContaining(words)]);
  expect(answer.advice).not.toMatch(/larger batch/);
});

test("every captured log gets its label, its line and its last step", async (context) => {
  const folder = join(captures(context), "logs");
  const rows = readFileSync(join(folder, "LABELS.tsv"), "utf8").trim().split("\n").slice(1);
  expect(rows.length).toBeGreaterThan(50);
  for (const [file = "", cause, line = "", step, total, nan] of rows.map((row) => row.split("\t"))) {
    const answer = explainLog(await readLogFile(join(folder, file)));
    expect.soft(answer.cause, file).toBe(cause === "none" && nan === "1" ? "nan-loss" : cause);
    expect.soft(answer.evidence.join("\n"), file).toContain(line);
    expect.soft(answer.output?.lossIsNan, file).toBe(nan === "1");
    if (step)
      expect
        .soft([answer.output?.step, answer.output?.total], file)
        .toEqual([Number(step), total ? Number(total) : null]);
  }
});
