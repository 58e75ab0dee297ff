// A trace's figures in words.
import { basename } from "node:path";
import { joined, known, plural } from "../../core/strings.ts";
import { formatSeconds, formatWhole, UNKNOWN } from "../../core/units.ts";
import { type Fact, facts } from "../../text/facts.ts";
import { percent } from "../diagnosis.ts";
import { shortKernelName } from "./kernel-names.ts";
import { ownSeconds, periodOf, type Trace } from "./trace.ts";

const LISTED = 8;

function periodFacts(trace: Trace): Fact[] {
  const { steps, ranks, kernelCount } = trace;
  const period = periodOf(trace);
  const noStep: Fact = { label: "Step", value: "none was seen", tone: "warn" };
  if (!period) return [noStep];
  const { meanSeconds, split, launchGapSeconds } = period;
  const onGpu = kernelCount > 0;
  const part = (seconds: number): string =>
    `${formatSeconds(seconds).padStart(7)} ${percent(seconds / meanSeconds).padStart(4)}`;
  const head: Fact[] = steps
    ? [
        {
          label: "Step",
          value: `median ${formatSeconds(steps.medianSeconds)}, mean ${formatSeconds(meanSeconds)}, from ${plural(steps.count, "traced step")}${ranks.length > 1 ? " of the slowest" : ""}`,
        },
      ]
    : [
        noStep,
        {
          label: "Span",
          value: `${formatSeconds(meanSeconds)}, from the first ${onGpu ? "kernel" : "operator"} to the last`,
        },
      ];
  const gaps = known(launchGapSeconds, (seconds) => `with ${formatSeconds(seconds)} in gaps between launches`);
  return [
    ...head,
    ...facts([
      ["  Data wait", known(split.dataWaitSeconds, part) ?? `${UNKNOWN}: no DataLoader is in the trace`],
      ["  Compute", `${part(split.computeSeconds)}${onGpu ? "" : "  on the CPU"}`],
      ["  Communication", known(split.communicationSeconds, part) ?? `${UNKNOWN}: it may be in the unknown time`],
      ["  Copies", onGpu && part(split.copySeconds)],
      [
        "  Unknown",
        split.unknownKernelSeconds > 0 &&
          `${part(split.unknownKernelSeconds)}  in kernels that may compute or communicate`,
      ],
      ["  Unknown", split.lostSeconds > 0 && `${part(split.lostSeconds)}  where kernels with no time may have run`],
      ["  Idle", joined([part(split.idleSeconds), gaps], "  ")],
    ]),
  ];
}

function doubtWords({ lostKernelCount, overlongKernelCount }: Trace): string {
  return joined(
    [
      lostKernelCount > 0 && `${plural(lostKernelCount, "kernel")} with no time in the trace`,
      overlongKernelCount > 0 &&
        `${plural(overlongKernelCount, "kernel")} with an impossible time, which was not believed`,
    ],
    "; ",
  );
}

function rankFacts({ ranks, slowestRank, worldSize }: Trace): Fact[] {
  if (ranks.length === 1) return facts([["Rank", (worldSize ?? 1) > 1 && `${ranks[0]?.rank} of ${worldSize}`]]);
  const head =
    slowestRank === null
      ? { label: "Traces", value: `${ranks.length}, which are not different ranks with steps of known time` }
      : {
          label: "Slowest rank",
          value: `${slowestRank}, of the ${ranks.length} traced${known(worldSize, (all) => ` of ${all}`) ?? ""}; it works longest outside communication`,
        };
  const slowestFirst = ranks.toSorted((a, b) => ownSeconds(b.steps) - ownSeconds(a.steps));
  const rows = slowestFirst.slice(0, LISTED).map(({ rank, file, steps }) => ({
    label: slowestRank === null ? "  File" : `  Rank ${rank}`,
    value: joined(
      [
        slowestRank === null && basename(file),
        steps ? `${formatSeconds(ownSeconds(steps))} of a ${formatSeconds(steps.meanSeconds)} step` : "no step",
      ],
      ": ",
    ),
  }));
  return [head, ...rows];
}

function tensorWords({ tensorCores }: Trace): string {
  if (!tensorCores) return `${UNKNOWN}: no kernel's name tells`;
  const { used, percent: share, unknownPercent, matrixPercent } = tensorCores;
  return joined(
    [
      used ? `used for ${formatWhole(share, "%")} of the compute time` : used === false && "not used",
      unknownPercent >= 0.5 && `unknown for ${formatWhole(unknownPercent, "%")}`,
      `matrix kernels take ${formatWhole(matrixPercent, "%")}`,
    ],
    "; ",
  );
}

export function traceFacts(trace: Trace): Fact[] {
  const { kernelCount, kernels, operators, ranks, gpu } = trace;
  const several = ranks.length > 1;
  const timed = (seconds: number): string => `  ${formatSeconds(seconds).padStart(7)}`;
  const work =
    kernelCount > 0
      ? [
          ...facts([
            [
              "Traced GPU",
              joined([
                gpu?.name,
                known(trace.gpuBusySeconds, (seconds) => `busy for ${formatSeconds(seconds)}`) ??
                  "its busy time is unknown",
                several && "the mean over the traces",
              ]),
            ],
            ["Tensor cores", tensorWords(trace)],
            ["Kernels", `${kernelCount}${several ? " in all the traces" : ""}; those with the most time:`],
          ]),
          ...kernels.slice(0, LISTED).map(({ name, count, seconds, operators: [operator] }) => ({
            label: timed(seconds),
            value: joined([`${count} × ${shortKernelName(name)}`, operator && `from ${operator}`]),
          })),
        ]
      : [
          { label: "Operators", value: "those with the most time of their own:" },
          ...operators.slice(0, LISTED).map(({ name, seconds }) => ({ label: timed(seconds), value: name })),
        ];
  return [...periodFacts(trace), ...rankFacts(trace), ...facts([["Bad times", doubtWords(trace), "warn"]]), ...work];
}
