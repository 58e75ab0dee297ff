// What holds a step back, by its trace.
import { joined, known, plural } from "../../core/strings.ts";
import { formatSeconds } from "../../core/units.ts";
import { type Diagnosis, GPU_BOUND_SHARE, gainOf, NOTABLE_SHARE, percent } from "../diagnosis.ts";
import { TINY_MICROS } from "./events.ts";
import { shortKernelName } from "./kernel-names.ts";
import type { Period } from "./steps.ts";
import { ownSeconds, periodOf, type Trace } from "./trace.ts";

/** Pinning is one argument and changes no result, so a small gain is worth naming. */
const PINNING_SHARE = 0.01;

const RETRACE =
  "Trace fewer steps, with no other profiler beside it, and with a PyTorch that is built for this driver and GPU.";

/** What `--torch` saw and a trace does not show. */
export interface Placement {
  /** The kind of device that the model's parameters were on, such as `cpu` or `cuda`. */
  device: string;
  machineHasGpu: boolean;
}

/** A trace with no steps is judged as one, which is called its span. */
type Steps = Period & { count: number; unit: string };
type Stepped = Omit<Trace, "steps"> & { steps: Steps };

const ofStep = (seconds: number, { meanSeconds, unit }: Steps): string =>
  `${formatSeconds(seconds)} of a ${formatSeconds(meanSeconds)} ${unit} (${percent(seconds / meanSeconds)})`;

/** The finding, if `seconds` of a step are enough to name. */
function costing(seconds: number, steps: Period, finding: Diagnosis, least = NOTABLE_SHARE): Diagnosis[] {
  const share = seconds / steps.meanSeconds;
  return share >= least ? [{ ...finding, ...gainOf(share) }] : [];
}

const topOperators = ({ operators }: Stepped): string[] =>
  operators.length === 0
    ? []
    : [
        `The CPU's longest operators are ${operators
          .slice(0, 3)
          .map(({ name }) => name)
          .join(", ")}.`,
      ];

function dataWait({ steps, loaderHasWorkers, kernelCount }: Stepped): Diagnosis[] {
  const seconds = steps.split.dataWaitSeconds ?? 0;
  return costing(seconds, steps, {
    kind: "input-bound",
    message: "Waiting on the DataLoader.",
    evidence: [
      `Fetching a batch took ${ofStep(steps.dataWaitSeconds ?? 0, steps)}${kernelCount > 0 ? `, and the GPU had nothing to do for ${formatSeconds(seconds)} of that` : ""}.`,
      loaderHasWorkers ? "Its workers do not keep up." : "It loads in the main process, as with num_workers=0.",
    ],
    advice: loaderHasWorkers
      ? "Raise num_workers if cores are free, and set persistent_workers=True. Else make __getitem__ cheaper, or put the data on a faster disk."
      : `Give the DataLoader num_workers=4 or more, up to the free cores${kernelCount > 0 ? ", and pin_memory=True" : ""}.`,
  });
}

function communication(trace: Stepped): Diagnosis[] {
  const { steps, ranks, slowestRank, worldSize } = trace;
  const quickest = ranks.reduce((a, b) => (ownSeconds(b.steps) < ownSeconds(a.steps) ? b : a));
  const waitSeconds = steps.split.communicationSeconds ?? 0;
  const unseen = (worldSize ?? 0) > ranks.length;
  return [
    ...costing(slowestRank === null ? 0 : ownSeconds(steps) - ownSeconds(quickest.steps), steps, {
      kind: "slow-rank",
      message: `Rank ${slowestRank} holds the others back.`,
      evidence: [
        `Outside communication its step takes ${formatSeconds(ownSeconds(steps))}, and that of rank ${quickest.rank} ${formatSeconds(ownSeconds(quickest.steps))}.`,
      ],
      advice:
        "Look at what only it does, such as logging or longer samples, and run `gpubench-tui check` on its machine.",
    }),
    ...costing(waitSeconds, steps, {
      kind: "communication-bound",
      message: "Waiting on communication between ranks.",
      evidence: [
        `Collectives ran with no compute beside them for ${ofStep(waitSeconds, steps)}.`,
        ...(unseen
          ? [`These traces are of ${ranks.length} of ${worldSize} ranks, so that may be a wait for a slower one.`]
          : []),
      ],
      advice:
        "Raise the batch size for each GPU, or accumulate gradients under no_sync(). `gpubench-tui run all-reduce` measures the links.",
    }),
  ];
}

