// Trains a small convolutional net from its seeded weights, and then tests it on images that it has not seen.
import type { Params } from "../../core/job.ts";
import { numberParam, type Param } from "../../core/params.ts";
import type { Comparison, Step } from "../../core/step.ts";
import { uploadAll } from "../../graph/backend.ts";
import { peakBytes, productFlops } from "../../graph/cost.ts";
import { everyIndex } from "../../graph/host-tensor.ts";
import { flatten, Layers } from "../../graph/layers.ts";
import { maxPool, relu } from "../../graph/network.ts";
import { input } from "../../graph/ops.ts";
import type { Tensor } from "../../graph/tensor.ts";
import {
  crossEntropy,
  gradientStep,
  sgdStep,
  type TrainingStep,
  weightName,
  withTrainedWeights,
} from "../../graph/training.ts";
import { parameterCount, weightsOf } from "../../graph/weights.ts";
import { dtypeOf, dtypeParam, length } from "../common-params.ts";
import { batchOf, shuffler } from "../data/batches.ts";
import { CIFAR, CLASSES, type Dataset, generated, type Layout, MNIST, MOST_UNPACKED_BYTES } from "../data/labelled.ts";
import { compareFirstSteps, Trainer } from "../trainer.ts";
import type { Context, Prepared, Workload } from "../workload.ts";
import { toleranceFor } from "./tolerance.ts";

/** One batch's loss is noisy, so the last is a mean over a share of the run. */
const LAST_SHARE = 0.05;
const QUICK_TEST_IMAGES = 256;

interface Task {
  name: string;
  layout: Layout;
  /** Of each 3×3 convolution, which a ReLU and a pooling follow. */
  channels: readonly number[];
  steps: number;
}

interface Loaded {
  test: Dataset["test"];
  nextBatch(): ReturnType<typeof batchOf>;
}

function scoresOf({ layout, channels }: Task, params: Params): Tensor {
  const layers = new Layers(dtypeOf(params), true);
  let x = input("images", [numberParam(params, "batch"), ...layout.shape], layers.dtype);
  // Pooling before the ReLU gives the same values for a quarter of the work.
  for (const count of channels) x = relu(maxPool(layers.conv(x, count, 3), 2));
  return layers.linear(relu(layers.linear(flatten(x), 128)), CLASSES, { gain: 0.5 });
}

const stepOf = (scores: Tensor, params: Params): TrainingStep =>
  sgdStep(crossEntropy(scores), numberParam(params, "lr"));

async function load({ layout }: Task, { params, options }: Pick<Context, "params" | "options">): Promise<Loaded> {
  const dataset: Dataset = options.data === null ? generated(layout) : await layout.read(options.data);
  const next = shuffler(dataset.train.labels.length, numberParam(params, "batch"));
  return { test: dataset.test, nextBatch: () => batchOf(dataset.train, layout, next(), dtypeOf(params)) };
}

