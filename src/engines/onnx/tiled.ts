// A long chain of elementwise ops on the CPU. ONNX Runtime would take each op through all the data, and so through
// main memory. Here each thread takes a tile that fits its cache through all the ops.
import type { Tensor as Value } from "onnxruntime-node";
import { zeros } from "../../graph/host-tensor.ts";
import { replacing } from "../../graph/rewrite.ts";
import {
  BINARY_OPS,
  elementCount,
  type Graph,
  inputsOf,
  type Tensor,
  tensorsOf,
  UNARY_OPS,
} from "../../graph/tensor.ts";
import type { Launch } from "./launch.ts";
import { indicesName, inputName, lowerWhole, outputName, WHOLE_OUTPUT } from "./lower.ts";
import type { Ort } from "./runtime.ts";

/** Half a dozen f32 tiles fit 1 MiB, and an op's work is several times the cost of starting it. */
const TILE_ELEMENTS = 2 ** 15;
/** Fewer would not pay for handing a tile to a thread. */
const LEAST_OPS = 50;
const ELEMENTWISE: readonly string[] = [...UNARY_OPS, ...BINARY_OPS];

export function suitsTiles(graph: Graph): boolean {
  const [output, second] = Object.values(graph);
  if (!output || second || elementCount(output.shape) < 2 * TILE_ELEMENTS) return false;
  const tensors = tensorsOf(graph).filter(({ op, shape }) => op !== "constant" || shape.length > 0);
  const fits = ({ op, shape }: Tensor): boolean =>
    (op === "input" || ELEMENTWISE.includes(op)) && String(shape) === String(output.shape);
  return tensors.length >= LEAST_OPS && tensors.every(fits);
}

export async function inTiles(ort: Ort, graph: Graph, threads: number): Promise<{ launch: Launch; release(): void }> {
  const [name, output] = Object.entries(graph)[0] as [string, Tensor];
  const count = elementCount(output.shape);
  const tiles = Math.ceil(count / TILE_ELEMENTS);
  const length = Math.ceil(count / tiles);
  const { tile } = replacing({ tile: output }, (each) =>
    each.op === "constant" ? each : { ...each, shape: [length] },
  );
  const model = lowerWhole(tile as Tensor, { name: "cpu", cpuThreads: 1 });
  const session = new (await import("./in-place.ts")).InPlaceSession(model, 1);
  const [inputs, whole] = [inputsOf(graph).map((each) => inputName(each.name)), zeros([count], output.dtype).data];

  async function launch(feeds: Record<string, Value>): ReturnType<Launch> {
    let next = 0;
    async function work(): Promise<void> {
      while (next < tiles) {
        // The last overlaps the one before it by a few elements, so that all have one length.
        const start = Math.min(count - length, length * next++);
        const part = (data: unknown): Value => new ort.Tensor((data as Float32Array).subarray(start, start + length));
        const given = Object.fromEntries(inputs.map((each) => [each, part(feeds[each]?.data)]));
        await session.runAside(given, { [WHOLE_OUTPUT]: part(whole) });
      }
    }
    await Promise.all(Array.from({ length: Math.min(threads, tiles) }, work));
    const indices = feeds[indicesName(name)]?.data as Int32Array;
    return { [outputName(name)]: new ort.Tensor(Float64Array.from(indices, (at) => whole[at] as number)) };
  }
  return { launch, release: () => session.release() };
}
