import { existsSync } from "node:fs";
import { join } from "node:path";
import packageJson from "../../../package.json" with { type: "json" };
import { findDevices, rankedGpus, whyOffLimits } from "../../bench/place/devices.ts";
import { gpuDevice } from "../../core/device.ts";
import { EXIT, messageOf, UserError } from "../../core/errors.ts";
import type { Device } from "../../core/job.ts";
import type { Snapshot } from "../../core/reading.ts";
import { toJson } from "../../core/strings.ts";
import { findPython, PYTHON_SETTING } from "../../engines/torch/find-python.ts";
import { makePrivateFolder, writeWhole } from "../../system/files.ts";
import type { Tone } from "../../text/facts.ts";
import { conclude, type Entry, type Status } from "../../verify/finding.ts";
import { type Report, toMarkdown, whyCutShort } from "../../verify/report.ts";
import { verify } from "../../verify/verify.ts";
import { findWorkload, WORKLOADS } from "../../workloads/list.ts";
import { loadSaved } from "../choice.ts";
import { Output } from "../output.ts";
import { requireWritable, type Settings } from "../settings.ts";
import { thisMachine } from "../this-machine.ts";

/** With the wait for the last step to stop, this keeps the whole under 8 minutes. */
const BUDGET_MS = 450_000;
const TONE: Record<Status, Tone> = { pass: "good", fail: "bad", skipped: "muted", "not-run": "warn" };
const EXIT_STATUS = { pass: EXIT.done, partial: EXIT.done, fail: EXIT.failed, "not-judged": EXIT.nothingRan };

interface VerifyFlags {
  device?: string[];
  workload?: string[];
  quick?: boolean;
  output?: string;
  /** In milliseconds. */
  budget?: number;
}

function devicesFor(names: string[], snapshot: Snapshot): Device[] {
  const ranked = rankedGpus(snapshot);
  const best = ranked.find((gpu) => whyOffLimits(gpu, snapshot, process.env) === null) ?? ranked[0];
  const devices = names.flatMap((name) =>
    name !== "auto" ? findDevices(name, snapshot) : best ? gpuDevice(best) : [],
  );
  if (devices.some(({ kind }) => kind === "cpu")) {
    throw new UserError("verify-gpu verifies GPUs. Give --device an index, a UUID, all or software.");
  }
  return [...new Map(devices.map((device) => [device.id, device])).values()];
}

/** That of the torch engine, so that both sides have the same PyTorch. One that is absent is named in the report. */
function pythonOf(env: NodeJS.ProcessEnv): string {
  loadSaved(env);
  return findPython(env) ?? (env[PYTHON_SETTING] || "python3");
}

function makeFolder(folder: string): void {
  if (existsSync(join(folder, "report.json"))) {
    throw new UserError(`${folder} already holds a report. Name another folder with --output.`);
  }
  try {
    makePrivateFolder(folder);
  } catch (error) {
    throw new UserError(`Cannot make the folder ${folder} (${messageOf(error)}). Name another with --output.`);
  }
}

export async function verifyGpu(settings: Settings, _args: string[], flags: VerifyFlags): Promise<number> {
  requireWritable(settings);
  const { budget = BUDGET_MS, quick = false } = flags;
  const python = pythonOf(process.env);
  const [startedAt, startedMs, over] = [new Date().toISOString(), performance.now(), new AbortController()];
  setTimeout(() => over.abort("budget"), budget).unref();
  const workloads = (flags.workload?.map(findWorkload) ?? WORKLOADS).map(({ name }) => name);
  const view = await thisMachine(settings, "with-rates");
  const machine = view.snapshot;
  const devices = devicesFor(flags.device ?? ["auto"], machine);
  const usable = machine.gpus.filter((gpu) => whyOffLimits(gpu, machine, process.env) === null).map(gpuDevice);
  const ranks = (flags.device ? devices : usable).filter(
    ({ kind, vendor }) => kind === "gpu" && vendor === devices[0]?.vendor,
  );
  const folder = flags.output ?? `gpubench-tui-verify-${startedAt.replace(/\..*|[-:]/g, "")}`;
  makeFolder(folder);
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => over.abort("interrupted"));

  const noGpu = machine.notices.find(({ kind }) => kind === "no-gpu")?.message ?? "No GPU was found.";
  const save = (steps: readonly Entry[], cutShort: Report["cutShort"]): Report => {
    const report: Report = {
      ...conclude(steps, machine.gpus.length === 0 ? noGpu : null),
      version: packageJson.version,
      startedAt,
      seconds: Math.round(performance.now() - startedMs) / 1000,
      budgetSeconds: budget / 1000,
      cutShort: steps.some(({ status }) => status === "not-run") ? cutShort : null,
      machine,
      steps,
    };
    writeWhole(join(folder, "report.json"), `${toJson({ schema: 1, ...report }, 2)}\n`);
    writeWhole(join(folder, "report.md"), toMarkdown(report));
    return report;
  };
  const output = new Output(settings);
  const steps = await verify({ devices, ranks, workloads, quick, python }, view, over.signal, (entries, latest) => {
    save(entries, "unfinished");
    const line = `${latest.status.padEnd(8)} ${latest.section}: ${latest.name}. ${latest.detail}`;
    if (settings.json) output.remark(line);
    else output.line(line, TONE[latest.status]);
  });
  const report = save(steps, over.signal.reason ?? null);
  if (settings.json) output.json(report);
  const closing = [report.message, whyCutShort(report) ?? [], `The report is ${join(folder, "report.md")}.`].flat();
  for (const line of closing) settings.json ? output.remark(line) : output.line(line);
  return report.cutShort === "interrupted" ? EXIT.interrupted : EXIT_STATUS[report.verdict];
}
