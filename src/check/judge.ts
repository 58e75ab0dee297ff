// From a check's results and readings to its verdicts.
import type { CheckedDevice, CheckReport, Finding, Verdict } from "../core/check.ts";
import type { Gpu, Snapshot } from "../core/reading.ts";
import type { Result } from "../core/result.ts";
import { plural } from "../core/strings.ts";
import { lostWords } from "../text/gpu-state.ts";
import {
  type Baseline,
  baselineKey,
  type CheckedGpu,
  finding,
  kindOfWork,
  type Plan,
  STAGES,
  type Stage,
  verifiedRate,
} from "./open-check.ts";
import { healthFindings } from "./rules/health.ts";
import { linkFindings } from "./rules/links.ts";
import { speedFindings, whyNotComparable } from "./rules/speed.ts";

/** The reason of a job that is left out because of what its GPU's findings already say. */
export const LEFT_OUT = "The check left this out: its GPU was in use, or had not finished the work before it.";

const RESET =
  "Look for Xid lines in `sudo dmesg`, and reset the GPU or restart the machine. If it comes back, have the card replaced.";

function work(stage: Stage, result: Result): Finding[] {
  const what = `${STAGES[stage][0]?.toUpperCase()}${STAGES[stage].slice(1)}`;
  const reason = (result.reason ?? "").replace("raise --timeout", "raise limits.patienceSeconds with --rules");
  const said = (verdict: Verdict, words: string, advice?: string): Finding[] => [
    finding(stage, verdict, `${what} ${words}`, advice),
  ];
  if (result.status === "skipped") return reason === LEFT_OUT ? [] : said("not-judged", `were not tried. ${reason}`);
  if (result.status === "stopped") return said("not-judged", "did not finish: the check was stopped.");
  if (result.status === "wrong")
    return said("fail", `gave wrong values. ${reason}`, `The card corrupts data. ${RESET}`);
  if (result.status === "failed") return said("fail", `did not finish. ${reason}`, RESET);
  if (result.device.kind !== "gpu") return said("fail", "ran on the CPU, and not on the GPU.", "Check the driver.");
  if (verifiedRate(result) === null) return said("fail", "ended with no verified work.", RESET);
  const { checkedValues, against } = result.correctness ?? {};
  return stage === "compute" ? said("pass", `were right: ${checkedValues} values agree with ${against}.`) : [];
}

function presence({ gpu, inUse, results }: CheckedGpu, { force }: Plan): Finding[] {
  if (gpu.status === "lost") return [finding("present", "fail", `${lostWords(gpu, "The GPU is lost")}.`, RESET)];
  if (gpu.status === "stale") return [finding("present", "fail", "Its driver has stopped answering.", RESET)];
  const joined = Object.values(results).some(
    (result) => result.workload !== "peer-copy" && result.telemetry?.otherProcesses,
  );
  if (inUse === undefined && !joined) return [];
  const loaded = verifiedRate(results.compute) !== null;
  const advice = `Check again when it is free${force || loaded ? "" : ", or load it anyway with --force"}.`;
  return [
    finding(
      "in-use",
      loaded ? "warn" : "not-judged",
      `It was in use: ${inUse ?? "another process came during the check"}.`,
      advice,
    ),
  ];
}

const has = (findings: readonly { verdict: Verdict }[], verdict: Verdict): boolean =>
  findings.some((each) => each.verdict === verdict);

function judgeGpu(subject: CheckedGpu, all: readonly CheckedGpu[], plan: Plan): CheckedDevice {
  const { gpu, results } = subject;
  const own = (Object.entries(results) as [Stage, Result][]).filter(([stage]) => stage !== "pairs");
  const findings = [
    ...presence(subject, plan),
    ...own.flatMap(([stage, result]) => work(stage, result)),
    ...speedFindings(subject, all, plan),
    ...(gpu.status === "lost" ? [] : [...healthFindings(subject, plan), ...linkFindings(subject, all, plan)]),
  ];
  // Readings can fail a card, but only completed and verified work can pass one.
  const proved =
    verifiedRate(results.compute) !== null && Object.values(results).every(({ status }) => status !== "stopped");
  const verdict = has(findings, "fail") ? "fail" : !proved ? "not-judged" : has(findings, "warn") ? "warn" : "pass";
  const figures = own.flatMap(([stage, result]) => {
    const rate = verifiedRate(result);
    return rate === null ? [] : [[stage, rate] as const];
  });
  const fair = own.filter(([, result]) => verifiedRate(result) !== null && !whyNotComparable(subject, result));
  return {
    id: gpu.id,
    index: gpu.index,
    name: gpu.name ?? "unknown",
    verdict,
    findings,
    figures: Object.fromEntries(figures),
    work: Object.fromEntries(fair.map(([stage, result]) => [stage, kindOfWork(result)])),
  };
}

