// What each command does when it is given hosts.
import type { Command } from "commander";
import { spansNodes } from "../../bench/nodes.ts";
import { UserError } from "../../core/errors.ts";
import { hostsFrom } from "../../remote/ssh/hosts.ts";
import { Output } from "../output.ts";
import { type GlobalFlags, requireWritable, settingsFrom } from "../settings.ts";
import { type Fleet, hostsOf, onEachHost, reportOutcomes } from "./each-host.ts";

function withoutHosts(argv: readonly string[]): string[] {
  const kept: string[] = [];
  for (let at = 0; at < argv.length; at++) {
    const word = argv[at] as string;
    if (word === "--") return [...kept, ...argv.slice(at)];
    if (word === "--host" || word === "--hosts-file") at++;
    else if (!/^--(host|hosts-file)=/.test(word)) kept.push(word);
  }
  return kept;
}

function fleetOf(flags: GlobalFlags): Fleet {
  if (flags.replay !== undefined) throw new UserError("--replay reads a file and --host a machine. Give one of them.");
  const hosts = hostsFrom(flags.host ?? [], flags.hostsFile ?? []);
  // Paths are the far side's, and are checked there.
  const { stateDir, sysroot, python, ...local } = flags;
  const settings = settingsFrom(local, process.env);
  const given = { "state-dir": stateDir, sysroot, python, interval: `${settings.sampler.intervalMs}ms` };
  const options = Object.entries(given).flatMap(([name, value]) => (value === undefined ? [] : `--${name}=${value}`));
  options.push(...(flags.server ?? []).map((url) => `--server=${url}`));
  if (settings.readonly) options.push("--readonly");
  return { hosts, settings, output: new Output(settings), options, argv: withoutHosts(process.argv.slice(2)) };
}

async function setup(fleet: Fleet, { tarball, ...others }: { tarball?: string }): Promise<number> {
  if (Object.keys(others).length > 0)
    throw new UserError("With --host, setup only copies the program. Choose a host's defaults by running setup there.");
  requireWritable(fleet.settings);
  const { install, archiveToInstall } = await import("../../remote/ssh/install.ts");
  const source = archiveToInstall(tarball);
  const outcomes = await onEachHost(fleet, async (host) => {
    const said = await install(host, source);
    if (!fleet.settings.json) fleet.output.line(`${host}: ${said}`);
    return { value: null };
  });
  if (fleet.settings.json) fleet.output.json({ hosts: hostsOf(outcomes) });
  return reportOutcomes(fleet, outcomes);
}

const nameOf = ({ parent }: Command, own: string): string =>
  parent ? `${nameOf(parent, parent.name())} ${own}`.trim() : "";

/** Resolves to the exit status. */
type Handler = (fleet: Fleet, command: Command) => Promise<number>;

const asTyped: Handler = async (fleet, { args }) => (await import("./forward.ts")).forward(fleet, args);

const localOnly: Handler = (_, command) => {
  throw new UserError(
    `\`${nameOf(command, command.name())}\` works only on this machine, so nothing was done. Leave out --host, or run it there with ssh.`,
  );
};

const followed: Handler = async (fleet, command) =>
  command.opts().detach ? asTyped(fleet, command) : (await import("./run.ts")).run(fleet);

/** Commands that stream, or that join the hosts' answers. Every other one runs on each host as it was typed. */
const HANDLERS: Record<string, Handler> = {
  "": async (fleet) => (await import("./tui.ts")).tui(fleet),
  snapshot: async (fleet) => (await import("./readings.ts")).snapshot(fleet),
  stream: async (fleet, command) => (await import("./readings.ts")).stream(fleet, command.opts()),
  check: async (fleet, command) => (await import("./check.ts")).check(fleet, command.opts()),
  "queue wait": async (fleet, command) =>
    (await import("./queue-wait.ts")).queueWait(fleet, { ids: command.args, tags: command.opts().tag ?? [] }),
  "queue move": async (fleet, { args }) => (await import("./forward.ts")).forward(fleet, args.slice(0, -1)),
  "queue log": async (fleet, command) =>
    (await import("./queue-log.ts")).queueLog(fleet, command.args[0] ?? "", !!command.opts().follow),
  "queue add": async (fleet) => {
    const at = fleet.argv.indexOf("add", fleet.argv.indexOf("queue")) + 1;
    return (await import("./forward.ts")).forward({ ...fleet, argv: fleet.argv.toSpliced(at, 0, "--login") }, []);
  },
  setup: (fleet, command) => setup(fleet, command.opts()),
  run: async (fleet, command) =>
    spansNodes(command.args, command.opts(), fleet.hosts.length)
      ? (await import("./all-reduce.ts")).allReduce(fleet, command.opts())
      : followed(fleet, command),
  "history rerun": followed,
  profile: (fleet, command) =>
    (command.opts().pid !== undefined && fleet.hosts.length === 1 ? asTyped : localOnly)(fleet, command),
  // These write files, listen, or ask questions.
  ...Object.fromEntries(
    ["export", "chart", "compare", "serve", "setup cuda", "verify-gpu", "completion", "devices", "workloads"].map(
      (name) => [name, localOnly],
    ),
  ),
};

/** Resolves to the exit status. */
export async function onHosts(command: Command): Promise<number> {
  const fleet = fleetOf(command.optsWithGlobals<GlobalFlags>());
  const [unknown] = command.commands.length > 0 ? command.args : [];
  if (unknown !== undefined) throw new UserError(`There is no command "${unknown}". See --help.`);
  if (command.opts().png !== undefined) throw new UserError("--png does not work with --host. Run it on that machine.");
  return (HANDLERS[nameOf(command, command.name())] ?? asTyped)(fleet, command);
}
