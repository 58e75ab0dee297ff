// Gives the torch engine's refusals the cause and the fix that `doctor` gives.
import type { Gpu } from "../../core/reading.ts";
import { joined } from "../../core/strings.ts";
import { type PythonFacts, probePython } from "../../doctor/probe.ts";
import { firstCause, lackingKernels } from "../../doctor/pytorch.ts";
import { findPython } from "../../engines/torch/find-python.ts";
import type { Prober } from "./probe.ts";

export function explainingTorch(probe: Prober, gpus: readonly Gpu[], env: NodeJS.ProcessEnv): Prober {
  let asked: Promise<PythonFacts> | undefined;
  return async (engine, device) => {
    const gpu = engine.name === "torch" ? gpus.find(({ id }) => id === device.id) : undefined;
    const python = gpu && findPython(env);
    if (!gpu || !python) return probe(engine, device);
    asked ??= probePython(python, "torch", env);
    const [availability, facts] = await Promise.all([probe(engine, device), asked]);
    // PyTorch starts a card that it has no kernels for, and fails only at the first of them.
    const cause = availability.usable ? lackingKernels(facts, [gpu]) : firstCause(facts, gpus, env);
    return cause ? { usable: false, reason: joined([cause.message, cause.advice], " ") } : availability;
  };
}
