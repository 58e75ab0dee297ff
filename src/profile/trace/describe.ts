// A trace's figures in words.
import { basename } from "node:path";
import { joined, known, plural } from "../../core/strings.ts";
import { formatSeconds, formatWhole, UNKNOWN } from "../../core/units.ts";
import { type Fact, facts } from "../../text/facts.ts";
import { percent } from "../diagnosis.ts";
import { shortKernelName } from "./kernel-names.ts";
import type { Steps } from "./steps.ts";
import { ownSeconds, type Trace } from "./trace.ts";

const LISTED = 8;

function stepFacts(steps: Steps | null, onGpu: boolean, whose: string | false): Fact[] {
  if (!steps) return [{ label: "Step", value: "none was seen", tone: "warn" }];
  const { count, medianSeconds, meanSeconds, split, launchGapSeconds } = steps;
  const part = (seconds: number): string =>
    `${formatSeconds(seconds).padStart(7)} ${percent(seconds / meanSeconds).padStart(4)}`;
  return facts([
    [
      "Step",
      joined(
        [
          `median ${formatSeconds(medianSeconds)}, mean ${formatSeconds(meanSeconds)}, from ${plural(count, "step")}`,
          whose,
        ],
        " ",
      ),
    ],
    ["  Data wait", known(split.dataWaitSeconds, part) ?? `${UNKNOWN}: no DataLoader is in the trace`],
    ["  Compute", `${part(split.computeSeconds)}${onGpu ? "" : "  on the CPU"}`],
    ["  Communication", part(split.communicationSeconds)],
    ["  Copies", onGpu && part(split.copySeconds)],
    [
      "  Idle",
      joined(
        [
          part(split.idleSeconds),
          known(launchGapSeconds, (gaps) => `with ${formatSeconds(gaps)} in gaps between launches`),
        ],
        "  ",
      ),
    ],
  ]);
}

function rankFacts({ ranks, slowestRank, worldSize }: Trace): Fact[] {
  if (ranks.length === 1) return facts([["Rank", (worldSize ?? 1) > 1 && `${ranks[0]?.rank} of ${worldSize}`]]);
  const head =
    slowestRank === null
      ? { label: "Traces", value: `${ranks.length}, which are not different ranks with steps` }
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
  const { used, percent: share, matrixPercent } = tensorCores;
  return `${used ? `used for ${formatWhole(share, "%")} of the compute time` : "not used"}; matrix kernels take ${formatWhole(matrixPercent, "%")}`;
}

export function traceFacts(trace: Trace): Fact[] {
  const { kernelCount, kernels, operators, ranks, steps, gpu } = trace;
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
                `busy for ${formatSeconds(trace.gpuBusySeconds)}`,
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
  return [...stepFacts(steps, kernelCount > 0, several && "of the slowest"), ...rankFacts(trace), ...work];
}
