import { rankedGpus } from "../../bench/place/devices.ts";
import { deviceLabel, gpuDevice } from "../../core/device.ts";
import { EXIT, UserError } from "../../core/errors.ts";
import { formatBytes } from "../../core/units.ts";
import type { OnProgress } from "../../engines/onnx/cuda/download.ts";
import { installProvider } from "../../engines/onnx/cuda/install.ts";
import { isInstalled, PACKAGE, providerFolder, whyNoProviderHere } from "../../engines/onnx/cuda/provider.ts";
import { ortCuda } from "../../engines/onnx/engines.ts";
import { Output } from "../output.ts";
import { requireWritable, type Settings } from "../settings.ts";
import { thisMachine } from "../this-machine.ts";

const BAR_CELLS = 30;
const REDRAW_MS = 100;

/** A bar on a terminal, and a line for each quarter in a log. */
function progressOn(output: Output): OnProgress {
  let drawnAtMs = Number.NEGATIVE_INFINITY;
  let quarters = 0;
  return (bytes, totalBytes) => {
    const share = Math.min(1, bytes / (totalBytes ?? Number.POSITIVE_INFINITY));
    const bar = `[${"#".repeat(Math.floor(share * BAR_CELLS)).padEnd(BAR_CELLS, ".")}] ${Math.floor(share * 100)}%`;
    const text = totalBytes ? `${bar} of ${formatBytes(totalBytes)}` : `${formatBytes(bytes)} so far`;
    if (!process.stderr.isTTY && Math.floor(share * 4) > quarters) output.remark(text);
    quarters = Math.floor(share * 4);
    if (performance.now() - drawnAtMs < REDRAW_MS && share < 1) return;
    drawnAtMs = performance.now();
    output.transient(text);
  };
}

/** Why the engine cannot use this machine's best NVIDIA card yet, or null. */
async function whatIsLeft(settings: Settings): Promise<string | null> {
  const { snapshot, probe } = await thisMachine(settings);
  const card = rankedGpus(snapshot).map(gpuDevice).find(ortCuda.suits);
  if (!card) return "This machine has no NVIDIA GPU, so it was not tried.";
  const availability = await probe(ortCuda, card);
  return availability.usable ? null : `ort-cuda cannot use ${deviceLabel(card)} yet. ${availability.reason}`;
}

export async function setupCuda(
  settings: Settings,
  _args: string[],
  flags: { from?: string; force?: boolean },
): Promise<number> {
  requireWritable(settings);
  const unavailable = whyNoProviderHere();
  if (unavailable) throw new UserError(unavailable, EXIT.nothingRan);
  const output = new Output(settings);
  const folder = providerFolder(process.env);
  const kept = isInstalled(folder) && flags.from === undefined && !flags.force;
  if (!kept) {
    // An exit removes the side folder, where death by a signal would leave it.
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => process.exit(EXIT.interrupted));
    output.remark(flags.from === undefined ? `Downloading ${PACKAGE.file}` : `Unpacking ${flags.from}`);
    await installProvider(folder, flags.from ?? null, progressOn(output)).finally(() => output.transient(null));
  }
  const problem = await whatIsLeft(settings);
  if (settings.json) output.json({ folder, version: PACKAGE.version, usable: problem === null, reason: problem });
  else
    output.line(`ONNX Runtime's CUDA provider ${PACKAGE.version} is ${kept ? "already " : ""}installed in ${folder}.`);
  if (problem) output.warn(problem);
  else output.remark("Try it with `gpubench-tui run matmul --engine ort-cuda`.");
  return EXIT.done;
}
