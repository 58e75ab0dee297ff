import type { Param } from "../../core/params.ts";

const LENGTHS = {
  prompt: { help: "tokens in each prompt, or in each sequence that is trained on", quick: 16 },
  generate: { help: "decode steps after the first token", quick: 4 },
};

export function lengthParam(name: keyof typeof LENGTHS, usual: { gpu: number; cpu: number }): Param {
  return {
    name,
    help: LENGTHS[name].help,
    type: "integer",
    min: 1,
    max: 2 ** 24,
    scales: true,
    default({ device, quick }, { mode }) {
      if (name === "generate" && mode === "train") return undefined;
      return quick ? LENGTHS[name].quick : usual[device.kind === "gpu" ? "gpu" : "cpu"];
    },
  };
}
