import { UserError } from "../core/errors.ts";
import { suggest } from "../core/strings.ts";
import { allReduce } from "./hardware/all-reduce.ts";
import { bandwidth } from "./hardware/bandwidth.ts";
import { burn } from "./hardware/burn.ts";
import { leak } from "./hardware/leak.ts";
import { memtest } from "./hardware/memtest.ts";
import { peerCopy } from "./hardware/peer-copy.ts";
import { transfer } from "./hardware/transfer.ts";
import { add } from "./kernels/add.ts";
import { audioSpectrogram } from "./kernels/audio-spectrogram.ts";
import { imageNormalize } from "./kernels/image-normalize.ts";
import { bincount, gather, scatter } from "./kernels/indexing.ts";
import { inverse } from "./kernels/inverse.ts";
import { mandelbrot } from "./kernels/mandelbrot.ts";
import { matmul } from "./kernels/matmul.ts";
import { multiply } from "./kernels/multiply.ts";
import { olsFit } from "./kernels/ols-fit.ts";
import { olsLoglike } from "./kernels/ols-loglike.ts";
import { reduceSum } from "./kernels/reduce-sum.ts";
import { vectorSearch } from "./kernels/vector-search.ts";
import { llm } from "./llm/llm.ts";
import { MODELS } from "./models/list.ts";
import { trainCifar, trainMnist } from "./models/train-small.ts";
import { modelWorkload } from "./models/workload.ts";
import type { Workload } from "./workload.ts";

export const WORKLOADS: readonly Workload[] = [
  matmul,
  add,
  multiply,
  reduceSum,
  gather,
  scatter,
  bincount,
  inverse,
  olsFit,
  olsLoglike,
  mandelbrot,
  imageNormalize,
  audioSpectrogram,
  vectorSearch,
  bandwidth,
  transfer,
  peerCopy,
  allReduce,
  leak,
  burn,
  memtest,
  ...MODELS.map(modelWorkload),
  llm,
  trainMnist,
  trainCifar,
];

export function findWorkload(name: string): Workload {
  const workload = WORKLOADS.find((candidate) => candidate.name === name);
  if (workload) return workload;
  const names = WORKLOADS.map((candidate) => candidate.name);
  throw new UserError(`There is no workload "${name}". ${suggest(name, names)}`);
}
