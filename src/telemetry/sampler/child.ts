import type { Snapshot } from "../../core/reading.ts";
import { eachLine } from "../../system/lines.ts";
import { ENTERING, type SamplerRequest } from "./protocol.ts";
import { spawnSampler } from "./spawn.ts";

/** One sampler process, seen from its parent. */
export interface SamplerChild {
  /** How many snapshots it has sent. */
  count: number;
  /** The source that it is using for the first time. */
  inside: string | null;
  /** Time since it was last heard from. Its owner adds to this. */
  silentMs: number;
  kill(): void;
}

function parseSnapshot(line: string): Snapshot | null {
  // A driver's library may print to stdout too.
  const start = line.indexOf('{"schema":1');
  try {
    return start < 0 ? null : JSON.parse(line.slice(start));
  } catch {
    return null;
  }
}

export function startSampler(
  request: SamplerRequest,
  onSnapshot: (snapshot: Snapshot) => void,
  onEnd: (how: string) => void,
): SamplerChild {
  const { child, kill } = spawnSampler(request);
  let killed = false;
  let complaint = "";
  const sampler: SamplerChild = {
    count: 0,
    inside: null,
    silentMs: 0,
    kill() {
      killed = true;
      kill();
    },
  };
  child.once("error", (error) => onEnd(`could not start (${error.message})`));
  if (child.pid === undefined) return sampler;
  eachLine(child.stdout, (line) => {
    const snapshot = killed ? null : parseSnapshot(line);
    if (!snapshot) return;
    sampler.count++;
    sampler.silentMs = 0;
    onSnapshot(snapshot);
  });
  eachLine(child.stderr, (line) => {
    if (line.startsWith(ENTERING)) {
      sampler.inside = line.slice(ENTERING.length) || null;
      sampler.silentMs = 0;
    } else if (/^\w*Error\b/.test(line)) complaint = `, ${line.slice(0, 200)}`;
  });
  child.once("close", (status, signal) => onEnd(`crashed (${signal ?? `exit status ${status}`}${complaint})`));
  return sampler;
}
