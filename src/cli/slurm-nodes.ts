// An all-reduce in a Slurm job: each task of a step is a node, and a batch script starts such a step.
import { spawn, spawnSync } from "node:child_process";
import { lookup } from "node:dns/promises";
import { formatRendezvous, type NodeFlags, parseRendezvous, spansNodes } from "../bench/nodes.ts";
import type { RunFlags } from "../bench/run-flags.ts";
import { EXIT, UserError } from "../core/errors.ts";
import { addressToward, isLoopback } from "../system/network.ts";
import { programPath } from "../system/programs.ts";
import { inStep } from "../system/slurm.ts";

/** Every task works the same port out from the job and step, below those that Linux hands out by itself. */
const PORTS = { first: 20_000, count: 10_000 };

/** The first and last names of a list like `gpu[03-05,09],big7`. A container may have no scontrol to expand it. */
export function endsOfNodeList(list: string): [string, string] {
  const ends = (range: RegExp): string[] => list.replace(range, "$1").split(",");
  return [ends(/\[(\d+)[^\]]*\]/g)[0] as string, ends(/\[[^\]]*?(\d+)\]/g).at(-1) as string];
}

/** A node's name in Slurm need not be one that resolves. */
function addressOf(node: string): string {
  const { stdout } = spawnSync("scontrol", ["show", "node", node], { encoding: "utf8", timeout: 10_000 });
  return /\bNodeAddr=(\w[\w.:-]*)/.exec(stdout ?? "")?.[1] ?? node;
}

async function firstNodeAddress(env: NodeJS.ProcessEnv): Promise<string> {
  const [first, last] = endsOfNodeList(env.SLURM_STEP_NODELIST ?? "");
  const host = addressOf(first);
  if (env.SLURM_PROCID !== "0" || first === last) return host;
  try {
    // Debian gives a machine's own name a loopback address, where the others would not find it.
    return isLoopback((await lookup(host)).address) ? await addressToward(addressOf(last)) : host;
  } catch {
    // The job says that it cannot listen there.
    return host;
  }
}

/** The flags that make this task a node, or null where it is not one of several. */
export async function slurmNodeFlags(
  targets: string[],
  flags: RunFlags & NodeFlags,
  env: NodeJS.ProcessEnv,
): Promise<(RunFlags & NodeFlags) | null> {
  const tasks = inStep(env) ? Number(env.SLURM_STEP_NUM_TASKS ?? 1) : 1;
  if (flags.nodeRank !== undefined || !spansNodes(targets, flags, tasks)) return null;
  const given = flags.rendezvous === undefined ? null : parseRendezvous(flags.rendezvous);
  const host = given?.host ?? (await firstNodeAddress(env));
  const port = given?.port ?? PORTS.first + ((97 * Number(env.SLURM_JOB_ID) + Number(env.SLURM_STEP_ID)) % PORTS.count);
  const set = { ...flags.set, nodes: [String(tasks)] };
  return { ...flags, set, nodeRank: Number(env.SLURM_PROCID), rendezvous: formatRendezvous({ host, port }) };
}

/** Runs this same command on every node of the allocation, and gives its exit status. Null where that is not called for. */
export function onAllocation(
  targets: string[],
  flags: RunFlags & NodeFlags,
  env: NodeJS.ProcessEnv,
): Promise<number> | null {
  const nodes = env.SLURM_JOB_ID && !inStep(env) ? Number(env.SLURM_JOB_NUM_NODES ?? 1) : 1;
  if (flags.nodeRank !== undefined || !spansNodes(targets, flags, nodes)) return null;
  const oneEach = [`--nodes=${nodes}`, `--ntasks=${nodes}`, "--ntasks-per-node=1"];
  const srun = spawn("srun", [...oneEach, process.execPath, programPath("cli"), ...process.argv.slice(2)], {
    // In a session of its own: srun takes a terminal's Ctrl-C as a question about its status.
    detached: true,
    stdio: ["ignore", "inherit", "inherit"],
  });
  let interrupted = false;
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) {
    process.once(signal, () => {
      interrupted = srun.kill("SIGTERM");
    });
  }
  return new Promise((resolve, reject) => {
    srun.once("error", ({ message }) =>
      reject(new UserError(`srun did not start (${message}). Start this command with srun, one task on each node.`)),
    );
    srun.once("close", (status) => resolve(interrupted ? EXIT.interrupted : (status ?? EXIT.failed)));
  });
}
