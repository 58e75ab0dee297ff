// The sampler's process. A command may start it before its own code has loaded, so that the two start side by side.
import type { Writable } from "node:stream";
import { isRunning } from "../../system/process-group.ts";
import { programPath } from "../../system/programs.ts";
import { spawnTethered, type Tethered } from "../../system/tethered.ts";
import { REQUEST_FD, type SamplerRequest } from "./protocol.ts";

// The sampler keeps little, and left alone V8 would let its garbage grow by 10 MB. Its time goes on system calls, so
// optimising its code costs more than it saves.
const NODE_FLAGS = ["--max-semi-space-size=1", "--no-opt"];

/** With any V8 flag, Node compiles its own modules afresh, which adds a fifth to the start. */
const argumentsFor = (brief: boolean): string[] => [...(brief ? [] : NODE_FLAGS), programPath("sampler")];

let ahead: (Tethered & { brief: boolean }) | undefined;

/** Gives what ends it, if no request has come by then. */
export function spawnSamplerAhead(brief: boolean): () => void {
  ahead = { ...spawnTethered(argumentsFor(brief), REQUEST_FD), brief };
  // One that fails is replaced by one that is watched.
  ahead.child.on("error", () => {});
  return () => ahead?.kill();
}

export function spawnSampler(request: SamplerRequest): Tethered {
  const [waiting, brief] = [ahead, request.brief ?? false];
  ahead = undefined;
  if (waiting?.brief === brief && isRunning(waiting.child)) {
    const pipe = waiting.child.stdio[REQUEST_FD] as Writable;
    pipe.on("error", () => {}).write(JSON.stringify(request));
    // end() would wait for the event loop, which is busy loading code. So short a write is already done.
    pipe.destroy();
    return waiting;
  }
  waiting?.kill();
  return spawnTethered([...argumentsFor(brief), JSON.stringify(request)]);
}