function count({ expectGpus, hiddenIds }: Plan, { gpus }: Snapshot): Finding[] {
  const hidden = `CUDA_VISIBLE_DEVICES hides ${plural(hiddenIds.length, "GPU")}, which the check left alone.`;
  const findings = hiddenIds.length > 0 ? [finding("hidden", "not-judged", hidden)] : [];
  if (expectGpus === null) return findings;
  const found = gpus.filter(({ id, status }) => status !== "lost" && !hiddenIds.includes(id)).length;
  const verdict = found < expectGpus ? "fail" : found > expectGpus ? "warn" : "pass";
  const advice =
    "Compare `lspci` with `nvidia-smi -L`: a card may have dropped off the bus, or not have been passed to this container.";
  return [
    ...findings,
    finding("gpu-count", verdict, `${plural(found, "GPU")} found, and ${expectGpus} expected.`, advice),
  ];
}

function drivers({ before }: Plan, after: Snapshot): Finding[] {
  const notices = new Map([...before.notices, ...after.notices].map((notice) => [notice.message, notice]));
  return [...notices.values()].flatMap(({ kind, message, fix }) => {
    if (kind === "info") return [];
    return kind === "fault" ? finding("driver", "fail", message, fix) : finding("no-gpu", "not-judged", message, fix);
  });
}

/** A GPU that was there at the start and is no longer listed is lost. */
function latestReading(id: string, before: Snapshot, after: Snapshot): Gpu {
  const [first, last] = [before, after].map(({ gpus }) => gpus.find((gpu) => gpu.id === id));
  if (last && (last.status === "ok" || !first)) return last;
  return {
    ...(first as Gpu),
    status: last?.status ?? "lost",
    statusReason: last ? last.statusReason : "it is no longer listed",
  };
}

function subjectsOf(plan: Plan, results: readonly Result[], after: Snapshot): CheckedGpu[] {
  return plan.gpuIds.map((id) => {
    const staged = plan.jobs.flatMap(({ id: jobId, stage }) => {
      const result = results.find((each) => each.id === jobId);
      return result && (stage === "pairs" || result.device.id === id) ? [[stage, result] as const] : [];
    });
    return { gpu: latestReading(id, plan.before, after), results: Object.fromEntries(staged), inUse: plan.inUse[id] };
  });
}

/** The speeds of the GPUs that did not fail, where they say something of the card. Being under the old baseline is no bar. */
function newBaseline(subjects: readonly CheckedGpu[], devices: readonly CheckedDevice[]): Baseline {
  const baseline: Baseline = {};
  for (const [at, subject] of subjects.entries()) {
    const { verdict, findings } = devices[at] as CheckedDevice;
    if (
      verdict === "not-judged" ||
      has(
        findings.filter(({ rule }) => !rule.endsWith("-baseline")),
        "fail",
      )
    )
      continue;
    for (const [stage, result] of Object.entries(subject.results)) {
      const rate = verifiedRate(result);
      if (stage !== "pairs" && rate !== null && !whyNotComparable(subject, result))
        baseline[baselineKey(result)] = rate;
    }
  }
  return baseline;
}

function saved(baseline: Baseline): Finding {
  const speeds = Object.keys(baseline).length;
  if (speeds > 0) return finding("baseline", "pass", `${plural(speeds, "speed")} saved as the baseline.`);
  return finding("baseline", "not-judged", "No baseline was saved: no healthy GPU was measured alone.");
}

/** `after` is the machine once the jobs have ended. `toSave` is empty unless a baseline was asked for. */
export function judge(
  plan: Plan,
  results: readonly Result[],
  after: Snapshot,
): { report: Omit<CheckReport, "finishedAt">; toSave: Baseline } {
  const subjects = subjectsOf(plan, results, after);
  const devices = subjects.map((subject) => judgeGpu(subject, subjects, plan));
  const toSave = plan.saveBaseline ? newBaseline(subjects, devices) : {};
  const pairs = subjects[0]?.results.pairs;
  const findings = [
    ...drivers(plan, after),
    ...count(plan, after),
    ...(pairs ? work("pairs", pairs) : []),
    ...(plan.saveBaseline ? [saved(toSave)] : []),
  ];
  const all = [...findings, ...devices];
  const whole = devices.length > 0 && !has(devices, "not-judged");
  const verdict = has(all, "fail") ? "fail" : !whole ? "not-judged" : has(all, "warn") ? "warn" : "pass";
  const { id, startedAt, quick } = plan;
  const jobIds = plan.jobs.map((job) => job.id);
  return { report: { id, startedAt, host: plan.before.host.name, quick, verdict, findings, devices, jobIds }, toSave };
}
