// Queues the user's own command, or a sweep of it.
import { realpathSync } from "node:fs";
import { homedir } from "node:os";
import { resolve } from "node:path";
import { failedGpuIds, finishedChecks } from "../check/finished.ts";
import type { CommandRequest } from "../core/command.ts";
import { cpuDevice, deviceLabel } from "../core/device.ts";
import { newId } from "../core/ids.ts";
import { type Device, type Job, jobSchema, withDevices } from "../core/job.ts";
import type { Snapshot } from "../core/reading.ts";
import { HIDDEN, isSecretVariable, redact } from "../core/secrets.ts";
import { joined, known, printable } from "../core/strings.ts";
import type { QueueClient } from "../queue/client.ts";
import { matchId, ResultStore } from "../results/store.ts";
import { whyNoLeases } from "../system/leases.ts";
import { usingStateDir } from "../system/state-dir.ts";
import { commandName, NAME_LENGTH } from "../text/command-name.ts";
import { bytesOf, textOf } from "./bytes.ts";
import { candidatesFor } from "./candidates.ts";
import {
  type ExactCommand,
  envOf,
  loginSurroundings,
  ownSurroundings,
  parseKept,
  restored,
  type Surroundings,
  withoutSecrets,
  withVariables,
} from "./environment.ts";
import { requireFolder, requireProgram } from "./refusals.ts";
import { fillArguments, fillText, type SweepRun, sweepRuns } from "./sweep.ts";

export interface Submission {
  jobs: Job[];
  surroundings: Surroundings;
  warnings: string[];
}

function folderOf({ cwd, login }: CommandRequest): string {
  if (login) return bytesOf(resolve(homedir(), cwd?.replace(/^~(\/|$)/, "") ?? ""));
  return resolve(cwd?.startsWith("/") ? "/" : realpathSync.native(".", "latin1"), bytesOf(cwd ?? ""));
}

const shown = (name: string, value: string): string => (isSecretVariable(name, value) ? HIDDEN : value);

/** Null leaves it to how the command differs from its like. */
function nameOf({ name, rerunOf }: CommandRequest, workload: string, { values, round }: SweepRun): string | null {
  if (name === undefined && values.size === 0 && round === null) return null;
  const safe = new Map([...values].map(([key, value]) => [key, shown(key, value)]));
  const added = rerunOf ? [] : [...safe].filter(([key]) => !name?.includes(`{${key}}`)).map((pair) => pair.join("="));
  const words = [redact(fillText(name ?? workload, safe)), ...added, known(round, (number) => `#${number}`)];
  return printable(joined(words, " ")).slice(0, NAME_LENGTH);
}

function warningOfCheck(devices: readonly Device[], count: number, named: boolean, stateDir: string): string | null {
  const failedIds = usingStateDir(stateDir, () => failedGpuIds(finishedChecks(stateDir)()));
  const failed = devices.filter(({ id, cardId }) => failedIds.has(cardId ?? id));
  if (devices.length - failed.length >= count) return null;
  const then = named
    ? "It is used all the same"
    : "The job waits until a check passes it; --device uses it all the same";
  return `${failed.map(deviceLabel).join(", ")} failed the last check. ${then}.`;
}

/** The caller's surroundings, or for a rerun those of its result, and its own arguments and folder as bytes. */
async function originOf(request: CommandRequest, store: ResultStore) {
  const { login, rerunOf } = request;
  const caller = login ? await loginSurroundings() : ownSurroundings();
  const [argv, cwd] = [request.argvBytes ?? request.argv.map(bytesOf), folderOf(request)];
  const kept = rerunOf === undefined ? undefined : parseKept(store.environment(rerunOf));
  if (!kept || rerunOf === undefined) {
    const moved = request.cwd !== undefined || login;
    const variables = withVariables(caller.variables, moved ? [`PWD=${cwd}`] : []);
    return { surroundings: { ...caller, variables }, argv, cwd, isKept: false };
  }
  const exact = kept.commands[rerunOf];
  const same = exact
    ? {
        argv: argv.map((word, at) => (textOf(exact.argv[at] ?? "") === textOf(word) ? (exact.argv[at] ?? word) : word)),
        cwd: exact.cwd,
      }
    : { argv, cwd };
  const surroundings = restored(kept, caller, rerunOf);
  surroundings.variables = withVariables(surroundings.variables, [`PWD=${same.cwd}`]);
  return { surroundings, ...same, isKept: true };
}

