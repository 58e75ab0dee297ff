import { expect, test } from "vitest";
import { fuseAttention } from "../../src/engines/torch/fuse-attention.ts";
import { type Graph, tensorsOf } from "../../src/graph/tensor.ts";
import { crossEntropy } from "../../src/graph/training.ts";
import { bertBase } from "../../src/workloads/models/bert-base.ts";
import { clipVitB32 } from "../../src/workloads/models/clip-vit-b32.ts";
import { fullStep } from "../../src/workloads/models/training.ts";
import { graphOf } from "../../src/workloads/models/workload.ts";

const PARAMS = { batch: 2, tokens: 8, size: 64, dtype: "f32" };

function counts(graph: Graph): number[] {
  const ops: string[] = tensorsOf(fuseAttention(graph)).map(({ op }) => op);
  return ["attention", "attentionGradient", "softmax"].map((name) => ops.filter((op) => op === name).length);
}

test("every layer of BERT and CLIP is fused, and so is its gradient", () => {
  expect(counts(graphOf(clipVitB32, PARAMS))).toEqual([12, 0, 0]);
  expect(counts(graphOf(bertBase, PARAMS))).toEqual([12, 0, 0]);
  const loss = crossEntropy(graphOf(bertBase, { ...PARAMS, mode: "train" }).pooled!);
  expect(counts(fullStep(loss).graph)).toEqual([12, 12, 0]);
});
