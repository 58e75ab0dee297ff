import { plural } from "../../core/strings.ts";
import type { FloatType } from "../../graph/dtype.ts";
import { type HostTensor, repeatToFill, zeros } from "../../graph/host-tensor.ts";
import { type Format, readFiles, someOf } from "./files.ts";
import { decodeWav, type Sound } from "./wav.ts";

export const CLIP_HERTZ = 16_000;

export const SOUNDS: Format<Sound> = {
  help: "a WAV file, or a folder of them",
  what: "WAV files",
  names: /\.wave?$/i,
  decode: decodeWav,
  items: ({ samples, hertz }) => Math.ceil(samples.length / hertz),
};

/** Each second of each file is a clip, resampled by straight lines. A file's last clip ends in silence. */
export async function readClips(
  path: string,
  batch: number,
  dtype: FloatType,
): Promise<{ clips: HostTensor; words: string }> {
  const clips = zeros([batch, CLIP_HERTZ], dtype);
  const kinds = new Set<string>();
  let [files, filled] = [0, 0];
  for await (const sound of readFiles(SOUNDS, path, batch)) {
    const { samples, frames, hertz, channels, encoding } = sound;
    const count = Math.min(clips.data.length - filled, SOUNDS.items(sound) * CLIP_HERTZ);
    for (let at = 0; at < count; at++) {
      const position = (at * hertz) / CLIP_HERTZ;
      const [before, past] = [Math.floor(position), position % 1];
      clips.data[filled++] = (samples[before] ?? 0) * (1 - past) + (samples[before + 1] ?? 0) * past;
    }
    kinds.add(`shape [${frames}, ${channels}] at ${hertz} Hz, ${encoding}`);
    files++;
  }
  repeatToFill(clips.data, filled);
  const repeated = filled < clips.data.length ? ", repeated to fill the batch" : "";
  return {
    clips,
    words: `${plural(filled / CLIP_HERTZ, "clip")} from ${plural(files, "file")} (${someOf(kinds)})${repeated}`,
  };
}
