// Convolutions and pooling. ONNX has no gradient ops, so each is built from the forward ops that are quickest for it.
import { fromValues } from "../../graph/host-tensor.ts";
import { imageShape } from "../../graph/network.ts";
import type { Convolution, Window } from "../../graph/network-operation.ts";
import type { Shape, Tensor, TensorOf } from "../../graph/tensor.ts";
import { ELEMENT_TYPE, type ModelBuilder } from "./builder.ts";

type Attributes = Record<string, number | number[]>;

const range = (length: number): number[] => Array.from({ length }, (_, at) => at);
const operand = (tensor: Tensor, at: number): Tensor => tensor.inputs[at] as Tensor;

export function windowAttributes({ size, stride, padding }: Window): Attributes {
  return { kernel_shape: [size, size], strides: [stride, stride], pads: [padding, padding, padding, padding] };
}

export function lowerConv(model: ModelBuilder, how: Convolution, inputs: string[]): string {
  return model.node("Conv", inputs, { ...windowAttributes(how), group: how.groups });
}

/** The rows and columns at the far edges that no window reached. */
function unreached({ size, stride, padding }: Window, { shape }: Tensor): number[] {
  return shape.slice(2).map((side) => (side + 2 * padding - size) % stride);
}

export function lowerConvTranspose(model: ModelBuilder, tensor: TensorOf<"convTranspose">, inputs: string[]): string {
  const { size, stride, padding, groups } = tensor;
  const [x = "", weight = "", ...bias] = inputs;
  const [from, to] = imageShape(operand(tensor, 1));
  const [batch, , height, width] = imageShape(tensor);
  // Without a stride it is a convolution with the kernel turned round. That is faster, unless the kernel is so large
  // beside the images that turning it takes longer.
  const worthTurning = groups === 1 ? size === 1 || batch * height * width > 2 * from : groups === from && to === 1;
  if (stride === 1 && padding < size && worthTurning) {
    const swapped = groups === 1 ? model.transpose(weight, [1, 0, 2, 3]) : weight;
    const turned = size === 1 ? swapped : model.slice(swapped, [2, 3], [-1, -1], [-size - 1, -size - 1], -1);
    return lowerConv(model, { size, stride, padding: size - 1 - padding, groups }, [x, turned, ...bias]);
  }
  const output_padding = unreached(tensor, tensor);
  return model.node("ConvTranspose", inputs, { ...windowAttributes(tensor), group: groups, output_padding });
}

function padded(model: ModelBuilder, x: string, padding: number): string {
  return padding === 0 ? x : model.node("Pad", [x, model.integers([0, 0, padding, padding, 0, 0, padding, padding])]);
}

/** Each plane of dy once for each column of the kernel, with its pixels moved to the columns of x that they met there. */
function byKernelColumn(model: ModelBuilder, tensor: TensorOf<"convWeightGradient">, dy: string): string {
  const { size, stride, padding } = tensor;
  const [[, , height, width], [, , , inputWidth]] = [imageShape(operand(tensor, 0)), imageShape(operand(tensor, 1))];
  // A product with ones and zeros is quicker than slices, which use one thread.
  const ones = new Float32Array(size * width * inputWidth);
  for (const column of range(size)) {
    for (const from of range(width)) {
      const to = from * stride + column - padding;
      if (to >= 0 && to < inputWidth) ones[(column * width + from) * inputWidth + to] = 1;
    }
  }
  const movers = model.constant(fromValues(ones, [size, width, inputWidth], tensor.dtype));
  return model.node("MatMul", [model.reshape(dy, [-1, 1, height, width]), movers]);
}

