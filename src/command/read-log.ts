// A command's output, for `queue log` and the screen.
import { StringDecoder } from "node:string_decoder";
import type { LogPart } from "../core/command.ts";
import { UserError } from "../core/errors.ts";
import type { QueueClient } from "../queue/client.ts";
import { CommandLog } from "../results/command-log.ts";
import { matchId, ResultStore } from "../results/store.ts";
import { usingStateDir } from "../system/state-dir.ts";
import { activity } from "../text/queued.ts";

/** Small enough for one line to another host, however it is escaped. */
const PART_BYTES = 2 ** 20;

/** The id of the command that the user means. */
export function commandId(given: string, stateDir: string, client: QueueClient): string {
  const [queued, store] = [client.look().jobs.map(({ job }) => job), new ResultStore(stateDir, { readonly: true })];
  const id = matchId(given, [...new Set([...queued.map((job) => job.id), ...store.ids()])], "job");
  if ((queued.find((job) => job.id === id) ?? store.read(id))?.kind === "command") return id;
  throw new UserError(`Job ${id} is no queued command, so it has no log. \`gpubench-tui show ${id}\` has its result.`);
}

/** A negative offset counts from the end. */
export function readLog(
  id: string,
  offset: number,
  stateDir: string,
  client: QueueClient,
): LogPart & { bytes: Buffer } {
  // First, since its last words are written before it leaves the queue.
  const entry = client.look().jobs.find(({ job }) => job.id === id);
  const { bytes, nextOffset, omittedBytes } = usingStateDir(stateDir, () =>
    new CommandLog(stateDir, id).read(offset, PART_BYTES),
  );
  const decoder = new StringDecoder();
  // A character that was cut in two is left for the next part.
  const cutAt = decoder.write(bytes) && decoder.end() ? bytes.findLastIndex((byte) => byte >= 0xc0) : bytes.length;
  const whole = bytes.subarray(0, cutAt);
  const ended = !entry && bytes.length === 0;
  const waiting = entry?.status === "waiting" && (entry.paused || entry.heldBy) ? activity(entry) : undefined;
  return {
    omittedBytes,
    bytes: whole,
    text: whole.toString(),
    nextOffset: nextOffset - bytes.length + cutAt,
    ended,
    waiting,
  };
}
