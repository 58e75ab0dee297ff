// Makes this machine one node of an all-reduce. Each node runs a job of its own, and they meet at the first one's address.
import { codeOf, UserError } from "../core/errors.ts";
import type { Job } from "../core/job.ts";
import { freePort } from "../system/network.ts";
import type { RunFlags } from "./run-flags.ts";

export const ALL_REDUCE = "all-reduce";
/** The variables that a command passes on to the ranks on other machines. */
export const RANK_VARIABLES: RegExp = /^(NCCL|GLOO)_\w+$/;

export interface NodeFlags {
  /** HOST or HOST:PORT, with an IPv6 address in brackets. */
  rendezvous?: string;
  nodeRank?: number;
  /** NAME=VALUE. */
  rankEnv?: string[];
}

/** Whether a command that could span several machines is to. `nodes=1` keeps each to itself. */
export function spansNodes(targets: readonly string[], { set }: RunFlags, available: number): boolean {
  const asked = set?.nodes?.map(Number);
  if (available < 2 || !targets.includes(ALL_REDUCE) || asked?.every((nodes) => nodes === 1)) return false;
  if (targets.some((target) => target !== ALL_REDUCE))
    throw new UserError(
      "Across machines, all-reduce runs by itself. Leave the others out, or keep it on each with --set nodes=1.",
    );
  if (asked?.some((nodes) => nodes !== available))
    throw new UserError(
      `There are ${available} nodes, so nodes is ${available}, or 1 for each by itself. Leave it out.`,
    );
  return true;
}

export function parseRendezvous(text: string): { host: string; port: number | null } {
  const [, inBrackets, name, port] = /^(?:\[([\w:.%]+)\]|(\w[\w.-]*))(?::(\d{1,5}))?$/.exec(text) ?? [];
  const host = inBrackets ?? name;
  if (!host || /^[0.:]+$/.test(host) || (port !== undefined && (Number(port) < 1 || Number(port) > 65535))) {
    throw new UserError(
      `--rendezvous cannot be "${text.slice(0, 80)}". Give an address at which the others reach the first machine, like 10.0.0.5 or 10.0.0.5:29500.`,
    );
  }
  return { host, port: port === undefined ? null : Number(port) };
}

export const formatRendezvous = ({ host, port }: { host: string; port: number }): string =>
  `${host.includes(":") ? `[${host}]` : host}:${port}`;

/** The first node may choose its port, and take the address that ssh reached it at. */
async function meetingPlace(
  { rendezvous, nodeRank }: NodeFlags,
  env: NodeJS.ProcessEnv,
): Promise<{ host: string; port: number }> {
  const { host, port } = rendezvous
    ? parseRendezvous(rendezvous)
    : { host: env.SSH_CONNECTION?.split(" ")[2], port: null };
  if (host && port !== null) return { host, port };
  if (!host || nodeRank !== 0) throw new UserError("--node-rank needs --rendezvous HOST:PORT, the same on every node.");
  try {
    return { host, port: await freePort(host) };
  } catch (error) {
    throw new UserError(
      `The first node cannot listen on ${host} (${codeOf(error)}). Give --rendezvous one of its own addresses.`,
    );
  }
}

export async function asNode(jobs: Job[], flags: NodeFlags, env: NodeJS.ProcessEnv): Promise<Job[]> {
  const { nodeRank: node, rendezvous, rankEnv = [] } = flags;
  const counts = jobs.map(({ params }) => Number(params.nodes ?? 1));
  if (node === undefined && rendezvous === undefined && counts.every((nodes) => nodes === 1)) return jobs;
  if (node === undefined || counts.some((nodes) => nodes < 2 || nodes <= node)) {
    throw new UserError(
      "An all-reduce across machines takes several --host, or a Slurm job. To start each node yourself, give it " +
        "--set nodes=N, --rendezvous HOST:PORT and a --node-rank from 0 to N-1.",
    );
  }
  const place = await meetingPlace(flags, env);
  const passed = rankEnv.map((entry) => entry.split(/=(.*)/s)).filter(([name = ""]) => RANK_VARIABLES.test(name));
  return jobs.map((job, at) => ({
    ...job,
    rendezvous: { ...place, node, nodes: counts[at] as number, turn: String(at) },
    env: { ...job.env, ...Object.fromEntries(passed) },
  }));
}
