import { once } from "node:events";
import { EXIT } from "../../core/errors.ts";
import { toJson } from "../../core/strings.ts";
import { watchSampler } from "../../telemetry/feed.ts";
import type { Settings } from "../settings.ts";

async function replayed(path: string, count: number): Promise<number> {
  const recording = await (await import("../../telemetry/replay/open.ts")).openRecording(path);
  for (let position = 0; position < Math.min(count, recording.length); position++) {
    if (!process.stdout.write(`${toJson(recording.at(position))}\n`)) await once(process.stdout, "drain");
  }
  recording.close();
  return EXIT.done;
}

export function stream(
  settings: Settings,
  _args: string[],
  { count = Number.POSITIVE_INFINITY }: { count?: number },
): Promise<number> {
  if (settings.replay !== null) return replayed(settings.replay, count);
  return new Promise((resolve) => {
    let written = 0;
    const end = (status: number): void => {
      feed.stop();
      resolve(status);
    };
    const feed = watchSampler(settings.sampler, (snapshot) => {
      // A reader that has fallen behind misses readings, and we do not grow.
      if (written >= count || process.stdout.writableNeedDrain) return;
      process.stdout.write(`${toJson(snapshot)}\n`);
      if (++written >= count) end(EXIT.done);
    });
    process.once("SIGINT", () => end(EXIT.interrupted));
  });
}
