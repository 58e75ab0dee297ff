// A check that loads nothing and stores nothing: it judges what is on record.
import type { CheckReport, CheckRequest } from "../core/check.ts";
import type { FaultRecord } from "../core/fault-record.ts";
import type { Gpu, Snapshot } from "../core/reading.ts";
import { readFaultRecord } from "../telemetry/faults/record.ts";
import { takeSnapshots } from "../telemetry/feed.ts";
import type { SavedEvidence } from "../telemetry/replay/evidence.ts";
import type { SamplerOptions } from "../telemetry/source.ts";
import { judge } from "./judge.ts";
import { openCheck } from "./request.ts";
import type { Rules } from "./rules/settings.ts";
import { readRules } from "./rules/settings-file.ts";

/** A quarter of a second apart, which outlasts a blip. */
const LIVE_READINGS = 5;

function judgeReadings(
  request: CheckRequest,
  rules: Rules,
  readings: readonly Snapshot[],
  record: FaultRecord | null,
  env: NodeJS.ProcessEnv,
): CheckReport {
  const last = readings.at(-1) as Snapshot;
  const byId = (snapshots: readonly Snapshot[]): Gpu[] =>
    [...new Map(snapshots.flatMap(({ gpus }) => gpus.map((gpu) => [gpu.id, gpu] as const))).values()].sort(
      (a, b) => a.index - b.index,
    );
  // A log may end in the middle of a round, so only an error shows that a card has gone.
  const after = last.notices.some(({ kind }) => kind === "fault") ? last : { ...last, gpus: byId(readings) };
  const before = { ...last, gpus: byId(readings.toReversed()) };
  return judge(openCheck(request, rules, before, env), [], { after, record, readings }).report;
}

export async function checkPassively(
  request: CheckRequest,
  sampler: SamplerOptions,
  onSlowDriver: (message: string) => void,
): Promise<CheckReport> {
  const rules = readRules(request.rulesPath);
  const readings = await takeSnapshots(sampler, LIVE_READINGS, { details: true, onSlowDriver });
  const record = readFaultRecord(sampler.sysroot, readings.at(-1)?.gpus ?? []);
  return judgeReadings(request, rules, readings, record, process.env);
}

/** Reads nothing of this machine, not even which GPUs its variables hide. */
export function checkSaved(request: CheckRequest, { readings, record, logged }: SavedEvidence): CheckReport {
  const whole = readings.filter(({ gpus, notices }) => gpus.length > 0 || notices.some(({ kind }) => kind !== "info"));
  const judged = (whole.length > 0 ? whole : readings).map((each) => ({ ...each, gpus: [...each.gpus, ...logged] }));
  return judgeReadings(request, readRules(request.rulesPath), judged, record, {});
}
