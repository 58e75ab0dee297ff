import { median } from "simple-statistics";
import { deviceLabel } from "../../core/device.ts";
import type { Device } from "../../core/job.ts";
import type { Comparison } from "../../core/step.ts";
import { type Copy, Declined } from "../../graph/backend.ts";
import type { Context, Prepared, Workload } from "../workload.ts";
import { bytesOf, compareCopy, mibParam, payload, prepareCopy } from "./copying.ts";

/** For each pair. Every element is a call to the driver, and eight GPUs make 56 pairs. */
const VERIFIED_ELEMENTS = 512;
const KEPT_SAMPLES = 1000;
/** A sample goes through all the pairs, so each gets less time. This is still some fifty times a copy's launch. */
const EACH_PAIR_SECONDS = 0.0005;

interface Link {
  from: Device;
  to: Device;
  copy: Copy;
  seconds: number[];
}

async function prepare({ backend, device, peers = [], params, random }: Context): Promise<Prepared> {
  if (peers.length === 0) throw new Declined("peer-copy needs a second GPU.");
  const tensor = payload(bytesOf(params), random);
  const all = [device, ...peers];
  const links: Link[] = [];
  for (const from of params.pairs === "all" ? all : [device]) {
    for (const to of all.filter((other) => other !== from)) {
      links.push({ from, to, copy: await prepareCopy(backend, tensor, from, to), seconds: [] });
    }
  }

  async function step(repeats: number): Promise<{ seconds: number }> {
    let total = 0;
    for (const link of links) {
      const seconds = await link.copy.run(repeats);
      if (link.seconds.push(seconds / repeats) > KEPT_SAMPLES) link.seconds.shift();
      total += seconds;
    }
    return { seconds: total / links.length };
  }

  async function check(): Promise<Comparison[]> {
    const comparisons: Comparison[] = [];
    for (const { from, to, copy } of links) {
      const compared = await compareCopy(copy, tensor, random.indices(tensor.data.length, VERIFIED_ELEMENTS));
      const spoilt = Array.from(compared.expected).some((value, at) => value !== compared.actual[at]);
      // The reason of a wrong result then names the pair.
      if (spoilt) return [{ ...compared, against: `the data sent from ${deviceLabel(from)} to ${deviceLabel(to)}` }];
      comparisons.push(compared);
    }
    return comparisons;
  }

  return {
    step,
    check,
    findings: () => ({
      links: links.map(({ from, to, copy, seconds }) => ({
        from: from.id,
        to: to.id,
        bytesPerSecond: bytesOf(params) / median(seconds),
        direct: copy.direct,
      })),
      notes: links.every(({ copy }) => copy.direct) ? [] : ["Without peer access, the data passed through the host."],
    }),
  };
}

export const peerCopy: Workload = {
  name: "peer-copy",
  summary: "copies from one GPU to another; bound by NVLink or PCIe",
  params: [
    mibParam("MiB in each copy", ({ quick }) => (quick ? 1 : 256)),
    {
      name: "pairs",
      help: "one: from the device to another GPU; all: each way between every two GPUs, in turn",
      type: "choice",
      choices: ["one", "all"],
      default: () => "one",
      implied: true,
    },
    {
      name: "to",
      help: "the index of the receiving GPU; by default the best of the others",
      type: "integer",
      min: 0,
      max: 1023,
      default: () => undefined,
    },
  ],
  outline: (params) => ({
    work: { bytesPerStep: bytesOf(params), headline: "bytes" },
    demand: { graphs: [], ability: "peer-copy" },
    schedule: params.pairs === "all" ? { sampleSeconds: EACH_PAIR_SECONDS } : undefined,
    hostBytes: bytesOf(params),
    deviceBytes: 2 * bytesOf(params),
    inPlaceBytes: 0,
  }),
  prepare,
};
