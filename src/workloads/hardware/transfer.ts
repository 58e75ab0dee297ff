import type { Workload } from "../workload.ts";
import { bytesOf, mibParam, prepareOneCopy } from "./copying.ts";

const PAGEABLE = "Pageable memory is copied through the engine's own buffers, so this is less than the link can carry.";

export const transfer: Workload = {
  name: "transfer",
  summary: "copies between the host and a GPU; bound by PCIe",
  params: [
    mibParam("MiB in each copy", ({ quick, device }) => (quick ? 1 : device.kind === "gpu" ? 256 : 64)),
    {
      name: "direction",
      help: "which way the data goes",
      type: "choice",
      choices: ["to-device", "to-host"],
      default: () => "to-device",
    },
    {
      name: "memory",
      help: "the host's side; pinned is locked in place, and pageable is an ordinary array",
      type: "choice",
      choices: ["pinned", "pageable"],
      default: ({ engine, device }) =>
        engine === "cuda" || (engine === "torch" && !device.memoryShared) ? "pinned" : "pageable",
    },
  ],
  outline(params) {
    const bytes = bytesOf(params);
    return {
      work: { bytesPerStep: bytes, headline: "bytes" },
      demand: { graphs: [], ability: params.memory === "pinned" ? "pinned-transfer" : "pageable-transfer" },
      hostBytes: 2 * bytes,
      deviceBytes: bytes,
      inPlaceBytes: 0,
    };
  },
  async prepare(context) {
    const host = context.params.memory === "pinned" ? "pinned" : "pageable";
    const prepared = await (context.params.direction === "to-host"
      ? prepareOneCopy(context, "device", host)
      : prepareOneCopy(context, host, "device"));
    return { ...prepared, findings: () => ({ notes: host === "pageable" ? [PAGEABLE] : [] }) };
  },
};
