// From a check's results and readings to its verdicts.

import type { CheckedDevice, CheckReport, Finding, Verdict } from "../core/check.ts";
import type { FaultRecord } from "../core/fault-record.ts";
import { finding } from "../core/finding.ts";
import { largest } from "../core/nullable-math.ts";
import type { Gpu, Snapshot } from "../core/reading.ts";
import type { Result } from "../core/result.ts";
import { plural } from "../core/strings.ts";
import {
  baselineKey,
  type CheckedGpu,
  type Evidence,
  isOnlyLogged,
  type Sample,
  verifiedRate,
  whyNotComparable,
  workAndSetup,
} from "./evidence.ts";
import type { Baseline, OpenCheck } from "./open-check.ts";
import { relevantLines } from "./rules/kernel-log.ts";
import { ANY_CARD_RULES, CARD_RULES, LOAD_RULES, MACHINE_RULES } from "./rules/list.ts";
import { hottest, usualClockMhz } from "./rules/load.ts";
import { pairsOf } from "./rules/nvlink.ts";
import { linkOf } from "./rules/pcie.ts";
import { driverFindings } from "./rules/presence.ts";
import { deletedResults, softwareFindings, wasInterrupted, workFindings } from "./rules/work.ts";
import { STAGES } from "./stages/list.ts";
import { STAGE_NAMES, type StageName } from "./stages/names.ts";

/** What is read once the jobs have ended or, in a passive check, all that is read. */
export interface Observed {
  after: Snapshot;
  record: FaultRecord | null;
  /** A passive check's readings, in order. */
  readings?: readonly Snapshot[];
}

const has = (findings: readonly { verdict: Verdict }[], verdict: Verdict): boolean =>
  findings.some((each) => each.verdict === verdict);
const staged = (results: Evidence["results"]): [StageName, Result][] =>
  Object.entries(results) as [StageName, Result][];

/** A GPU that was there at the start and is no longer listed is lost. */
function latestReading(first: Gpu, after: Snapshot): Gpu {
  const last = after.gpus.find(({ id }) => id === first.id);
  if (last?.status === "ok") return { ...last, details: last.details ?? first.details };
  const {
    status = "lost",
    statusReason = "it is no longer listed",
    recoveryAction = null,
    xids = first.xids,
  } = last ?? {};
  return { ...first, status, statusReason, recoveryAction, xids };
}

function samplesOf(id: string, compute: Result | undefined, readings: readonly Snapshot[] = []): Sample[] {
  const { timeline = [], measuredFromSeconds: from = null, measuredToSeconds: to = null } = compute?.detail ?? {};
  const read = readings.flatMap(({ gpus }) => gpus.filter((gpu) => gpu.id === id && gpu.status === "ok"));
  return [
    ...timeline.filter(({ atSeconds }) => from !== null && atSeconds >= from && atSeconds <= (to ?? atSeconds)),
    ...read.map((gpu) => ({
      ...gpu,
      gpuPercent: gpu.utilizationPercent,
      memoryTemperatureCelsius: gpu.memoryTemperatureCelsius ?? undefined,
    })),
  ];
}

function gather(check: OpenCheck, results: readonly Result[], { after, record, readings }: Observed): Evidence {
  const byStage = (scope: "card" | "machine", id?: string): Evidence["results"] =>
    Object.fromEntries(
      check.jobs.flatMap(({ id: jobId, stage }) => {
        const result = results.find((each) => each.id === jobId && (id === undefined || each.device.id === id));
        return result && STAGES[stage].scope === scope ? [[stage, result]] : [];
      }),
    );
  const gpus = check.gpuIds.map((id): CheckedGpu => {
    const [before, own] = [check.before.gpus.find((gpu) => gpu.id === id) as Gpu, byStage("card", id)];
    return {
      gpu: latestReading(before, after),
      before,
      results: own,
      samples: samplesOf(id, own.compute, readings),
      inUse: check.inUse[id],
    };
  });
  return { check, gpus, results: byStage("machine"), record };
}

function cardFindings(card: CheckedGpu, evidence: Evidence): Finding[] {
  const loaded =
    evidence.check.passive ||
    Object.values(card.results).some(({ detail, telemetry }) => telemetry || detail.timeline.length > 0) ||
    verifiedRate(card.results.compute) !== null;
  const answers = (card.gpu.status === "ok" || card.gpu.status === "stale") && !isOnlyLogged(card.gpu);
  const rules = [
    ...STAGE_NAMES.flatMap((name) => STAGES[name].rules ?? []),
    ...(answers && loaded ? LOAD_RULES : []),
    ...(answers ? CARD_RULES : []),
  ];
  // Of a card that is out of reach, each stage would only say so again.
  const tried = staged(card.results).filter(([, { status }]) => answers || status !== "skipped");
  return [
    ...ANY_CARD_RULES.flatMap((rule) => rule(card, evidence)),
    ...(card.gpu.recoveryAction === "restart-container" ? [] : tried).flatMap(([name, result]) =>
      workFindings(name, STAGES[name], result, evidence),
    ),
    ...rules.flatMap((rule) => rule(card, evidence)),
  ];
}

