// The figures of one trace file, which is one rank's.
import * as z from "zod";
import { UserError } from "../../core/errors.ts";
import { Events } from "./events.ts";
import { operatorsOf } from "./operators.ts";
import { type Steps, timeOf } from "./steps.ts";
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

export interface RankTrace {
  file: string;
  rank: number | null;
  worldSize: number | null;
  /** The GPU that it used, or else the first that the machine had. */
  gpu: { index: number; name: string | null; hasTensorCores: boolean } | null;
  kernels: { name: string; count: number; seconds: number; launchers: Map<string, number> }[];
  tinyKernelCount: number;
  operatorSeconds: Map<string, number>;
  gpuBusySeconds: number | null;
  pageableCopySeconds: number;
  loaderHasWorkers: boolean | null;
  steps: Steps | null;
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
  const { selfMicros, launchers } = operatorsOf(events);
  const index = events.deviceIndex ?? deviceProperties[0]?.id ?? (events.kernels.size > 0 ? 0 : null);
  const { name = null, computeMajor = FIRST_TENSOR_MAJOR } = deviceProperties.find(({ id }) => id === index) ?? {};
  return {
    file,
    rank: distributedInfo?.rank ?? null,
    worldSize: distributedInfo?.world_size ?? null,
    gpu: index === null ? null : { index, name, hasTensorCores: computeMajor >= FIRST_TENSOR_MAJOR },
    kernels: [...events.kernels].map(([number, { count, micros }]) => ({
      name: events.names[number] ?? "",
      count,
      seconds: micros / 1e6,
      launchers: launchers.get(number) ?? new Map(),
    })),
    tinyKernelCount: events.tinyKernels,
    operatorSeconds: new Map([...selfMicros].map(([operator, micros]) => [operator, micros / 1e6])),
    pageableCopySeconds: events.pageableMicros / 1e6,
    loaderHasWorkers: events.loaderHasWorkers,
    ...timeOf(events),
  };
}
