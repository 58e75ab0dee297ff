import type { Params } from "../../core/job.ts";
import { numberParam } from "../../core/params.ts";
import { packPicture } from "../../core/picture.ts";
import type { Picture } from "../../core/workload-figures.ts";
import { everyIndex, zeros } from "../../graph/host-tensor.ts";
import { add, binary, input, mul, sub } from "../../graph/ops.ts";
import type { Graph, Tensor } from "../../graph/tensor.ts";
import { dtypeOf, dtypeParam, length } from "../common-params.ts";
import type { Context, Workload } from "../workload.ts";
import { type KernelCase, kernelWorkload, type LoadedGraph } from "./kernel.ts";

const VIEW = { left: -2.1, top: 1.35, span: 2.7 };
const VERIFIED_PIXELS = 4096;
const MOST_PICTURE_SIDE = 1024;

/** A graph has no loop, so the iterations are written out. Every pixel takes them all. */
function graph(params: Params): Graph {
  const size = numberParam(params, "size");
  const [real, imaginary] = [
    input("real", [size, size], dtypeOf(params)),
    input("imaginary", [size, size], dtypeOf(params)),
  ];
  let [x, y] = [real, imaginary];
  let alive: Tensor | undefined;
  let counts: Tensor | undefined;
  for (let round = 0; round < numberParam(params, "iterations"); round++) {
    const [xx, yy] = [mul(x, x), mul(y, y)];
    const inside = binary("less", add(xx, yy), 4);
    alive = alive ? mul(alive, inside) : inside;
    counts = counts ? add(counts, alive) : alive;
    // A point that has left starts over, since what a GPU makes of infinities is not defined.
    [x, y] = [add(mul(sub(xx, yy), alive), real), add(mul(mul(x, y), add(alive, alive)), imaginary)];
  }
  return { counts: counts as Tensor };
}

/**
 * For how many rounds a point stays within 2 of the origin. Near the set's edge the orbit is chaotic, so this also
 * follows how far rounding could have moved it, and gives null once that could change the count.
 */
function escapeTime(real: number, imaginary: number, iterations: number, rounding: number): number | null {
  let [x, y, drift] = [real, imaginary, 0];
  for (let round = 0; round < iterations; round++) {
    const radius = Math.hypot(x, y);
    if (Math.abs(radius - 2) <= drift + 8 * rounding) return null;
    if (radius > 2) return round;
    drift = (2 * radius + drift) * drift + 8 * rounding * (radius * radius + 2);
    [x, y] = [x * x - y * y + real, 2 * x * y + imaginary];
  }
  return iterations;
}

async function pictureOf({ read }: LoadedGraph, size: number, iterations: number): Promise<Picture> {
  const side = Math.min(size, MOST_PICTURE_SIDE);
  const source = (at: number): number => Math.floor(((at + 0.5) * size) / side);
  const { counts } = await read({
    counts: everyIndex(side * side).map((at) => source(Math.floor(at / side)) * size + source(at % side)),
  });
  return packPicture(
    side,
    side,
    Uint8Array.from(counts, (count) => 255 * (count / iterations) ** 0.6),
  );
}

function makeCase({ params, random }: Context): KernelCase {
  const [size, iterations] = [numberParam(params, "size"), numberParam(params, "iterations")];
  const [real, imaginary] = [zeros([size, size], dtypeOf(params)), zeros([size, size], dtypeOf(params))];
  for (let at = 0; at < size * size; at++) {
    real.data[at] = VIEW.left + (VIEW.span * ((at % size) + 0.5)) / size;
    imaginary.data[at] = VIEW.top - (VIEW.span * (Math.floor(at / size) + 0.5)) / size;
  }
  const rounding = params.dtype === "f64" ? 2 ** -52 : 2 ** -23;
  const countAt = (at: number): number | null =>
    escapeTime(real.data[at] as number, imaginary.data[at] as number, iterations, rounding);
  return {
    inputs: { real, imaginary },
    async check({ read }) {
      const certain = random.indices(size * size, VERIFIED_PIXELS).filter((at) => countAt(at) !== null);
      const expected = Array.from(certain, (at) => countAt(at) as number);
      return [{ actual: (await read({ counts: certain })).counts, expected, against: "float64", tolerance: 0 }];
    },
    products: async (loaded) => ({ picture: await pictureOf(loaded, size, iterations) }),
  };
}

export const mandelbrot: Workload = kernelWorkload({
  name: "mandelbrot",
  summary: "the Mandelbrot set, as a long chain of elementwise ops; keeps the picture",
  headline: "items",
  params: [
    length("size", "pixels on each side", ({ quick }) => (quick ? 96 : 512)),
    {
      name: "iterations",
      help: "rounds for each pixel",
      type: "integer",
      min: 1,
      max: 1000,
      default: ({ quick }) => (quick ? 20 : 100),
    },
    dtypeParam(["f32", "f64"]),
  ],
  graph,
  work: (params) => ({ itemsPerStep: numberParam(params, "size") ** 2, itemName: "pixels", bytesPerStep: null }),
  makeCase,
});
