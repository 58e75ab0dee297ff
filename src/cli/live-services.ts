// Wires the screen to this machine.

import { rankedGpus } from "../bench/place/devices.ts";
import { viewOf } from "../bench/place/jobs.ts";
import type { MachineView } from "../bench/place/place.ts";
import { savedDevice, whyNotSaved } from "../bench/place/preference.ts";
import { suites } from "../bench/plans/suites.ts";
import { Checks } from "../check/checks.ts";
import { finishedChecks } from "../check/finished.ts";
import { cpuDevice, gpuDevice } from "../core/device.ts";
import { UserError } from "../core/errors.ts";
import type { Snapshot } from "../core/reading.ts";
import type { Result } from "../core/result.ts";
import { ENGINES } from "../engines/list.ts";
import { QueueClient } from "../queue/client.ts";
import { Recorder } from "../record/recorder.ts";
import { RecordStore } from "../record/store.ts";
import { ResultStore } from "../results/store.ts";
import { fullReport } from "../telemetry/nvidia/report.ts";
import { followChildren } from "../telemetry/processes/children.ts";
import { signalProcess, signalRefusal } from "../telemetry/processes/signal.ts";
import type { Catalog, Live, Runs } from "../ui/services.ts";
import { WORKLOADS } from "../workloads/list.ts";
import { MODELS } from "../workloads/models/list.ts";
import { findTarget } from "../workloads/targets.ts";
import { choiceFrom, placeChosen } from "./choice.ts";
import type { EarlyReadings } from "./early-readings.ts";
import type { Settings } from "./settings.ts";
import { thisMachine } from "./this-machine.ts";

/** How many results the Queue pane lists. `history` has the rest. */
const LISTED_RESULTS = 50;
/** What the engines could reach is asked again after this long, in case the user has installed something. */
const PROBE_LIFE_MS = 60_000;

const GROUPS = {
  suites: "A bit of everything",
  hardware: "Is the hardware well?",
  models: "How fast are models?",
  kernels: "How fast is one op?",
};
const HARDWARE = ["burn", "memtest", "bandwidth", "transfer", "peer-copy", "all-reduce", "leak"];

function groupOf(name: string): string {
  if (HARDWARE.includes(name)) return GROUPS.hardware;
  return /^(train-|llm$)/.test(name) || MODELS.some((model) => model.name === name) ? GROUPS.models : GROUPS.kernels;
}

/** The screen says by itself that a driver is starting. */
const UNSAID = { onSlowDriver() {} };

const FILE_ENTRY: Catalog["workloads"][number] = {
  group: GROUPS.models,
  name: "ONNX file",
  summary: "your own model, with inputs made from its signature; or a GGUF file, through llama-bench",
  params: [],
  paramsOf(path) {
    try {
      return findTarget(path).params;
    } catch (error) {
      // The preview says what is wrong.
      if (error instanceof UserError) return [];
      throw error;
    }
  },
};

export function catalog(): Catalog {
  const entries = [
    ...WORKLOADS.map((workload) => ({ ...workload, group: groupOf(workload.name) })),
    FILE_ENTRY,
    ...suites().map((suite) => ({ ...suite, group: GROUPS.suites, params: [] })),
  ];
  return {
    workloads: [GROUPS.kernels, GROUPS.models, GROUPS.hardware, GROUPS.suites].flatMap((group) =>
      entries.filter((entry) => entry.group === group),
    ),
    engines: ENGINES.map(({ name }) => name),
  };
}

export const saveResults: Live["saveResults"] = async (...args) =>
  (await import("./save-results.ts")).saveResults(...args);

