import type { Device } from "../../core/job.ts";
import { ABILITIES, type Ability } from "../../graph/backend.ts";
import type { DType } from "../../graph/dtype.ts";
import { lacksDtype } from "../dtype-support.ts";
import type { Engine } from "../engine.ts";

/** PyTorch accepts tf32 anywhere and bf16 on older cards, but then computes them in f32. */
function formats({ kind, vendor, computeCapability }: Device): DType[] {
  if (kind === "cpu") return ["f32", "f64", "f16", "bf16", "fp8"];
  if (vendor === "apple") return ["f32", "f16", "bf16"];
  if (vendor !== "nvidia") return ["f32", "f64", "f16", "bf16"];
  const capability = Number(computeCapability ?? 8);
  if (capability < 8) return ["f32", "f64", "f16"];
  return ["f32", "f64", "tf32", "f16", "bf16", ...(capability >= 8.9 ? (["fp8"] as const) : [])];
}

function lacking({ kind, vendor }: Device): Ability[] {
  if (kind === "cpu") return ["pageable-transfer", "pinned-transfer", "peer-copy"];
  return vendor === "apple" ? ["pinned-transfer", "peer-copy", "all-reduce"] : [];
}

export const torch: Engine = {
  name: "torch",
  suits: ({ kind, vendor }) => kind === "cpu" || (kind === "gpu" && vendor !== "intel"),
  suitsWhat: "the CPU, or an NVIDIA, AMD or Apple GPU",
  declines(demand, device) {
    const { ability } = demand;
    if (ability && lacking(device).includes(ability)) return `torch cannot ${ABILITIES[ability]}.`;
    return lacksDtype("torch", formats(device), demand);
  },
  abilities: [
    "device-copy",
    "pageable-transfer",
    "pinned-transfer",
    "peer-copy",
    "watched-memory",
    "all-reduce",
    "language-model",
  ],
  load: () => import("./backend.ts"),
};
