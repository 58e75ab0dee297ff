// Runs a training step on an engine, and follows its loss.
import { median } from "simple-statistics";
import { UserError } from "../core/errors.ts";
import type { Series } from "../core/job.ts";
import type { Comparison } from "../core/step.ts";
import { meanSeries } from "../core/thinning.ts";
import type { Backend, Program } from "../graph/backend.ts";
import type { FloatType } from "../graph/dtype.ts";
import { zeros } from "../graph/host-tensor.ts";
import { Random } from "../graph/random.ts";
import { type DeviceTensor, elementCount, inputsOf } from "../graph/tensor.ts";
import { lossScale, masterType, type TrainingStep, velocityName, weightName } from "../graph/training.ts";
import { weightValues } from "../graph/weights.ts";
import { dot } from "./float64.ts";
import type { Values } from "./workload.ts";

type Held = Record<string, DeviceTensor>;

const LOSS = { loss: Int32Array.of(0) };
const CHECKED_ELEMENTS = 1024;
/** Rounding turns some ReLUs on or off, so single elements of a gradient differ widely even when all is right. */
const GRADIENT_TOLERANCE: Record<FloatType, number> = { f64: 0.05, f32: 0.05, tf32: 0.3, f16: 0.3, bf16: 0.7 };
const AGAINST = "ort-cpu in f32";

/** The loss, and for each weight how much of the expected gradient is in the actual one, which should be 1. */
export function compareFirstSteps(actual: Values, expected: Values, dtype: FloatType, tolerance: number): Comparison[] {
  const { loss = [], ...gradients } = expected;
  const each = Object.entries(gradients)
    .filter(([, wanted]) => wanted.some((value) => value !== 0))
    .map(([name, wanted]) => dot(actual[name] as Float64Array, wanted) / dot(wanted, wanted) / lossScale(dtype));
  // In bf16, rounding alone takes half of the gradient of some of MobileNet's layers.
  const shares = dtype === "bf16" && each.every(Number.isFinite) ? [median(each)] : each;
  return [
    { actual: actual.loss ?? [], expected: loss, against: AGAINST, tolerance },
    { actual: shares, expected: shares.map(() => 1), against: AGAINST, tolerance: GRADIENT_TOLERANCE[dtype] },
  ];
}

export class Trainer {
  /** The weights and their velocities, on the device. */
  readonly state: Held;
  private readonly backend: Backend;
  private readonly training: TrainingStep;
  private readonly program: Program;
  private readonly curve = meanSeries();
  private firstLoss: number | null = null;
  private latest: number[] = [];

  private constructor(backend: Backend, training: TrainingStep, program: Program, state: Held) {
    this.backend = backend;
    this.training = training;
    this.program = program;
    this.state = state;
  }

  static async open(backend: Backend, training: TrainingStep): Promise<Trainer> {
    const state: Held = {};
    for (const weight of training.carry.length > 0 ? training.weights : []) {
      const dtype = masterType(weight.dtype);
      state[weightName(weight)] = await backend.upload(weightValues({ ...weight, dtype }));
      state[velocityName(weight)] = await backend.upload(zeros(weight.shape, dtype));
    }
    return new Trainer(backend, training, await backend.compile(training.graph, { carry: training.carry }), state);
  }

  get started(): boolean {
    return this.firstLoss !== null;
  }

  async step(batch: Held, repeats: number, more = {}): Promise<{ seconds: number; values: Values }> {
    const ran = await this.program.run({ inputs: { ...this.state, ...batch }, repeats, read: { ...LOSS, ...more } });
    const loss = ran.values.loss?.[0] as number;
    if (!Number.isFinite(loss))
      throw new UserError(`The loss became ${loss}. Use --set dtype=f32, or a lower lr if the workload has one.`);
    this.firstLoss ??= loss;
    this.latest = [...this.latest.slice(-99), loss];
    this.curve.add(loss);
    return ran;
  }

  /** Gives the loss and samples of the gradients. Those of biases are left out, since many are 0 but for rounding. */
  async firstStep(batch: Held): Promise<Values> {
    const { graph, weights, carry } = this.training;
    const read: Record<string, Int32Array> = {};
    for (const weight of weights.filter(({ shape }) => shape.length > 1))
      read[velocityName(weight)] = new Random(weight.seed).indices(elementCount(weight.shape), CHECKED_ELEMENTS);
    if (carry.length === 0) return (await this.step(batch, 1, read)).values;
    const { values } = await this.step(batch, 1);
    const velocities = inputsOf(graph).filter(({ name }) => name in read);
    const reader = await this.backend.compile(Object.fromEntries(velocities.map((each) => [each.name, each])));
    const inputs = Object.fromEntries(velocities.map(({ name }) => [name, this.state[name] as DeviceTensor]));
    const gradients = await reader.run({ inputs, repeats: 1, read });
    await reader.free();
    return { ...values, ...gradients.values };
  }

  series(): Series[] {
    return [{ name: "loss", unit: "", values: this.curve.values }];
  }

  /** The last is a mean over that many steps, up to 100. */
  losses(steps: number): { firstLoss: number; lastLoss: number } {
    const last = this.latest.slice(-steps);
    return { firstLoss: this.firstLoss as number, lastLoss: last.reduce((sum, each) => sum + each) / last.length };
  }
}
