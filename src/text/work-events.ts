// The events of our own work, which the runner reports.
import type { CheckReport } from "../core/check.ts";
import type { Attempt } from "../core/command.ts";
import { deviceLabel } from "../core/device.ts";
import type { MachineEvent } from "../core/event.ts";
import type { CommandJob, Device, Job } from "../core/job.ts";
import type { Result } from "../core/result.ts";
import { joined } from "../core/strings.ts";
import { formatBytes } from "../core/units.ts";
import type { Answer } from "../core/why.ts";
import { checkHeadline } from "./check.ts";
import { devicesLabel } from "./command.ts";
import { jobTitle, outcome } from "./result.ts";

export function jobEnded(result: Result): MachineEvent {
  const { status, device, finishedAt, reason, cause, answer } = result;
  const severity = ({ ok: "good", stopped: "info", skipped: "warning", failed: "serious", wrong: "serious" } as const)[
    status
  ];
  const message = joined(
    [`${jobTitle(result)} on ${devicesLabel(result)} has ended: ${outcome(result)}`, reason ?? answer?.message],
    ". ",
  );
  return {
    time: finishedAt,
    kind: "job-ended",
    severity: cause === "nan-loss" ? "warning" : severity,
    gpuIndex: device.index,
    subject: result.id,
    message,
    cause,
  };
}

function aboutJob(kind: MachineEvent["kind"], job: Job, gpuIndex: number | null, words: string): MachineEvent {
  const message = `${jobTitle(job)} ${words}`;
  return { time: new Date().toISOString(), kind, severity: "warning", gpuIndex, subject: job.id, message };
}

export function jobOnOtherGpu(job: Job, device: Device): MachineEvent {
  const given = job.devices.length > 0 ? devicesLabel(job) : "none";
  return aboutJob("job-on-other-gpu", job, device.index, `is on ${deviceLabel(device)}, and was given ${given}`);
}

export function jobOverMemory(job: CommandJob, device: Device, bytes: number): MachineEvent {
  const words = `holds ${formatBytes(bytes)} of ${deviceLabel(device)}, and its --gpu-memory is ${formatBytes(job.command.gpuMemoryBytes)}`;
  return aboutJob("job-over-memory", job, device.index, words);
}

/** For an answer whose cause is `stuck` or `nan-loss`. */
export function jobInTrouble(job: Job, { cause, message }: Answer): MachineEvent {
  const [kind, words] =
    cause === "stuck" ? (["job-stuck", "is stuck"] as const) : (["nan-loss", "has diverged"] as const);
  return {
    ...aboutJob(kind, job, job.device.index, `on ${devicesLabel(job)} ${words}. ${message}`),
    severity: "serious",
    cause,
  };
}

export function jobRetried(job: CommandJob, { reason }: Attempt): MachineEvent {
  const { attempts, retries } = job.command;
  const words = joined([`failed attempt ${attempts.length + 1} of ${retries + 1}, and is tried again`, reason], ". ");
  return aboutJob("job-retried", job, job.device.index, words);
}

export function checkEnded(report: CheckReport): MachineEvent {
  const severity = ({ pass: "good", "not-judged": "info", warn: "warning", fail: "serious" } as const)[report.verdict];
  const { text } = checkHeadline({ status: "finished", id: report.id, report });
  return { time: report.finishedAt, kind: "check-ended", severity, gpuIndex: null, subject: report.id, message: text };
}
