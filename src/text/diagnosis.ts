import type { StoredDiagnosis } from "../core/diagnosis.ts";
import { known } from "../core/strings.ts";
import { formatWhole } from "../core/units.ts";
import { type Fact, facts } from "./facts.ts";

export function diagnosisFacts({ kind, message, evidence, advice, mostGainPercent }: StoredDiagnosis): Fact[] {
  const share = (percent: number): string => (percent < 1 ? "under 1%" : formatWhole(percent, "%"));
  return facts([
    ["Diagnosis", message, kind === "throttled" || kind === "leaking" ? "bad" : "warn"],
    ...evidence.map((line): [string, string] => ["", line]),
    ["  Try", advice],
    ["  At most", known(mostGainPercent, (percent) => `${share(percent)} of the time could be saved here.`)],
  ]);
}
