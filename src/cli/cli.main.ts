// The commands that people wait for start their sampler first. It takes as long to start as they do.
import { spawnSamplerAhead } from "../telemetry/sampler/spawn.ts";

function startSampler(args: readonly string[]): (() => void) | undefined {
  if (args.some((word) => /^(--host|--replay|--help$|-h$)/.test(word))) return undefined;
  if (args.length === 0) return spawnSamplerAhead(!process.stdout.isTTY);
  return args[0] === "snapshot" || (args[0] === "queue" && args[1] === "add") ? spawnSamplerAhead(true) : undefined;
}

const endUnusedSampler = startSampler(process.argv.slice(2));
void import("./parse-and-run.ts").then(({ parseAndRun }) => parseAndRun()).finally(endUnusedSampler);
