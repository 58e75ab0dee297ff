import { setMaxListeners } from "node:events";
import { join, resolve } from "node:path";
import { mergeChecks } from "../../check/fleet.ts";
import { readRules } from "../../check/rules/settings-file.ts";
import type { HostCheck } from "../../core/check.ts";
import { EXIT_FOR } from "../../core/check-status.ts";
import { EXIT, UserError } from "../../core/errors.ts";
import { plural } from "../../core/strings.ts";
import { checkNode } from "../../remote/slurm/node-check.ts";
import { findNodes, type LeftOutNode, type Node, type UsableNode } from "../../remote/slurm/nodes.ts";
import { programPath } from "../../system/programs.ts";
import { type CheckFlags, checkRequestFrom, refuseOutputOfMany } from "../check-flags.ts";
import { Output } from "../output.ts";
import { printFleetCheck } from "../print-check.ts";
import { defaultStateDir, requireWritable, type Settings } from "../settings.ts";

interface SlurmFlags extends CheckFlags {
  slurm?: boolean;
  partition?: string;
  nodelist?: string;
  slurmOption?: string[];
  slurmWait?: number;
}

const WAIT_MS = 600_000;
const LIMIT_MINUTES = 15;
const SOAK_ROOM = 1.2;
const MOST_NAMED = 10;

function srunArgs(node: UsableNode, flags: SlurmFlags, settings: Settings): string[] {
  const extra = flags.slurmOption ?? [];
  const given = (names: RegExp): boolean => extra.some((option) => names.test(option));
  const whole = node.gpus > 0 && !given(/^--(gres=|gpus)/);
  const expectGpus = flags.expectGpus ?? (whole && !flags.device && !node.hasMig ? node.gpus : undefined);
  const ownState = settings.stateDir !== defaultStateDir(process.env);
  const args = [
    "--job-name=gpubench-check",
    `--time=${LIMIT_MINUTES + Math.ceil((SOAK_ROOM * (flags.duration ?? 0)) / 60_000)}`,
    `--immediate=${Math.ceil((flags.slurmWait ?? WAIT_MS) / 1000)}`,
    whole && [`--gres=gpu:${node.gpus}`, "--exclusive"],
    whole && !given(/^--mem(=|-per)/) && "--mem=0",
    extra,
    ["--nodes=1", "--ntasks=1", `--partition=${node.partition}`, `--nodelist=${node.name}`],
    [process.execPath, programPath("cli"), "check", "--json"],
    ownState && `--state-dir=${join(settings.stateDir, "nodes", node.name)}`,
    settings.python !== null && `--python=${settings.python}`,
    flags.quick && "--quick",
    flags.passive && "--passive",
    flags.duration !== undefined && `--duration=${flags.duration}ms`,
    flags.force && "--force",
    flags.saveBaseline && "--save-baseline",
    flags.device && `--device=${flags.device.join(",")}`,
    flags.rules !== undefined && `--rules=${resolve(flags.rules)}`,
    expectGpus !== undefined && `--expect-gpus=${expectGpus}`,
  ];
  return args.flatMap((each) => each || []);
}

function leftOutLine(nodes: readonly LeftOutNode[]): string {
  const names = nodes.slice(0, MOST_NAMED).map(({ host, state }) => `${host} (${state})`);
  const list = `${names.join(", ")}${nodes.length > names.length ? " and more" : ""}`;
  return `Left out ${plural(nodes.length, "node")}, powered down or powering up or down: ${list}. To boot and check one, name it with --nodelist.`;
}

export async function checkSlurm(settings: Settings, _args: string[], flags: SlurmFlags): Promise<number> {
  if (!flags.slurm)
    throw new UserError("--partition, --nodelist, --slurm-option and --slurm-wait are for a cluster. Add --slurm.");
  if (flags.last) throw new UserError("--last prints this machine's latest check and starts none. Leave out --slurm.");
  refuseOutputOfMany(flags);
  checkRequestFrom(flags);
  requireWritable(settings);
  const odd = flags.slurmOption?.find((option) => !/^--[a-z]/.test(option));
  if (odd !== undefined)
    throw new UserError(
      `--slurm-option "${odd}" is not a long option of srun. Write it like --slurm-option=--account=lab.`,
    );
  const { limits } = readRules(flags.rules);
  const hasReservation =
    Boolean(process.env.SLURM_RESERVATION) || flags.slurmOption?.some((option) => option.startsWith("--reserv"));
  const { nodes, leftOut } = findNodes(flags.partition, flags.nodelist, hasReservation === true);
  const output = new Output(settings);
  if (leftOut.length > 0) output.warn(leftOutLine(leftOut));
  const abort = new AbortController();
  setMaxListeners(nodes.length, abort.signal);
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => abort.abort());
  let done = 0;
  const tell = (name: string, text: string): void => {
    const line = `${done} of ${plural(nodes.length, "node")} done. ${name}: ${text}`;
    if (process.stderr.isTTY) output.transient(line);
    else output.remark(line);
  };
  const follow = async (node: Node): Promise<HostCheck> => {
    const check =
      node.problem === null
        ? await checkNode(node.name, srunArgs(node, flags, settings), abort.signal, (text) => tell(node.name, text))
        : { host: node.name, report: null, problem: node.problem };
    done++;
    tell(node.name, check.report?.verdict ?? "no report");
    return abort.signal.aborted && !check.report ? { ...check, problem: "Its job was cancelled from here." } : check;
  };
  const report = mergeChecks(await Promise.all(nodes.map(follow)), limits);
  if (settings.json) output.json({ ...report, leftOut });
  else if (nodes.length > 0) printFleetCheck(output, report);
  return abort.signal.aborted ? EXIT.interrupted : EXIT_FOR[report.verdict];
}
