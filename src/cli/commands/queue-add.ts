import { addCommand } from "../../command/add.ts";
import type { CommandRequest } from "../../core/command.ts";
import { EXIT, UserError } from "../../core/errors.ts";
import type { Job } from "../../core/job.ts";
import { QueueClient } from "../../queue/client.ts";
import { whyLogoutEndsJobs } from "../../system/logind.ts";
import { devicesLabel } from "../../text/command.ts";
import { queuedEntry } from "../follow.ts";
import { pausedLine } from "../job-progress.ts";
import { Output } from "../output.ts";
import { requireWritable, type Settings } from "../settings.ts";
import { thisMachine } from "../this-machine.ts";

/** Times are in milliseconds. */
type AddFlags = Pick<CommandRequest, "gpus" | "after" | "tag" | "cwd" | "login"> & {
  device?: string[];
  timeout?: number;
  grace?: number;
};

/** Prints only the ids on stdout, for `--after`. */
export async function queueCommands(settings: Settings, requests: readonly CommandRequest[]): Promise<number> {
  requireWritable(settings);
  const [output, client] = [new Output(settings), new QueueClient(settings.stateDir)];
  const { snapshot } = await thisMachine(settings, "first", { details: true });
  const jobs: Job[] = [];
  for (const request of requests) {
    const { job, warning } = await addCommand(request, snapshot, settings.stateDir, client);
    jobs.push(job);
    if (!settings.json) output.line(job.id);
    if (warning) output.warn(warning);
    const where = job.command?.gpus ? `for ${devicesLabel(job)}` : "with no GPU";
    output.remark(`Queued ${job.workload} ${where}. \`gpubench-tui queue log ${job.id} --follow\` shows its output.`);
  }
  const { pauseReason, pausedByCrash } = client.look();
  const paused = pauseReason !== null && !pausedByCrash;
  for (const warning of [paused && pausedLine("The queue is paused", pauseReason), whyLogoutEndsJobs()])
    if (warning) output.warn(warning);
  const entries = jobs.map((job) => queuedEntry({ status: "waiting", job, paused }));
  if (settings.json) output.json({ paused: pauseReason !== null, pauseReason, jobs: entries });
  return EXIT.done;
}

export function add(
  settings: Settings,
  argv: string[],
  { device, timeout, grace, ...rest }: AddFlags,
): Promise<number> {
  const typed = process.argv.slice(-argv.length);
  if (argv[0] === "" || argv.some((word, at) => word !== typed[at]))
    throw new UserError(
      "Put our options first, then --, then the command: gpubench-tui queue add -- python train.py -v",
    );
  const [timeoutSeconds, graceSeconds] = [timeout, grace].map((ms) => ms && ms / 1000);
  return queueCommands(settings, [{ ...rest, argv, devices: device, timeoutSeconds, graceSeconds }]);
}
