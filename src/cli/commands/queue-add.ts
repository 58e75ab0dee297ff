import { prepareCommands, type Submission, submitCommands } from "../../command/add.ts";
import { ownBytes, textOf } from "../../command/bytes.ts";
import type { CommandRequest } from "../../core/command.ts";
import { EXIT, UserError } from "../../core/errors.ts";
import type { Job } from "../../core/job.ts";
import { QueueClient } from "../../queue/client.ts";
import { whyLogoutEndsJobs } from "../../system/logind.ts";
import { devicesLabel } from "../../text/command.ts";
import { jobTitle } from "../../text/result.ts";
import { queuedEntry } from "../follow.ts";
import { pausedLine } from "../job-progress.ts";
import { Output } from "../output.ts";
import { requireWritable, type Settings } from "../settings.ts";
import { thisMachine } from "../this-machine.ts";

/** Times are in milliseconds. */
type AddFlags = Pick<CommandRequest, "gpus" | "after" | "tag" | "cwd" | "login" | "name" | "sweep" | "repeat"> & {
  device?: string[];
  retry?: number;
  gpuMemory?: number;
  timeout?: number;
  grace?: number;
  stopIfStuck?: number;
};

/** Prints only the ids on stdout, for `--after`. */
export async function queueCommands(settings: Settings, requests: readonly CommandRequest[]): Promise<number> {
  requireWritable(settings);
  const [output, client] = [new Output(settings), new QueueClient(settings.stateDir)];
  const { snapshot } = await thisMachine(settings, "first", { details: true });
  const submissions: Submission[] = [];
  for (const request of requests) submissions.push(await prepareCommands(request, snapshot, settings.stateDir, client));
  for (const submission of submissions) {
    const warnings = submitCommands(submission, client);
    const [first, second] = submission.jobs as [Job, Job?];
    if (!settings.json) for (const { id } of submission.jobs) output.line(id);
    for (const warning of warnings) output.warn(warning);
    const where = first.command?.gpus ? `for ${devicesLabel(first)}` : "with no GPU";
    output.remark(
      second
        ? `Queued ${submission.jobs.length} runs of ${first.workload}, each ${where}. \`gpubench-tui queue\` shows how they go.`
        : `Queued ${jobTitle(first)} ${where}. \`gpubench-tui queue log ${first.id} --follow\` shows its output.`,
    );
  }
  const jobs = submissions.flatMap((each) => each.jobs);
  const { pauseReason, pausedByCrash } = client.look();
  const paused = pauseReason !== null && !pausedByCrash;
  for (const warning of [paused && pausedLine("The queue is paused", pauseReason), whyLogoutEndsJobs()])
    if (warning) output.warn(warning);
  const entry = (job: Job): object => queuedEntry({ status: "waiting", job, paused });
  if (settings.json) output.json({ paused: pauseReason !== null, pauseReason, jobs: jobs.map(entry) });
  return EXIT.done;
}

/** The last arguments as this process was given them, which must be those that were parsed. */
export function typedArguments(argv: readonly string[], example: string): string[] | undefined {
  const typed = process.argv.slice(process.argv.length - argv.length);
  if (argv.some((word, at) => word !== typed[at]))
    throw new UserError(`Put our options first, then --, then the command's: gpubench-tui ${example}`);
  const all = ownBytes("cmdline");
  const bytes = all?.slice(all.length - argv.length);
  return bytes?.every((word, at) => textOf(word) === argv[at]) ? bytes : undefined;
}

export function add(settings: Settings, argv: string[], flags: AddFlags): Promise<number> {
  const { device: devices, retry: retries, gpuMemory: gpuMemoryBytes, timeout, grace, stopIfStuck, ...rest } = flags;
  if (argv[0] === "") throw new UserError("The command is empty. Give a program after --.");
  const argvBytes = typedArguments(argv, "queue add -- python train.py -v");
  const [timeoutSeconds, graceSeconds, stopIfStuckSeconds] = [timeout, grace, stopIfStuck].map((ms) => ms && ms / 1000);
  const times = { timeoutSeconds, graceSeconds, stopIfStuckSeconds };
  return queueCommands(settings, [{ ...rest, argv, argvBytes, devices, retries, gpuMemoryBytes, ...times }]);
}
