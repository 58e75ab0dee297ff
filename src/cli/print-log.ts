// `queue log`, whether the job is here or on another host.
import { once } from "node:events";
import { setTimeout as delay } from "node:timers/promises";
import type { LogPart } from "../core/command.ts";
import { EXIT } from "../core/errors.ts";
import { harmless, omittedLine } from "../text/command.ts";
import { Output } from "./output.ts";
import type { Settings } from "./settings.ts";

const POLL_MS = 200;

/** With `bytes`, a file or a pipe gets exactly what was printed. */
type Part = LogPart & { bytes?: Buffer };

export async function printLog(
  settings: Settings,
  id: string,
  follow: boolean,
  read: (offset: number) => Part | Promise<Part>,
): Promise<number> {
  const { stdout } = process;
  const all = { id, text: "", omittedBytes: 0, ended: false };
  let told: string | undefined;
  for (let offset = 0; !all.ended; ) {
    const { omittedBytes, text, bytes, nextOffset, ended, waiting } = await read(offset);
    // Figures in it, such as a neighbour's load, change all the time.
    const key = waiting?.replace(/[\d.]+(%| \wiB)/g, "");
    if (key && key !== told) new Output(settings).remark(`Job ${id} has not started: it is ${waiting}.`);
    told = key;
    const gap = omittedBytes > 0 ? omittedLine(omittedBytes) : "";
    all.omittedBytes += omittedBytes;
    all.ended = ended;
    if (settings.json) all.text += gap + text;
    else {
      stdout.write(gap);
      if (!stdout.write(stdout.isTTY ? harmless(text) : (bytes ?? text))) await once(stdout, "drain");
    }
    if (nextOffset === offset && !ended) {
      if (!follow) break;
      await delay(POLL_MS);
    }
    offset = nextOffset;
  }
  if (settings.json) new Output(settings).json(all);
  return EXIT.done;
}
