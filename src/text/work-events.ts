// The events of our own work, which the runner reports.
import type { CheckReport } from "../core/check.ts";
import type { MachineEvent } from "../core/event.ts";
import type { Result } from "../core/result.ts";
import { joined } from "../core/strings.ts";
import { checkHeadline } from "./check.ts";
import { devicesLabel } from "./command.ts";
import { jobTitle, outcome } from "./result.ts";

export function jobEnded(result: Result): MachineEvent {
  const { status, device, finishedAt, reason } = result;
  const severity = ({ ok: "good", stopped: "info", skipped: "warning", failed: "serious", wrong: "serious" } as const)[
    status
  ];
  const message = joined(
    [`${jobTitle(result)} on ${devicesLabel(result)} has ended: ${outcome(result)}`, reason],
    ". ",
  );
  return { time: finishedAt, kind: "job-ended", severity, gpuIndex: device.index, subject: result.id, message };
}

export function checkEnded(report: CheckReport): MachineEvent {
  const severity = ({ pass: "good", "not-judged": "info", warn: "warning", fail: "serious" } as const)[report.verdict];
  const { text } = checkHeadline({ status: "finished", id: report.id, report });
  return { time: report.finishedAt, kind: "check-ended", severity, gpuIndex: null, subject: report.id, message: text };
}
