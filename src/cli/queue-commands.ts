import { prepareCommands, type Submission, submitCommands } from "../command/add.ts";
import type { CommandRequest } from "../core/command.ts";
import { EXIT } from "../core/errors.ts";
import type { Job } from "../core/job.ts";
import type { Snapshot } from "../core/reading.ts";
import { QueueClient } from "../queue/client.ts";
import { whyLogoutEndsJobs } from "../system/logind.ts";
import { devicesLabel } from "../text/command.ts";
import { jobTitle } from "../text/result.ts";
import { queuedEntry } from "./follow.ts";
import { pausedLine } from "./job-progress.ts";
import { Output } from "./output.ts";
import type { Settings } from "./settings.ts";

/** Prints only the ids on stdout, for `--after`. */
export async function submitRequests(
  settings: Settings,
  requests: readonly CommandRequest[],
  snapshot: Snapshot,
): Promise<number> {
  const [output, client] = [new Output(settings), new QueueClient(settings.stateDir)];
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
