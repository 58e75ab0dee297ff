import { numberParam, type Setting } from "../../core/params.ts";
import type { Measurement, Seconds } from "../../core/result.ts";
import type { Counted } from "../../core/step.ts";
import { formatBytes, KIB, MIB } from "../../core/units.ts";
import type { CollectiveFigures } from "../../core/workload-figures.ts";
import { Declined } from "../../graph/backend.ts";
import type { Context, Prepared, Workload } from "../workload.ts";
import { healthyBusBytesPerSecond } from "./all-reduce-figures.ts";
import { bytesOf, mibParam } from "./copying.ts";

/** Besides `mib`, it briefly times a quarter of that, a sixteenth and so on, down to this. */
const SMALLEST_BYTES = KIB;
/** nccl-tests' count, unless that would take longer than the time beside it. */
const SWEEP = { repeats: 20, seconds: 0.25 };
/** Ranks start a sample a few tens of microseconds apart, which must not show in it. */
const SAMPLE_SECONDS = 0.1;
/** The job's own deadline would end it with no rank named. */
const DEADLINE_MARGIN_MS = 2000;
const RANK_HOST_BYTES = 400 * MIB;

const OVER_TCP =
  "NCCL sent its data over TCP (NET/Socket). If the machines have InfiniBand, RoCE or EFA, it is not using that: " +
  "see `ibv_devinfo`, NCCL_IB_DISABLE and NCCL_IB_HCA, and in a container /dev/infiniband.";

/** Each rank sends and receives this many times the message, so the bus bandwidth can be held against a link's speed. */
const busFactor = (ranks: number): number => (2 * (ranks - 1)) / ranks;

async function prepare(context: Context): Promise<Prepared> {
  const { backend, device, peers = [], params, options, random, rendezvous } = context;
  if (!backend.collective) throw new Declined("This engine cannot run an all-reduce.");
  const nodes = numberParam(params, "nodes");
  if (nodes > 1 && !rendezvous)
    throw new Declined(`nodes=${nodes} takes as many hosts: give --host for each, or use srun.`);
  const bytes = bytesOf(params);
  const devices = device.kind === "cpu" ? Array(numberParam(params, "ranks")).fill(device) : [device, ...peers];
  if (devices.length * nodes < 2) throw new Declined("all-reduce needs two ranks or more.");
  const { quick, samples, durationSeconds, warmup } = options;
  const asked = Object.entries({ mib: params.mib, nodes, quick, samples, duration: durationSeconds, warmup });
  const collective = await backend.collective({
    devices,
    bytes,
    rendezvous,
    terms: asked.flatMap(([name, value]) => (value === null || value === false ? [] : `${name}=${value}`)).join(" "),
    patienceSeconds: numberParam(params, "patience"),
    endsAtMs: context.deadlineMs - DEADLINE_MARGIN_MS,
  });
  const { ranks } = collective;
  const sizes: CollectiveFigures["sizes"] = [];
  const spoilt = new Set<number>();

  async function verify(size: number): Promise<Counted> {
    const wrongByRank = await collective.verify(size, random.below(1000));
    for (const [rank, wrong] of wrongByRank.entries()) if (wrong > 0) spoilt.add(rank);
    const wrongValues = wrongByRank.reduce((sum, wrong) => sum + wrong);
    return { against: "the exact sums", checkedValues: (ranks * size) / 4, wrongValues };
  }

  function figuresOf(size: number, seconds: number): CollectiveFigures["sizes"][number] {
    const algorithmBytesPerSecond = size / seconds;
    return {
      bytes: size,
      seconds,
      algorithmBytesPerSecond,
      busBytesPerSecond: algorithmBytesPerSecond * busFactor(ranks),
    };
  }

  async function check(): Promise<Counted[]> {
    const counts = [await verify(bytes)];
    if (sizes.length > 0) return counts;
    for (let size = bytes / 4; size >= SMALLEST_BYTES; size = 4 * Math.floor(size / 16)) {
      counts.push(await verify(size));
      const once = await collective.time(size, 1);
      const repeats = quick ? 1 : Math.min(SWEEP.repeats, Math.ceil(SWEEP.seconds / once));
      sizes.unshift(figuresOf(size, (await collective.time(size, repeats)) / repeats));
    }
    return counts;
  }

  function findings({ median }: Seconds): Partial<Measurement> {
    const { seconds: _, ...figures } = figuresOf(bytes, median);
    const transports = collective.transports();
    return {
      collective: {
        ...figures,
        ranks,
        nodes,
        backend: collective.backend,
        transports,
        healthyBusBytesPerSecond: nodes === 1 ? healthyBusBytesPerSecond(devices, bytes) : null,
        sizes: [...sizes, figuresOf(bytes, median)],
      },
      warnings: transports?.includes("NET/Socket") ? [OVER_TCP] : [],
    };
  }

  return {
    step: async (repeats) => ({ seconds: await collective.time(bytes, repeats) }),
    check,
    findings,
    whenWrong: () => ({
      reason: `An all-reduce of up to ${formatBytes(bytes)} left wrong sums on ${spoilt.size > 1 ? "ranks" : "rank"} ${[...spoilt].join(", ")} of ${ranks}.`,
    }),
  };
}

/** Links reach their speed at about 1 GiB. A small card gets the power of two that is at most an eighth of its memory. */
function defaultMib({ device, quick }: Setting): number {
  if (quick) return 1;
  if (device.kind !== "gpu") return 64;
  return Math.min(1024, 2 ** Math.floor(Math.log2(Math.max(1, (device.memoryBytes ?? 2 ** 33) / MIB / 8))));
}

export const allReduce: Workload = {
  name: "all-reduce",
  summary: "sums a buffer across GPUs or machines, through torch.distributed; bound by NVLink, PCIe or the network",
  spansDevices: true,
  params: [
    mibParam("MiB in the largest message", defaultMib),
    {
      name: "nodes",
      help: "the machines that take part; several --host, or a Slurm job, set it",
      type: "integer",
      min: 1,
      max: 1024,
      default: () => 1,
      implied: true,
    },
    {
      name: "ranks",
      help: "processes on each machine: on the CPU as many as you like, and otherwise one for each GPU",
      type: "integer",
      min: 1,
      max: 64,
      scales: true,
      default: ({ device }, { nodes }) => (device.kind !== "cpu" ? undefined : nodes === 1 ? 2 : 1),
    },
    {
      name: "patience",
      help: "seconds to wait for a rank that does not start, connect or finish",
      type: "integer",
      min: 2,
      max: 3600,
      default: () => 120,
      implied: true,
    },
  ],
  outline(params) {
    const ranks = Number(params.ranks ?? 1);
    const inStep = params.nodes === 1 ? undefined : true;
    return {
      work: { bytesPerStep: bytesOf(params), headline: "bytes" },
      demand: { graphs: [], ability: "all-reduce" },
      // On the CPU each rank has a buffer, and `deviceBytes` counts one.
      hostBytes: ranks * RANK_HOST_BYTES + (ranks - 1) * bytesOf(params),
      deviceBytes: bytesOf(params),
      inPlaceBytes: 0,
      schedule: { warmup: 2, sampleSeconds: SAMPLE_SECONDS, inStep },
      quickSchedule: { warmup: 1, samples: 5, inStep },
    };
  },
  prepare,
};
