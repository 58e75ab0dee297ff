import type { Params } from "../../core/job.ts";
import { numberParam } from "../../core/params.ts";
import { TOLERANCE } from "../../graph/dtype.ts";
import { add, cast, constant, input, mul, transpose } from "../../graph/ops.ts";
import type { Tensor } from "../../graph/tensor.ts";
import { dtypeOf, dtypeParam, length } from "../common-params.ts";
import { validateFiles } from "../data/files.ts";
import { IMAGES, readImages } from "../data/images.ts";
import type { Workload } from "../workload.ts";
import { kernelWorkload } from "./kernel.ts";

/** ImageNet's, for red, green and blue from 0 to 1. */
const MEAN = [0.485, 0.456, 0.406];
const DEVIATION = [0.229, 0.224, 0.225];

function shapeOf(params: Params): [batch: number, height: number, width: number, channels: number] {
  const size = numberParam(params, "size");
  return [numberParam(params, "batch"), size, size, MEAN.length];
}

export const imageNormalize: Workload = kernelWorkload({
  name: "image-normalize",
  summary: "a batch of RGB images to planar tensors with ImageNet's mean and deviation",
  headline: "items",
  params: [
    length("batch", "images in each step", ({ quick }) => (quick ? 4 : 32)),
    length("size", "pixels on each side", ({ quick }) => (quick ? 64 : 224)),
    dtypeParam(["f32", "f64", "f16"]),
  ],
  data: {
    help: IMAGES.help,
    validate: (path, params, onProgress) => validateFiles(IMAGES, path, numberParam(params, "batch"), onProgress),
  },
  graph(params) {
    const dtype = dtypeOf(params);
    const perChannel = (values: number[]): Tensor => constant(values, [MEAN.length, 1, 1], dtype);
    // WebGPU has no 8-bit tensors, so the pixels are held as i32 on every engine.
    const planes = cast(transpose(input("pixels", shapeOf(params), "i32"), [0, 3, 1, 2]), dtype);
    const scale = perChannel(DEVIATION.map((deviation) => 1 / (255 * deviation)));
    return { images: add(mul(planes, scale), perChannel(MEAN.map((mean, at) => -mean / (DEVIATION[at] as number)))) };
  },
  work: (params) => ({ itemsPerStep: numberParam(params, "batch"), itemName: "images" }),
  async makeCase({ params, options, random, onProgress }) {
    const [batch, size] = shapeOf(params);
    const { pixels, words } =
      options.data === null
        ? { pixels: random.uniform(shapeOf(params), "i32", 0, 256), words: "random pixels" }
        : await readImages(options.data, batch, size, onProgress);
    const area = size * size;
    const normalized = (index: number): number => {
      const [image, channel] = [Math.floor(index / area / 3), Math.floor(index / area) % 3];
      const level = pixels.data[(image * area + (index % area)) * 3 + channel] as number;
      return (level / 255 - (MEAN[channel] as number)) / (DEVIATION[channel] as number);
    };
    const limits = { tolerance: TOLERANCE[dtypeOf(params)], scale: 1 };
    return {
      inputs: { pixels },
      check: async ({ compare }) => [await compare("images", normalized, limits)],
      findings: () => ({
        report: [
          { label: "Input", value: words },
          { label: "Output", value: `shape [${batch}, 3, ${size}, ${size}]` },
        ],
      }),
    };
  },
});