async function prepare(task: Task, context: Context): Promise<Prepared> {
  const { backend, params, options, engine } = context;
  const batch = numberParam(params, "batch");
  // ort-cpu has nothing independent to be held against.
  const reference = engine === "ort-cpu" ? null : await context.reference();
  const { test, nextBatch } = await load(task, context);
  const scores = scoresOf(task, params);
  const trainer = await Trainer.open(backend, stepOf(scores, params));
  const classifier = await backend.compile(withTrainedWeights({ scores }));
  const tested = options.quick ? Math.min(QUICK_TEST_IMAGES, test.labels.length) : test.labels.length;
  let [steps, accuracy]: [number, number | null] = [1, null];

  /** Making the batch and sending it are a part of the step, as in any training loop. */
  const step: Step = async (repeats) => {
    const start = performance.now();
    for (let repeat = 0; repeat < repeats; repeat++, steps++) {
      const held = await uploadAll(backend, nextBatch());
      await trainer.step(held, 1);
      for (const tensor of Object.values(held)) tensor.free();
    }
    return { seconds: (performance.now() - start) / 1000 };
  };

  async function evaluate(): Promise<number> {
    const weights = Object.fromEntries(
      weightsOf({ scores }).map((each) => [weightName(each), trainer.state[weightName(each)]]),
    );
    const read = { scores: everyIndex(batch * CLASSES) };
    let right = 0;
    for (let first = 0; first < tested; first += batch) {
      const indices = Array.from({ length: batch }, (_, item) => (first + item) % tested);
      const images = await backend.upload(batchOf(test, task.layout, indices, dtypeOf(params)).images);
      const { values } = await classifier.run({
        inputs: { ...(weights as Trainer["state"]), images },
        repeats: 1,
        read,
      });
      images.free();
      for (let item = 0; item < Math.min(batch, tested - first); item++) {
        const row = (values.scores as Float64Array).subarray(item * CLASSES, (item + 1) * CLASSES);
        if (row.indexOf(Math.max(...row)) === test.labels[first + item]) right++;
      }
    }
    return right / tested;
  }

  async function check(): Promise<Comparison[]> {
    if (trainer.started) {
      accuracy = await evaluate();
      return [];
    }
    const first = await trainer.firstStep(await uploadAll(backend, nextBatch()));
    return reference ? compareFirstSteps(first, reference, dtypeOf(params), toleranceFor(context)) : [];
  }

  return {
    step,
    check,
    series: () => trainer.series(),
    findings: () => ({
      training: {
        ...trainer.losses(Math.ceil(steps * LAST_SHARE)),
        accuracy,
        data: options.data === null ? "synthetic" : task.layout.name,
        updates: true,
      },
      report: [
        { label: "Images", value: `${steps * batch} trained on, in ${steps} steps; ${tested} held out and tested` },
      ],
      notes: backend.keepsState ? [] : ["This engine copies the weights to the host and back in every step."],
    }),
  };
}

function trainingWorkload(task: Task, summary: string): Workload {
  const params: Param[] = [
    length("batch", "images in a step", ({ quick }) => (quick ? 32 : 64)),
    {
      name: "steps",
      help: "batches to train on",
      type: "integer",
      min: 2,
      max: 10_000_000,
      default: ({ quick }) => (quick ? 40 : task.steps),
    },
    {
      name: "lr",
      help: "the learning rate of SGD, with a momentum of 0.9",
      type: "number",
      min: 1e-6,
      max: 10,
      default: () => 0.01,
      implied: true,
    },
    dtypeParam(["f32", "tf32", "f16", "bf16"]),
  ];
  return {
    name: task.name,
    summary,
    params,
    data: { help: task.layout.help, validate: async (path) => void (await task.layout.read(path)) },
    outline(values) {
      const scores = scoresOf(task, values);
      const { graph } = stepOf(scores, values);
      const itemsPerStep = numberParam(values, "batch");
      return {
        work: {
          flopsPerStep: productFlops(graph),
          itemsPerStep,
          itemName: "images",
          parameterCount: parameterCount({ scores }),
          headline: "items",
        },
        demand: { graphs: [graph] },
        hostBytes: 2 * MOST_UNPACKED_BYTES,
        deviceBytes: peakBytes(graph),
        inPlaceBytes: 0,
        // The first step is the one that is checked, and is not timed.
        schedule: { warmup: 0, samples: numberParam(values, "steps") - 1, unbatched: true },
      };
    },
    prepare: (context) => prepare(task, context),
    async reference({ backend, options, params: asked }) {
      const values = { ...asked, dtype: "f32" };
      const { nextBatch } = await load(task, { params: values, options });
      const trainer = await Trainer.open(backend, gradientStep(crossEntropy(scoresOf(task, values))));
      return trainer.firstStep(await uploadAll(backend, nextBatch()));
    },
  };
}

export const trainMnist: Workload = trainingWorkload(
  { name: "train-mnist", layout: MNIST, channels: [16, 32], steps: 2000 },
  "train and test a small convolutional net on 28×28 grey images",
);

export const trainCifar: Workload = trainingWorkload(
  { name: "train-cifar", layout: CIFAR, channels: [32, 64, 64], steps: 2000 },
  "train and test a small convolutional net on 32×32 colour images",
);