/** Readings can fail a card. Only verified work can pass one, but in a passive check, which says that it did none. */
function proved({ gpu, results }: CheckedGpu, findings: readonly Finding[], { check }: Evidence): boolean {
  if (gpu.status !== "ok") return false;
  if (check.passive) return has(findings, "pass") || has(findings, "warn");
  return verifiedRate(results.compute) !== null && !Object.values(results).some(wasInterrupted);
}

function judgeCard(card: CheckedGpu, evidence: Evidence): CheckedDevice {
  const { gpu, results, samples } = card;
  const findings = cardFindings(card, evidence);
  const rated = staged(results).flatMap(([stage, result]) =>
    [verifiedRate(result)].flatMap((rate) => (rate === null ? [] : { stage, result, rate })),
  );
  const fair = rated.filter(({ result }) => !whyNotComparable(card, result));
  const link = linkOf(card, evidence.check.passive);
  const { serial = null, vbiosVersion = null } = gpu.details ?? {};
  return {
    id: gpu.id,
    index: isOnlyLogged(gpu) ? null : gpu.index,
    name: gpu.name ?? "unknown",
    verdict: has(findings, "fail")
      ? "fail"
      : !proved(card, findings, evidence)
        ? "not-judged"
        : has(findings, "warn")
          ? "warn"
          : "pass",
    findings,
    figures: Object.fromEntries(rated.map(({ stage, rate }) => [stage, rate])),
    work: Object.fromEntries(fair.map(({ stage, result }) => [stage, workAndSetup(card, result)])),
    identity: { serial, pciAddress: gpu.pciAddress, vbiosVersion, driverVersion: gpu.driverVersion },
    readings: {
      maxTemperatureCelsius: hottest(card, "temperatureCelsius"),
      maxPowerWatts: largest(samples.map(({ powerWatts }) => powerWatts)),
      powerLimitWatts: gpu.powerLimitWatts,
      clockMhz: usualClockMhz(samples),
      pcieGeneration: link.generation,
      pcieWidth: link.width,
    },
  };
}

/** The speeds of the GPUs that did not fail, where they say something of the card. Being under the old baseline is no bar. */
function newBaseline({ gpus }: Evidence, devices: readonly CheckedDevice[]): Baseline {
  const baseline: Baseline = {};
  for (const [at, card] of gpus.entries()) {
    const { verdict, findings } = devices[at] as CheckedDevice;
    if (
      verdict === "not-judged" ||
      findings.some((each) => each.verdict === "fail" && !each.rule.endsWith("-baseline"))
    )
      continue;
    for (const [stage, result] of staged(card.results)) {
      const rate = verifiedRate(result);
      if (STAGES[stage].baseline && rate !== null && !whyNotComparable(card, result))
        baseline[baselineKey(result)] = rate;
    }
  }
  return baseline;
}

function saved(baseline: Baseline): Finding {
  const speeds = Object.keys(baseline).length;
  if (speeds > 0)
    return { ...finding("baseline", "pass", `${plural(speeds, "speed")} saved as the baseline.`), note: true };
  return finding("baseline", "not-judged", "No baseline was saved: no healthy GPU was measured alone.");
}

/** `toSave` is empty unless a baseline was asked for. */
export function judge(
  check: OpenCheck,
  results: readonly Result[],
  observed: Observed,
): { report: CheckReport; toSave: Baseline } {
  const evidence = gather(check, results, observed);
  const devices = evidence.gpus.map((card) => judgeCard(card, evidence));
  const toSave = check.saveBaseline ? newBaseline(evidence, devices) : {};
  const missingResults = deletedResults(check, results);
  const findings = [
    ...driverFindings([...check.before.notices, ...observed.after.notices], evidence),
    ...STAGE_NAMES.flatMap((name) => softwareFindings(name, evidence)),
    ...staged(evidence.results).flatMap(([name, result]) => workFindings(name, STAGES[name], result, evidence)),
    ...[...STAGE_NAMES.flatMap((name) => STAGES[name].machineRules ?? []), ...MACHINE_RULES].flatMap((rule) =>
      rule(evidence),
    ),
    ...check.doctor,
    ...missingResults,
    ...(check.saveBaseline ? [saved(toSave)] : []),
  ];
  const all = [...findings, ...devices];
  // A saved log may show that the driver met no fault, and name no card.
  const covered =
    devices.length > 0 ||
    (observed.record?.saved && !findings.some(({ rule, verdict }) => rule !== "readings" && verdict === "not-judged"));
  const whole =
    covered &&
    !has(devices, "not-judged") &&
    !Object.values(evidence.results).some(wasInterrupted) &&
    !check.before.notices.some(({ code }) => code === "cut-short") &&
    missingResults.length === 0;
  const { id, startedAt, quick, passive } = check;
  const report: CheckReport = {
    ...{ id, startedAt, finishedAt: new Date().toISOString(), host: check.before.host.name, quick, passive },
    verdict: has(all, "fail") ? "fail" : !whole ? "not-judged" : has(all, "warn") ? "warn" : "pass",
    findings,
    devices,
    pairs: pairsOf(evidence),
    kernelLog: relevantLines(evidence),
    jobIds: check.jobs.map((job) => job.id),
  };
  return { report, toSave };
}
