// The time of one step of the user's own program, as a command's output or a profile's hook gave it.
import { median, medianAbsoluteDeviation } from "simple-statistics";
import type { Run } from "./compare.ts";
import type { Result } from "./result.ts";

/** Makes a median absolute deviation comparable to a standard deviation. */
const NORMAL_MAD = 1.4826;

function stepTimesOf({ kind, detail, output }: Result): number[] {
  const times = kind === "profile" ? detail.samplesSeconds : (detail.curve?.stepSeconds ?? []);
  return (times.length > 0 ? times : [output?.stepSeconds ?? 0]).filter((seconds) => seconds > 0);
}

/** The median, so that imports, evaluations and checkpoints are not in it. Null for a benchmark. */
export function stepSecondsOf(result: Result): number | null {
  const times = stepTimesOf(result);
  return times.length > 0 ? median(times) : null;
}

/** All the steps of a run share its luck, so they make one sample. */
export function runOfSteps(result: Result): Run | null {
  const [times, seconds] = [stepTimesOf(result), stepSecondsOf(result)];
  if (seconds === null) return null;
  const spreadPercent = (100 * NORMAL_MAD * medianAbsoluteDeviation(times)) / seconds;
  return {
    measuredSeconds: result.measuredSeconds,
    finishedAt: result.finishedAt,
    seconds: { median: seconds, spreadPercent },
  };
}
