import { deviceLabel, shortName } from "../core/device.ts";
import type { Result } from "../core/result.ts";
import type { Sweep } from "../core/speed-up.ts";
import { figureFacts, jobTitle, outcome, STATUS_TONE } from "../text/result.ts";
import { describeSweep } from "../text/speed-up.ts";
import type { Output } from "./output.ts";

export function printResult(output: Output, result: Result, host?: string): void {
  const where = `${deviceLabel(result.device)} (${shortName(result.device.name)}, ${result.engine})`;
  const reason = result.reason ? [{ label: "Reason", value: result.reason }] : [];
  output.section({
    title: `${jobTitle(result)} on ${host ? `${host} ` : ""}${where}: ${outcome(result)}`,
    tone: STATUS_TONE[result.status],
    facts: [...reason, ...figureFacts(result), { label: "Id", value: result.id }],
  });
}

export function printSweep(output: Output, sweep: Sweep, host?: string): void {
  const { title, facts } = describeSweep(sweep);
  output.section({ title: host ? `${host}: ${title}` : title, facts });
}