/** One small product for each group of each image: dy for each column of the kernel, by x for each row. */
function groupedWeightGradient(model: ModelBuilder, tensor: TensorOf<"convWeightGradient">, inputs: string[]): string {
  const { size, stride, padding, groups } = tensor;
  const [dy = "", x = ""] = inputs;
  const [batch, outputs, height] = imageShape(operand(tensor, 0));
  const [, , , inputWidth] = imageShape(operand(tensor, 1));
  const byGroup = (name: string): string => model.reshape(name, [batch, groups, -1, height * inputWidth]);
  const data = new Int32Array(size * height).map((_, at) => Math.floor(at / height) + (at % height) * stride);
  const tall = model.node("Pad", [x, model.integers([0, 0, padding, 0, 0, 0, padding, 0])]);
  const rows = model.node("Gather", [tall, model.constant({ dtype: "i32", shape: [data.length], data })], { axis: 2 });
  const products = model.node("MatMul", [
    byGroup(byKernelColumn(model, tensor, dy)),
    model.transpose(byGroup(rows), [0, 1, 3, 2]),
  ]);
  const sums = model.reshape(model.reduce("ReduceSum", products, [0]), [outputs, size, -1, size]);
  return model.transpose(sums, [0, 2, 3, 1]);
}

/** One large product for each row of the kernel, with the pixels under that row gathered into a matrix. */
export function lowerWeightGradient(
  model: ModelBuilder,
  tensor: TensorOf<"convWeightGradient">,
  inputs: string[],
): string {
  const { size, stride, padding, groups } = tensor;
  if (groups > 1) return groupedWeightGradient(model, tensor, inputs);
  const [batch, outputs, height, width] = imageShape(operand(tensor, 0));
  const [, channels, , inputWidth] = imageShape(operand(tensor, 1));
  const byChannel = (name: string, count: number): string =>
    model.reshape(model.transpose(name, [1, 0, 2, 3]), [count, -1]);
  const [dy, x] = [byChannel(inputs[0] as string, outputs), padded(model, inputs[1] as string, padding)];
  if (size === 1 && stride === 1)
    return model.reshape(model.node("Gemm", [dy, byChannel(x, channels)], { transB: 1 }), tensor.shape);
  const pixels = model.reshape(model.transpose(x, [0, 2, 3, 1]), [batch, -1, channels]);
  const rows = range(size).map((row) => {
    const data = new Int32Array(height * width * size).map((_, at) => {
      const window = Math.floor(at / size);
      const [top, left] = [Math.floor(window / width) * stride, (window % width) * stride];
      return (top + row) * (inputWidth + 2 * padding) + left + (at % size);
    });
    const under = model.node("Gather", [pixels, model.constant({ dtype: "i32", shape: [data.length], data })], {
      axis: 1,
    });
    return model.node("MatMul", [dy, model.reshape(under, [-1, size * channels])]);
  });
  return model.transpose(model.reshape(model.concat(rows, 1), [outputs, size, size, channels]), [0, 3, 1, 2]);
}

/** For a provider whose MaxPool does not say where the maxima are: each window is compared with its maximum. */
export function poolGradientByMask(model: ModelBuilder, tensor: TensorOf<"maxPoolGradient">, inputs: string[]): string {
  const places = tensor.size ** 2;
  const planes = (at: number): string =>
    model.reshape(inputs[at] as string, [-1, 1, ...operand(tensor, at).shape.slice(2)]);
  const ones = range(places * places).map((at) => Number(at % (places + 1) === 0));
  const picker = model.constant(fromValues(ones, [places, 1, tensor.size, tensor.size], tensor.dtype));
  const windows = model.node("Conv", [planes(1), picker], windowAttributes(tensor));
  const mask = model.node("Cast", [model.node("Equal", [windows, planes(2)])], { to: ELEMENT_TYPE[tensor.dtype] });
  const shares = model.node("Mul", [mask, model.node("Div", [planes(0), model.reduce("ReduceSum", mask, [1], true)])]);
  const attributes = { ...windowAttributes(tensor), output_padding: unreached(tensor, tensor) };
  return model.reshape(model.node("ConvTranspose", [shares, picker], attributes), tensor.shape);
}

export function poolGradientByIndex(
  model: ModelBuilder,
  tensor: TensorOf<"maxPoolGradient">,
  inputs: string[],
): string {
  const [dy = "", x = ""] = inputs;
  const flat: Shape = [-1];
  const [, places = ""] = model.special("MaxPool", [x], { outputs: 2 }, windowAttributes(tensor));
  // Made from x, because a constant of this size would be folded into the model.
  const zeros = model.reshape(model.node("Sub", [x, x]), flat);
  const operands = [zeros, model.reshape(places, flat), model.reshape(dy, flat)];
  return model.reshape(model.node("ScatterElements", operands, { reduction: "add" }), tensor.shape);
}