/** Refuses every mistake, and queues nothing. */
export async function prepareCommands(
  request: CommandRequest,
  snapshot: Snapshot,
  stateDir: string,
  client: QueueClient,
): Promise<Submission> {
  const { tag, timeoutSeconds, graceSeconds, retries, gpuMemoryBytes, stopIfStuckSeconds, rerunOf } = request;
  const runs = sweepRuns(request);
  const store = new ResultStore(stateDir);
  const { surroundings, argv: pattern, cwd, isKept } = await originOf(request, store);
  requireFolder(cwd);
  const env = envOf(surroundings.variables);
  const ids = request.after && [...new Set([...client.look().jobs.map(({ job }) => job.id), ...store.ids()])];
  const dependencies = [...new Set(request.after?.map((given) => matchId(given, ids ?? [], "job")))];
  const { count, candidates } = candidatesFor(request, snapshot, env);
  const devices = candidates.map(({ device }) => device);
  const named = request.devices !== undefined;
  const blank = jobSchema.parse({
    ...{ id: "0", kind: "command", workload: "", params: {}, engine: "command", tag, candidates },
    command: {
      ...{ argv: [], cwd: textOf(cwd), gpus: count, named, dependencies, after: dependencies[0] },
      ...{ graceSeconds, retries, gpuMemoryBytes, stopIfStuckSeconds },
    },
    device: cpuDevice(snapshot.host),
    options: { timeoutSeconds },
    queuedAt: new Date().toISOString(),
  });

  const commands: Record<string, ExactCommand> = {};
  const found = new Set<string>();
  const jobs = runs.map((run): Job => {
    // A rerun's arguments are filled in already, and its caller has given its secrets.
    const values = new Map(
      [...run.values].flatMap(([name, value]) => (rerunOf && value === HIDDEN ? [] : [[name, bytesOf(value)]])),
    );
    const exact = rerunOf ? pattern : fillArguments(pattern, values);
    const argv = exact.map(textOf);
    const program = argv[0] ?? "";
    if (!found.has(program))
      requireProgram(
        program,
        textOf(cwd),
        { ...env, PATH: run.values.get("PATH") ?? env.PATH },
        dependencies.length > 0,
      );
    found.add(program);
    const [id, workload] = [newId(), commandName(argv)];
    commands[id] = { argv: exact, cwd, set: [...values].map((pair) => pair.join("=")) };
    const fixedName = nameOf(request, workload, run);
    const params = Object.fromEntries([...run.values].map(([name, value]) => [name, shown(name, value)]));
    const command = blank.command && { ...blank.command, argv, fixedName };
    const job = { ...blank, id, workload, name: fixedName ?? workload, params, command };
    return named ? withDevices(job, devices) : job;
  });
  const warnings = [
    warningOfCheck(devices, count, named, stateDir),
    count > 0 && whyNoLeases(),
    rerunOf !== undefined && !isKept && `Job ${rerunOf}'s variables were not kept, so it runs with yours.`,
  ];
  return { jobs, surroundings: { ...surroundings, commands }, warnings: warnings.flatMap((each) => each || []) };
}

/** Gives what the user must be told. */
export function submitCommands({ jobs, surroundings, warnings }: Submission, client: QueueClient): string[] {
  client.submit(jobs, {
    all: JSON.stringify(surroundings),
    withoutSecrets: JSON.stringify(withoutSecrets(surroundings)),
  });
  const lacks = client.grant(surroundings.limits);
  if (lacks.length === 0) return warnings;
  const fix = "To give it yours, queue it again once the queue is empty.";
  return [`It will run with ${lacks.join("; ")}: the runner has those, and may not raise them. ${fix}`, ...warnings];
}