function copies({ steps, pageableCopySeconds }: Stepped): Diagnosis[] {
  const { copySeconds } = steps.split;
  const pageable = Math.min(copySeconds, pageableCopySeconds / steps.count);
  const pin = "Give the DataLoader pin_memory=True, and copy with .to(device, non_blocking=True).";
  const unpinned = `Copies from pageable memory took ${ofStep(pageable, steps)}.`;
  const mostlyPageable = pageable > copySeconds / 2;
  const bound = costing(copySeconds, steps, {
    kind: "transfer-bound",
    message: "Waiting on copies.",
    evidence: [
      `Copies ran with no compute beside them for ${ofStep(copySeconds, steps)}.`,
      ...(mostlyPageable ? [unpinned] : []),
    ],
    advice: mostlyPageable
      ? pin
      : "Keep tensors on the GPU between steps, send smaller types, and look for .cpu() in the loop.",
  });
  const pinning: Diagnosis = {
    kind: "pageable-copies",
    message: "Inputs are not in pinned memory.",
    evidence: [unpinned],
    advice: pin,
  };
  return bound.length > 0 ? bound : costing(pageable, steps, pinning, PINNING_SHARE);
}

function idle(trace: Stepped): Diagnosis[] {
  const { steps, kernelCount, tinyKernelCount, ranks } = trace;
  const gaps = steps.launchGapSeconds ?? 0;
  const rest = steps.split.idleSeconds - gaps;
  const noLoader = steps.dataWaitSeconds === null && "The trace shows no DataLoader, so a wait for data counts here.";
  return [
    ...costing(gaps, steps, {
      kind: "launch-bound",
      message: "The GPU finishes kernels faster than the CPU launches them.",
      evidence: [
        `It stood in short gaps between kernels for ${ofStep(gaps, steps)}. The profiler widens those.`,
        `A step has about ${Math.round(kernelCount / ranks.length / steps.count)} kernels, and ${percent(tinyKernelCount / kernelCount)} of them take under ${TINY_MICROS} µs.`,
      ],
      advice: 'Raise the batch size, or fuse kernels with torch.compile; mode="reduce-overhead" adds CUDA graphs.',
    }),
    ...costing(rest, steps, {
      kind: kernelCount > 0 ? "cpu-bound" : "unclear",
      message: kernelCount > 0 ? "The GPU is waiting on the CPU." : "Time goes outside PyTorch's operators.",
      evidence: [
        joined(
          [`${kernelCount > 0 ? "It stood in long gaps" : "No operator ran"} for ${ofStep(rest, steps)}.`, noLoader],
          " ",
        ),
        ...(kernelCount > 0 ? topOperators(trace) : []),
      ],
      advice: `Look for Python work or waiting in the loop, such as logging or preparing data${kernelCount > 0 ? ", for .item() and .cpu(), and for a tensor that lacks its .to(device)" : ""}.`,
    }),
  ];
}

function precision({ tensorCores, gpu, steps }: Trace): Diagnosis[] {
  const share = (tensorCores?.singlePrecisionPercent ?? 0) / 100;
  if (!tensorCores || !gpu?.hasTensorCores || share < NOTABLE_SHARE) return [];
  const finding: Diagnosis = {
    kind: "full-precision",
    message: tensorCores.used === false ? "Tensor cores were not used." : "Matrix work runs in 32 bits.",
    evidence: [
      `Matrix kernels on 32-bit floats took ${percent(share)} of the kernels' time${tensorCores.used ? ", those that use tensor cores included" : ""}.`,
    ],
    advice:
      'Run the forward pass under torch.autocast("cuda"), with dtype=torch.bfloat16, or before Ampere with float16 and a GradScaler.',
  };
  return steps ? costing(share * steps.split.computeSeconds, steps, finding, NOTABLE_SHARE / 2) : [finding];
}

function computing(trace: Stepped): Diagnosis {
  const {
    steps,
    kernels: [top],
  } = trace;
  const took = `for ${ofStep(steps.split.computeSeconds, steps)}`;
  if (!top) {
    const advice = "Try a GPU, torch.compile, or torch.autocast with bfloat16.";
    return {
      kind: "cpu-bound",
      message: "Bound by the model's work on the CPU.",
      evidence: [`Operators ran ${took}.`, ...topOperators(trace)],
      advice,
    };
  }
  const longest = joined([shortKernelName(top.name), known(top.operators[0], (operator) => `from ${operator}`)]);
  return {
    kind: "gpu-bound",
    message: "Bound by the GPU.",
    evidence: [`Kernels computed ${took}.`, `The one with the most time is ${longest}.`],
    advice: "The GPU is kept fed. torch.compile or a larger batch size may get more from it.",
  };
}

function unknowns({ steps, kernels, lostKernelCount, overlongKernelCount }: Stepped): Diagnosis[] {
  const { unknownKernelSeconds, lostSeconds } = steps.split;
  const top = kernels.find(({ kind }) => kind === "unknown");
  const found: Diagnosis[] = [];
  if (lostSeconds >= NOTABLE_SHARE * steps.meanSeconds)
    found.push({
      kind: "unclear",
      message: "The trace has lost kernels' times, so whether the GPU was busy cannot be told.",
      evidence: [
        `${plural(lostKernelCount + overlongKernelCount, "kernel")} with no usable time may have run for ${ofStep(lostSeconds, steps)}.`,
      ],
      advice: RETRACE,
    });
  if (unknownKernelSeconds >= NOTABLE_SHARE * steps.meanSeconds)
    found.push({
      kind: "unclear",
      message: "The GPU runs kernels that may compute or may wait for other ranks.",
      evidence: [
        `Neither their names nor their operators tell, for ${ofStep(unknownKernelSeconds, steps)}.`,
        ...(top ? [`The one with the most time is ${shortKernelName(top.name)}.`] : []),
      ],
      advice: null,
    });
  return found;
}

