import type { Job, JobOptions, Progress } from "../../core/job.ts";
import type { Measurement, Seconds, Work } from "../../core/result.ts";
import type { Schedule } from "../../core/step.ts";
import { ALL_TRANSFER, splitTime } from "../../core/time-split.ts";
import type { Ability, Backend, Program } from "../../graph/backend.ts";
import { Random } from "../../graph/random.ts";
import { Tally, whyWrong } from "../../measure/correctness.ts";
import { type Sampled, sample, warmUp } from "../../measure/loop.ts";
import { summarize, thin } from "../../measure/statistics.ts";
import { sampleWarnings } from "../../measure/warnings.ts";
import type { Values, Workload } from "../../workloads/workload.ts";
import type { FromJob } from "./protocol.ts";
import { askReference } from "./reference.ts";
import { paramsOf, timeoutSecondsOf } from "./setting.ts";

/** The same inputs on every device, so that results can be set side by side. */
const SEED = 20_240_229;
const QUICK: Schedule = { warmup: 1, samples: 5 };
const STORED_SAMPLES = 2000;
const LIVE_SAMPLES = 200;
const PROGRESS_MS = 500;
const TRANSFERS: Ability[] = ["pageable-transfer", "pinned-transfer", "peer-copy"];

export interface JobHarness {
  send(message: FromJob): void;
  /** Resolves when measuring may begin. */
  ready(): Promise<void>;
}

type Outcome = Extract<FromJob, { type: "done" }>["facts"];

/** The user's options win over the workload's own schedule, and that over --quick. */
function scheduleFor(options: JobOptions, own: Schedule = {}): Schedule {
  const hasEnd = ({ samples, durationSeconds }: Schedule): boolean => (samples ?? durationSeconds) !== undefined;
  const asked = { samples: options.samples ?? undefined, durationSeconds: options.durationSeconds ?? undefined };
  const quick = options.quick ? QUICK : {};
  const { samples, durationSeconds } = [asked, own, quick].find(hasEnd) ?? {};
  return { ...own, samples, durationSeconds, warmup: options.warmup ?? own.warmup ?? quick.warmup };
}

function speed(work: Partial<Work>, { samples, endedBy }: Sampled, quick: boolean): Partial<Measurement> {
  const seconds = summarize(samples);
  if (!seconds) throw new Error("No sample was taken");
  const rate = (amount: number | null | undefined): number | null => (amount ? amount / seconds.median : null);
  return {
    seconds,
    endedBy,
    flopsPerSecond: rate(work.flopsPerStep),
    bytesPerSecond: rate(work.bytesPerStep),
    itemsPerSecond: rate(work.itemsPerStep),
    warnings: quick
      ? ["--quick is a smoke test: this is not the device's full speed."]
      : sampleWarnings(samples, seconds),
  };
}

/** Runs one workload on an open engine: prepare, check, warm up, measure, and check again. */
export async function execute(job: Job, workload: Workload, engine: Backend, harness: JobHarness): Promise<Outcome> {
  const { device, options } = job;
  const tell = (phase: Progress["phase"], more: Partial<Progress> = {}): void =>
    harness.send({ type: "progress", progress: { phase, fraction: null, samplesSeconds: [], series: null, ...more } });
  const params = paramsOf(job, workload);
  const { work, demand, schedule: ownSchedule, quickSchedule } = workload.outline(params);
  harness.send({ type: "facts", facts: { ...work, versions: engine.versions, threads: engine.threads } });

  let compileSeconds: number | null = null;
  const programs: Program[] = [];
  const backend: Backend = {
    ...engine,
    async compile(...args) {
      tell("compiling");
      const start = performance.now();
      const program = await engine.compile(...args);
      compileSeconds = (compileSeconds ?? 0) + (performance.now() - start) / 1000;
      programs.push(program);
      return program;
    },
  };
  tell("preparing");
  let toldAtMs = performance.now();
  const [peers, freeBytes] = [job.devices.slice(1), job.freeBytes];
  const random = new Random(SEED);
  const reference = (): Promise<Values> => askReference(job, params);
  const prepared = await workload.prepare({
    backend,
    engine: job.engine,
    reference,
    device,
    params,
    options,
    random,
    peers,
    freeBytes,
    rendezvous: job.rendezvous,
    deadlineMs: Date.now() + 1000 * timeoutSecondsOf(job),
    guessed: job.guessed,
    onProgress(fraction) {
      if (performance.now() - toldAtMs < PROGRESS_MS) return;
      toldAtMs = performance.now();
      tell("preparing", { fraction });
    },
  });
  if (prepared.params) harness.send({ type: "facts", facts: { params: { ...job.params, ...prepared.params } } });
  harness.send({ type: "facts", facts: { ...prepared.work, compileSeconds, versions: engine.versions } });

  const tally = new Tally();
  const wrong = (): Outcome => {
    const correctness = tally.verdict();
    return { status: "wrong", reason: correctness && whyWrong(correctness), correctness, ...prepared.whenWrong?.() };
  };
  tell("checking");
  tally.add(await prepared.check());
  const late = programs.reduce((sum, program) => sum + (program.lateCompileSeconds?.() ?? 0), 0);
  if (late > 0) harness.send({ type: "facts", facts: { compileSeconds: (compileSeconds ?? 0) + late } });
  if (tally.wrong) return wrong();

  await harness.ready();
  tell("warming up");
  const schedule = scheduleFor(options, (options.quick && quickSchedule) || ownSchedule);
  const warmed = await warmUp(prepared.step, schedule, tally);
  tell("measuring", { fraction: 0 });
  harness.send({ type: "measuring", atMs: Date.now() });
  toldAtMs = 0;
  const sampled = await sample(prepared.step, schedule, warmed, tally, (samples, fraction) => {
    if (performance.now() - toldAtMs < PROGRESS_MS) return;
    toldAtMs = performance.now();
    tell("measuring", { fraction, samplesSeconds: samples.slice(-LIVE_SAMPLES), series: prepared.series?.() ?? null });
  });
  const samplesSeconds = thin(sampled.samples, STORED_SAMPLES);
  harness.send({ type: "measured", atMs: Date.now(), samplesSeconds, series: prepared.series?.() ?? [] });
  const times = {
    warmupSeconds: warmed.seconds,
    measuredSeconds: sampled.seconds,
    sampleCount: sampled.samples.length,
  };
  harness.send({ type: "facts", facts: { ...times, stepsPerSample: warmed.stepsPerSample } });

  tell("checking", { fraction: 1 });
  tally.add(await prepared.check());
  if (tally.wrong) return wrong();
  const measured = speed({ ...work, ...prepared.work }, sampled, options.quick);
  const seconds = measured.seconds as Seconds;
  const findings = prepared.findings?.(seconds, sampled.samples.length * warmed.stepsPerSample) ?? {};
  const warnings = [...(measured.warnings ?? []), ...(findings.warnings ?? [])];
  const notes = [...new Set(programs.flatMap((program) => program.notes ?? [])), ...(findings.notes ?? [])];
  const products = await prepared.products?.();
  const { median } = seconds;
  const parts = demand.ability && TRANSFERS.includes(demand.ability) ? ALL_TRANSFER : await prepared.parts?.(median);
  const timeSplit = parts && splitTime(median, parts);
  const correctness = tally.verdict();
  return { status: "ok", correctness, ...measured, timeSplit, ...findings, ...products, warnings, notes };
}
