// The figures of one trace file, which is one rank's.
import * as z from "zod";
import { UserError } from "../../core/errors.ts";
import { Events } from "./events.ts";
import { mendGpuTimes } from "./gpu-times.ts";
import { gpuWorkOf, type KernelTotal } from "./gpu-work.ts";
import { operatorsOf } from "./operators.ts";
import { Spans } from "./spans.ts";
import { type Times, timeOf, windowsOf } from "./steps.ts";
import { NO_TRACE, streamEvents } from "./stream.ts";

const aboutSchema = z
  .object({
    distributedInfo: z
      .object({ rank: z.coerce.number(), world_size: z.coerce.number().optional() })
      .optional()
      .catch(undefined),
    deviceProperties: z
      .array(z.object({ id: z.coerce.number(), name: z.string(), computeMajor: z.coerce.number().optional() }))
      .catch([]),
  })
  .catch({ deviceProperties: [] });

export interface RankTrace extends Times {
  file: string;
  rank: number | null;
  worldSize: number | null;
  /** The GPU that it used, or else the first that the machine had. */
  gpu: { index: number; name: string | null; hasTensorCores: boolean } | null;
  kernels: KernelTotal[];
  tinyKernelCount: number;
  lostKernelCount: number;
  overlongKernelCount: number;
  operatorSeconds: Map<string, number>;
  pageableCopySeconds: number;
  loaderHasWorkers: boolean | null;
}

/** Volta was the first with tensor cores. */
const FIRST_TENSOR_MAJOR = 7;

export async function readRank(file: string, onBytes: (bytes: number) => void): Promise<RankTrace> {
  const events = new Events();
  const take = (some: unknown[]): void => {
    for (const event of some) events.add(event);
  };
  const { distributedInfo, deviceProperties } = aboutSchema.parse(await streamEvents(file, take, onBytes));
  if (events.kept === 0) throw new UserError(`${file} has no operator and no kernel, so it is empty or ${NO_TRACE}`);
  const { selfMicros, launcherOf } = operatorsOf(events);
  const windows = windowsOf(events);
  const { unknown, lostCount, overlongCount } = mendGpuTimes(events, windows.medianMicros);
  const work = gpuWorkOf(events, launcherOf, distributedInfo?.world_size === 1);
  const { kernels, tinyKernelCount, pageableCopySeconds } = work;
  const index = events.deviceIndex ?? deviceProperties[0]?.id ?? (kernels.length > 0 ? 0 : null);
  const { name, computeMajor = FIRST_TENSOR_MAJOR } = deviceProperties.find(({ id }) => id === index) ?? {};
  return {
    file,
    rank: distributedInfo?.rank ?? null,
    worldSize: distributedInfo?.world_size ?? null,
    gpu: index === null ? null : { index, name: name || null, hasTensorCores: computeMajor >= FIRST_TENSOR_MAJOR },
    kernels,
    tinyKernelCount,
    lostKernelCount: kernels.length > 0 ? lostCount : events.launchCount,
    overlongKernelCount: overlongCount,
    operatorSeconds: new Map([...selfMicros].map(([operator, micros]) => [operator, micros / 1e6])),
    pageableCopySeconds,
    loaderHasWorkers: events.loaderHasWorkers,
    ...timeOf(events, windows, work, kernels.length > 0 ? unknown : new Spans()),
  };
}
