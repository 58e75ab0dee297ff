import { UserError } from "../../core/errors.ts";
import { suggest } from "../../core/strings.ts";
import { runSlurmTool } from "./tools.ts";

/** Each node costs one srun here. */
const MAX_NODES = 512;

/** sinfo's marks for powered down, powering up, powering down and about to. A job would boot such a node, at a cost. */
const POWER_SAVING = /[~#%!]|^power/;
/** The marks are for a node that does not respond, and for one that is about to reboot. */
const TAKES_NO_JOBS = /^(down|drain|fail|inval|future|unknown|reboot)|[*@^]/;
/** It takes only the jobs of its reservation. `$` marks one for maintenance. */
const RESERVED = /^(maint|reserved)|\$/;

export interface LeftOutNode {
  host: string;
  state: string;
}

export interface UsableNode {
  name: string;
  problem: null;
  partition: string;
  /** As Slurm counts them. */
  gpus: number;
  /** Slurm then counts instances, so how many cards there are is unknown. */
  hasMig: boolean;
}

export type Node = UsableNode | { name: string; problem: string };

/** Reads `gpu:a100:4(S:0-1),gpu:1g.5gb:7,shard:8`. */
function gpusOf(gres: string): Pick<UsableNode, "gpus" | "hasMig"> {
  const parts = gres.replace(/\(.*?\)/g, "").split(",");
  return {
    gpus: parts.reduce((sum, part) => sum + Number(/^gpu:(?:.*:)?(\d+)$/.exec(part)?.[1] ?? 0), 0),
    hasMig: parts.some((part) => /^gpu:.*\dg\.\d+gb/i.test(part)),
  };
}

function expand(nodelist: string): string[] {
  const names = /^\w[\w.,[\]-]{0,9999}$/.test(nodelist)
    ? runSlurmTool("scontrol", ["show", "hostnames", nodelist])
    : [];
  if (names.length > 0) return names;
  throw new UserError(`--nodelist cannot be "${nodelist}". Write it as Slurm does, like gpu[01-04],gpu07.`);
}

/** The nodes that were named, else those of the partition, else those of the default partition. Only a named one is booted. */
export function findNodes(
  partition: string | undefined,
  nodelist: string | undefined,
  hasReservation: boolean,
): { nodes: Node[]; leftOut: LeftOutNode[] } {
  const named = nodelist === undefined ? null : expand(nodelist);
  const all = runSlurmTool("sinfo", ["--noheader", "--Node", "--all", "--format=%N|%P|%T|%G|%E"]).map((line) => {
    const [name = "", marked = "", state = "", gres = "", ...reason] = line.split("|");
    const isDefault = marked.endsWith("*");
    return { name, partition: marked.replace(/\*$/, ""), isDefault, state, gres, reason: reason.join("|") };
  });
  const rows = all.filter((row) => (partition === undefined ? named || row.isDefault : row.partition === partition));
  if (rows.length === 0) {
    const partitions = [...new Set(all.map((row) => row.partition))];
    const which = partition === undefined ? "default partition, so give --partition" : `partition "${partition}"`;
    throw new UserError(`Slurm has no ${which}. ${suggest(partition ?? "", partitions)}`);
  }
  const asleep = rows.filter(({ state }) => !named && POWER_SAVING.test(state) && !TAKES_NO_JOBS.test(state));
  const leftOut = asleep.map(({ name, state }) => ({ host: name, state }));
  const names = [...new Set(named ?? rows.flatMap((row) => (asleep.includes(row) ? [] : row.name)))];
  if (names.length > MAX_NODES)
    throw new UserError(
      `That is ${names.length} nodes, and at most ${MAX_NODES} are checked at once. Narrow --nodelist.`,
    );
  const nodes = names.map((name): Node => {
    const own = rows.filter((row) => row.name === name);
    const row = own.find(({ isDefault }) => isDefault) ?? own[0];
    if (!row) return { name, problem: `Slurm has no such node${partition ? ` in partition ${partition}` : ""}.` };
    if (TAKES_NO_JOBS.test(row.state))
      return {
        name,
        problem: `It takes no jobs: Slurm has it as ${row.state} (${row.state.includes("*") && row.reason === "none" ? "not responding" : row.reason}).`,
      };
    if (RESERVED.test(row.state) && !hasReservation)
      return { name, problem: `It is reserved: Slurm has it as ${row.state}. Give --slurm-option=--reservation=NAME.` };
    return { name, problem: null, partition: row.partition, ...gpusOf(row.gres) };
  });
  return { nodes, leftOut };
}
