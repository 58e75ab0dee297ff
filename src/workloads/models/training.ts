import type { Comparison } from "../../core/step.ts";
import type { Backend } from "../../graph/backend.ts";
import { uploadAll } from "../../graph/backend.ts";
import type { Tensor } from "../../graph/tensor.ts";
import { gradientStep, sgdStep, type TrainingStep } from "../../graph/training.ts";
import { dtypeOf } from "../common-params.ts";
import { compareFirstSteps, Trainer } from "../trainer.ts";
import type { Context, Prepared, Values } from "../workload.ts";
import { seededBatch } from "./batch.ts";
import { toleranceFor } from "./tolerance.ts";

/** Every step has the same batch. This is small enough that no model diverges on it, or soon learns it by heart. */
const LEARNING_RATE = 1e-5;

export function fullStep(loss: Tensor): TrainingStep {
  return sgdStep(loss, LEARNING_RATE);
}

/** The loss and some of the gradients, at the seeded weights. */
export async function firstStepOf(loss: Tensor, items: number, backend: Backend): Promise<Values> {
  const trainer = await Trainer.open(backend, gradientStep(loss));
  return trainer.firstStep(await uploadAll(backend, seededBatch({ loss }, items)));
}

export async function prepareTraining(loss: Tensor, distinct: number, context: Context): Promise<Prepared> {
  const { backend, engine, params } = context;
  // ort-cpu has nothing independent to be held against.
  const reference = engine === "ort-cpu" ? null : await context.reference();
  const batch = await uploadAll(backend, seededBatch({ loss }, distinct));
  const trainer = await Trainer.open(backend, backend.keepsState ? fullStep(loss) : gradientStep(loss));
  const noUpdate =
    "A step is the forward and backward passes only, with no update: this engine would have to copy the weights every step.";

  async function check(): Promise<Comparison[]> {
    if (trainer.started) return [];
    const first = await trainer.firstStep(batch);
    return reference ? compareFirstSteps(first, reference, dtypeOf(params), toleranceFor(context)) : [];
  }

  return {
    step: (repeats) => trainer.step(batch, repeats),
    check,
    series: () => trainer.series(),
    findings: () => ({
      training: { ...trainer.losses(1), accuracy: null, data: "synthetic", updates: Boolean(backend.keepsState) },
      notes: backend.keepsState ? [] : [noUpdate],
    }),
  };
}
