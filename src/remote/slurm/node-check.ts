// One node's check, as a Slurm job whose output comes back through srun.
import { spawn } from "node:child_process";
import { checkReportSchema, type HostCheck } from "../../core/check.ts";
import { EXIT_FOR } from "../../core/check-status.ts";
import { MIB } from "../../core/units.ts";
import { parseJson } from "../../system/files.ts";
import { lastLine, submitEnv } from "./tools.ts";

const MAX_REPORT_LENGTH = 4 * MIB;
const KEPT_ERROR_LENGTH = 4096;

export interface SrunExit {
  status: number | null;
  stdout: string;
  stderr: string;
}

export function readEnding(host: string, { status, stdout, stderr }: SrunExit): HostCheck {
  if (stdout.length > MAX_REPORT_LENGTH)
    return { host, report: null, problem: "It sent more than 4 MiB, which is no report." };
  // A site's prolog and epilog may print around it.
  const json = stdout.slice(stdout.indexOf('{\n  "schema": 1,'), stdout.lastIndexOf("\n}") + 2);
  const report = checkReportSchema.safeParse(parseJson(json)).data;
  if (report && EXIT_FOR[report.verdict] === status) return { host, report };
  const said =
    lastLine(stderr.replace(/^srun: error: .*task 0: .*$/gm, "")) || `srun ended with ${status ?? "a signal"}.`;
  return { host, report: null, problem: `${report ? "Its check was cut short" : "It gave no report"}: ${said}` };
}

/** Aborting ends srun, which withdraws its job whether that waits or runs. */
export function checkNode(
  host: string,
  srunArgs: readonly string[],
  signal: AbortSignal,
  onActivity: (text: string) => void,
): Promise<HostCheck> {
  // In a session of its own: srun takes a terminal's Ctrl-C as a question about its status.
  const srun = spawn("srun", srunArgs, {
    env: submitEnv(process.env),
    detached: true,
    stdio: ["ignore", "pipe", "pipe"],
  });
  signal.addEventListener("abort", () => srun.kill("SIGTERM"));
  let [stdout, stderr] = ["", ""];
  srun.stdout?.setEncoding("utf8").on("data", (text: string) => {
    if (stdout.length <= MAX_REPORT_LENGTH) stdout += text;
    else srun.kill("SIGTERM");
  });
  srun.stderr?.setEncoding("utf8").on("data", (text: string) => {
    stderr = (stderr + text).slice(-KEPT_ERROR_LENGTH);
    if (text.endsWith("\n") && !/task 0: Exited/.test(text)) onActivity(lastLine(stderr));
  });
  return new Promise((resolve) => {
    srun.once("error", ({ message }) => resolve({ host, report: null, problem: `srun did not start: ${message}` }));
    srun.once("close", (status) => resolve(readEnding(host, { status, stdout, stderr })));
  });
}
