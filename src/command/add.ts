// Queues the user's own command.
import { accessSync, constants, statSync } from "node:fs";
import { homedir } from "node:os";
import { delimiter, resolve } from "node:path";
import { failedGpuIds, finishedChecks } from "../check/finished.ts";
import type { CommandRequest } from "../core/command.ts";
import { cpuDevice, deviceLabel } from "../core/device.ts";
import { UserError } from "../core/errors.ts";
import { newId } from "../core/ids.ts";
import { type Job, jobSchema, withDevices } from "../core/job.ts";
import type { Snapshot } from "../core/reading.ts";
import { refusal } from "../profile/launch.ts";
import type { QueueClient } from "../queue/client.ts";
import { matchId, ResultStore } from "../results/store.ts";
import { usingStateDir } from "../system/state-dir.ts";
import { commandName } from "../text/command.ts";
import { candidatesFor } from "./candidates.ts";
import { type Environment, loginEnvironment, ownEnvironment } from "./environment.ts";

function holds(test: () => unknown): boolean {
  try {
    return test() !== false;
  } catch {
    return false;
  }
}

export function requireFolder(cwd: string): void {
  if (!holds(() => statSync(cwd).isDirectory()))
    throw new UserError(`There is no folder ${cwd} to run it in. Make it, or give another with --cwd.`);
}

/** Now, and not after a night of waiting for a GPU. */
function requireProgram(program: string, cwd: string, { env }: Environment): void {
  const folders = program.includes("/") ? [""] : (env.PATH ?? "/usr/bin:/bin").split(delimiter);
  const files = folders
    .map((folder) => resolve(cwd, folder, program))
    .filter((path) => holds(() => statSync(path).isFile()));
  if (files.some((path) => holds(() => accessSync(path, constants.X_OK)))) return;
  throw new UserError(refusal(program, files.length > 0 ? "EACCES" : "ENOENT").message);
}

export async function addCommand(
  request: CommandRequest,
  snapshot: Snapshot,
  stateDir: string,
  client: QueueClient,
): Promise<{ job: Job; warning: string | null }> {
  const { argv, tag, timeoutSeconds, graceSeconds, login } = request;
  const environment = login ? await loginEnvironment() : ownEnvironment();
  const cwd = login ? resolve(homedir(), request.cwd?.replace(/^~(\/|$)/, "") ?? "") : resolve(request.cwd ?? "");
  requireFolder(cwd);
  const known = (): string[] => [...client.look().jobs.map(({ job }) => job.id), ...new ResultStore(stateDir).ids()];
  const after = request.after === undefined ? null : matchId(request.after, [...new Set(known())], "job");
  // The job before it may be what makes the program.
  if (after === null) requireProgram(argv[0] ?? "", cwd, environment);
  const { count, candidates } = candidatesFor(request, snapshot, environment.env);
  const named = request.devices !== undefined;
  const unplaced = jobSchema.parse({
    ...{ id: newId(), kind: "command", workload: commandName(argv), params: {}, engine: "command", tag, candidates },
    command: { argv, cwd, gpus: count, named, after, graceSeconds },
    device: cpuDevice(snapshot.host),
    options: { timeoutSeconds },
    queuedAt: new Date().toISOString(),
  });
  const devices = candidates.map(({ device }) => device);
  const job = named ? withDevices(unplaced, devices) : unplaced;
  const failedIds = usingStateDir(stateDir, () => failedGpuIds(finishedChecks(stateDir)()));
  client.submit([job], JSON.stringify(environment));

  const failed = devices.filter(({ id }) => failedIds.has(id));
  if (devices.length - failed.length >= count) return { job, warning: null };
  const then = named
    ? "It is used all the same"
    : "The job waits until a check passes it; --device uses it all the same";
  return { job, warning: `${failed.map(deviceLabel).join(", ")} failed the last check. ${then}.` };
}
