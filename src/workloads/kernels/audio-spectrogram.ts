import { numberParam } from "../../core/params.ts";
import { TOLERANCE } from "../../graph/dtype.ts";
import type { HostTensor } from "../../graph/host-tensor.ts";
import { concat, constant, input, mul, reshape, slice, spectrum } from "../../graph/ops.ts";
import { dtypeOf, dtypeParam, length } from "../common-params.ts";
import { validateFiles } from "../data/files.ts";
import { CLIP_HERTZ, readClips, SOUNDS } from "../data/sounds.ts";
import type { Workload } from "../workload.ts";
import { kernelWorkload } from "./kernel.ts";

/** Frames of 16 ms, each overlapping the next by half. */
const FRAME = 256;
const HOP = FRAME / 2;
const FRAMES = CLIP_HERTZ / HOP - 1;
const BINS = FRAME / 2 + 1;
const HANN = Array.from({ length: FRAME }, (_, at) => Math.sin((Math.PI * at) / FRAME) ** 2);

function magnitude(clips: HostTensor, index: number): number {
  const [frame, bin] = [Math.floor(index / BINS), index % BINS];
  const start = Math.floor(frame / FRAMES) * CLIP_HERTZ + (frame % FRAMES) * HOP;
  let [real, imaginary] = [0, 0];
  for (let at = 0; at < FRAME; at++) {
    const [value, angle] = [
      (clips.data[start + at] as number) * (HANN[at] as number),
      (2 * Math.PI * bin * at) / FRAME,
    ];
    real += value * Math.cos(angle);
    imaginary += value * Math.sin(angle);
  }
  return Math.hypot(real, imaginary);
}

export const audioSpectrogram: Workload = kernelWorkload({
  name: "audio-spectrogram",
  summary: "magnitude spectrograms of one-second clips at 16 kHz",
  headline: "items",
  params: [length("batch", "clips in each step", ({ quick }) => (quick ? 4 : 64)), dtypeParam(["f32", "f64"])],
  data: {
    help: SOUNDS.help,
    validate: (path, params, onProgress) => validateFiles(SOUNDS, path, numberParam(params, "batch"), onProgress),
  },
  graph(params) {
    const [batch, dtype] = [numberParam(params, "batch"), dtypeOf(params)];
    const halves = reshape(input("clips", [batch, CLIP_HERTZ], dtype), [batch, FRAMES + 1, HOP]);
    const frames = concat([slice(halves, 1, 0, FRAMES), slice(halves, 1, 1, FRAMES + 1)], 2);
    return { spectrograms: spectrum(mul(frames, constant(HANN, [FRAME], dtype))) };
  },
  work: (params) => ({ itemsPerStep: numberParam(params, "batch"), itemName: "clips" }),
  async makeCase({ params, options, random }) {
    const [batch, dtype] = [numberParam(params, "batch"), dtypeOf(params)];
    const { clips, words } =
      options.data === null
        ? { clips: random.uniform([batch, CLIP_HERTZ], dtype), words: "white noise" }
        : await readClips(options.data, batch, dtype);
    // A frame's magnitudes have about the same root mean square as this, whichever of them are sampled.
    let energy = 0;
    for (const sample of clips.data) energy += sample * sample;
    const limits = { tolerance: TOLERANCE[dtype], scale: Math.sqrt((energy / clips.data.length) * FRAME * (3 / 8)) };
    const output = `shape [${batch}, ${FRAMES}, ${BINS}], from [${batch}, ${CLIP_HERTZ}] at ${CLIP_HERTZ} Hz`;
    return {
      inputs: { clips },
      check: async ({ compare }) => [await compare("spectrograms", (index) => magnitude(clips, index), limits)],
      findings: () => ({
        report: [
          { label: "Input", value: words },
          { label: "Output", value: output },
        ],
      }),
    };
  },
});