export function runsOf(settings: Settings): Runs {
  const { stateDir, readonly, sampler } = settings;
  const client = new QueueClient(stateDir, { readonly });
  const store = new ResultStore(stateDir, { readonly });
  const checks = new Checks(stateDir, client, { readonly });
  let listed: { stamp: string; results: Result[] } | null = null;
  let probed: { key: string; atMs: number; probe: MachineView["probe"] } | null = null;

  async function siteFor(seen: Snapshot | null): Promise<MachineView> {
    const view = seen && sampler.sysroot === "/" ? viewOf(seen) : await thisMachine(settings, "first", UNSAID);
    const key = view.snapshot.gpus.map(({ id }) => id).join();
    if (probed?.key !== key || performance.now() - probed.atMs > PROBE_LIFE_MS)
      probed = { key, atMs: performance.now(), probe: view.probe };
    return { ...view, probe: probed.probe };
  }

  return {
    look: () => client.look(),
    results() {
      const stamp = store.stamp();
      if (stamp === listed?.stamp) return null;
      const latest = store.find({ limit: LISTED_RESULTS, known: listed?.results });
      listed = { stamp, results: latest.results };
      return latest;
    },
    find: (filter, limit, known) => store.find({ filter, limit, known }),
    findAll: async (filter, limit) => store.find({ filter, limit, known: listed?.results }),
    delete: (id) => store.delete([id]),
    check: () => checks.latest(),
    checks: finishedChecks(stateDir),
    async startCheck() {
      await checks.start({}, await thisMachine(settings, "first", { details: true, ...UNSAID }), sampler.sysroot);
    },
    move: (id, places) => client.move([id], places),
    catalog,
    async jobsFor(request, snapshot) {
      const view = await siteFor(snapshot);
      const { expandRequest, jobsOf } = await import("../bench/plans/expand.ts");
      // The screen's `auto` is what it shows until an engine is picked.
      const engines = request.engines.filter((name) => name !== "auto");
      const asked = expandRequest(request);
      return jobsOf(asked, view.snapshot, (each) => placeChosen(each === request ? { ...each, engines } : each, view));
    },
    async addCommand(request) {
      const { snapshot } = await thisMachine(settings, "first", { details: "links", ...UNSAID });
      const { prepareCommands, submitCommands } = await import("../command/add.ts");
      const submission = await prepareCommands(request, snapshot, stateDir, client);
      return { id: submission.jobs[0]?.id ?? "", warning: submitCommands(submission, client).join(" ") || null };
    },
    async readLog(id, offset) {
      const { bytes: _, ...part } = (await import("../command/read-log.ts")).readLog(id, offset, stateDir, client);
      return part;
    },
    submit: (jobs) => client.submit(jobs),
    stop: (ids) => client.stop(ids),
    pause: () => client.pause(),
    resume: () => client.resume(),
  };
}

/** A broken settings file must not keep the monitor from opening. */
function firstSelection(snapshot: Snapshot): ReturnType<Live["firstSelection"]> {
  try {
    const { devices, preferred } = choiceFrom({}, process.env, snapshot);
    const name = devices?.[0] ?? preferred.device;
    if (name === null || name === "auto") return {};
    const device = savedDevice(name, snapshot);
    if (device) return { id: device.id };
    const next = rankedGpus(snapshot).map(gpuDevice)[0] ?? cpuDevice(snapshot.host);
    return { id: next.id, warning: whyNotSaved(name, next) };
  } catch (error) {
    if (error instanceof UserError) return { warning: error.message };
    throw error;
  }
}

export function liveServices(settings: Settings, { watch }: EarlyReadings): Live {
  const { sampler, readonly } = settings;
  return {
    kind: "live",
    intervalMs: sampler.intervalMs,
    readonly,
    watch,
    firstSelection,
    runs: runsOf(settings),
    past: new RecordStore(settings.stateDir),
    recorder: new Recorder({ ...settings, role: "screen" }),
    saveResults,
    followChildren: (target) => followChildren(target, sampler.sysroot),
    profile: async (target, stop) => (await import("./keep-profile.ts")).profileForScreen(settings, target, stop),
    async why(args) {
      const { askWhy, runHere } = await import("./ask-why.ts");
      return askWhy(runHere(settings), args);
    },
    fullReport,
    signalRefusal: (target) => signalRefusal(target, sampler.sysroot),
    signal: (target, signal) => signalProcess(target, signal, sampler.sysroot),
  };
}