function noSteps({ steps, span, kernelCount }: Trace): Diagnosis[] {
  if (steps) return [];
  const evidence = ["It has no ProfilerStep, and no two optimizer steps or batches, so its figures are totals."];
  if (span && kernelCount > 0)
    evidence.push(
      `The GPU was idle for ${percent(span.idlePercent / 100)} of the ${formatSeconds(span.seconds)} from its first kernel to its last, which may include warm-up.`,
    );
  const advice = "Give the profiler a schedule and call its step() after each batch, or use `profile --torch`.";
  return [{ kind: "no-steps", message: "No step was seen in the trace.", evidence, advice }];
}

function noKernels({ gpu, kernelCount, lostKernelCount }: Trace, placement: Placement | undefined): Diagnosis[] {
  if (kernelCount > 0) return [];
  if (lostKernelCount > 0) {
    const evidence = [
      `It has ${plural(lostKernelCount, "launch", "launches")}, and none of their kernels. The figures are the CPU's alone.`,
    ];
    return [{ kind: "unclear", message: "What the GPU did cannot be told.", evidence, advice: RETRACE }];
  }
  const move = "Look for a forgotten .to(device) on the model and its inputs, and check torch.cuda.is_available().";
  if (placement?.device === "cpu") {
    const evidence = ["The machine has a GPU, and the model is on the CPU."];
    return placement.machineHasGpu
      ? [{ kind: "gpu-unused", message: "The GPU was never used.", evidence, advice: move }]
      : [];
  }
  if (placement) {
    const evidence = [
      `The model is on ${placement.device}, and the profiler recorded no kernel. The figures are the CPU's alone.`,
    ];
    const advice =
      "Kernels are traced on CUDA and ROCm. Run no other profiler beside it. KINETO_LOG_LEVEL=2 shows the profiler's warnings.";
    return [{ kind: "unclear", message: "What the GPU did cannot be told.", evidence, advice }];
  }
  if (!gpu) return [];
  const evidence = [`Its machine has a ${gpu.name ?? "GPU"}. Either that was not used, or only the CPU was traced.`];
  return [
    {
      kind: "gpu-unused",
      message: "The trace has no GPU kernel.",
      evidence,
      advice: `${move} Give the profiler ProfilerActivity.CUDA.`,
    },
  ];
}

/** The main finding comes first: the GPU's own work if it fills the step, and else the largest loss. */
export function diagnoseTrace(trace: Trace, placement?: Placement): Diagnosis[] {
  const period = periodOf(trace);
  const first = [...noKernels(trace, placement), ...noSteps(trace)];
  // Without steps or kernels, a trace may as well be of a program's start-up.
  if (!period || (!trace.steps && trace.kernelCount === 0)) return [...first, ...precision(trace)];
  const stepped = { ...trace, steps: { count: 1, ...period, unit: trace.steps ? "step" : "span" } };
  const largestFirst = (all: Diagnosis[]): Diagnosis[] =>
    all.sort((a, b) => (b.mostGainPercent ?? 0) - (a.mostGainPercent ?? 0));
  const losses = largestFirst([dataWait, communication, copies, idle].flatMap((find) => find(stepped)));
  const { computeSeconds, unknownKernelSeconds, lostSeconds } = period.split;
  const share = computeSeconds / period.meanSeconds;
  const doubts = share >= GPU_BOUND_SHARE ? [] : unknowns(stepped);
  const notable = doubts.length > 0 || losses.some(({ kind }) => kind !== "pageable-copies");
  const outweighsLosses = (seconds: number): boolean =>
    (100 * seconds) / period.meanSeconds > (losses[0]?.mostGainPercent ?? 0);
  // With no GPU to keep fed, compute is one cost among the others.
  const leads = trace.kernelCount > 0 ? share >= GPU_BOUND_SHARE : outweighsLosses(computeSeconds);
  const main = (leads || !notable) && first[0]?.kind !== "unclear" ? [computing(stepped)] : [];
  // A slow rank is where the others' time goes, however well it uses its own GPU.
  const slowRank = losses.filter(({ kind }) => kind === "slow-rank" && main.length > 0);
  const rest = losses.filter((loss) => !slowRank.includes(loss));
  const others = outweighsLosses(unknownKernelSeconds + lostSeconds) ? [...doubts, ...rest] : [...rest, ...doubts];
  return [...first, ...slowRank, ...main, ...others, ...precision(trace)];
}
