// Runs twice for each queued command, for a moment. `keep` turns into keeper.sh, and `exec`, which that starts, into the command.
import { accessSync, constants, readFileSync, rmSync, statSync, writeFileSync, writeSync } from "node:fs";
import { setPriority, userInfo } from "node:os";
import { join } from "node:path";
import { attempt } from "../core/errors.ts";
import { KEEPER_NAME } from "../system/keeper.ts";
import { beyondReach, limitsOf } from "../system/limits.ts";
import { ownIdentity } from "../system/process-identity.ts";
import { programPath } from "../system/programs.ts";
import { bytesOf } from "./bytes.ts";
import keeper from "./keeper.sh";
import { adoptOrphans, changeFolder, prepareExec, setCpus, startSession, undoNodeSetUp } from "./libc.ts";
import type { Launched, Plan } from "./run-folder.ts";

const [stage, run = "", owner = ""] = process.argv.slice(2);

/** For root's runner in a user's queue. The groups are the system's, and not what a file of that user's says. */
function becomeUser(uid: number, gid: number): void {
  process.seteuid?.(uid);
  const known = attempt(() => userInfo());
  process.seteuid?.(0);
  process.setgroups?.([]);
  if (known) (process as unknown as { initgroups(user: string, gid: number): void }).initgroups(known.username, gid);
  process.setgid?.(gid);
  process.setuid?.(uid);
}

/** Root runs no plan that another user could have written. */
function readPlan(): Plan {
  const path = join(run, "plan");
  if (statSync(path).uid !== process.geteuid?.()) throw new Error(`${path} is another user's.`);
  return JSON.parse(readFileSync(path, "utf8"));
}

function keep(): void {
  // The runner closes our input once the queue says that we have this job, or by dying before that.
  readFileSync(0);
  const [uid = 0, gid = 0] = owner.split(":").map(Number);
  if (uid !== process.geteuid?.()) becomeUser(uid, gid);
  const { id, startedMark, log, logOffset } = readPlan();
  if (JSON.parse(readFileSync(startedMark, "utf8")).owners[0].pid !== process.pid) return;
  adoptOrphans();
  const LAUNCH = programPath("launch").replace(/\.js$/, "");
  const given = {
    ...process.env,
    SCRIPT: keeper,
    NODE: process.execPath,
    LAUNCH,
    RUN: run,
    LOG: log,
    FIRST: logOffset,
  };
  const exec = prepareExec(Object.entries(given).map(([name, value]) => bytesOf(`${name}=${value}`)));
  undoNodeSetUp([0, 1, 2, 3]);
  const script = 'exec </dev/null >/dev/null 2>&1; script=$SCRIPT; unset SCRIPT; eval "$script"';
  throw new Error(`/bin/sh cannot be run (${exec("/bin/sh", ["sh", "-c", script, KEEPER_NAME, id])}).`);
}

/** As a shell looks for it: the first that can be run, or else one that is there. */
function findProgram(program: string, variables: readonly string[]): string | undefined {
  if (program.includes("/")) return program;
  const folders = variables.find((each) => each.startsWith("PATH="))?.slice("PATH=".length) ?? "/usr/bin:/bin";
  const raw = (path: string): Buffer => Buffer.from(path, "latin1");
  const files = folders
    .split(":")
    .map((folder) => `${folder || "."}/${program}`)
    .filter((path) => attempt(() => statSync(raw(path)).isFile()));
  return files.find((path) => attempt(() => accessSync(raw(path), constants.X_OK) ?? true)) ?? files[0];
}

function exec(): void {
  const { argv, cwd, variables, umask, limits } = readPlan();
  attempt(() => rmSync(join(run, "plan")));
  const lacks = beyondReach(limits, process.pid);
  if (limits) {
    attempt(() => setPriority(limits.nice));
    setCpus(limits);
    const cpus = limitsOf(process.pid)?.cpus;
    if (cpus && BigInt(`0x${cpus}`) !== BigInt(`0x${limits.cpus}`)) lacks.push("only the cores of the runner's cgroup");
  }
  const become = prepareExec(variables, limits?.resources);
  const inFolder = changeFolder(cwd);
  const path = findProgram(argv[0] ?? "", variables);
  const { user, system } = process.cpuUsage();
  const launched: Launched = {
    pid: process.pid,
    atMs: Date.now(),
    identity: ownIdentity(),
    ownCpuSeconds: (user + system) / 1e6,
    lacks,
  };
  const tell = (more: Partial<Launched> = {}): void =>
    attempt(() => writeFileSync(join(run, "launched"), JSON.stringify({ ...launched, ...more }), { flag: "r+" }));
  process.umask(umask);
  undoNodeSetUp([0, 1, 2]);
  tell();
  startSession();
  let refused = !inFolder ? "no-folder" : path === undefined ? "ENOENT" : become(path, argv);
  if (refused === "ENOEXEC" && path) refused = become("/bin/sh", ["sh", path, ...argv.slice(1)]);
  tell({ refused });
  attempt(() => writeSync(2, `gpubench-tui: the command could not be started (${refused})\n`));
  process.exit(/^(ENOENT|ENOTDIR)$/.test(refused) ? 127 : 126);
}

if (stage === "keep") keep();
else exec();
