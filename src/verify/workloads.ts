import * as z from "zod";
import { EXIT } from "../core/errors.ts";
import type { Device } from "../core/job.ts";
import { type Result, resultSchema } from "../core/result.ts";
import { parseJson } from "../system/files.ts";
import { hardwareFacts } from "../text/hardware.ts";
import { jobTitle, outcome } from "../text/result.ts";
import { noAnswerFinding, type ProgramOutput, type VerifyContext } from "./context.ts";
import type { Finding } from "./finding.ts";

/** One job that hangs must leave time for the others. */
const JOB_LIMIT_SECONDS = 60;
/** For `run` to place the job, and to report that it timed out. */
const PLACING_SECONDS = 30;
/** The facts that only real hardware can show to be right. */
const TOLD = ["Reference", "Transport", "Tested", "ECC errors", "Power"];
const runSchema = z.object({ results: z.array(resultSchema) });

export interface Target {
  device: Device;
  engine: string;
  /** For a job that spans GPUs, all of them. */
  devices?: readonly Device[];
}

function judgeRun(ran: ProgramOutput): { finding: Finding; result?: Result } {
  const result = ran.cut ? undefined : runSchema.safeParse(parseJson(ran.stdout)).data?.results[0];
  if (!result) {
    // Such as a default size that does not fit in this card's free memory.
    if (ran.status === EXIT.badInput) return { finding: { status: "skipped", detail: ran.stderr.trim() } };
    return { finding: noAnswerFinding(ran) };
  }
  if (result.status === "skipped") return { finding: { status: "skipped", detail: result.reason ?? "" } };
  if (result.status !== "ok") return { finding: { status: "fail", detail: `${result.status}: ${result.reason}` } };
  if (result.leak?.leaking) return { finding: { status: "fail", detail: `${jobTitle(result)}: ${outcome(result)}.` } };
  const onGpu = result.device.kind === "gpu";
  const remarks = [
    result.correctness ? [] : "Its output was not checked.",
    onGpu ? [] : "This is not a GPU.",
    hardwareFacts(result).flatMap(([label, value]) => (value && TOLD.includes(label) ? `${label}: ${value}.` : [])),
  ].flat();
  const detail = [`${jobTitle(result)}: ${outcome(result)}.`, ...remarks].join(" ");
  return { result, finding: { status: "pass", detail, provesGpu: onGpu && result.correctness?.passed === true } };
}

export async function runWorkload(
  bench: VerifyContext,
  { device, engine, devices = [device] }: Target,
  args: string[],
): Promise<ReturnType<typeof judgeRun>> {
  const where = [
    "--device",
    devices.map(({ id }) => id).join(),
    "--engine",
    engine,
    "--timeout",
    `${JOB_LIMIT_SECONDS}s`,
  ];
  return judgeRun(await bench.ours(["run", ...args, ...where], JOB_LIMIT_SECONDS + PLACING_SECONDS));
}
