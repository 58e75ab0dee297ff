// Runs one queued command to its end, and stores its result. It needs no runner, and loads nothing once it has started,
// so the command outlives a killed runner and an upgrade.

import { tmpdir } from "node:os";
import { text } from "node:stream/consumers";
import { setTimeout as delay } from "node:timers/promises";
import { withMachine } from "../bench/assemble.ts";
import { RunWatch, type WatchedJob } from "../bench/run-watch.ts";
import type { Command } from "../core/command.ts";
import { messageOf, UserError } from "../core/errors.ts";
import type { Job, Progress } from "../core/job.ts";
import type { Snapshot } from "../core/reading.ts";
import type { Result } from "../core/result.ts";
import { joined } from "../core/strings.ts";
import { formatBytes, formatSeconds } from "../core/units.ts";
import { PASSED_SIGNALS } from "../profile/protocol.ts";
import { type Follower, record, type Started } from "../profile/record.ts";
import { reportOf } from "../profile/report.ts";
import { bareResult, finishPatiently, STOPPED } from "../queue/finish.ts";
import { Queue } from "../queue/queue.ts";
import { stepHasEnded } from "../queue/slurm-queues.ts";
import { CommandLog } from "../results/command-log.ts";
import { identityOf, isAlive } from "../system/process-identity.ts";
import { requireFolder } from "./add.ts";
import { endTree } from "./ending.ts";
import { parseEnvironment, withGpus } from "./environment.ts";
import { captureOutput } from "./output.ts";
import { type Cut, commandResult } from "./result.ts";

const INTERVAL_MS = 500;

// A `pkill` that is meant for the runner must not cost the command its result.
for (const signal of PASSED_SIGNALS) process.on(signal, () => {});
const given = await text(process.stdin);
if (!given) process.exit(0);
const { job, progress } = JSON.parse(given) as { job: Job & { command: Command }; progress: Progress };
const { argv, cwd, graceSeconds } = job.command;
const queue = new Queue(process.argv[2] as string);
const log = new CommandLog(queue.stateDir, job.id);
let latest: Snapshot | null = null;
let watches: RunWatch[] = [];
let cut: Cut | undefined;

function report(change: Partial<Progress>): void {
  try {
    queue.report(job.id, Object.assign(progress, change));
  } catch {
    // The command goes on, on a full disk too.
  }
}

function follow(started: Started): Follower {
  const { pid, before, owns } = started;
  const startedAtMs = Date.now();
  const owners = [...(progress.owners ?? []), { pid, identity: identityOf(pid) }];
  report({ phase: "running", startedAt: new Date(startedAtMs).toISOString(), pid, owners });
  const watched: WatchedJob = { startedAtMs, measuredFromMs: startedAtMs, measuredToMs: null, pid, owns };
  watches = (job.devices.length > 0 ? job.devices : [job.device]).map(
    (device) => new RunWatch(device, watched, before),
  );
  latest = before;

  let ending: Promise<void> | undefined;
  async function end(why: Cut): Promise<void> {
    report({ phase: "stopping" });
    const killed = await endTree(started, graceSeconds);
    const then = killed && `It was killed, as it had not ended ${formatSeconds(graceSeconds)} after SIGTERM.`;
    cut = { ...why, reason: joined([why.reason, then], " ") };
  }
  const { timeoutSeconds } = job.options;
  const deadlineMs = performance.now() + 1000 * (timeoutSeconds ?? Number.POSITIVE_INFINITY);
  const unwatch = queue.watchStops(() => {
    if (queue.isAskedToStop(job.id) || stepHasEnded(queue)) ending ??= end({ status: "stopped", reason: STOPPED });
    if (performance.now() < deadlineMs) return;
    const reason = `It ran past its --timeout of ${formatSeconds(timeoutSeconds)}.`;
    ending ??= end({ status: "failed", reason, problem: "deadline" });
  });
  return {
    add(snapshot) {
      latest = snapshot;
      for (const watch of watches) watch.add(snapshot);
    },
    async settle() {
      watched.measuredToMs = Date.now();
      unwatch();
      await ending;
    },
  };
}

async function run(): Promise<Result> {
  const saved = parseEnvironment(queue.takeEnvironment(job.id));
  if (!saved) throw new Error("Its environment is no longer in the state directory. Queue it again.");
  if (![0, saved.user.uid].includes(process.getuid?.() ?? 0))
    throw new Error(
      "Another user queued it, and this queue's runner is not theirs. Give each user a --state-dir of their own.",
    );
  requireFolder(cwd ?? "");
  const surroundings = { ...saved, cwd: cwd ?? "", env: withGpus(saved.env, job) };
  const output = captureOutput(log, tmpdir());
  const recorded = await record(argv, {
    ...{ intervalMs: INTERVAL_MS, outputToStderr: false, pySpy: false, follow },
    gpuIds: job.devices.map(({ id }) => id),
    apart: { surroundings, output: output.descriptor },
  }).finally(output.drained);
  const lost =
    log.lostBytes > 0 ? [`${formatBytes(log.lostBytes)} of its output could not be written. Was the disk full?`] : [];
  return commandResult({ ...job, warnings: lost }, reportOf(recorded), watches, progress.startedAt, cut);
}

async function failure(error: unknown): Promise<Result> {
  // If its parent was killed, the command goes on, and still has its GPUs.
  const own = progress.owners?.[1];
  while (own && isAlive(own.pid, own.identity)) await delay(INTERVAL_MS);
  if (own)
    return bareResult(job, "failed", `How it ended is unknown. ${messageOf(error)}`, {
      startedAt: progress.startedAt,
      problem: "runner-died",
    });
  // As a shell has it: 127 for a program that is not found, and 126 for one that cannot be run.
  const exitCode = error instanceof UserError && error.exitStatus >= 126 ? error.exitStatus : null;
  return bareResult(job, "failed", messageOf(error), { command: { ...job.command, exitCode } });
}

await finishPatiently(queue, withMachine(await run().catch(failure), latest));
process.exit(0);
