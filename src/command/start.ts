// Starts a command under its keeper.
import { spawn } from "node:child_process";
import { closeSync, constants, fstatSync, openSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { codeOf } from "../core/errors.ts";
import { type CommandJob, type Progress, progressSchema } from "../core/job.ts";
import type { Gpu } from "../core/reading.ts";
import type { Queue } from "../queue/queue.ts";
import { CommandLog } from "../results/command-log.ts";
import { identityOf } from "../system/process-identity.ts";
import { programPath } from "../system/programs.ts";
import { bytesOf } from "./bytes.ts";
import { envOf, parseSurroundings, type Surroundings, withVariables } from "./environment.ts";
import { gpuVariables } from "./gpu-variables.ts";
import { RunFolder } from "./run-folder.ts";

export interface Submitter {
  surroundings: Surroundings;
  /** The owner of the file that they are in, which is the kernel's word. */
  uid: number;
  gid: number;
}

const ANOTHER_USER =
  "Another user queued it, and this queue's runner is not theirs. Give each user a --state-dir of their own.";
const GONE = "Its environment is no longer in the state directory. Queue it again.";

/** Or why the command can never start. */
export function submitterOf({ id }: CommandJob, queue: Queue): Submitter | string {
  let descriptor: number | undefined;
  try {
    descriptor = openSync(queue.surroundingsFile(id, "env"), constants.O_RDONLY | constants.O_NOFOLLOW);
    const { uid, gid } = fstatSync(descriptor);
    const surroundings = parseSurroundings(readFileSync(descriptor, "utf8"));
    const ours = process.geteuid?.() ?? uid;
    // NFS may give root's files to nobody, and then the queue's own folder too.
    if (ours !== 0 && ours !== uid && statSync(queue.home).uid !== uid) return ANOTHER_USER;
    if (!surroundings) return GONE;
    return ours === 0 ? { surroundings, uid, gid } : { surroundings, uid: ours, gid };
  } catch (error) {
    if (codeOf(error) === "EACCES") return ANOTHER_USER;
    if (codeOf(error) === "ENOENT" || codeOf(error) === "ELOOP") return GONE;
    throw error;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

function variablesOf({ id, devices }: CommandJob, given: string[], gpus: readonly Gpu[]): string[] {
  const env = envOf(given);
  // Python holds its output back when that is no terminal.
  const ours = {
    PYTHONUNBUFFERED: env.PYTHONUNBUFFERED ?? "1",
    GPUBENCH_TUI_JOB_ID: id,
    ...gpuVariables(devices, gpus, env),
  };
  const set = Object.entries(ours).flatMap((pair) => (pair[1] === null ? [] : bytesOf(pair.join("="))));
  return withVariables(given, set, Object.keys(ours));
}

function attemptLine({ command: { attempts, retries } }: CommandJob): string {
  const last = attempts.at(-1);
  return last ? `\n[gpubench-tui: attempt ${attempts.length + 1} of ${retries + 1}, after ${last.cause}]\n` : "";
}

/** `lease` is a descriptor for the keeper to hold. Throws, with nothing started, when the disk or the system refuses. */
export function startCommand(
  job: CommandJob,
  { surroundings, uid, gid }: Submitter,
  { queue, gpus, lease }: { queue: Queue; gpus: readonly Gpu[]; lease: number | null },
): Progress {
  const { id, command, devices } = job;
  const { umask, limits, commands } = surroundings;
  const { argv, cwd, set } = commands[id] ?? {
    argv: command.argv.map(bytesOf),
    cwd: bytesOf(command.cwd ?? "/"),
    set: [],
  };
  if (!commands[id] && Object.keys(commands).length > 0) throw new Error("it is not among its submission's commands");
  const variables = variablesOf(job, withVariables(surroundings.variables, set), gpus);
  const [log, run] = [new CommandLog(queue.stateDir, id), new RunFolder(join(queue.runsFolder, id))];
  const { PATH, LD_LIBRARY_PATH, GPUBENCH_TUI_STATE_DIR } = process.env;
  let keeper: ReturnType<typeof spawn> | undefined;
  try {
    const files = { startedMark: queue.startedMark(id), log: log.folder, logOffset: log.begin(attemptLine(job)) };
    run.create({ id, argv, cwd, variables, umask, limits, ...files }, { uid, gid });
    keeper = spawn(process.execPath, [programPath("launch"), "keep", run.path, `${uid}:${gid}`], {
      detached: true,
      stdio: ["pipe", "ignore", "inherit", lease ?? 0],
      env: { PATH: `/usr/bin:/bin:${PATH}`, LD_LIBRARY_PATH, GPUBENCH_TUI_STATE_DIR, LC_ALL: "C" },
    }).on("error", () => {});
    keeper.stdin?.on("error", () => {});
    keeper.unref();
    const { pid } = keeper;
    if (pid === undefined) throw new Error("no process can be started");
    const owners = [{ pid, identity: identityOf(pid) }];
    const startedAt = new Date().toISOString();
    const progress = progressSchema.parse({ startedAt, phase: "starting", kept: true, owners, devices });
    queue.markStarted(id, progress);
    return progress;
  } catch (error) {
    keeper?.kill("SIGKILL");
    run.remove();
    throw error;
  } finally {
    keeper?.stdin?.end();
  }
}
