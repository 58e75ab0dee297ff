import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { CIFAR, MNIST } from "../../../src/workloads/data/labelled.ts";
import { box } from "../../support/box.ts";
import { scratch } from "../../support/cli.ts";
import { MODEL_TARGETS } from "../../support/targets.ts";

function idx(magic: number, axes: number[], fill = 1): Buffer {
  const header = Buffer.from(Uint32Array.of(magic, ...axes).buffer).swap32();
  return Buffer.concat([
    header,
    Buffer.alloc(
      axes.reduce((a, b) => a * b),
      fill,
    ),
  ]);
}

const IMAGES = "train-images-idx3-ubyte";
const LABELS = "train-labels-idx1-ubyte";
const SET = {
  [IMAGES]: idx(2051, [3, 28, 28]),
  [LABELS]: idx(2049, [3]),
  "t10k-images-idx3-ubyte": idx(2051, [2, 28, 28]),
  "t10k-labels-idx1-ubyte": idx(2049, [2]),
};

function folderOf(files: Record<string, Buffer | undefined>, rename = (name: string) => name, pack = false): string {
  const folder = scratch();
  for (const [name, bytes] of Object.entries(files)) {
    const path = join(folder, rename(name));
    mkdirSync(dirname(path), { recursive: true });
    if (bytes) writeFileSync(path, pack ? gzipSync(bytes) : bytes);
  }
  return folder;
}

test.for([
  ["plain", (name: string) => name, false],
  ["gzipped", (name: string) => `${name}.gz`, true],
  ["unpacked but still named .gz", (name: string) => `${name}.gz`, false],
  ["with dots", (name: string) => name.replace("-idx", ".idx"), false],
  ["as torchvision nests them", (name: string) => `MNIST/raw/${name}`, false],
  ["each in a folder of its name", (name: string) => `${name}/${name}`, false],
] as const)("IDX files are read: %s", async ([, rename, pack]) => {
  const { train, test: held } = await MNIST.read(folderOf(SET, rename, pack));
  expect([train.pixels.length, [...train.labels], held.labels.length]).toEqual([3 * 784, [1, 1, 1], 2]);
});

test.for([
  [{ [IMAGES]: idx(2049, [3, 28, 28]) }, /images-idx3-ubyte.*magic number is 2049/],
  [{ [IMAGES]: SET[IMAGES].subarray(0, 900) }, /holds 900 bytes.*promises 2368/],
  [{ [IMAGES]: gzipSync(SET[IMAGES]).subarray(0, 30) }, /gzip data is cut short/],
  [{ [IMAGES]: idx(2051, [3, 32, 32]) }, /32×32, not 28×28/],
  [{ [LABELS]: idx(2049, [4]) }, /3 images, but .* 4 labels/],
  [{ [LABELS]: idx(2049, [3], 26) }, /the label 26/],
  [{ [LABELS]: undefined }, /has no train-labels-idx1-ubyte/],
] as const)("a broken set is refused (%#)", async ([changes, message]) => {
  await expect(MNIST.read(folderOf({ ...SET, ...changes }))).rejects.toThrow(message);
});

test("a folder with two sets is refused", async () => {
  const both = ["MNIST", "FashionMNIST"].flatMap((set) =>
    Object.entries(SET).map(([name, bytes]) => [`${set}/raw/${name}`, bytes]),
  );
  await expect(MNIST.read(folderOf(Object.fromEntries(both)))).rejects.toThrow(/in both .*Give --data one of them/);
});

test("CIFAR-10's batches are joined, and one of the wrong length is refused", async () => {
  const record = (label: number) => Buffer.alloc(3073, 200).fill(label, 0, 1);
  const files = {
    "data_batch_1.bin": Buffer.concat([record(3), record(4)]),
    "data_batch_2.bin": record(9),
    "test_batch.bin": record(0),
  };
  const { train } = await CIFAR.read(folderOf(files, (name) => `cifar-10-batches-bin/${name}`));
  expect([[...train.labels], [...new Set(train.pixels)], train.pixels.length]).toEqual([[3, 4, 9], [200], 3 * 3072]);
  await expect(CIFAR.read(folderOf({ ...files, "test_batch.bin": Buffer.alloc(3074) }))).rejects.toThrow(
    /test_batch.bin.*3074 bytes/,
  );
});

test("bad data is refused before anything is queued", async () => {
  const { cli, json } = box();
  const { status, stderr } = await cli(
    "run",
    "train-mnist",
    "--data",
    folderOf({ ...SET, [IMAGES]: idx(7, [3, 28, 28]) }),
  );
  expect([status, stderr.trim().split("\n").length]).toEqual([2, 1]);
  expect((await json("history")).results).toEqual([]);
});

// A software adapter is slow at this, so it is left to model-matrix.test.ts.
test.for(MODEL_TARGETS.filter(({ kind }) => kind === "cpu"))(
  "train-mnist learns generated data on $engine",
  async (target, context) => {
    const where = ["--engine", target.engine, "--device", target.device, "--threads", "1"];
    const [result] = (await box(target.env(context)).json("run", "train-mnist", "--quick", ...where)).results;
    // ort-cpu is what the others are held against.
    const correctness = target.engine === "ort-cpu" ? null : { passed: true };
    expect(result).toMatchObject({ status: "ok", reason: null, correctness, training: { data: "synthetic" } });
    expect(result.training.lastLoss).toBeLessThan(result.training.firstLoss / 2);
    expect(result.training.accuracy).toBeGreaterThan(0.7);
    expect(result.itemsPerSecond).toBeGreaterThan(0);
  },
);
